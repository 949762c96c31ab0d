//! Reading TOML and JSON, and remembering the line of each key for later errors.

use super::values::{Scalar, Version};
use super::{ListEntry, PolicyDoc};
use crate::text::{parse_address, quoted};
use crate::{Error, Pubkey, Result};
use serde::de::{self, DeserializeOwned, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::{BTreeMap, HashMap};
use std::{fmt, fs::File, io::Read, marker::PhantomData, path::Path};
use toml::de::{DeTable, DeValue};

/// Most bytes in a policy file.
pub const MAX_FILE_BYTES: usize = 2 << 20;

/// The file that a policy came from, and the line of each key. Comparisons ignore it.
#[derive(Clone, Default)]
pub struct Provenance {
    file: Option<String>,
    lines: HashMap<String, usize>,
}

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Provenance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.file.fmt(formatter)
    }
}

impl Provenance {
    /// The line of a key such as `lanes[0].limits.SOL.daily`, or of the nearest table around it.
    pub fn line_of(&self, mut key: &str) -> Option<usize> {
        while !self.lines.contains_key(key) {
            key = &key[..key.rfind(['.', '['])?];
        }
        self.lines.get(key).copied()
    }

    /// An error about a key, or about the whole policy if `key` is empty.
    pub(super) fn error(&self, key: &str, cause: impl fmt::Display) -> Error {
        match key {
            "" => self.error_on(None, cause),
            _ => self.error_on(self.line_of(key), format!("{key}: {cause}")),
        }
    }

    fn error_on(&self, line: Option<usize>, cause: impl fmt::Display) -> Error {
        let cause = harmless(&cause.to_string());
        Error::invalid(match (&self.file, line) {
            (Some(file), Some(line)) => format!("{file}:{line}: {cause}"),
            (Some(file), None) => format!("{file}: {cause}"),
            (None, Some(line)) => format!("line {line}: {cause}"),
            (None, None) => cause,
        })
    }
}

/// Parsers repeat their input, which may be a misplaced secret key or may steer a terminal.
fn harmless(message: &str) -> String {
    const LONGEST_WORD: usize = 60;
    const LONGEST_MESSAGE: usize = 600;
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric();
    let words = message.split_inclusive(is_separator).map(|word| match word.len() {
        ..=LONGEST_WORD => word.to_owned(),
        _ => format!("…{}", word.trim_start_matches(|letter| !is_separator(letter))),
    });
    let shown = |letter| if super::notes::is_visible(letter) { letter } else { '\u{fffd}' };
    words.collect::<String>().chars().take(LONGEST_MESSAGE).map(shown).collect()
}

/// Read before the rest, so that a newer file is refused for its version and not for a new key.
#[derive(Deserialize)]
#[serde(expecting = "a policy")]
struct Versioned {
    #[serde(default, rename = "version")]
    _version: Version,
}

impl PolicyDoc {
    /// Reads a policy from TOML.
    pub fn from_toml(text: &str) -> Result<Self> {
        read_toml(text, Provenance::default())
    }

    /// Reads a policy from JSON with the same keys, as `Serialize` writes it.
    pub fn from_json(text: &str) -> Result<Self> {
        read_json(text, Provenance::default())
    }

    /// Reads a policy file: JSON if its name ends in `.json`, and otherwise TOML.
    pub fn from_file(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::file(path, cause))?;
        let from = Provenance { file: Some(path.display().to_string()), ..Provenance::default() };
        check_size(bytes.len(), &from)?;
        let text = String::from_utf8(bytes)
            .map_err(|_| from.error("", "The file is not UTF-8 text. Save it as UTF-8."))?;
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => read_json(&text, from),
            _ => read_toml(&text, from),
        }
    }
}

fn check_size(bytes: usize, from: &Provenance) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let mebibytes = MAX_FILE_BYTES >> 20;
        return Err(from.error("", format!("A policy file can be at most {mebibytes} MiB.")));
    }
    Ok(())
}

fn read_json(text: &str, provenance: Provenance) -> Result<PolicyDoc> {
    check_size(text.len(), &provenance)?;
    let text = text.trim_start_matches('\u{feff}');
    let doc = serde_json::from_str::<Versioned>(text).and_then(|_| serde_json::from_str(text));
    let doc = doc.map_err(|cause| provenance.error("", cause))?;
    Ok(PolicyDoc { provenance, ..doc })
}

fn read_toml(text: &str, mut provenance: Provenance) -> Result<PolicyDoc> {
    check_size(text.len(), &provenance)?;
    let breaks: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line_at = |offset: usize| breaks.partition_point(|&end| end < offset) + 1;
    let doc = DeTable::parse(text).and_then(|mut root| {
        prepare_table(root.get_mut(), "", &mut |key, offset| {
            provenance.lines.insert(key.to_owned(), line_at(offset));
        });
        Versioned::deserialize(root.clone().into_deserializer())?;
        PolicyDoc::deserialize(root.into_deserializer())
    });
    let doc = doc.map_err(|cause| {
        let line = cause.span().map(|span| line_at(span.start));
        let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
        provenance.error_on(line, with_hint(cause.message(), source))
    })?;
    Ok(PolicyDoc { provenance, ..doc })
}

/// Adds the fix for the mistakes that TOML's syntax and pasted text invite.
fn with_hint(message: &str, line: &str) -> String {
    let top_level =
        ["version", "timezone", "not_before", "not_after", "fee_top_up", "allow", "deny"];
    let mut keys = top_level.iter().chain(&["allowlist_only", "outside_hours", "hours"]);
    if keys.any(|key| message.starts_with(&format!("unknown field `{key}`"))) {
        format!("{message}. This key belongs above the first [table].")
    } else if message.ends_with("expected a sequence") {
        format!("{message}. Write a list as [a, b], and a repeated table like [[hours]].")
    } else if line.contains(['\u{a0}', '“', '”', '‘', '’']) {
        format!("{message}. The line has a no-break space or a curly quote; retype it.")
    } else {
        message.to_owned()
    }
}

fn prepare_table(table: &mut DeTable, path: &str, note: &mut impl FnMut(&str, usize)) {
    // No key of a policy is this long, and skipping them bounds the memory that paths take.
    const LONGEST_PATH: usize = 200;
    for (key, value) in table.iter_mut() {
        let dot = if path.is_empty() { "" } else { "." };
        let path: String =
            format!("{path}{dot}{}", key.get_ref()).chars().take(LONGEST_PATH).collect();
        note(&path, key.span().start);
        prepare(value.get_mut(), &path, note);
    }
}

/// Notes where each key is, and turns numbers and dates into their text so that none is rounded.
fn prepare(value: &mut DeValue, path: &str, note: &mut impl FnMut(&str, usize)) {
    match value {
        DeValue::Integer(number) => *value = DeValue::String(number.to_string().into()),
        DeValue::Float(number) => *value = DeValue::String(number.to_string().into()),
        DeValue::Datetime(time) => *value = DeValue::String(time.to_string().into()),
        DeValue::Table(table) => prepare_table(table, path, note),
        DeValue::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let path = format!("{path}[{index}]");
                if item.get_ref().is_table() {
                    note(&path, item.span().start);
                }
                prepare(item.get_mut(), &path, note);
            }
        }
        DeValue::String(_) | DeValue::Boolean(_) => {}
    }
}

/// Reads one of an enum's lower-case words, however it is capitalised or padded.
pub(super) fn any_case<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    let word = String::deserialize(from)?.trim().to_lowercase();
    T::deserialize(word.into_deserializer()).map(Some)
}

/// Reads a map, refusing a repeated key, of which JSON would silently keep the last.
pub(super) fn unique_keys<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    struct Unique<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Unique<T> {
        type Value = BTreeMap<String, T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a table for each asset")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut map = BTreeMap::new();
            while let Some(key) = entries.next_key::<String>()? {
                if map.contains_key(&key) {
                    return Err(de::Error::custom(format!("{} is given twice.", quoted(&key))));
                }
                map.insert(key, entries.next_value()?);
            }
            Ok(map)
        }
    }

    from.deserialize_map(Unique(PhantomData))
}

/// An optional address as base58 text.
pub(super) mod address {
    use super::*;

    pub fn serialize<S: Serializer>(address: &Option<Pubkey>, to: S) -> Result<S::Ok, S::Error> {
        address.map(|address| address.to_string()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Pubkey>, D::Error> {
        from.deserialize_any(Scalar { expected: "an address", parse: parse_address }).map(Some)
    }
}

/// The long form of a [`ListEntry`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedEntry {
    #[serde(with = "address")]
    address: Option<Pubkey>,
    name: Option<String>,
}

impl Serialize for ListEntry {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.name.clone() {
            None => to.collect_str(&self.address),
            name => NamedEntry { address: Some(self.address), name }.serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for ListEntry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = ListEntry;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an address, or a table with an address and a name")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<ListEntry, E> {
                parse_address(text).map(ListEntry::from).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ListEntry, A::Error> {
                let entry = NamedEntry::deserialize(de::value::MapAccessDeserializer::new(map))?;
                let address = entry.address.ok_or(de::Error::missing_field("address"))?;
                Ok(ListEntry { address, name: entry.name })
            }
        }

        from.deserialize_any(Either)
    }
}
