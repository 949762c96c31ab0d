//! Bringing the stored mirror up to a state of the vault.

use super::event::ChainEvent;
use super::judge::{judge, records_of};
use super::link::Place;
use super::mirror::{self, BATCH_EVENTS, Mirrored, Origin, Tip, wallet_of};
use super::node::{Node, PAUSES, unaccounted};
use crate::journal::{Book, Draft, Journal, RESTORED, Record};
use crate::program::{Program, VaultState};
use crate::{Result, Status};
use bursar::event::EventKind;
use serde::Serialize;
use solana_rpc_client::nonblocking::rpc_client::RpcClient;
use std::sync::Arc;

/// The most unknown spends that one sync lists. History has them all.
pub const MAX_LISTED_UNKNOWN: usize = 100;
/// An event this many slots before a confirmed one is final.
const FORK_SLOTS: u64 = 150;

/// What a sync found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Synced {
    /// The number of the last event in the mirror.
    pub sequence: u64,
    /// How many events it added. [`mirrored`](super::mirrored) reads them.
    pub new_events: u64,
    /// The unknown spends that no sync has returned before: the sign of a stolen key.
    pub unknown_spends: Vec<ChainEvent>,
    /// How many unknown spends the mirror holds in all.
    pub unknown_total: u64,
    /// How many events it dropped because a fork took them back.
    pub forked: u64,
}

/// Catches the journal's mirror up with `vault`. Any number of processes may do so at once.
///
/// An intent that a dropped event had confirmed becomes pending again, for its sender to settle.
pub async fn sync(
    rpc: &RpcClient,
    program: Program,
    journal: &Journal,
    vault: &VaultState,
) -> Result<Synced> {
    let book = journal.book(wallet_of(vault));
    Syncer::new(&book, Mode::Usual).run(Node { rpc, program, vault }).await
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Usual,
    /// The mirror may be wrong from its first event on.
    Rebuild {
        records_lost: bool,
    },
}

enum Progress {
    Done,
    /// Another process wrote first.
    Overtaken,
    /// The node's history does not lead from there to the vault.
    Stuck,
}

pub(super) struct Syncer<'a> {
    book: &'a Arc<Book>,
    mode: Mode,
    synced: Synced,
}

impl<'a> Syncer<'a> {
    pub fn new(book: &'a Arc<Book>, mode: Mode) -> Self {
        Syncer { book, mode, synced: Synced::default() }
    }

    pub async fn run(mut self, node: Node<'_>) -> Result<Synced> {
        let mut pauses = PAUSES.into_iter().skip(1);
        loop {
            let mut tip = Tip::read(self.book, node.vault).await?;
            let mut progress = Progress::Stuck;
            if tip.place.is_head_of(node.vault) {
                progress = Progress::Done;
            } else if tip.place.sequence < node.vault.sequence {
                progress = self.follow(node, tip.place.clone(), &mut tip).await?;
                if let Progress::Stuck = progress
                    && let Some(pause) = pauses.next()
                {
                    tokio::time::sleep(pause).await;
                    continue;
                }
            }
            if let Progress::Stuck = progress {
                progress = self.reconcile(node, &mut tip).await?;
            }
            match progress {
                Progress::Stuck => return Err(unaccounted(node.vault, tip.place.sequence)),
                Progress::Done if self.tell(&mut tip).await? => {
                    let (sequence, unknown_total) = (tip.place.sequence, tip.unknown_total);
                    return Ok(Synced { sequence, unknown_total, ..self.synced });
                }
                _ => {}
            }
        }
    }

    /// The mirror is ahead of the given state, or beside it. That state may just be old, so nothing
    /// is dropped except on a fresh one, from a node that is past the mirror's last slot.
    async fn reconcile(&mut self, node: Node<'_>, tip: &mut Tip) -> Result<Progress> {
        let (vault, slot) = node.read_again().await?;
        let node = Node { vault: &vault, ..node };
        let shared = self.place_at(&vault, vault.sequence.min(tip.place.sequence)).await?;
        if shared.is_head_of(&vault) {
            let is_lagging = slot < tip.place.slot;
            return if is_lagging {
                Ok(Progress::Done)
            } else {
                self.drop_after(shared, tip).await
            };
        }
        if slot < tip.place.slot {
            return Ok(Progress::Stuck);
        }
        let base = self.final_place(&vault, &shared).await?;
        match self.follow(node, base, tip).await? {
            Progress::Stuck if self.mode != Mode::Usual => {
                self.follow(node, Place::start_of(&vault), tip).await
            }
            progress => Ok(progress),
        }
    }

    /// Reads the chain from `base` on. Where it differs from the mirror, the chain wins.
    async fn follow(&mut self, node: Node<'_>, base: Place, tip: &mut Tip) -> Result<Progress> {
        let (mut trail, mut agreed) = (node.trail(base.clone()).await?, base);
        loop {
            let mut events = trail.next().await?;
            let Some(last) = events.last().map(|event| event.sequence) else {
                return Ok(if trail.is_complete() { Progress::Done } else { Progress::Stuck });
            };
            let held = agreed.sequence + 1..=last.min(tip.place.sequence);
            let held = mirror::read(self.book, held).await?;
            let same =
                held.iter().zip(&events).take_while(|(held, new)| held.event.hash == new.hash);
            let same = same.count();
            agreed = events.drain(..same).next_back().map_or(agreed, |last| Place::after(&last));
            let Some(newest) = events.last().map(Place::after) else { continue };

            if let Progress::Overtaken = self.drop_after(agreed, tip).await? {
                return Ok(Progress::Overtaken);
            }
            if !self.add(node.program, events, newest.clone(), tip).await? {
                return Ok(Progress::Overtaken);
            }
            agreed = newest;
        }
    }

    async fn add(
        &mut self,
        program: Program,
        events: Vec<ChainEvent>,
        newest: Place,
        tip: &mut Tip,
    ) -> Result<bool> {
        let records_lost = self.mode == Mode::Rebuild { records_lost: true };
        let judged = judge(self.book, program, events, records_lost).await?;
        for unknown in judged.iter().filter(|one| one.origin == Origin::Unknown) {
            tip.unknown_total += 1;
            if tip.untold.len() < MAX_LISTED_UNKNOWN {
                tip.untold.push(unknown.event.sequence);
            }
        }
        tip.place = newest;
        let drafts = judged.iter().map(Mirrored::draft).collect::<Result<_>>()?;
        let is_written = self.write(drafts, tip).await?;
        self.synced.new_events += if is_written { judged.len() as u64 } else { 0 };
        Ok(is_written)
    }

    /// Drops the events after `kept`, newest first, each with the correction that it calls for.
    async fn drop_after(&mut self, kept: Place, tip: &mut Tip) -> Result<Progress> {
        while kept.sequence < tip.place.sequence {
            let below = kept.sequence.max(tip.place.sequence.saturating_sub(BATCH_EVENTS));
            let dropped = mirror::read(self.book, below + 1..=tip.place.sequence).await?;
            let intents = dropped
                .iter()
                .filter(|one| one.is_recorded())
                .filter_map(|one| one.event.intent_id());
            let mut records = records_of(self.book, intents.collect::<Vec<_>>()).await?;
            let mut drafts = Vec::new();
            for one in dropped.iter().rev() {
                let record = one.event.intent_id().filter(|_| one.is_recorded());
                let record = record.and_then(|intent| records.remove(&intent));
                if let Some(reopened) =
                    record.and_then(|record| reopened(&record, &one.event, &kept))
                {
                    drafts.push(reopened.draft()?);
                }
                let was_unknown = one.origin == Origin::Unknown;
                tip.unknown_total = tip.unknown_total.saturating_sub(was_unknown.into());
                drafts
                    .push(Mirrored { origin: Origin::Dropped, event: one.event.clone() }.draft()?);
            }
            tip.untold.retain(|sequence| *sequence <= below);
            let next = mirror::read(self.book, (below > kept.sequence).then_some(below)).await?;
            tip.place = next.first().map_or(kept.clone(), |next| Place::after(&next.event));
            if !self.write(drafts, tip).await? {
                return Ok(Progress::Overtaken);
            }
            let vault = self.book.wallet.vault;
            tracing::warn!(%vault, events = dropped.len(), "a fork took events back");
            self.synced.forked += dropped.len() as u64;
        }
        Ok(Progress::Done)
    }

    /// Claims the unknown spends that nobody has been told of. False if another process wrote first.
    async fn tell(&mut self, tip: &mut Tip) -> Result<bool> {
        let untold = mirror::read(self.book, std::mem::take(&mut tip.untold)).await?;
        if !untold.is_empty() && !self.write(Vec::new(), tip).await? {
            return Ok(false);
        }
        for Mirrored { event, .. } in untold {
            let (vault, agent) = (self.book.wallet.vault, event.entry.agent);
            tracing::error!(
                %vault, %agent, signature = event.signature,
                "unknown spend: the agent's key was used outside this journal, and may be stolen"
            );
            self.synced.unknown_spends.push(event);
        }
        Ok(true)
    }

    async fn write(&self, mut drafts: Vec<Draft>, tip: &mut Tip) -> Result<bool> {
        drafts.push(tip.advance()?);
        self.book.write(drafts).await
    }

    async fn place_at(&self, vault: &VaultState, sequence: u64) -> Result<Place> {
        let event = mirror::read(self.book, (sequence > 0).then_some(sequence)).await?.pop();
        Ok(event.map_or_else(|| Place::start_of(vault), |one| Place::after(&one.event)))
    }

    /// The last place in the mirror that no fork can reach from `recent`, found by bisection.
    async fn final_place(&self, vault: &VaultState, recent: &Place) -> Result<Place> {
        let (mut low, mut high) = (Place::start_of(vault), recent.sequence);
        while low.sequence + 1 < high {
            let middle = self.place_at(vault, low.sequence.midpoint(high)).await?;
            if middle.slot.saturating_add(FORK_SLOTS) < recent.slot {
                low = middle;
            } else {
                high = middle.sequence;
            }
        }
        Ok(low)
    }
}

/// The record that follows when the event on which `record` rests is taken back.
fn reopened(record: &Record, dropped: &ChainEvent, kept: &Place) -> Option<Record> {
    let rests_on_it = match record.status {
        Status::Confirmed => true,
        Status::AwaitingApproval => dropped.kind == EventKind::Requested,
        _ => false,
    };
    let mut pending = record.next(Status::Pending);
    pending.summary = "A fork took its transaction back, and its outcome is not known yet.".into();
    // It can land again at any place after the fork.
    if let Some(attempt) = &mut pending.attempt {
        attempt.vault_sequence = attempt.vault_sequence.min(kept.sequence);
    }
    pending.flags.retain(|flag| flag != RESTORED);
    rests_on_it.then_some(pending)
}
