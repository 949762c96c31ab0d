//! The file from which the bridge, which can ask nobody, reads the keystore's passphrase.

use crate::context::Context;
use bursar_client::keystore::Passphrase;
use bursar_client::{Error, ErrorCode, Result};
use std::path::PathBuf;

/// A file whose passphrase opens the keystore, or none if the agent's key is elsewhere.
pub fn file(Context { settings, ui, .. }: &Context) -> Result<Option<PathBuf>> {
    let keystore = settings.keystore();
    let check = |passphrase: &Passphrase| match keystore.exists() {
        true => keystore.unlock(passphrase).map(drop),
        false => Ok(()),
    };
    if !keystore.exists() && settings.agent_signer.is_some() {
        return Ok(None);
    }
    let given = std::env::var_os("BURSAR_PASSPHRASE_FILE").filter(|path| !path.is_empty());
    if let Some(path) = given.map(PathBuf::from) {
        check(&Passphrase::from_file(&path)?)?;
        return Ok(Some(path));
    }
    if !keystore.exists() && Passphrase::from_env()?.is_none() {
        let fix = "There is no keystore yet. Run `bursar create` or `bursar agent new` first.";
        return Err(Error::new(ErrorCode::NotFound, fix));
    }

    let path = settings.home.join("passphrase");
    let is_saved = || Passphrase::from_file(&path).is_ok_and(|saved| check(&saved).is_ok());
    if !(keystore.exists() && is_saved()) {
        let passphrase = ui.passphrase()?;
        check(&passphrase)?;
        passphrase.save(&path)?;
    }
    ui.note(format!(
        "The bridge cannot ask for the passphrase, so it is saved in {}, which only you can read. \
         A copy of that folder now opens the agent's key: to keep the two apart, move the file \
         and set BURSAR_PASSPHRASE_FILE.",
        path.display()
    ));
    Ok(Some(path))
}
