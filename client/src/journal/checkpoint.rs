//! Checkpoints, each a Merkle root over a run of entries, and proofs against them.

use super::anchor::hex_bytes;
use super::book::Book;
use super::chain::Draft;
use super::store::Entry;
use super::verify::Walk;
use super::{FORMAT_VERSION, Journal, WalletId, corrupt, held, intent_key};
use crate::{Error, ErrorCode, IntentId, Result};
use ct_merkle::mem_backed_tree::MemoryBackedTree;
use ct_merkle::{InclusionProof, RootHash};
use merkle_sha2::Sha256;
use serde::{Deserialize, Serialize};

/// The most entries under one checkpoint, and how many make one due.
pub const CHECKPOINT_ENTRIES: u64 = 256;
const PREFIX: &str = "checkpoint/";

/// Fixes a run of entries. Whoever is given its root can check a [`Proof`] without the key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The position of its first entry.
    pub first: u64,
    /// The position of its last entry.
    pub last: u64,
    /// The RFC 6962 root over the entries' lines, as an export has them.
    #[serde(with = "hex_bytes")]
    pub root: [u8; 32],
    /// When it was made.
    pub at: jiff::Timestamp,
}

/// Shows that one entry is under a checkpoint, and nothing about the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// The journal's format version.
    pub version: u32,
    /// The entry's position.
    pub position: u64,
    /// The entry's line of JSON, as an export has it.
    pub entry: String,
    /// The hashes from the entry to the root.
    #[serde(with = "hex_bytes")]
    pub path: Vec<u8>,
    /// The checkpoint.
    pub checkpoint: Checkpoint,
}

impl Proof {
    /// Checks the entry against the checkpoint. Compare its root with one that you already trust.
    pub fn check(&self) -> Result<()> {
        let Checkpoint { first, last, root, .. } = self.checkpoint;
        if self.version > FORMAT_VERSION {
            return Err(Error::invalid("A newer release made this proof. Upgrade Bursar."));
        }
        let holds = || {
            let span = last.checked_sub(first).filter(|span| *span < CHECKPOINT_ENTRIES)?;
            let index = self.position.checked_sub(first).filter(|index| *index <= span)?;
            let path = InclusionProof::<Sha256>::try_from_bytes(self.path.clone()).ok()?;
            RootHash::new(root.into(), span + 1).verify_inclusion(&self.entry, index, &path).ok()
        };
        holds().ok_or_else(|| Error::invalid("The proof does not lead to its checkpoint's root."))
    }
}

impl Journal {
    /// Proves the entry at a position. If no checkpoint covers it yet, one is made.
    pub async fn prove(&self, wallet: WalletId, position: u64) -> Result<Proof> {
        let book = self.book(wallet);
        book.guarded(book.prove(position)).await
    }

    /// Proves an intent's latest record.
    pub async fn prove_intent(&self, wallet: WalletId, intent: IntentId) -> Result<Proof> {
        let found = self.book(wallet).get::<serde::de::IgnoredAny>(intent_key(intent)).await?;
        let unknown = || format!("The journal holds no intent {intent} of this wallet.");
        let found = found.ok_or_else(|| Error::new(ErrorCode::NotFound, unknown()))?;
        self.prove(wallet, found.subject.position).await
    }
}

impl Book {
    /// The newest checkpoint that starts at or before `position`.
    pub(super) async fn checkpoint_from(&self, position: u64) -> Result<Option<Checkpoint>> {
        let key = checkpoint_key(position);
        let floor = self.index(std::slice::from_ref(&key)).await?.floor(&key)?.clone();
        let floor = Some(floor).filter(|floor| floor.key.starts_with(PREFIX));
        Ok(self.load(floor.into_iter().collect()).await?.pop().map(|found| found.body))
    }

    /// Makes checkpoints while at least `due` of the entries that there are now lie outside one.
    pub(super) async fn checkpoint(&self, due: u64) -> Result<()> {
        let end = self.head().await?.position;
        loop {
            let covered = self.checkpoint_from(u64::MAX).await?.map_or(0, |newest| newest.last);
            if end < covered + due {
                held(&self.memory).checkpointed = Some(covered);
                return self.anchor().await;
            }
            let (first, last) = (covered + 1, end.min(covered + CHECKPOINT_ENTRIES));
            let root = (*self.tree(first, last).await?.root().as_bytes()).into();
            let checkpoint = Checkpoint { first, last, root, at: jiff::Timestamp::now() };
            // If another process has just made one from the same entry, that one stands.
            let draft = Draft { step: Some(0), ..Draft::new(checkpoint_key(first), &checkpoint)? };
            self.commit(vec![vec![draft]], false).await?;
        }
    }

    async fn prove(&self, position: u64) -> Result<Proof> {
        let entries = self.head().await?.position;
        if !(1..=entries).contains(&position) {
            let message = format!("The journal has {entries} entries, and no entry {position}.");
            return Err(Error::new(ErrorCode::NotFound, message));
        }
        let checkpoint = loop {
            match self.checkpoint_from(position).await? {
                Some(checkpoint) if position <= checkpoint.last => break checkpoint,
                _ => self.checkpoint(1).await?,
            }
        };
        let tree = self.tree(checkpoint.first, checkpoint.last).await?;
        let index = (position - checkpoint.first) as usize;
        let path = tree.prove_inclusion(index).as_bytes().to_vec();
        let entry = tree.items()[index].clone();
        let proof = Proof { version: FORMAT_VERSION, position, entry, path, checkpoint };
        proof.check().map_err(|_| corrupt(&format!("entry {position} is not as checkpointed")))?;
        Ok(proof)
    }

    async fn tree(&self, first: u64, last: u64) -> Result<MemoryBackedTree<Sha256, String>> {
        let (mut tree, mut walk) = (MemoryBackedTree::new(), Walk::new(self, first, last));
        while let Some(entries) = walk.next().await? {
            entries.iter().for_each(|entry| tree.push(line(entry)));
        }
        Ok(tree)
    }
}

fn checkpoint_key(first: u64) -> String {
    format!("{PREFIX}{first:020}")
}

/// An entry as one line of JSON, with its body byte for byte.
pub(super) fn line(Entry { position, subject, signature, body, previous, mac }: &Entry) -> String {
    let [subject, signature] = [subject, signature].map(|text| serde_json::Value::from(&**text));
    let [previous, mac] = [previous, mac].map(hex::encode);
    format!(
        r#"{{"position":{position},"subject":{subject},"signature":{signature},"previous":"{previous}","mac":"{mac}","body":{body}}}"#
    )
}
