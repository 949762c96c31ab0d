mod stage;
mod story;
mod thief;
mod transcript;

use crate::context::Context;
use crate::{Exit, system_error};
use bursar_client::{Error, Result};
use bursar_mcp::stop_signal;
use stage::Stage;

/// See an agent pay, and the chain refuse a thief, on a throwaway local network
///
/// It needs no set-up and no network, and leaves nothing behind. It ignores your home and settings.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let home =
            tempfile::Builder::new().prefix("bursar-demo-").tempdir().map_err(system_error)?;
        let play = async { story::play(&Stage::set(home.path()).await?, context.ui).await };
        tokio::select! {
            // Ending here, and not by the signal itself, removes the temporary home.
            () = stop_signal()? => Err(Error::invalid("The demo was stopped.")),
            exit = play => exit,
        }
    }
}
