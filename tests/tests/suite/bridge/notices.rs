use super::*;
use axum::{Json, Router, routing::post};
use base64::prelude::{BASE64_STANDARD, Engine};
use bursar_tests::network::{SOL, stranger};
use std::sync::Arc;
use std::time::Duration;

#[tokio::test(flavor = "multi_thread")]
async fn the_configured_approver_signs_a_waiting_payment_and_the_webhook_hears_of_it() {
    let (shop, to) = (Shop::open("[limits.SOL]\ndaily = 9\napprove_above = 1").await, stranger());
    let (heard, mut notices) = tokio::sync::mpsc::unbounded_channel();
    let hear = move |Json(notice): Json<Value>| async move { heard.send(notice).unwrap() };
    let approver = Arc::new(shop.network.owner.insecure_clone());
    let approve = move |Json(ask): Json<Value>| async move {
        let message = BASE64_STANDARD.decode(ask["data"]["message"].as_str().unwrap()).unwrap();
        let signature = solana_signer::Signer::sign_message(&*approver, &message);
        Json(json!({ "status": "signed", "signature": signature.to_string() }))
    };
    let url =
        serve(Router::new().route("/hear", post(hear)).route("/approve", post(approve))).await;
    let secret = format!("whsec_{}", BASE64_STANDARD.encode([7; 32]));
    let path = shop.network.settings().home.join("config.toml");
    let config = format!(
        "{}\n[[notices.webhooks]]\nurl = '{url}/hear'\nallow_private = true\n\
         [notices.approval]\nurl = '{url}/approve'\nsecret = '{secret}'\nallow_private = true",
        std::fs::read_to_string(&path).unwrap()
    );
    std::fs::write(path, config).unwrap();

    let bridge = shop.bridge("--enable transfer").await;
    let asked = bridge.pay(to, "5").await;
    assert_ends(&asked, "awaiting_approval");
    for kind in ["approval_requested", "approval_decided", "confirmed"] {
        let notice = tokio::time::timeout(Duration::from_secs(120), notices.recv()).await;
        let notice = notice.unwrap().unwrap();
        assert_eq!(
            (&notice["type"], &notice["data"]["intentId"]),
            (&json!(kind), &asked["intentId"])
        );
    }
    assert_eq!((shop.network.lamports(to).await, shop.balance().await), (5 * SOL, 95 * SOL));
}
