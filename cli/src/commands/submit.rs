use crate::{Exit, context::Context, sent::Sent, show};
use bursar_client::Result;
use serde_json::json;
use std::path::PathBuf;

/// Send transactions that --unsigned printed, once they are signed
///
/// Those that have landed are passed over, so it can be run again.
#[derive(clap::Args)]
pub struct Args {
    /// The signed file
    file: PathBuf,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let signed = super::sign::read(&self.file)?;
        let receipt = context.client().await?.submit_signed(&signed).await?;
        let ids: Vec<_> = receipt.signatures.iter().map(ToString::to_string).collect();
        let done = format!(
            "{} landed.\n{}",
            show::count(ids.len(), "transaction", "transactions"),
            ids.join("\n")
        );
        Sent::from(receipt).report(context.ui, json!({ "txIds": ids }), done)
    }
}
