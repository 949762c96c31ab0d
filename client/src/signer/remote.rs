//! Signers of `solana-keychain`, whose keys are in a service or a device.

use super::{Signer, failed, verified};
use crate::{Error, Pubkey, Result};
use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};
use solana_keychain::{SignerError, TransactionSigner};
use solana_signature::{SIGNATURE_BYTES, Signature};
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(200);

/// A `solana-keychain` signer with a timeout and retries, whose signatures are verified.
///
/// Backends that rewrite or broadcast a transaction do not fit: Bursar journals the exact
/// transaction before it is sent.
pub struct Remote {
    backend: Box<dyn TransactionSigner>,
    timeout: Duration,
    attempts: u8,
}

impl Remote {
    /// Makes up to three attempts of 10 seconds each, which fits in a blockhash's life.
    pub fn new(backend: impl TransactionSigner + 'static) -> Self {
        Remote { backend: Box::new(backend), timeout: Duration::from_secs(10), attempts: 3 }
    }

    /// Sets how long one attempt may take.
    pub fn timeout(self, timeout: Duration) -> Self {
        Remote { timeout, ..self }
    }

    /// Sets how many attempts are made while the backend is unreachable or busy.
    pub fn attempts(self, attempts: u8) -> Self {
        Remote { attempts, ..self }
    }

    async fn attempt(&self, message: &[u8]) -> Result<Signature, SignerError> {
        // A service's own policies see a transaction only if it is given as one, and a Ledger
        // would sign anything else inside an envelope.
        match unsigned_transaction(message) {
            Some(mut transaction) => {
                let signed = self.backend.sign_transaction(&mut transaction).await?;
                Ok(signed.into_signed_transaction().1)
            }
            None => self.backend.sign_message(message).await,
        }
    }
}

#[async_trait]
impl Signer for Remote {
    fn address(&self) -> Pubkey {
        self.backend.pubkey()
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let answer = tokio::time::timeout(self.timeout, self.attempt(message)).await;
            match answer.unwrap_or(Err(SignerError::HttpError(String::new()))) {
                Ok(signature) => return verified(signature, &self.address(), message),
                Err(error) if attempts < self.attempts && may_pass(&error) => {
                    tokio::time::sleep(FIRST_PAUSE * attempts.into()).await
                }
                Err(error) => {
                    return Err(explain(&format!("The signer {}", self.address()), error));
                }
            }
        }
    }
}

/// The transaction whose message is exactly `message`, if there is one. It is generic because
/// the keychain does not export its transaction type.
fn unsigned_transaction<T: Serialize + DeserializeOwned>(message: &[u8]) -> Option<T> {
    let ([0x80, signers, ..] | [signers, ..]) = *message else { return None };
    let wire = [&[signers], &*vec![0; usize::from(signers) * SIGNATURE_BYTES], message].concat();
    let transaction = bincode::deserialize(&wire).ok()?;
    (signers > 0 && bincode::serialize(&transaction).ok()? == wire).then_some(transaction)
}

/// The keychain reports an HTTP status only as the last word of a sentence.
fn http_status(error: &SignerError) -> Option<u16> {
    let SignerError::RemoteApiError { detail, .. } = error else { return None };
    detail.rsplit(' ').next()?.parse().ok()
}

fn may_pass(error: &SignerError) -> bool {
    matches!(error, SignerError::HttpError(_))
        || matches!(http_status(error), Some(408 | 429 | 500..=599))
}

/// Most of the keychain's details stay out, as they can hold URLs and credentials.
pub(super) fn explain(who: &str, error: SignerError) -> Error {
    let what = match (http_status(&error), error) {
        (Some(status @ (401 | 403)), _) => {
            format!("refused with HTTP {status}; check the credentials and the service's policy")
        }
        (Some(status), _) => format!("answered HTTP {status}"),
        (_, SignerError::HttpError(_)) => {
            "did not answer in time, cannot be reached, or has an untrusted certificate".into()
        }
        (_, SignerError::UserRejected(_)) => "was declined by its holder".into(),
        (_, SignerError::NotAvailable(detail)) => {
            format!("is not available: {}", detail.trim_end_matches('.'))
        }
        (_, SignerError::SigningFailed(_)) => {
            "did not sign; check that it holds this key and may sign without further consent".into()
        }
        (_, other) => format!("failed: {other}"),
    };
    failed(format!("{who} {what}."))
}
