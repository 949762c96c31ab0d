//! Amounts, addresses and durations as people write and read them. Nothing is ever rounded.

use crate::{Error, Pubkey, Result};
use bursar_policy::{DAY, HOUR, MINUTE, Seconds, WEEK};

/// Reads a decimal number of whole tokens as a number of the token's smallest units.
pub fn parse_amount(text: &str, decimals: u8) -> Result<u64> {
    let text = text.trim();
    let refuse = |why: &str| Error::invalid(format!("The amount {} {why}.", quoted(text)));
    if text.starts_with('-') {
        return Err(refuse("is negative"));
    }
    if text.contains([',', ' ', '_', '\'']) {
        return Err(refuse("has a separator that could be read two ways; write it like 1234.5"));
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) || whole.len() + fraction.len() == 0 {
        return Err(refuse("is not a decimal number such as 1234.5"));
    }
    let fraction = fraction.trim_end_matches('0');
    let width = usize::from(decimals);
    if fraction.len() > width {
        return Err(refuse(&format!("has more than the {decimals} decimals that it can have")));
    }
    format!("0{whole}{fraction:0<width$}").parse().map_err(|_| refuse("is too large"))
}

/// Writes a number of a token's smallest units as whole tokens, with no trailing zeros.
pub fn format_amount(units: u64, decimals: u8) -> String {
    let decimals = usize::from(decimals);
    let digits = format!("{units:0width$}", width = decimals + 1);
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        fraction => format!("{whole}.{fraction}"),
    }
}

/// Reads a base58 address.
pub fn parse_address(text: &str) -> Result<Pubkey> {
    let text = text.trim();
    text.parse().map_err(|_| {
        // A secret key pasted in the wrong place must not be repeated in an error or a log.
        let shown = if text.len() > 48 { "The text given".into() } else { quoted(text) };
        Error::invalid(format!(
            "{shown} is not a Solana address, which is 32 to 44 base58 characters."
        ))
    })
}

/// Reads a length of time such as `90s`, `15m`, `6h`, `1d 12h` or `2 weeks`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Seconds> {
    let days_are_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.trim().parse::<jiff::Span>();
    let duration = span.and_then(|span| span.to_duration(days_are_24_hours)).ok();
    let whole = duration.filter(|duration| duration.subsec_nanos() == 0 && duration.is_positive());
    whole.and_then(|duration| duration.as_secs().try_into().ok()).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not a length of time such as 90s, 15m, 6h, 30d or 2w.",
            quoted(text)
        ))
    })
}

/// Serde's view of [`parse_duration`].
pub fn deserialize_duration<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<std::time::Duration, D::Error> {
    let text = <String as serde::Deserialize>::deserialize(from)?;
    let seconds = parse_duration(&text).map_err(serde::de::Error::custom)?;
    Ok(std::time::Duration::from_secs(seconds.into()))
}

/// Writes a length of time in the largest unit that divides it, as [`parse_duration`] reads it.
pub fn format_duration(seconds: Seconds) -> String {
    let units = [(WEEK, 'w'), (DAY, 'd'), (HOUR, 'h'), (MINUTE, 'm')];
    let unit = units.into_iter().find(|(length, _)| seconds > 0 && seconds.is_multiple_of(*length));
    let (length, letter) = unit.unwrap_or((1, 's'));
    format!("{}{letter}", seconds / length)
}

/// Somebody else's text, made safe to show: quoted, bounded, and with control characters escaped.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 200;
    let shown: String = text.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
}

/// Serde's view of an address, or anything else with `Display` and `FromStr`, as a string.
pub mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use std::{fmt::Display, str::FromStr};

    /// Writes the value as it displays.
    pub fn serialize<S: Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(value)
    }

    /// Parses the value from a string.
    pub fn deserialize<'de, D: Deserializer<'de>, T>(from: D) -> Result<T, D::Error>
    where
        T: FromStr<Err: Display>,
    {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_exact() {
        for (text, decimals, units) in [
            ("1", 9, 1_000_000_000),
            (" 0.000000001 ", 9, 1),
            (".5", 6, 500_000),
            ("2.5000000000", 1, 25),
            ("18446744073709551615", 0, u64::MAX),
        ] {
            assert_eq!(parse_amount(text, decimals), Ok(units), "{text}");
            assert_eq!(parse_amount(&format_amount(units, decimals), decimals), Ok(units));
        }
    }

    #[test]
    fn doubtful_amounts_are_refused_with_their_cause() {
        for (text, cause) in [
            ("-1", "negative"),
            ("1,000", "separator"),
            ("0.0000001", "6 decimals"),
            ("1e3", "not a decimal"),
            ("+1", "not a decimal"),
            (".", "not a decimal"),
            ("1.2.3", "not a decimal"),
            ("18446744073709.551616", "too large"),
        ] {
            assert!(parse_amount(text, 6).unwrap_err().message.contains(cause), "{text}");
        }
    }

    #[test]
    fn durations_round_trip() {
        for (text, seconds) in [("90s", 90), ("15m", 900), ("36h", 129_600), ("2w", 2 * WEEK)] {
            assert_eq!(parse_duration(text), Ok(seconds));
            assert_eq!(format_duration(seconds), text);
        }
        assert_eq!(parse_duration("1 day 12 hours"), Ok(129_600));
        for text in ["", "5", "0s", "-1h", "1 month", "1.5s", "9999999d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn quoted_text_cannot_steer_a_terminal() {
        assert_eq!(quoted("a\x1b[2J\n\u{202e}b"), r#""a\u{1b}[2J\n\u{202e}b""#);
    }
}
