use crate::{Exit, context::Context};
use bursar_client::Result;
use serde_json::json;

/// On the agent's machine: make a key and print its public key
///
/// The owner then gives it to `bursar create`, `agent add` or `agent rotate` with --agent.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let key = context.new_key()?;
        context.ui.result(&json!({ "agent": key.to_string() }), key)
    }
}
