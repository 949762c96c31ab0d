//! The secret under which a journal's rows are authenticated.

use super::store::{Entry, Labels, Mac, Subject};
use crate::files::{beside, create_file, create_private_dir, folder_of};
use crate::{Error, Result};
use hmac::{Hmac, Mac as _};
use sha2::{Digest, Sha256};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fmt, fs};
use zeroize::Zeroizing;

/// The fewest characters in a shared secret. Nothing slows a guess, so it cannot be a password.
pub const MIN_SECRET_CHARS: usize = 32;

/// A journal's key, and the folder in which this machine remembers how far each wallet has got.
#[derive(Clone)]
pub struct JournalKey {
    bytes: Zeroizing<[u8; 32]>,
    pub(super) anchors: Option<PathBuf>,
}

impl JournalKey {
    /// The key that a fleet shares as `BURSAR_JOURNAL_KEY`. Space around the secret is ignored.
    pub fn from_secret(secret: &str) -> Result<JournalKey> {
        let secret = secret.trim();
        if secret.chars().count() < MIN_SECRET_CHARS {
            return Err(Error::invalid(format!(
                "BURSAR_JOURNAL_KEY must have at least {MIN_SECRET_CHARS} characters. Make one \
                 with `openssl rand -hex 32`."
            )));
        }
        let hash = Sha256::new_with_prefix("bursar journal key").chain_update(secret).finalize();
        Ok(JournalKey { bytes: Zeroizing::new(hash.into()), anchors: None })
    }

    /// The key whose secret is in a file, which is made if it is missing. Anchors go beside it.
    pub fn load_or_create(path: &Path) -> Result<JournalKey> {
        let failed = |error| Error::file(path, error);
        if !path.try_exists().map_err(failed)? {
            let random = Zeroizing::new(rand::random::<[u8; 32]>());
            let secret = Zeroizing::new(hex::encode(random.as_slice()));
            create_private_dir(folder_of(path))?;
            // Of several processes one wins, and all read its key.
            if let Err(error) = create_file(path, secret.as_bytes())
                && error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failed(error));
            }
        }
        let secret = Zeroizing::new(fs::read_to_string(path).map_err(failed)?);
        let key = JournalKey::from_secret(secret.trim_start_matches('\u{feff}')).map_err(|_| {
            let fix = "Restore it, or remove it and run `bursar audit rebuild`.";
            Error::file(path, format!("the journal's key is cut short. {fix}"))
        })?;
        Ok(key.or_anchored_beside(path))
    }

    /// Keeps anchors in `folder`. Without them, PostgreSQL can be rolled back unnoticed.
    pub fn anchored_in(self, folder: &Path) -> JournalKey {
        JournalKey { anchors: Some(folder.into()), ..self }
    }

    pub(super) fn or_anchored_beside(self, file: &Path) -> JournalKey {
        JournalKey { anchors: self.anchors.or_else(|| Some(beside(file, ".anchors"))), ..self }
    }

    /// Names the key without giving it away.
    pub(super) fn id(&self) -> String {
        hex::encode(&self.hmac(&[b"key id"]).finalize().into_bytes()[..8])
    }

    pub(super) fn seal(&self, book: &str, row: &impl Sealed) -> Mac {
        row.hmac(self, book).finalize().into_bytes().into()
    }

    pub(super) fn made(&self, book: &str, row: &impl Sealed) -> bool {
        row.hmac(self, book).verify_slice(row.mac()).is_ok()
    }

    fn hmac(&self, fields: &[&[u8]]) -> Hmac<Sha256> {
        let mut hmac = Hmac::new_from_slice(self.bytes.as_slice()).expect("HMAC takes any key");
        for field in fields {
            Hmac::update(&mut hmac, &(field.len() as u64).to_le_bytes());
            Hmac::update(&mut hmac, field);
        }
        hmac
    }
}

impl fmt::Debug for JournalKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "JournalKey({})", self.id())
    }
}

/// A row with a MAC over all of its other columns.
pub(super) trait Sealed {
    fn hmac(&self, key: &JournalKey, book: &str) -> Hmac<Sha256>;
    fn mac(&self) -> &Mac;
}

impl Sealed for Entry {
    fn hmac(&self, key: &JournalKey, book: &str) -> Hmac<Sha256> {
        let Entry { position, subject, signature, body, previous, mac: _ } = self;
        key.hmac(&[
            b"entry 1",
            book.as_bytes(),
            &position.to_le_bytes(),
            subject.as_bytes(),
            signature.as_bytes(),
            body.as_bytes(),
            previous,
        ])
    }

    fn mac(&self) -> &Mac {
        &self.mac
    }
}

impl Sealed for Subject {
    fn hmac(&self, key: &JournalKey, book: &str) -> Hmac<Sha256> {
        let Subject { key: name, next, position, step, entry_mac, labels, mac: _ } = self;
        let Labels { at, kind, agent, status, mint, intent } = labels;
        key.hmac(&[
            b"subject 1",
            book.as_bytes(),
            name.as_bytes(),
            next.as_bytes(),
            &position.to_le_bytes(),
            &step.to_le_bytes(),
            entry_mac,
            &at.to_le_bytes(),
            kind.as_bytes(),
            agent.as_bytes(),
            status.as_bytes(),
            mint.as_bytes(),
            intent.as_bytes(),
        ])
    }

    fn mac(&self) -> &Mac {
        &self.mac
    }
}
