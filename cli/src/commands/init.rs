use crate::{Exit, context::Context};
use bursar_client::Result;
use serde_json::json;

/// Make the home and an empty keystore for agents' keys
///
/// It leaves a keystore that exists as it is.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let keystore = context.settings.keystore();
        let (path, is_new) = (keystore.path().display().to_string(), !keystore.exists());
        let text = if is_new {
            keystore.create(&context.passphrase_to_write()?)?;
            format!("Made the keystore {path}.")
        } else {
            let keys = crate::show::count(keystore.public_keys()?.len(), "key", "keys");
            format!("The keystore {path} exists already, with {keys}.")
        };
        let home = context.settings.home.display().to_string();
        context.ui.result(&json!({ "home": home, "keystore": path, "created": is_new }), text)
    }
}
