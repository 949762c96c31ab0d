//! Deciding what a payment needs: nothing more, a co-signature, a request, or a refusal.

use super::Agent;
use super::execute::{Job, Prepared};
use super::order::{Order, Quote, check_labels, memo_instruction};
use crate::journal::Record;
use crate::program::Approver;
use crate::signer::Signer;
use crate::{Error, ErrorCode, Intent, IntentId, Outcome, Result, Status, Verdict};
use bursar::state::{MAX_REASON_BYTES, Request};

/// How long an approver's co-signature counts: a little more than its transaction lives.
const COSIGNATURE_SECONDS: i64 = 180;

/// A payment on its way through [`Agent::execute`].
pub(super) struct Pay<'a> {
    pub order: &'a Order,
    pub cosigner: Option<&'a dyn Signer>,
}

impl Agent {
    /// Pays, or says why not. A payment that needs approval is left on chain as a request.
    ///
    /// An `Err` means that the journal cannot be used: this call sent nothing, but an earlier one
    /// with the same idempotency key may have.
    pub async fn send(&self, intent: &Intent) -> Result<Outcome> {
        self.send_with(intent, None).await
    }

    /// As [`Agent::send`], but where approval is needed, `approver` signs beside the agent.
    #[tracing::instrument(name = "send", skip_all, fields(wallet = self.attachment().label))]
    pub async fn send_with(
        &self,
        intent: &Intent,
        approver: Option<&dyn Signer>,
    ) -> Result<Outcome> {
        let (reason, key) = (intent.reason.as_deref(), intent.idempotency_key.as_deref());
        let mut first = Record { dry_run: intent.dry_run, ..self.first_record(IntentId::random()) };
        if let Err(error) = check_labels(reason, key) {
            return self.refuse(first, error).await;
        }
        (first.reason, first.idempotency_key) = (reason.map(Into::into), key.map(Into::into));
        let order = match self.order(intent).await {
            Ok(order) => order,
            Err(error) => return self.refuse_unread(first, error).await,
        };
        (first.action, first.description) = (Some(order.action()), order.description());
        let job = Pay { order: &order, cosigner: approver };
        if intent.dry_run {
            self.rehearse(first, &job).await
        } else {
            self.execute(first, &job).await
        }
    }

    /// Runs every check and the simulation, and sends nothing.
    async fn rehearse(&self, mut record: Record, job: &Pay<'_>) -> Result<Outcome> {
        let (order, client) = (job.order, self.client());
        let (quote, conduct) = tokio::join!(self.quote(order), self.conduct());
        let (quote, conduct) = match (quote, conduct?) {
            (Ok(quote), conduct) => (quote, conduct),
            (Err(error), _) => return self.refuse(record, error).await,
        };
        record.description = quote.description(order);
        record.policy_hash = Some(hex::encode(quote.standing.policy.hash()));
        let (verdict, gated) = judge(&quote, order, conduct.requires_approval);
        let rest = conduct
            .rest
            .filter(|_| verdict.error().is_none_or(|error| error.code != ErrorCode::Frozen));
        let mut blockers: Vec<_> = rest
            .iter()
            .cloned()
            .chain(verdict.blockers.clone())
            .chain(quote.shortfall(order))
            .collect();
        let mut error = rest.or_else(|| verdict.error()).or_else(|| quote.shortfall(order));
        if error.is_none() {
            // The simulation is unsigned, so it can play the approver's part too.
            let (key, deadline) =
                (quote.standing.agent.key, quote.standing.now + COSIGNATURE_SECONDS);
            let approver = gated.is_some().then_some(Approver { deadline, request: None });
            let instructions =
                self.transfer(&quote, order, record.intent_id, verdict.lane, approver);
            let simulated =
                async { client.draft(key, &instructions, &client.terms(&[]).await?).await }.await;
            record.note_simulation(&simulated);
            let will_refill = self.refill_amount(
                &quote.standing,
                quote.snapshot.lamports(&key),
                quote.lamports(order),
            ) > 0;
            let failure = simulated
                .err()
                .map(Error::from)
                .filter(|error| !(will_refill && error.code == ErrorCode::InsufficientBalance));
            blockers.extend(failure.clone());
            error = failure.or(gated.clone().filter(|_| job.cosigner.is_none()));
        }
        blockers.extend(gated.filter(|_| job.cosigner.is_none()));
        let record = match error {
            Some(error) => record.refused(error),
            None => record.reaching(Status::WouldConfirm),
        };
        self.journal().await?.append(&record).await?;
        Ok(Outcome { checks: verdict.checks, blockers, ..record.outcome() })
    }

    fn transfer(
        &self,
        quote: &Quote,
        order: &Order,
        intent_id: IntentId,
        lane: u8,
        approver: Option<Approver>,
    ) -> Vec<solana_instruction::Instruction> {
        let (vault, agent) = (&quote.standing.vault, &quote.standing.agent);
        let payment = quote.payment(order, intent_id, lane, approver, agent.key);
        memo_instruction(order)
            .into_iter()
            .chain([self.client().program.transfer(vault, agent, &payment)])
            .collect()
    }
}

/// The verdict in the best lane, as if approved where approval is needed, and then why it is.
fn judge(quote: &Quote, order: &Order, always_ask: bool) -> (Verdict, Option<Error>) {
    let unapproved = quote.standing.best_lane(&quote.spend(order, 0, false));
    let gate = match unapproved.error() {
        Some(error) if unapproved.needs_approval() => error,
        None if always_ask => Error::new(
            ErrorCode::ApprovalRequired,
            "A behaviour rule requires approval of this agent's payments for now.",
        ),
        _ => return (unapproved, None),
    };
    let approved = quote.standing.judge(&quote.spend(order, unapproved.lane, true));
    (Verdict { checks: unapproved.checks, ..approved }, Some(gate))
}

impl Job for Pay<'_> {
    fn cosigner(&self) -> Option<&dyn Signer> {
        self.cosigner
    }

    async fn prepare<'a>(&self, agent: &'a Agent, record: &mut Record) -> Result<Prepared<'a>> {
        let (order, client, vault) = (self.order, agent.client(), [record.wallet.vault]);
        let (quote, terms, conduct) =
            tokio::join!(agent.quote(order), client.terms(&vault), agent.conduct());
        let (mut quote, conduct) = (quote?, conduct?);
        (record.description, record.flags) = (quote.description(order), conduct.flags.clone());
        record.policy_hash = Some(hex::encode(quote.standing.policy.hash()));
        let (verdict, gated) = judge(&quote, order, conduct.requires_approval);
        if let Some(error) =
            conduct.first_refusal(verdict.error()).or_else(|| quote.shortfall(order))
        {
            return Err(error);
        }

        let mut prepared =
            Prepared { usage: verdict.usage, ..Prepared::new(quote.standing.clone(), terms?) };
        let mut approver = None;
        match (gated, self.cosigner) {
            (None, _) => {}
            (Some(_), Some(cosigner)) => {
                let wanted = quote.standing.vault.effective_approver();
                if cosigner.address() != *wanted {
                    return Err(Error::new(
                        ErrorCode::Unauthorized,
                        format!(
                            "This needs the approver's signature, and that is {wanted}, not {}.",
                            cosigner.address()
                        ),
                    ));
                }
                record.approver = Some(wanted.to_string());
                approver = Some(Approver {
                    deadline: quote.standing.now + COSIGNATURE_SECONDS,
                    request: None,
                });
            }
            (Some(_), None) => {
                prepared.request_turn = Some(agent.0.requesting.lock().await);
                agent.reclaim_requests().await;
                quote = agent.quote(order).await?;
                let (standing, memo) = (&quote.standing, order.memo.as_deref().unwrap_or_default());
                let reason = record.reason.as_deref().unwrap_or_default();
                let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
                let payment =
                    quote.payment(order, record.intent_id, verdict.lane, None, standing.agent.key);
                prepared.instructions = vec![client.program.request_approval(
                    &standing.vault,
                    &standing.agent,
                    &payment,
                    reason,
                    memo,
                )];
                record.request =
                    Some(client.program.next_request_address(&standing.vault).to_string());
                let rent = quote
                    .snapshot
                    .rent
                    .minimum_balance(Request::BASE_SPACE + reason.len() + memo.len());
                agent.keep_float(&quote, rent, 0).await;
                (prepared.terms, prepared.usage) = (client.terms(&vault).await?, Vec::new());
                return Ok(prepared);
            }
        }
        if agent.keep_float(&quote, quote.rent(), quote.lamports(order)).await {
            prepared.terms = client.terms(&vault).await?;
        }
        prepared.instructions =
            agent.transfer(&quote, order, record.intent_id, verdict.lane, approver);
        Ok(prepared)
    }
}
