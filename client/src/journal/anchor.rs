//! How far a book had got, remembered outside the database. A database that is put back to an
//! earlier state agrees with itself, and only this shows it.

use super::book::Book;
use super::store::{Mac, Subject};
use super::{corrupt, held};
use crate::files::replace_file;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::io::ErrorKind;
use std::path::PathBuf;

/// A book's last entry at some time. Later ones compare as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Head {
    /// When the book was last rebuilt, in microseconds, or 0. A rebuild starts a new chain.
    pub epoch: i64,
    pub position: u64,
    #[serde(with = "hex_bytes")]
    pub mac: Mac,
}

impl Head {
    pub fn of(row: &Subject) -> Head {
        Head { epoch: row.labels.at, position: row.position, mac: row.entry_mac }
    }

    /// Refuses a head that cannot have come after `known`.
    pub fn follows(&self, known: &Head) -> Result<()> {
        let is_behind = (self.epoch, self.position) <= (known.epoch, known.position);
        if is_behind && self != known {
            let (now, before) = (self.position, known.position);
            return Err(corrupt(&format!(
                "it was cut back or replaced: it has {now} entries, and had {before}"
            )));
        }
        Ok(())
    }
}

impl Book {
    /// The furthest head that this process or this machine has seen.
    pub(super) fn known_head(&self) -> Result<Head> {
        Ok(self.anchored()?.max(held(&self.memory).seen))
    }

    pub(super) fn saw(&self, head: Head) {
        let mut memory = held(&self.memory);
        memory.seen = memory.seen.max(head);
    }

    /// Writes the furthest head seen to the anchor file, if that is behind.
    pub(super) async fn anchor(&self) -> Result<()> {
        let seen = held(&self.memory).seen;
        if self.anchored()? < seen { self.anchor_at(seen).await } else { Ok(()) }
    }

    pub(super) async fn anchor_at(&self, head: Head) -> Result<()> {
        let Some(path) = self.anchor_path() else { return Ok(()) };
        let text = super::to_json(&head)?;
        let write = tokio::task::spawn_blocking(move || replace_file(&path, text.as_bytes()));
        write.await.map_err(|_| super::interrupted())?
    }

    pub(super) fn anchored(&self) -> Result<Head> {
        let Some(path) = self.anchor_path() else { return Ok(Head::default()) };
        match std::fs::read(&path) {
            Ok(text) => serde_json::from_slice(&text)
                .map_err(|_| corrupt(&format!("its anchor {} cannot be read", path.display()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Head::default()),
            Err(error) => Err(Error::file(&path, error)),
        }
    }

    fn anchor_path(&self) -> Option<PathBuf> {
        Some(self.shared.key.anchors.as_ref()?.join(format!("{}.json", self.name)))
    }
}

/// Serde's view of bytes as hex.
pub(crate) mod hex_bytes {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &impl AsRef<[u8]>, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&hex::encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T>(from: D) -> Result<T, D::Error>
    where
        T: hex::FromHex<Error: std::fmt::Display>,
    {
        T::from_hex(String::deserialize(from)?).map_err(D::Error::custom)
    }
}
