//! The judge: events count only in an unbroken hash chain that ends at the vault's own hash.

use super::event::{ChainEvent, next_hash};
use super::transaction::Sighting;
use crate::program::VaultState;
use bursar::event::{EventKind, first_hash};
use serde::{Deserialize, Serialize};

/// The place in a vault's history just after one event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    pub sequence: u64,
    #[serde(with = "crate::journal::hex_bytes")]
    pub hash: [u8; 32],
    pub signature: String,
    pub slot: u64,
}

impl Place {
    /// Before the first event of this generation.
    pub fn start_of(vault: &VaultState) -> Place {
        let slot = vault.revision.generation;
        Place {
            sequence: 0,
            hash: first_hash(&vault.address, slot),
            signature: String::new(),
            slot,
        }
    }

    pub fn after(event: &ChainEvent) -> Place {
        let ChainEvent { sequence, hash, slot, .. } = *event;
        Place { sequence, hash, signature: event.signature.clone(), slot }
    }

    pub fn is_head_of(&self, vault: &VaultState) -> bool {
        (self.sequence, self.hash) == (vault.sequence, vault.audit_hash)
    }
}

/// Chains sightings, oldest first, from a known place towards the vault's head.
pub(super) struct Linker<'a> {
    vault: &'a VaultState,
    base: Place,
    events: Vec<ChainEvent>,
    /// Whether an event has come whose predecessors have not.
    pub has_gap: bool,
    /// How many of `events` end at a hash that the program logged.
    vouched: usize,
}

impl<'a> Linker<'a> {
    pub fn new(vault: &'a VaultState, base: Place) -> Self {
        Linker { vault, base, events: Vec::new(), has_gap: false, vouched: 0 }
    }

    pub fn is_complete(&self) -> bool {
        self.hash_at(self.vault.sequence) == Some(self.vault.audit_hash)
    }

    pub fn push(&mut self, Sighting { event, logged }: Sighting) {
        let next = self.base.sequence + self.events.len() as u64 + 1;
        let sequence = if logged { event.sequence } else { next };
        // The vault's former life can end in the slot in which this one starts.
        let is_former = next == 1
            && event.kind != EventKind::Created
            && event.slot <= self.vault.revision.generation;
        if is_former || self.is_complete() {
            return;
        }
        self.has_gap |= sequence > next;
        let Some(previous) = sequence.checked_sub(1).and_then(|at| self.hash_at(at)) else {
            return;
        };
        let hash = next_hash(&previous, sequence, &event.entry);
        if (logged && hash != event.hash) || sequence > self.vault.sequence {
            return;
        }
        // A sequence number comes twice if the node still lists a branch that was given up.
        self.events.truncate((sequence - self.base.sequence - 1) as usize);
        self.events.push(ChainEvent { sequence, hash, ..event });
        if logged || self.is_complete() {
            self.vouched = self.events.len();
        }
    }

    /// Takes the events that a log or the vault vouches for, in whole transactions.
    pub fn take(&mut self) -> Vec<ChainEvent> {
        let (vouched, rest) = self.events.split_at(self.vouched);
        let open = rest.first().map(|event| &event.signature);
        let whole = vouched.iter().rposition(|event| Some(&event.signature) != open);
        let taken: Vec<_> = self.events.drain(..whole.map_or(0, |last| last + 1)).collect();
        self.vouched -= taken.len();
        if let Some(last) = taken.last() {
            self.base = Place::after(last);
        }
        taken
    }

    fn hash_at(&self, sequence: u64) -> Option<[u8; 32]> {
        match usize::try_from(sequence.checked_sub(self.base.sequence)?).ok()? {
            0 => Some(self.base.hash),
            count => self.events.get(count - 1).map(|event| event.hash),
        }
    }
}
