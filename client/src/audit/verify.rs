//! Holding the journal against itself and against the chain.

use super::event::next_hash;
use super::judge::{is_unpaid, records_of};
use super::link::Place;
use super::mirror::{self, Origin, wallet_of};
use super::sync::{Synced, sync};
use crate::journal::{Book, Journal, Verified, corrupt};
use crate::program::{Program, VaultState};
use crate::{Error, ErrorCode, IntentId, Result};
use serde::Serialize;
use solana_rpc_client::nonblocking::rpc_client::RpcClient;

/// What a verification found. A part that it did not get to is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    /// The journal's own chain.
    pub journal: Option<Verified>,
    /// The mirror, with the unknown spends that it holds.
    pub mirror: Option<Synced>,
    /// Why it failed, if it did. Sends are then stopped until a rebuild.
    pub problem: Option<Error>,
}

/// Verifies every entry, syncs the mirror, and checks it against the vault's hash.
///
/// A journal that fails is a [`Report::problem`]. An error means that it could not be judged.
pub async fn verify(
    rpc: &RpcClient,
    program: Program,
    journal: &Journal,
    vault: &VaultState,
) -> Result<Report> {
    let (wallet, mut report) = (wallet_of(vault), Report::default());
    let checks = async {
        report.journal = Some(journal.verify(wallet).await?);
        let last = report.mirror.insert(sync(rpc, program, journal, vault).await?).sequence;
        let book = journal.book(wallet);
        match first_fault(&book, vault, last).await? {
            Some(fault) => Err(book.stop(corrupt(&fault)).await),
            None => Ok(()),
        }
    };
    match checks.await {
        Err(error) if error.code != ErrorCode::JournalCorrupt => Err(error),
        outcome => Ok(Report { problem: outcome.err(), ..report }),
    }
}

/// Works every hash out again, and looks for spends whose records should be there and are not.
async fn first_fault(book: &Book, vault: &VaultState, last: u64) -> Result<Option<String>> {
    let mut hash = Place::start_of(vault).hash;
    for batch in mirror::batches(0, last) {
        let mut unknown = Vec::new();
        for (sequence, one) in batch.clone().zip(mirror::read(book, batch).await?) {
            hash = next_hash(&hash, sequence, &one.event.entry);
            if hash != one.event.hash {
                return Ok(Some(format!("its mirror leaves the chain at event {sequence}")));
            }
            if one.origin == Origin::Unknown && one.event.is_spend() {
                unknown.push((IntentId(one.event.entry.intent_id), one.event));
            }
        }
        let records = records_of(book, unknown.iter().map(|(intent, _)| *intent).collect()).await?;
        let unheld = unknown.iter().find(|(intent, _)| records.get(intent).is_none_or(is_unpaid));
        if let Some((_, event)) = unheld {
            return Ok(Some(format!(
                "it does not hold the spend {} by its own agent {}, so either it was cut back or \
                 the agent's key is stolen; if you do not know the spend, freeze the wallet now",
                event.signature, event.entry.agent
            )));
        }
    }
    Ok(None)
}
