//! History as CSV in which a spreadsheet runs nothing and rounds nothing.

use super::history::Row;
use crate::{Error, ErrorCode, Result};
use serde_json::Value;
use std::borrow::Borrow;
use std::io::Write;

/// Each column's heading, and where its value is in a row's JSON.
const COLUMNS: [(&str, &str); 20] = [
    ("time", "/time"),
    ("origin", "/origin"),
    ("kind", "/kind"),
    ("status", "/status"),
    ("agent", "/agent"),
    ("to", "/to"),
    ("mint", "/mint"),
    ("amount", "/amount"),
    ("units", "/units"),
    ("summary", "/summary"),
    ("error_code", "/error/code"),
    ("error", "/error/message"),
    ("reason", "/reason"),
    ("memo", "/memo"),
    ("approver", "/approver"),
    ("dry_run", "/dryRun"),
    ("flags", "/flags"),
    ("intent_id", "/intentId"),
    ("tx_id", "/txId"),
    ("position", "/position"),
];
/// The columns that hold numbers of ours.
const NUMERIC: [&str; 3] = ["amount", "units", "position"];
/// A spreadsheet's numbers keep this many digits.
const EXACT_DIGITS: usize = 15;

/// Writes the headings and then the rows. For further pages, use [`append_csv`].
pub fn write_csv(rows: impl IntoIterator<Item: Borrow<Row>>, mut to: impl Write) -> Result<()> {
    writeln!(to, "{}", COLUMNS.map(|(heading, _)| heading).join(",")).map_err(unwritten)?;
    append_csv(rows, to)
}

/// Writes rows with no headings.
pub fn append_csv(rows: impl IntoIterator<Item: Borrow<Row>>, to: impl Write) -> Result<()> {
    // Where the separator is a semicolon or a tab, only quotes keep a cell in one piece.
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(to);
    for row in rows {
        let row = serde_json::to_value(row.borrow()).map_err(unwritten)?;
        let cells = COLUMNS.map(|(heading, pointer)| {
            inert(
                &row.pointer(pointer).map(text_of).unwrap_or_default(),
                NUMERIC.contains(&heading),
            )
        });
        csv.write_record(cells).map_err(unwritten)?;
    }
    csv.flush().map_err(unwritten)
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// Puts an apostrophe before whatever could be read as a formula, a rounded number or a date.
fn inert(text: &str, is_numeric: bool) -> String {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_at_risk = if is_numeric {
        digits > EXACT_DIGITS
    } else {
        let starts_oddly = text.starts_with(|first: char| !first.is_alphanumeric());
        let in_a_number = |c: char| !c.is_alphabetic() || c.eq_ignore_ascii_case(&'e');
        starts_oddly || (digits > 0 && text.chars().all(in_a_number))
    };
    let mut cell = String::from(if is_at_risk { "'" } else { "" });
    // The file may be printed to a terminal, or split at a separator other than the comma.
    let mut starts_a_part = false;
    for character in text.chars() {
        if starts_a_part && "=+-@".contains(character) {
            cell.push('\'');
        }
        starts_a_part = ";\t\n".contains(character) || (starts_a_part && " \"".contains(character));
        if character.is_control() && !"\t\n".contains(character) {
            cell.extend(character.escape_default());
        } else {
            cell.push(character);
        }
    }
    cell
}

fn unwritten(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::StoreError, format!("The CSV could not be written: {error}."))
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn cells_that_a_spreadsheet_would_change_are_kept_as_text() {
        let system_program = "1".repeat(32);
        for text in ["=1+1", "+A1", "-2", "@SUM(A1)", " =1", "\t=1", "＝1", "007", "1e5", "1/2"] {
            assert!(inert(text, false).starts_with('\''), "{text}");
        }
        assert_eq!(inert(&system_program, false), format!("'{system_program}"));
        assert_eq!(inert("18446744073709551615", true), "'18446744073709551615");
        assert_eq!(inert("a; =1\n@b\x1b[2J\r", false), "a; '=1\n'@b\\u{1b}[2J\\r");
    }

    #[test]
    fn other_cells_are_left_alone() {
        for text in ["", "rent for May", "2027-01-02T13:00:00Z", "9xF2pLqTzR4m", "été", "a-b=c"] {
            assert_eq!(inert(text, false), text);
        }
        assert_eq!(inert("1234.5", true), "1234.5");
    }
}
