//! The keystore file: public keys in the clear, and their seeds in an age file.

use super::Passphrase;
use crate::{Pubkey, signer::Signer};
use age::{DecryptError, scrypt};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use solana_keypair::Keypair;
use std::{
    io::{self, Read},
    iter,
    sync::Arc,
};
use zeroize::Zeroizing;

const VERSION: u64 = 1;
/// scrypt's cost as a power of two. age's default is timed, so a slow build would write weak files.
const WORK_FACTOR: u8 = 17;
/// Reading at this cost takes 1 GiB.
const MAX_WORK_FACTOR: u8 = 20;

/// Why a file did not give up its keys.
pub(super) enum Fault {
    WrongPassphrase,
    Newer(u64),
    Damaged(&'static str),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sealed {
    version: u64,
    public_keys: Vec<String>,
    /// In base64, an age file of the keys' 32-byte seeds, in the same order.
    secrets: String,
}

impl Sealed {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let malformed = |_| Fault::Damaged("it is not a keystore's JSON");
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let json: serde_json::Value = serde_json::from_slice(bytes).map_err(malformed)?;
        match json["version"].as_u64() {
            Some(version) if version > VERSION => Err(Fault::Newer(version)),
            _ => serde_json::from_value(json).map_err(malformed),
        }
    }

    pub(super) fn public_keys(&self) -> Result<Vec<Pubkey>, Fault> {
        let keys: Result<_, _> = self.public_keys.iter().map(|key| key.parse()).collect();
        keys.map_err(|_| Fault::Damaged("a public key is not an address"))
    }

    pub(super) fn open(&self, passphrase: &Passphrase) -> Result<Vec<Arc<Keypair>>, Fault> {
        const CORRUPT: Fault = Fault::Damaged("its encrypted part is corrupt");
        let ciphertext = BASE64_STANDARD.decode(&self.secrets).map_err(|_| CORRUPT)?;
        let mut identity = scrypt::Identity::new(passphrase.0.clone());
        identity.set_max_work_factor(MAX_WORK_FACTOR);
        let mut plaintext = age::Decryptor::new_buffered(ciphertext.as_slice())
            .and_then(|file| file.decrypt(iter::once(&identity as _)))
            .map_err(|error| match error {
                DecryptError::DecryptionFailed => Fault::WrongPassphrase,
                DecryptError::ExcessiveWork { .. } => Fault::Damaged("its work factor is too high"),
                _ => CORRUPT,
            })?;
        // Sized up front, because a buffer that grows leaves a copy behind.
        let mut seeds = Zeroizing::new(Vec::with_capacity(ciphertext.len()));
        plaintext.read_to_end(&mut seeds).map_err(|_| CORRUPT)?;
        let (seeds, []) = seeds.as_chunks() else { return Err(CORRUPT) };
        let keys: Vec<_> =
            seeds.iter().map(|seed| Arc::new(Keypair::new_from_array(*seed))).collect();
        if !keys.iter().map(|key| key.address()).eq(self.public_keys()?) {
            return Err(Fault::Damaged("its public keys do not match its secret keys"));
        }
        Ok(keys)
    }
}

/// The bytes of a file that holds `keys`.
pub(super) fn seal(keys: &[Arc<Keypair>], passphrase: &Passphrase) -> io::Result<Vec<u8>> {
    let seeds: Vec<&[u8]> = keys.iter().map(|key| key.secret_bytes().as_slice()).collect();
    let mut recipient = scrypt::Recipient::new(passphrase.0.clone());
    recipient.set_work_factor(WORK_FACTOR);
    let ciphertext =
        age::encrypt(&recipient, &Zeroizing::new(seeds.concat())).map_err(io::Error::other)?;
    Ok(serde_json::to_vec_pretty(&Sealed {
        version: VERSION,
        public_keys: keys.iter().map(|key| key.address().to_string()).collect(),
        secrets: BASE64_STANDARD.encode(ciphertext),
    })?)
}
