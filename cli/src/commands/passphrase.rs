use crate::{Exit, context::Context};
use bursar_client::keystore::Passphrase;
use bursar_client::{Error, ErrorCode, Result};
use serde_json::json;
use std::io::IsTerminal;
use std::path::PathBuf;

/// Change the keystore's passphrase
#[derive(clap::Args)]
pub struct Args {
    /// Read the new passphrase from this file instead of asking for it
    #[arg(long, value_name = "FILE")]
    new_file: Option<PathBuf>,
}

impl Args {
    pub async fn run(self, Context { settings, ui, .. }: &Context) -> Result<Exit> {
        let (keystore, old) = (settings.keystore(), ui.passphrase()?);
        // A wrong passphrase is better found before the new one has been typed twice.
        keystore.unlock(&old)?;
        let new = match self.new_file {
            Some(path) => Passphrase::from_file(&path)?,
            None if std::io::stdin().is_terminal() => ui.new_passphrase()?,
            None => {
                let fix = "There is no terminal to ask for the new passphrase. Pass --new-file.";
                return Err(Error::new(ErrorCode::KeystoreLocked, fix));
            }
        };
        keystore.change_passphrase(&old, &new)?;
        let facts = json!({ "keystore": keystore.path().display().to_string() });
        ui.result(&facts, "Changed the passphrase. Change it wherever it is set, too.")
    }
}
