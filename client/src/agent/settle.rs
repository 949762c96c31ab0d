//! Finding out what became of a journaled transaction. Whatever cannot be proved stays `pending`.

use super::Agent;
use crate::audit::{self, ChainEvent};
use crate::journal::{Attempt, Record};
use crate::submit::{self, Failure, Landing};
use crate::text::quoted;
use crate::{Error, ErrorCode, IntentId, Outcome, Result, Status};
use solana_commitment_config::CommitmentConfig;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout_at};

/// The pause between tries at a proof.
const PROOF_PAUSE: Duration = Duration::from_millis(400);
/// How long a question about an intent's status waits for a pending transaction.
const STATUS_WAIT: Duration = Duration::from_secs(5);

impl Agent {
    /// Where one of this agent's intents stands now. `id` is an intent id or a transaction's.
    pub async fn status(&self, id: &str) -> Result<Outcome> {
        let (journal, attachment) = (self.journal().await?, self.attachment());
        let record = match id.parse::<IntentId>() {
            Ok(intent_id) => journal.latest(attachment.wallet, intent_id).await?,
            Err(_) => match journal.by_signature(attachment.wallet, id.trim()).await? {
                Some(record) => journal.latest(attachment.wallet, record.intent_id).await?,
                None => None,
            },
        };
        let record = record.filter(|record| record.agent == attachment.agent).ok_or_else(|| {
            Error::new(
                ErrorCode::NotFound,
                format!("This agent's journal has no intent or transaction {}.", quoted(id)),
            )
        })?;
        let deadline = self.deadline().min(Instant::now() + STATUS_WAIT);
        Ok(self.tell(self.settle(record, deadline).await).await)
    }

    /// Follows everything that was in flight or waiting, and returns where each now stands.
    pub async fn resume(&self) -> Result<Vec<Outcome>> {
        let (attachment, deadline) = (self.attachment(), self.deadline());
        let unsettled =
            self.journal().await?.unsettled(attachment.wallet, attachment.agent).await?;
        let each = unsettled.into_iter().map(|record| self.settle(record, deadline));
        Ok(futures::future::join_all(each).await.iter().map(Record::outcome).collect())
    }

    /// Follows an intent for one more timeout, with no caller to tell. Returns whether it is pending.
    pub(super) async fn follow_up(&self, intent_id: IntentId) -> bool {
        let latest =
            async { self.journal().await?.latest(self.attachment().wallet, intent_id).await };
        let Ok(Some(record)) = latest.await else { return false };
        self.settle(record, self.deadline()).await.status == Status::Pending
    }

    /// Brings a record up to date, as far as that is possible by `deadline`.
    pub(super) async fn settle(&self, mut record: Record, deadline: Instant) -> Record {
        if record.status == Status::Pending {
            record = self.follow(record, deadline).await.0;
        }
        if record.status == Status::AwaitingApproval {
            match self.decision_on(&record).await {
                Ok(Some(decided)) => record = self.commit(&record, decided).await,
                Ok(None) => {}
                Err(error) => tracing::debug!(%error, "request's state unknown"),
            }
        }
        record
    }

    /// Delivers a pending record's transaction, and journals its fate.
    pub(super) async fn follow(
        &self,
        record: Record,
        deadline: Instant,
    ) -> (Record, Option<Failure>) {
        let Some(attempt) = &record.attempt else { return (record, None) };
        let landing = match attempt.transaction.as_deref().map(submit::decode) {
            Some(Ok(transaction)) => {
                self.client().deliver(&transaction, attempt.last_valid_height, deadline).await
            }
            // A fork took back a settled one, whose bytes are gone. The vault's events decide.
            _ => Landing::Expired,
        };
        let (next, failure) = match landing {
            Landing::Landed => (record.landed(), None),
            Landing::Failed(failure) => {
                (record.next(Status::Failed).refused(failure.error.clone()), Some(failure))
            }
            Landing::Expired => match persist(deadline, || self.has_landed(&record, attempt)).await
            {
                Some(true) => (record.landed(), None),
                Some(false) => {
                    let error = Error::chain(
                        "The transaction expired before it landed, so nothing was paid. It is safe to send again.",
                    );
                    (record.next(Status::Failed).refused(error), None)
                }
                None => return (record, None),
            },
            Landing::Unknown => return (record, None),
        };
        (self.commit(&record, next).await, failure)
    }

    /// Waits until a failed attempt can no longer pay in any fork. `Err` is the record that stands.
    pub(super) async fn await_unpaid(
        &self,
        record: &Record,
        deadline: Instant,
    ) -> Result<(), Record> {
        let Some(attempt) = &record.attempt else { return Ok(()) };
        let has_paid = || async {
            let signature = attempt
                .signature
                .parse()
                .map_err(|_| Error::invalid("The journal holds a malformed signature."))?;
            let status =
                self.client().rpc.get_signature_statuses_with_history(&[signature]).await?.value;
            match status.into_iter().next().flatten() {
                Some(status) if status.satisfies_commitment(CommitmentConfig::finalized()) => {
                    Ok(Some(status.err.is_none()))
                }
                _ => self.has_landed(record, attempt).await,
            }
        };
        match persist(deadline, has_paid).await {
            Some(false) => Ok(()),
            Some(true) => Err(self.commit(record, record.landed()).await),
            None => Err(record.clone()),
        }
    }

    /// Whether the vault's events show the attempt. It is `Some(false)` only once the finalized
    /// chain has passed its last valid height and every event since it was signed is another's.
    async fn has_landed(&self, record: &Record, attempt: &Attempt) -> Result<Option<bool>> {
        let has_expired = self.client().is_finalized_past(attempt.last_valid_height).await?;
        let vault = self.client().vault(record.wallet.vault).await?;
        let events = self.events_since(record, &vault).await?;
        let has_landed = events.iter().any(|event| event.signature == attempt.signature);
        Ok((has_landed || has_expired).then_some(has_landed))
    }

    /// Every event of `vault` since the record's transaction was signed, checked against its hash.
    pub(super) async fn events_since(
        &self,
        record: &Record,
        vault: &crate::program::VaultState,
    ) -> Result<Vec<ChainEvent>> {
        let (client, since) =
            (self.client(), record.attempt.as_ref().map_or(0, |attempt| attempt.vault_sequence));
        if vault.revision.generation != record.wallet.generation {
            return Err(Error::chain(
                "The wallet has been closed since, so its events cannot be checked.",
            ));
        }
        audit::events_after(&client.rpc, client.program, vault, since).await
    }

    /// Journals `next` after `last`, and returns the record that then stands.
    ///
    /// What the chain has shown stays true even if the journal fails, so that is only logged.
    pub(super) async fn commit(&self, last: &Record, mut next: Record) -> Record {
        let signature =
            |record: &Record| record.attempt.as_ref().map(|attempt| attempt.signature.clone());
        let written = async {
            let journal = self.journal().await?;
            while !journal.append(&next).await? {
                let Some(latest) = journal.latest(next.wallet, next.intent_id).await? else {
                    break;
                };
                if latest.status != last.status
                    || signature(&latest) != signature(last)
                    || latest.step < next.step
                {
                    return Ok(Some(latest));
                }
                // The other writer only noted what a caller was told.
                next.step = latest.step.saturating_add(1);
                next.reported_pending |= latest.reported_pending && next.status != last.status;
            }
            Ok::<_, Error>(None)
        };
        match written.await {
            Ok(Some(latest)) => return latest,
            Ok(None) => {}
            Err(error) => {
                tracing::error!(%error, intent = %next.intent_id, "cannot journal an outcome")
            }
        }
        if next.status != last.status {
            Box::pin(self.react(&next)).await;
        }
        next
    }
}

/// Asks until there is an answer or `deadline` comes. A failed request is just no answer yet.
async fn persist<T, F>(deadline: Instant, ask: impl Fn() -> F) -> Option<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    let until_answered = async {
        loop {
            match ask().await {
                Ok(Some(answer)) => return answer,
                Ok(None) => {}
                Err(error) => tracing::debug!(%error, "no proof yet"),
            }
            sleep(PROOF_PAUSE).await;
        }
    };
    timeout_at(deadline, until_answered).await.ok()
}
