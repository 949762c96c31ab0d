//! `turnkey://ADDRESS`, with credentials from the environment.

use super::{Remote, remote::explain};
use crate::{Error, Result, text::parse_address};
use solana_keychain::{SignerError, TurnkeySigner, TurnkeySignerConfig};

pub(super) fn open(address: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Remote> {
    let address = parse_address(address.trim_end_matches('/')).map_err(|_| {
        Error::invalid("Write a Turnkey signer as turnkey://ADDRESS, with its Solana address.")
    })?;
    let optional = |name| Some(variable(name)?.trim().to_owned()).filter(|value| !value.is_empty());
    let required = |name| {
        optional(name).ok_or_else(|| Error::invalid(format!("Set {name} to sign with Turnkey.")))
    };
    let api_base_url = optional("TURNKEY_BASE_URL");
    if api_base_url.as_ref().is_some_and(|url| !url.starts_with("https://")) {
        return Err(Error::invalid("TURNKEY_BASE_URL must start with https://."));
    }
    let config = TurnkeySignerConfig {
        organization_id: required("TURNKEY_ORGANIZATION_ID")?,
        api_public_key: required("TURNKEY_API_PUBLIC_KEY")?,
        api_private_key: required("TURNKEY_API_PRIVATE_KEY")?,
        private_key_id: optional("TURNKEY_PRIVATE_KEY_ID").unwrap_or_else(|| address.to_string()),
        public_key: address.to_string(),
        api_base_url,
        http_client_config: None,
    };
    TurnkeySigner::from_config(config).map(Remote::new).map_err(|error| match error {
        SignerError::InvalidPrivateKey(_) => {
            Error::invalid("TURNKEY_API_PRIVATE_KEY is not a P-256 private key of 64 hex digits.")
        }
        other => explain("Turnkey", other),
    })
}
