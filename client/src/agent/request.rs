//! The agent's side of a payment that waits for approval.

use super::Agent;
use crate::journal::{Attempt, Record};
use crate::notice::{ApprovalChannel, ApprovalFacts, ChannelSigner};
use crate::program::{VaultState, decode_request};
use crate::text::parse_address;
use crate::wallets::no_wallet_at;
use crate::{Error, ErrorCode, IntentId, Outcome, Plan, Result, Status};
use bursar::event::EventKind;
use std::sync::Arc;

impl Agent {
    /// Asks `channel` for the approver's signature on a waiting request, until it is answered or
    /// decided elsewhere. The agent pays the fee.
    pub async fn seek_approval(
        &self,
        intent_id: IntentId,
        channel: Arc<dyn ApprovalChannel>,
    ) -> Result<Outcome> {
        let (client, standing) = (self.client(), self.standing().await?);
        let find = || async {
            let waiting =
                client.waiting_requests(&[client.vault(standing.vault.address).await?]).await?;
            crate::owner::WaitingRequest::pick(waiting, &intent_id.to_string())
        };
        let (request, key) = (find().await?, standing.agent.key);
        let approver = ChannelSigner::new(
            channel,
            ApprovalFacts {
                wallet: request.wallet,
                vault: request.address,
                intent_id,
                recipient: request.to,
                amount: request.amount,
                token: request.token,
                reason: Some(request.untrusted_reason).filter(|reason| !reason.is_empty()),
                approver: *standing.vault.effective_approver(),
                deadline: request.expires_at,
            },
        );
        let signer = self.0.keyring.signer(&key).await?;
        let approve = || async {
            client.submit(&client.approve(&find().await?, key).await?, &[&approver, &*signer]).await
        };
        match approver.until_answered(approve).await {
            // Only the approver's key can reject on chain, so after a no the request just waits out.
            Err(error) if error.code != ErrorCode::NotFound => Err(error),
            _ => self.status(&intent_id.to_string()).await,
        }
    }

    /// The record that follows a waiting one, if its request waits no longer.
    pub(super) async fn decision_on(&self, record: &Record) -> Result<Option<Record>> {
        let (client, address) =
            (self.client(), parse_address(record.request.as_deref().unwrap_or_default())?);
        let at = record.wallet.vault;
        let snapshot = client.snapshot(&[at, address]).await?;
        let vault = VaultState::decode(
            client.program,
            at,
            snapshot.accounts.get(&at).ok_or_else(|| no_wallet_at(&at))?,
        )?;
        let request = snapshot
            .accounts
            .get(&address)
            .and_then(|account| decode_request(client.program, address, account).ok());
        if request.is_some_and(|request| {
            request.is_waiting(vault.revision, snapshot.clock.unix_timestamp)
        }) {
            return Ok(None);
        }

        let events = self.events_since(record, &vault).await?;
        let ours = |kind| {
            events.iter().filter(move |event| {
                (event.kind, event.entry.agent, event.entry.intent_id)
                    == (kind, record.agent, record.intent_id.0)
            })
        };
        // A node that has not seen the request cannot say what became of it.
        let Some(asked) = ours(EventKind::Requested).next().map(|event| event.entry) else {
            return Ok(None);
        };
        let paid = ours(EventKind::Paid)
            .find(|event| (event.entry.party, event.entry.amount) == (asked.party, asked.amount));
        let rejected = events
            .iter()
            .find(|event| (event.kind, event.entry.detail) == (EventKind::Rejected, address));
        let mut next = record.next(Status::Denied);
        Ok(Some(match (paid, rejected) {
            (Some(paid), _) => {
                next.approver = Some(vault.effective_approver().to_string());
                next.attempt = next.attempt.map(|attempt| Attempt { signature: paid.signature.clone(), ..attempt });
                next.reaching(Status::Confirmed)
            }
            (None, Some(rejected)) => {
                next.approver = Some(rejected.entry.party.to_string());
                next.refused(Error::new(ErrorCode::ApprovalRejected, "The approver rejected it."))
            }
            (None, None) => next.refused(Error::new(
                ErrorCode::ApprovalTimeout,
                "The request expired, or a change of rules voided it. To ask again, send it with a new idempotency key.",
            )),
        }))
    }

    /// Closes this agent's requests that no longer wait, for their rent and their places. Nothing
    /// depends on it, so a failure is only logged.
    pub(super) async fn reclaim_requests(&self) {
        let reclaim = async {
            let (client, standing) = (self.client(), self.standing().await?);
            let (vault, key) = (&standing.vault, standing.agent.key);
            let mut done = if vault.requests_opened > 0 {
                client.requests(&vault.address).await?
            } else {
                Vec::new()
            };
            done.retain(|(_, request)| {
                request.agent == standing.agent.address
                    && !request.is_waiting(vault.revision, standing.now)
            });
            if !done.is_empty() {
                let steps = done.iter().map(|(address, request)| {
                    vec![client.program.close_request(*address, request)]
                });
                let plan = Plan { payer: key, setup: Vec::new(), steps: steps.collect() };
                client.submit(&plan, &[&*self.0.keyring.signer(&key).await?]).await?;
            }
            Ok::<_, Error>(())
        };
        reclaim
            .await
            .unwrap_or_else(|error| tracing::warn!(%error, "cannot close finished requests"));
    }
}
