use super::transaction_messages;
use crate::{
    mock_server::{self, Reply, Request},
    signer::{self, Signer, local_owner, turnkey},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use p256::ecdsa::{Signature, SigningKey, signature::Verifier};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

const API_KEY: [u8; 32] = [9; 32];
/// A self-signed certificate for 127.0.0.1, and its key.
const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/signer/tests/loopback.pem");

type Statuses = Arc<Mutex<Vec<u16>>>;

fn api_key() -> SigningKey {
    SigningKey::from_slice(&API_KEY).unwrap()
}

fn api_public_key() -> String {
    hex::encode(api_key().verifying_key().to_encoded_point(true))
}

fn environment(url: &str) -> HashMap<&'static str, String> {
    HashMap::from([
        ("TURNKEY_BASE_URL", url.into()),
        ("TURNKEY_ORGANIZATION_ID", "organization".into()),
        ("TURNKEY_API_PUBLIC_KEY", api_public_key()),
        ("TURNKEY_API_PRIVATE_KEY", hex::encode(API_KEY)),
    ])
}

fn open_with(environment: &HashMap<&str, String>) -> crate::Result<signer::Remote> {
    turnkey::open(&local_owner().address().to_string(), |name| environment.get(name).cloned())
}

fn check_stamp(Request { headers, body, .. }: &Request) -> Option<()> {
    let stamp = BASE64_URL_SAFE_NO_PAD.decode(headers.get("x-stamp")?).ok()?;
    let stamp: Value = serde_json::from_slice(&stamp).ok()?;
    let signature = Signature::from_der(&hex::decode(stamp["signature"].as_str()?).ok()?).ok()?;
    api_key().verifying_key().verify(body.as_bytes(), &signature).ok()?;
    (stamp["publicKey"] == api_public_key() && stamp["scheme"] == "SIGNATURE_SCHEME_TK_API_P256")
        .then_some(())
}

/// Refuses a bad stamp, is busy the first time, and then signs as the second signer.
fn sign_transaction(request: Request, statuses: &mut Vec<u16>) -> Reply {
    let activity: Value = serde_json::from_str(&request.body).unwrap();
    assert_eq!(request.path, "/public/v1/submit/sign_transaction");
    assert_eq!(activity["organizationId"], "organization");
    assert_eq!(activity["parameters"]["signWith"], local_owner().address().to_string());
    let unsigned = activity["parameters"]["unsignedTransaction"].as_str().unwrap();
    let mut wire = hex::decode(unsigned).unwrap();
    let signature = solana_signer::Signer::sign_message(&local_owner(), &wire[129..]);
    wire[65..129].copy_from_slice(signature.as_ref());

    let status = match check_stamp(&request) {
        None => 401,
        Some(()) if statuses.is_empty() => 503,
        Some(()) => 200,
    };
    statuses.push(status);
    let result = json!({ "signTransactionResult": { "signedTransaction": hex::encode(wire) } });
    let activity = json!({ "status": "ACTIVITY_STATUS_COMPLETED", "result": result });
    (status, json!({ "activity": activity }).to_string())
}

fn mock() -> (String, Statuses) {
    let certificate = CertificateDer::from_pem_file(CERTIFICATE).unwrap();
    let key = PrivateKeyDer::from_pem_file(CERTIFICATE).unwrap();
    #[allow(deprecated, reason = "ring is the only provider that the workspace builds")]
    let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = Arc::new(tls.with_single_cert(vec![certificate], key).unwrap());
    let statuses = Statuses::default();
    let recorded = statuses.clone();
    let port = mock_server::serve(
        move |stream| StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream),
        move |request| sign_transaction(request, &mut recorded.lock().unwrap()),
    );
    (format!("https://127.0.0.1:{port}"), statuses)
}

/// The keychain's HTTP client can be given a certificate only through the environment, so the
/// client's half runs in a second process.
#[tokio::test]
async fn turnkey_signs_only_requests_with_a_good_stamp() {
    const CLIENT_HALF: &str = "BURSAR_TEST_TURNKEY_CLIENT";
    if std::env::var_os(CLIENT_HALF).is_some() {
        let address = local_owner().address();
        let [message, _] = transaction_messages(&address);
        let signer = signer::open(&format!("turnkey://{address}")).await.unwrap();
        assert_eq!(signer.sign(&message).await, local_owner().sign(&message).await);

        let mut wrong = environment(&std::env::var("TURNKEY_BASE_URL").unwrap());
        wrong.insert("TURNKEY_API_PRIVATE_KEY", hex::encode([8; 32]));
        let error = open_with(&wrong).unwrap().sign(&message).await.unwrap_err();
        return assert!(error.message.contains("HTTP 401"), "{error}");
    }
    let (url, statuses) = mock();
    let mut client = tokio::process::Command::new(std::env::current_exe().unwrap());
    client.args(["--include-ignored", "turnkey_signs_only_requests_with_a_good_stamp"]);
    client.env_clear().envs(environment(&url)).env("SSL_CERT_FILE", CERTIFICATE);
    let output = client.env(CLIENT_HALF, "1").output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(*statuses.lock().unwrap(), [503, 200, 401]);
}

#[tokio::test]
async fn nothing_is_sent_to_a_server_with_an_untrusted_certificate() {
    let (url, statuses) = mock();
    let signer = open_with(&environment(&url)).unwrap().attempts(1);
    let [message, _] = transaction_messages(&signer.address());
    let error = signer.sign(&message).await.unwrap_err().message;
    assert!(error.contains("certificate") && !error.contains("127.0.0.1"), "{error}");
    assert!(statuses.lock().unwrap().is_empty());
}

#[test]
fn a_missing_or_malformed_setting_is_named_but_not_quoted() {
    for (name, value) in [
        ("TURNKEY_ORGANIZATION_ID", " "),
        ("TURNKEY_API_PRIVATE_KEY", "hush"),
        ("TURNKEY_BASE_URL", "http://localhost/hush"),
    ] {
        let mut environment = environment("https://localhost");
        environment.insert(name, value.into());
        let error = open_with(&environment).err().unwrap().message;
        assert!(error.contains(name) && !error.contains("hush"), "{error}");
    }
}
