use super::{KeyArg, attach_if_here};
use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar_client::Result;
use bursar_client::owner::Remedy;
use serde_json::json;

/// Give an agent a new key, after which the old one can spend nothing
///
/// What it has spent still counts, and requests that wait for approval are voided. The wallets
/// that it opened get the new key too.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet, or one of its agents
    wallet: String,
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let actor = self.signing.actor(context).await?;
        let wallet = actor.own_wallet(&self.wallet).await?;
        let (vault, agent) = (&wallet.vault, wallet.agent()?);
        let plan = async |key| actor.client.rotate_agent(&wallet, actor.payer, key).await;
        let (key, plan) = self.key.plan(context, plan).await?;
        let remedy = Remedy::Rotate(agent.name, key);
        let (sent, children) = actor.carry_out_with_children(plan, vault, remedy).await?;
        attach_if_here(context, &sent, vault.address, key).await;
        children?;
        let facts =
            show::facts(vault, json!({ "name": agent.name.as_str(), "agent": key.to_string() }));
        sent.report(
            context.ui,
            facts,
            format!("The key of {} is now {key}.", show::agent_name(vault, agent)),
        )
    }
}
