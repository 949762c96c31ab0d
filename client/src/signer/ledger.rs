//! `usb://ledger`, with the Solana CLI's way of choosing an account.

use super::Remote;
use crate::{Error, Result};

/// Connects to the device that `usb://` is followed by.
pub(super) async fn open(device: &str) -> Result<Remote> {
    let path = derivation_path(device).ok_or_else(|| {
        Error::invalid(
            "Write a Ledger as usb://ledger, usb://ledger?key=0 or usb://ledger?key=0/0.",
        )
    })?;
    connect(path).await
}

pub(super) fn derivation_path(device: &str) -> Option<String> {
    let mut path = String::from("m/44'/501'");
    let query = device.strip_prefix("ledger")?.trim_start_matches('/');
    if !query.is_empty() {
        for index in query.strip_prefix("?key=")?.splitn(2, '/') {
            let index: u32 = index.trim_end_matches('\'').parse().ok()?;
            path += &format!("/{index}'");
        }
    }
    Some(path)
}

#[cfg(feature = "ledger")]
async fn connect(path: String) -> Result<Remote> {
    use solana_keychain::LedgerSigner;
    let device =
        tokio::task::spawn_blocking(move || LedgerSigner::connect(Some(&path), false, None))
            .await
            .map_err(|_| super::failed("The Ledger driver stopped unexpectedly."))?
            .map_err(|error| super::remote::explain("The Ledger", error))?;
    // A person is reading the screen, and must not be asked twice.
    let timeout = device.signing_timeout();
    Ok(Remote::new(device).timeout(timeout).attempts(1))
}

#[cfg(not(feature = "ledger"))]
async fn connect(_: String) -> Result<Remote> {
    Err(super::failed(
        "This build has no Ledger support. Build it again with `--features bursar-client/ledger`, \
         which on Linux needs libudev's development files.",
    ))
}
