use crate::{Exit, context::Context};
use bursar_client::Result;

/// Be `bursar-mcp`, where that is not installed
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[command(flatten)]
    bridge: bursar_mcp::Args,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        bursar_mcp::run(context.settings.clone(), self.bridge).await
    }
}
