use crate::{Exit, context::Context, show};
use bursar_client::{Error, ErrorCode, Result};
use serde_json::json;

/// On the agent's machine: use the wallet that the owner made for its key
///
/// Anyone can make a wallet for a key, so check the owner and the policy that this shows.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet's address, with /AGENT to attach just one of its agents
    address: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let wallet = client.wallet(&self.address, None, &[]).await?;
        let attached = client.attach_all(&wallet, &context.keyring().public_keys().await?).await?;
        if attached.is_empty() {
            let fix = format!(
                "This machine has no key of an agent of {}. Run `bursar agent new`, and have the owner add that key.",
                show::name(&wallet)
            );
            return Err(Error::new(ErrorCode::Unauthorized, fix));
        }
        let (mut text, mut agents) = (show::wallet(&wallet), Vec::new());
        for agent in attached {
            let policy = client.policy_doc(&wallet.vault, Some(agent)).await?;
            let name = show::agent_name(&wallet.vault, agent);
            text += &format!(
                "\n\nAttached {name}, whose policy is:\n\n{}",
                policy.to_toml().trim_end()
            );
            agents.push(json!({ "name": agent.name.as_str(), "policy": policy }));
        }
        let mut facts = show::wallet_facts(&wallet);
        facts["attached"] = agents.into();
        context.ui.result(&facts, text)
    }
}
