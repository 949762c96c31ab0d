//! The keystore's passphrase, and where it comes from.

use crate::{Error, ErrorCode, Result, signer::file::read_secret_text};
use age::secrecy::{ExposeSecret, SecretString};
use std::{env, ffi::OsString, path::Path};
use zeroize::Zeroizing;

/// A passphrase that is long enough. It is wiped when dropped, and `Debug` hides it.
#[derive(Clone, Debug)]
pub struct Passphrase(pub(super) SecretString);

impl Passphrase {
    /// The fewest characters that a passphrase may have.
    pub const MIN_CHARACTERS: usize = 12;

    /// Takes `text` as it is, spaces included.
    pub fn new(text: String) -> Result<Self> {
        Self::copied_from(&Zeroizing::new(text))
    }

    /// The passphrase in `BURSAR_PASSPHRASE`, or in the file that `BURSAR_PASSPHRASE_FILE` names.
    pub fn from_env() -> Result<Option<Self>> {
        Self::from_variables(
            env::var_os("BURSAR_PASSPHRASE"),
            env::var_os("BURSAR_PASSPHRASE_FILE"),
        )
    }

    /// The one line of a file, without its line ending or byte order mark.
    pub fn from_file(path: &Path) -> Result<Self> {
        // The path is not repeated: it may be the passphrase, put in the wrong variable.
        let text = read_secret_text(path)
            .map_err(|cause| locked(format!("The passphrase file cannot be read: {cause}.")))?;
        let line = text.trim_end_matches(['\r', '\n']);
        if line.contains(['\r', '\n']) {
            return Err(locked(
                "The passphrase file has several lines; leave only the passphrase.",
            ));
        }
        Self::copied_from(line)
    }

    /// Writes it to a file of mode 0600, for [`Passphrase::from_file`].
    pub fn save(&self, path: &Path) -> Result<()> {
        let text = self.0.expose_secret();
        if text.contains(['\r', '\n']) {
            return Err(locked(
                "A passphrase with a line break cannot be kept in a file. Change it with `bursar passphrase`.",
            ));
        }
        crate::files::replace_file(path, text.as_bytes())
    }

    /// The error for when a passphrase is needed, none is set, and nobody can be asked.
    pub fn missing() -> Error {
        locked("The keystore is locked. Set BURSAR_PASSPHRASE or BURSAR_PASSPHRASE_FILE.")
    }

    /// Whether a passphrase that was typed twice is the same both times.
    pub fn is_repeated_by(&self, again: &str) -> bool {
        self.0.expose_secret() == again
    }

    pub(super) fn from_variables(
        text: Option<OsString>,
        file: Option<OsString>,
    ) -> Result<Option<Self>> {
        match [text, file].map(|value| value.filter(|value| !value.is_empty())) {
            [None, None] => Ok(None),
            [None, Some(file)] => Self::from_file(file.as_ref()).map(Some),
            [Some(text), None] => {
                let text = text.into_string();
                Self::new(text.map_err(|_| locked("BURSAR_PASSPHRASE is not UTF-8."))?).map(Some)
            }
            [Some(_), Some(_)] => {
                Err(locked("BURSAR_PASSPHRASE and BURSAR_PASSPHRASE_FILE are both set; unset one."))
            }
        }
    }

    fn copied_from(text: &str) -> Result<Self> {
        let least = Self::MIN_CHARACTERS;
        if text.chars().count() < least {
            return Err(locked(format!("A passphrase must have at least {least} characters.")));
        }
        Ok(Passphrase(text.into()))
    }
}

pub(super) fn locked(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::KeystoreLocked, message)
}
