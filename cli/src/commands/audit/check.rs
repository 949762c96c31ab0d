use crate::{Exit, context::Context, files};
use bursar_client::journal::Proof;
use bursar_client::{Error, Result};
use serde_json::json;
use std::path::PathBuf;

/// Check a proof from `audit prove`, with no journal, key or network
#[derive(clap::Args)]
pub struct Args {
    /// The proof
    file: PathBuf,
    /// The checkpoint's root, from a source that you trust
    #[arg(long, value_name = "HEX")]
    root: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let proof: Proof = files::read_json(&self.file, "a proof from `bursar audit prove`")?;
        proof.check()?;
        let root = hex::encode(proof.checkpoint.root);
        if !root.eq_ignore_ascii_case(self.root.trim()) {
            return Err(Error::invalid(format!("The proof is for another checkpoint, {root}.")));
        }
        let text = format!("Entry {} is under the checkpoint {root}.", proof.position);
        context.ui.result(
            &json!({ "position": proof.position, "root": root, "entry": proof.entry }),
            text,
        )
    }
}
