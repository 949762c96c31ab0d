use crate::{Error, Result};
use bursar_policy::Policy;
use sha2::{Digest, Sha256};

/// A policy in the bytes that the program reads, known to be valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompiledPolicy {
    bytes: Vec<u8>,
    hash: [u8; 32],
}

impl CompiledPolicy {
    /// Checks `bytes` as the program does at a commit.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        if !Policy::new(&bytes).is_ok_and(|policy| policy.validate().is_ok()) {
            return Err(Error::chain(
                "The policy has a format that this release cannot read. Upgrade Bursar.",
            ));
        }
        Ok(CompiledPolicy { hash: Sha256::digest(&bytes).into(), bytes })
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Their SHA-256, which a commit names.
    pub fn hash(&self) -> [u8; 32] {
        self.hash
    }

    /// The rules.
    pub fn rules(&self) -> Policy<'_> {
        Policy::new(&self.bytes).expect("`from_bytes` has checked the header")
    }
}
