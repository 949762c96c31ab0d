use crate::{Exit, context::Context};
use bursar_client::{Attachment, Result};
use serde_json::json;

/// On the agent's machine: stop using a wallet, such as one that its owner has closed
///
/// Nothing changes on chain, and the key and the journal stay. `bursar attach` undoes it.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet, or one of its agents
    wallet: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let all = client.attachments()?;
        let Attachment { wallet, label, agent, agent_name, .. } =
            Attachment::pick(&all, Some(&self.wallet))?;
        client.detach(agent)?;
        let facts =
            json!({ "label": label, "address": wallet.vault.to_string(), "agent": agent_name });
        context.ui.result(&facts, format!("Detached {label}/{agent_name}."))
    }
}
