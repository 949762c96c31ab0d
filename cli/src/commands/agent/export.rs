use crate::{Exit, context::Context};
use bursar_client::Result;
use bursar_client::text::parse_address;
use serde_json::json;
use std::path::PathBuf;

/// Write an agent's key to a new keypair file, unencrypted
///
/// Whoever reads the file can spend all that the policy allows. What is spent with it outside this
/// machine's journal shows as an unknown spend.
#[derive(clap::Args)]
pub struct Args {
    /// A wallet that is attached here, one of its agents, or a public key in the keystore
    #[arg(value_name = "WALLET|PUBKEY")]
    agent: String,
    /// The file to make
    file: PathBuf,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let keystore = context.settings.keystore();
        let key = match parse_address(&self.agent) {
            Ok(key) if keystore.public_keys()?.contains(&key) => key,
            _ => context.roster().await?.agent(Some(&self.agent))?.standing().await?.agent.key,
        };
        keystore.unlock(&context.ui.passphrase()?)?.export(&key, &self.file)?;
        let file = self.file.display().to_string();
        let text = format!("Wrote the secret key of {key} to {file}, unencrypted.");
        context.ui.result(&json!({ "agent": key.to_string(), "file": file }), text)
    }
}
