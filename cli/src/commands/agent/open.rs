use crate::{Exit, commands::send, context::Context};
use bursar_client::Result;

/// Open an empty wallet as the agent would, out of the quota that `settings` gives it
///
/// The new wallet has the same owner, roles and policy. Its rent counts against the SOL caps.
#[derive(clap::Args)]
pub struct Args {
    /// A wallet that is attached on this machine, or one of its agents
    wallet: String,
    /// What to call the new wallet
    label: String,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Calls with the same key open at most one
    #[arg(long, value_name = "K")]
    idempotency_key: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let agent = context.roster().await?.agent(Some(&self.wallet))?;
        let (reason, key) = (self.reason.as_deref(), self.idempotency_key.as_deref());
        send::report(context.ui, &agent.open_wallet(&self.label, reason, key).await?)
    }
}
