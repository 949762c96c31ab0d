use super::{KeyArg, attach_if_here, policy_from};
use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar_client::Result;
use bursar_client::owner::NewAgent;
use serde_json::json;
use std::path::PathBuf;

/// Add an agent with a policy of its own to a wallet
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
    /// What to call the agent
    name: String,
    /// Its policy [default: that of a new wallet]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (name, policy) = (&self.name, &policy_from(self.policy.as_deref())?);
        let actor = self.signing.actor(context).await?;
        let wallet = actor.own_wallet(&self.wallet).await?;
        let plan = async |key| {
            actor.client.add_agent(&wallet, actor.payer, NewAgent { name, key, policy }).await
        };
        let (key, plan) = self.key.plan(context, plan).await?;
        let (vault, sent) = (&wallet.vault, actor.carry_out(plan).await?);
        attach_if_here(context, &sent, vault.address, key).await;
        let facts = show::facts(vault, json!({ "name": name, "agent": key.to_string() }));
        sent.report(
            context.ui,
            facts,
            format!("Added {}/{name}, with the key {key}.", vault.label.as_str()),
        )
    }
}
