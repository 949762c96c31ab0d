//! Running an intent at most once.
//!
//! The journal's compare-and-swap on an intent's step is the only lock. A transaction is broadcast
//! only by whoever journaled it, and another is signed only once the last has provably not paid.

use super::Agent;
use crate::journal::{Action, Attempt, Record};
use crate::signer::Signer;
use crate::submit::{self, Failure, Terms};
use crate::{Error, ErrorCode, IntentId, Outcome, Result, Standing, Status, Usage};
use solana_instruction::Instruction;
use tokio::time::Instant;

/// How often one call starts again because the chain moved between its reading and its simulation.
const RESTARTS: u32 = 8;
/// The mark that says that some caller has lately been told `pending`.
const REPORTED_PENDING: &str = "reported pending";
/// How long an equal call with no key is taken to ask about a payment that was reported `pending`.
const REPEAT_WINDOW: jiff::SignedDuration = jiff::SignedDuration::from_hours(24);
/// How many recent intents are searched for such a payment, besides all that are unsettled.
const REPEAT_SEARCH: usize = 1_000;

/// One kind of spend.
pub(super) trait Job: Sync {
    /// Reads the chain and checks the policy. What it learns goes into `record`.
    fn prepare<'a>(
        &self,
        agent: &'a Agent,
        record: &mut Record,
    ) -> impl Future<Output = Result<Prepared<'a>>> + Send;

    /// Who signs beside the agent.
    fn cosigner(&self) -> Option<&dyn Signer> {
        None
    }
}

/// Instructions that the host expects to pass.
pub(super) struct Prepared<'a> {
    pub standing: Standing,
    pub terms: Terms,
    pub instructions: Vec<Instruction>,
    pub usage: Vec<Usage>,
    pub request_turn: Option<tokio::sync::MutexGuard<'a, ()>>,
}

impl Prepared<'_> {
    pub fn new(standing: Standing, terms: Terms) -> Self {
        Prepared {
            standing,
            terms,
            instructions: Vec::new(),
            usage: Vec::new(),
            request_turn: None,
        }
    }
}

impl Agent {
    /// Runs the intent that `first` describes, unless the journal shows that it has run.
    pub(super) async fn execute(&self, mut first: Record, job: &impl Job) -> Result<Outcome> {
        let (journal, deadline) = (self.journal().await?, self.deadline());
        if let Some(id) = self.keyed_id(&first) {
            first.intent_id = id;
        } else if let Some(twin) = self.reported_twin(&first).await? {
            return Ok(self.tell(self.settle(twin, deadline).await).await);
        }

        let mut last = self.keyed_record(&first).await?;
        for restarts_left in (0..RESTARTS).rev() {
            let mut record = first.clone();
            if let Some(prior) = last.take() {
                if !is_same_action(&prior, &first) {
                    let error = Error::invalid(format!(
                        "This idempotency key belongs to another intent, which is {}: {}. Use a new key for a new payment.",
                        prior.status, prior.description
                    ));
                    return self
                        .refuse(Record { intent_id: IntentId::random(), ..first }, error)
                        .await;
                }
                match self.clear_for_retry(prior, deadline).await {
                    Ok(step) => record.step = step,
                    Err(standing) => return Ok(self.tell(standing).await),
                }
            }
            let (record, prepared) = match self.sign_attempt(&mut record, job).await {
                Ok(prepared) => (record.reaching(Status::Pending), Some(prepared)),
                Err(failure) if restarts_left > 0 && failure.is_overtaken() => {
                    last = journal.latest(first.wallet, first.intent_id).await?;
                    continue;
                }
                Err(failure) => (Record { request: None, ..record }.refused(failure.error), None),
            };
            if !journal.append(&record).await? {
                last = journal.latest(first.wallet, first.intent_id).await?;
                continue;
            }
            let Some(prepared) = prepared else {
                self.react(&record).await;
                return Ok(record.outcome());
            };
            let (record, failure) = self.follow(record, deadline).await;
            if restarts_left > 0 && failure.is_some_and(|failure| failure.is_address_taken()) {
                // A request that lost its address to another paid nothing, in any fork.
                last = Some(Record { attempt: None, ..record });
                continue;
            }
            self.warn_of_caps(&record, &prepared.usage);
            return Ok(self.tell(record).await);
        }
        match last {
            Some(record) => Ok(self.tell(record).await),
            None => Err(Error::new(
                ErrorCode::StoreError,
                "The journal refuses this intent but does not hold it.",
            )),
        }
    }

    /// Prepares, simulates and signs, and puts the signed transaction in `record`.
    async fn sign_attempt<'a>(
        &'a self,
        record: &mut Record,
        job: &impl Job,
    ) -> Result<Prepared<'a>, Failure> {
        let prepared = job.prepare(self, record).await?;
        let (client, key) = (self.client(), prepared.standing.agent.key);
        // The journal may be another than the one that the agent was attached with.
        let (journal, vault) = (self.journal().await?, &prepared.standing.vault);
        let mark = || crate::audit::mark_writer(journal, vault, record.agent);
        self.0.marked_as_writer.get_or_try_init(mark).await?;
        // Unlocking can be slow, so it goes before the simulation.
        let signer = self.0.keyring.signer(&key).await?;
        let draft = client.draft(key, &prepared.instructions, &prepared.terms).await;
        record.note_simulation(&draft);
        let signers: Vec<_> = [&*signer].into_iter().chain(job.cosigner()).collect();
        let transaction = client.sign(&draft?, &signers).await?;
        record.attempt = Some(Attempt {
            signature: transaction.signatures.first().copied().unwrap_or_default().to_string(),
            transaction: Some(submit::encode(&transaction)),
            last_valid_height: prepared.terms.last_valid_height,
            vault_sequence: prepared.standing.vault.sequence,
        });
        Ok(prepared)
    }

    /// The step at which an intent may be tried afresh, or else the record that stands.
    async fn clear_for_retry(&self, prior: Record, deadline: Instant) -> Result<u32, Record> {
        let prior = self.settle(prior, deadline).await;
        let is_decided = |error: &Error| {
            matches!(error.code, ErrorCode::ApprovalRejected | ErrorCode::ApprovalTimeout)
        };
        // An agent that polls by key must see the approver's answer, not ask them again.
        if !matches!(prior.status, Status::Denied | Status::Failed)
            || prior.error.as_ref().is_some_and(is_decided)
        {
            return Err(prior);
        }
        self.await_unpaid(&prior, deadline).await?;
        Ok(prior.step.saturating_add(1))
    }

    /// Journals a refusal that came before anything was signed.
    pub(super) async fn refuse(&self, record: Record, error: Error) -> Result<Outcome> {
        let record = record.refused(error);
        self.journal().await?.append(&record).await?;
        self.react(&record).await;
        Ok(record.outcome())
    }

    /// As [`Agent::refuse`], for arguments that could not be read. If only the node was at fault,
    /// the key's earlier intent still stands and is the answer.
    pub(super) async fn refuse_unread(&self, record: Record, error: Error) -> Result<Outcome> {
        match self.keyed_record(&record).await? {
            Some(prior) if error.code == ErrorCode::ChainError => Ok(self.tell(prior).await),
            _ => self.refuse(record, error).await,
        }
    }

    /// The outcome for a caller, noting in the journal whether they have been left with `pending`.
    pub(super) async fn tell(&self, record: Record) -> Outcome {
        let is_pending = record.status == Status::Pending;
        if record.reported_pending == is_pending || record.idempotency_key.is_some() {
            return record.outcome();
        }
        if let (true, Ok(journal)) = (is_pending, self.journal().await) {
            let marked = journal.mark(record.wallet, record.agent, REPORTED_PENDING).await;
            marked
                .unwrap_or_else(|error| tracing::error!(%error, "cannot journal a pending report"));
        }
        // If another process has just settled it, the caller is told that instead.
        self.commit(&record, Record { reported_pending: is_pending, ..record.next(record.status) })
            .await
            .outcome()
    }

    /// An equal intent with no key, whose caller last heard that it was `pending`.
    async fn reported_twin(&self, first: &Record) -> Result<Option<Record>> {
        let (journal, since) = (self.journal().await?, first.at - REPEAT_WINDOW);
        if journal
            .marked_at(first.wallet, first.agent, REPORTED_PENDING)
            .await?
            .is_none_or(|at| at < since)
        {
            return Ok(None);
        }
        let (unsettled, recent) = tokio::try_join!(
            journal.unsettled(first.wallet, first.agent),
            journal.recent(first.wallet, first.agent, since, REPEAT_SEARCH),
        )?;
        Ok(unsettled
            .into_iter()
            .chain(recent)
            .find(|other| other.reported_pending && other.action == first.action))
    }

    fn keyed_id(&self, record: &Record) -> Option<IntentId> {
        let key = record.idempotency_key.as_ref().filter(|_| !record.dry_run)?;
        Some(IntentId::for_key(&record.agent, record.wallet.generation, key))
    }

    async fn keyed_record(&self, record: &Record) -> Result<Option<Record>> {
        match self.keyed_id(record) {
            Some(id) => self.journal().await?.latest(record.wallet, id).await,
            None => Ok(None),
        }
    }

    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.client().settings.confirm_timeout
    }
}

/// A record that was rebuilt from the chain has no key, and knows only what the event held.
fn is_same_action(prior: &Record, new: &Record) -> bool {
    use Action::{OpenWallet, Transfer};
    match (&prior.action, &new.action) {
        _ if prior.idempotency_key.is_some() || prior.action == new.action => {
            prior.action == new.action
        }
        (
            Some(Transfer { to, mint, units, .. }),
            Some(Transfer { to: same_to, mint: same_mint, units: same_units, .. }),
        ) => (to, mint, units) == (same_to, same_mint, same_units),
        (Some(OpenWallet { .. }), Some(OpenWallet { .. })) => true,
        _ => false,
    }
}
