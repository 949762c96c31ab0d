use super::*;
use bursar_tests::network::{SOL, stranger};

#[tokio::test]
async fn quiet_refusals_are_alike_wherever_they_are_seen() {
    let friend = stranger();
    let shop = Shop::open(&format!("allow = [\"{friend}\"]\n{POLICY}")).await;
    let bridge = shop.bridge("--enable transfer --quiet-denials").await;
    let pay = |arguments| bridge.call("transfer", arguments);
    let (over_cap, unlisted, unfunded) = tokio::join!(
        pay(payment(friend, 3, json!({}))),
        pay(payment(stranger(), 1, json!({}))),
        pay(payment(friend, 1, json!({ "token": "USDC", "idempotencyKey": "short" }))),
    );
    let id = json!({ "intentId": over_cap["intentId"] });
    let status = bridge.call("get_transaction_status", id).await;
    let [first, others @ ..] = [over_cap, unlisted, unfunded, status].map(|mut outcome| {
        outcome["intentId"].take();
        outcome
    });
    assert_ends(&first, "denied POLICY_DENIED");
    assert!(others.iter().all(|other| *other == first), "{others:?}");

    let history = bridge.read("get_transaction_history").await["transactions"].take();
    assert_eq!(history.as_array().unwrap().len(), 3);
    for row in history.as_array().unwrap() {
        assert_eq!((&row["code"], &row["summary"]), (&first["error"]["code"], &first["summary"]));
    }
    let reused = pay(payment(friend, 1, json!({ "idempotencyKey": "short" }))).await;
    assert!(reused["summary"].as_str().unwrap().contains("which is unpaid"), "{reused}");
    let dry = |amount| pay(payment(friend, amount, json!({ "dryRun": true })));
    assert_eq!(dry(1).await["error"], dry(3).await["error"]);
    let estimate = |to| bridge.call("estimate_fee", payment(to, 1, json!({})));
    assert_eq!(estimate(friend).await, estimate(stranger()).await);

    assert_ends(&bridge.pay(friend, "1").await, "confirmed");
    assert_eq!(shop.balance().await, 99 * SOL);
}
