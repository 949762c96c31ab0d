//! An agent freezing itself on purpose.

use super::Agent;
use super::execute::{Job, Prepared};
use crate::journal::{Action, Record};
use crate::{IntentId, Outcome, Result, Status};

struct Freeze;

impl Agent {
    /// [`Agent::freeze`] as an intent: the reason is journaled, and a key that has frozen once does
    /// not freeze again after the owner has lifted it. It works even if the journal does not.
    pub async fn freeze_itself(
        &self,
        reason: Option<&str>,
        idempotency_key: Option<&str>,
        dry_run: bool,
    ) -> Result<Outcome> {
        let attachment = self.attachment();
        let mut record = Record {
            action: Some(Action::Freeze),
            description: format!("the agent {}/{}", attachment.label, attachment.agent_name),
            dry_run,
            ..self.first_record(IntentId::random())
        };
        record.label(reason, idempotency_key)?;
        if dry_run {
            return self.rehearse_job(record, &Freeze).await;
        }
        match self.execute(record.clone(), &Freeze).await {
            Ok(outcome) => Ok(outcome),
            Err(error) => {
                tracing::error!(%error, "cannot journal a freeze, so it is sent without");
                let receipt = self.freeze().await?;
                let status = receipt.pending.map_or(Status::Confirmed, |_| Status::Pending);
                let tx_id = receipt.pending.or(receipt.signatures.last().copied());
                let outcome = record.reaching(status).outcome();
                Ok(Outcome { tx_id: tx_id.map(|id| id.to_string()), ..outcome })
            }
        }
    }
}

impl Job for Freeze {
    async fn prepare<'a>(&self, agent: &'a Agent, record: &mut Record) -> Result<Prepared<'a>> {
        let (client, vault) = (agent.client(), [record.wallet.vault]);
        let (standing, terms) = tokio::try_join!(agent.standing(), client.terms(&vault))?;
        let freeze =
            client.program.freeze(standing.agent.key, record.wallet.vault, Some(record.agent));
        Ok(Prepared { instructions: vec![freeze], ..Prepared::new(standing, terms) })
    }
}
