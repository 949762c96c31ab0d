use super::transaction_messages;
use crate::{
    Pubkey, Result,
    signer::{Remote, Signer, local_owner},
};
use async_trait::async_trait;
use solana_keychain::{SignTransactionResult, SignerError, SolanaSigner, TransactionSigner};
use solana_sdk::transaction::VersionedTransaction;
use solana_signature::Signature;
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

#[derive(Clone, Copy)]
enum Step {
    Sign,
    SignSomethingElse,
    Hang,
    Http(u16),
}

/// Follows its script, and notes how it was called.
struct Backend {
    script: Vec<Step>,
    calls: Arc<Mutex<Vec<&'static str>>>,
}

impl Backend {
    async fn answer(&self, call: &'static str, message: &[u8]) -> Result<Signature, SignerError> {
        let step = {
            let mut calls = self.calls.lock().unwrap();
            calls.push(call);
            self.script[calls.len() - 1]
        };
        match step {
            Step::Sign => Ok(local_owner().sign(message).await.unwrap()),
            Step::SignSomethingElse => Ok(local_owner().sign(b"else").await.unwrap()),
            Step::Hang => std::future::pending().await,
            Step::Http(status) => Err(SignerError::remote_api(format!("hush error {status}"))),
        }
    }
}

#[async_trait]
impl SolanaSigner for Backend {
    fn pubkey(&self) -> Pubkey {
        local_owner().address()
    }

    async fn sign_message(&self, message: &[u8]) -> Result<Signature, SignerError> {
        self.answer("message", message).await
    }

    async fn is_available(&self) -> bool {
        true
    }
}

#[async_trait]
impl TransactionSigner for Backend {
    async fn sign_transaction(
        &self,
        transaction: &mut VersionedTransaction,
    ) -> Result<SignTransactionResult, SignerError> {
        let signature = self.answer("transaction", &transaction.message.serialize()).await?;
        Ok(SignTransactionResult::Partial((String::new(), signature)))
    }
}

async fn sign(script: &[Step], message: &[u8]) -> (Result<Signature>, Vec<&'static str>) {
    let calls = Arc::default();
    let remote = Remote::new(Backend { script: script.to_vec(), calls: Arc::clone(&calls) });
    let signed = remote.timeout(Duration::from_millis(20)).sign(message).await;
    (signed, calls.lock().unwrap().clone())
}

#[tokio::test]
async fn only_a_whole_transaction_message_is_signed_as_a_transaction() {
    let [legacy, versioned] = transaction_messages(&local_owner().address());
    let longer = [&legacy[..], b"!"].concat();
    for (message, call) in [
        (&legacy[..], "transaction"),
        (&versioned, "transaction"),
        (&longer, "message"),
        (b"hello", "message"),
        (b"", "message"),
    ] {
        let expected = local_owner().sign(message).await;
        assert_eq!(sign(&[Step::Sign], message).await, (expected, vec![call]));
    }
}

#[tokio::test]
async fn a_slow_or_busy_backend_is_tried_three_times() {
    assert!(sign(&[Step::Hang, Step::Http(429), Step::Sign], b"pay").await.0.is_ok());
    let (signed, calls) = sign(&[Step::Http(503); 4], b"pay").await;
    assert!(signed.unwrap_err().message.contains("HTTP 503"));
    assert_eq!(calls.len(), 3);
}

#[tokio::test]
async fn a_refusal_or_a_wrong_signature_is_final() {
    for (step, cause) in [(Step::Http(403), "credentials"), (Step::SignSomethingElse, "is not")] {
        let error = sign(&[step, Step::Sign], b"pay").await.0.unwrap_err().message;
        assert!(error.contains(cause) && !error.contains("hush"), "{error}");
    }
}
