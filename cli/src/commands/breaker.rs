use crate::{Exit, context::Context};
use bursar_client::Result;
use serde_json::json;

/// Manage the circuit breaker and the other behaviour rules, which the journal holds
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// On the agent's machine: end its rest, and make the rules count afresh
    Reset {
        /// A wallet that is attached on this machine, or one of its agents
        wallet: String,
    },
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let Command::Reset { wallet } = self.command;
        let agent = context.roster().await?.agent(Some(&wallet))?;
        agent.reset_breaker().await?;
        let it = agent.attachment();
        let facts = json!({ "label": it.label, "address": it.wallet.vault.to_string(), "name": it.agent_name });
        context.ui.result(&facts, format!("Reset the breaker of {}/{}.", it.label, it.agent_name))
    }
}
