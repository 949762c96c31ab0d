use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar_client::Result;
use bursar_client::owner::Remedy;
use serde_json::json;

/// Remove an agent with its policy and counters, and return their rent to the owner
#[derive(clap::Args)]
pub struct Args {
    /// The agent
    #[arg(value_name = "WALLET/AGENT")]
    wallet: String,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let actor = self.signing.actor(context).await?;
        let wallet = actor.own_wallet(&self.wallet).await?;
        let (vault, agent) = (&wallet.vault, wallet.agent()?);
        let name = show::agent_name(vault, agent);
        actor.confirm(&format!("Remove {name} and its policy?"))?;
        let plan = actor.client.remove_agent(vault, agent, actor.payer);
        let remedy = Remedy::StopAgent(agent.name);
        let (sent, children) = actor.carry_out_with_children(plan, vault, remedy).await?;
        if sent.is_done() {
            actor.client.detach(&agent.address).unwrap_or_else(|error| context.ui.warn(error));
        }
        children?;
        let facts = show::facts(vault, json!({ "name": agent.name.as_str() }));
        sent.report(context.ui, facts, format!("Removed {name}."))
    }
}
