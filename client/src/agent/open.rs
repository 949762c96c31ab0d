//! An agent opening a wallet out of its owner's quota.

use super::Agent;
use super::execute::{Job, Prepared};
use crate::journal::{Action, Record};
use crate::program::parse_name;
use crate::{Attachment, Error, ErrorCode, IntentId, Outcome, Result, Status};
use bursar::COUNTERS_PER_STEP;
use bursar::spend::sol_spend;
use bursar::state::{self, Fixed, Name};
use bursar::token::SOL_MINT;
use bursar_policy::Purpose;

struct Open(Name);

impl Agent {
    /// Opens an empty child wallet under the same owner, roles and policy, and attaches it. The
    /// parent bears the rent, which is charged to the SOL budget.
    pub async fn open_wallet(
        &self,
        label: &str,
        reason: Option<&str>,
        idempotency_key: Option<&str>,
    ) -> Result<Outcome> {
        let (client, parent) = (self.client(), self.attachment());
        let mut record = self.first_record(IntentId::random());
        let labelled = record.label(reason, idempotency_key);
        let name = match parse_name(label) {
            Ok(name) => name,
            Err(error) => return Ok(self.refuse(record, error).await?.outcome()),
        };
        let child = client.program.vault_address(&parent.wallet.vault, &name);
        record.action = Some(Action::OpenWallet { label: label.into() });
        record.description = format!("the rent of the new wallet {label}, at {child}");
        let outcome = match labelled {
            Ok(()) => self.execute(record, &Open(name)).await?,
            Err(error) => self.execute(record, &error).await?,
        };
        if outcome.status == Status::Confirmed {
            let attach = async {
                let agent = client.program.agent_address(&child, &parse_name(&parent.agent_name)?);
                let standing = client.standing(child, agent).await?;
                client.attach(&standing.vault, &standing.agent).await
            };
            if let Err(error) = attach.await {
                let summary = format!(
                    "{} It is not attached yet, so run `bursar attach {child}`: {error}",
                    outcome.summary
                );
                return Ok(Outcome { summary, ..outcome });
            }
        }
        Ok(outcome)
    }
}

impl Job for Open {
    async fn prepare<'a>(&self, agent: &'a Agent, record: &mut Record) -> Result<Prepared<'a>> {
        let (client, Attachment { wallet, .. }) = (agent.client(), agent.attachment());
        let (program, child) =
            (client.program, [client.program.vault_address(&wallet.vault, &self.0)]);
        let ((standing, snapshot), terms, conduct) = tokio::try_join!(
            client.standing_with(wallet.vault, record.agent, &[SOL_MINT], &child),
            client.terms(&[]),
            agent.conduct(),
        )?;
        let (vault, key) = (&standing.vault, agent.adopt(&standing)?.agent.key);
        record.policy_hash = Some(hex::encode(standing.policy.hash()));
        let sizes = [
            state::Vault::space(vault.counters.len()),
            state::Agent::space(standing.agent.counters.len()),
        ];
        let rent = sizes.map(|size| snapshot.rent.minimum_balance(size)).iter().sum();
        let verdict = standing.judge(&sol_spend(Purpose::Rent, rent));
        record.flags = conduct.flags.clone();
        // No request can stand for opening a wallet, so needing approval refuses it.
        if let Some(error) = conduct.first_refusal(verdict.error()).or(conduct.approval_gate()) {
            return Err(error);
        }
        if vault.may_open_wallets == 0 || vault.wallets_opened >= vault.max_wallets {
            let fix = "This agent may open no more wallets. The owner can allow it with `bursar settings --agent-create on --max-wallets N`.";
            return Err(Error::new(ErrorCode::SpendingLimitExceeded, fix));
        }

        let [child] = child;
        let child_agent = program.agent_address(&child, &standing.agent.name);
        let prices = standing.price_accounts(&[SOL_MINT]);
        let mut instructions =
            vec![program.open_wallet(vault, &standing.agent, &self.0, record.intent_id.0, &prices)];
        // The parent has paid for all the counters, so making room for the rest costs the key nothing.
        for (policy, account) in standing.policies().zip([Some(child_agent), None]) {
            instructions.extend(program.reserve_counters(
                key,
                child,
                account,
                COUNTERS_PER_STEP,
                policy,
            ));
        }
        Ok(Prepared { instructions, usage: verdict.usage, ..Prepared::new(standing, terms) })
    }
}
