use super::*;
use bursar_client::signer::Signer;
use bursar_tests::network::{SOL, stranger, token};

#[tokio::test]
async fn sol_and_tokens_arrive_and_a_key_pays_once() {
    let (shop, to, usdc) = (Shop::open(POLICY).await, stranger(), token("USDC").mint);
    shop.network.airdrop_token(shop.wallet.vault, usdc, 20_000_000).await;
    let bridge = shop.bridge("--enable transfer").await;

    let keyed = payment(to, 0.1, json!({ "chain": "solana", "idempotencyKey": "a", "memo": null }));
    let (first, again) =
        tokio::join!(bridge.call("transfer", keyed.clone()), bridge.call("transfer", keyed));
    assert_ends(&first, "confirmed");
    assert_eq!(first["txId"], again["txId"]);
    assert_eq!(shop.network.lamports(to).await, SOL / 10);
    assert_eq!(shop.balance().await, 100 * SOL - SOL / 10);

    let dollars = payment(to, "12.5", json!({ "token": "usdc" }));
    assert_ends(&bridge.call("transfer", dollars).await, "confirmed");
    assert_eq!(shop.network.units(to, usdc).await, 12_500_000);
}

#[tokio::test]
async fn a_refusal_says_what_is_left_and_a_new_policy_shows_at_once() {
    let (shop, to) = (Shop::open(POLICY).await, stranger());
    let bridge = shop.bridge("--enable transfer").await;
    assert_ends(&bridge.pay(to, "2").await, "confirmed");

    let refused = bridge.pay(to, "1.5").await;
    assert_ends(&refused, "denied SPENDING_LIMIT_EXCEEDED");
    assert!(refused["error"]["message"].as_str().unwrap().contains("1 SOL of 3 SOL is left"));
    assert!(refused["error"]["retryAt"].is_string());
    assert_eq!(shop.network.lamports(to).await, 2 * SOL);

    shop.network.apply(shop.wallet.vault, "[limits.SOL]\ndaily = 4").await;
    assert_ends(&bridge.pay(to, "2").await, "confirmed");
    assert_eq!(shop.network.lamports(to).await, 4 * SOL);
}

#[tokio::test]
async fn dry_runs_and_bad_arguments_pay_nothing() {
    let (shop, to) = (Shop::open(POLICY).await, stranger());
    let bridge = shop.bridge("--enable transfer").await;
    let dry = |amount| bridge.call("transfer", payment(to, amount, json!({ "dryRun": true })));
    assert_ends(&dry("1").await, "would_confirm");
    assert_eq!(dry("4").await["blockers"].as_array().unwrap().len(), 2);

    for (arguments, cause) in [
        (payment(to, "1", json!({ "dry_run": true })), "no argument \"dry_run\""),
        (payment(to, "1", json!({ "dryRun": "true" })), "`dryRun` must be a JSON boolean"),
        (payment(to, "1", json!({ "chain": "base" })), "solana"),
        (payment(to, "1,5", json!({})), "separator"),
        (payment(to, -1, json!({})), "negative"),
        (payment(to, 1.0000000001, json!({})), "9 decimals"),
        (payment(to, 0.1 + 0.2, json!({})), "as a string"),
        (json!({ "amount": 1 }), "missing field `to`"),
    ] {
        let outcome = bridge.call("transfer", arguments).await;
        assert_ends(&outcome, "failed VALIDATION_FAILED");
        assert!(outcome["error"]["message"].as_str().unwrap().contains(cause), "{outcome}");
    }
    assert_eq!(shop.balance().await, 100 * SOL);
}

#[tokio::test]
async fn a_waiting_approval_blocks_nothing_and_its_status_follows_the_owner() {
    let (shop, to) = (Shop::open("[limits.SOL]\ndaily = 9\napprove_above = 1").await, stranger());
    let (bridge, network) = (shop.bridge("--enable transfer").await, &shop.network);
    let large = bridge.pay(to, "5").await;
    assert_ends(&large, "awaiting_approval");
    assert_ends(&bridge.pay(to, "1").await, "confirmed");
    assert_eq!(network.lamports(to).await, SOL);

    let vaults = [network.vault(shop.wallet.vault).await];
    let waiting = network.client.waiting_requests(&vaults).await.unwrap();
    network
        .submit(network.client.approve(&waiting[0], network.owner.address()).await.unwrap())
        .await;
    let status = |id| bridge.call("get_transaction_status", id);
    let approved = status(json!({ "intentId": large["intentId"] })).await;
    assert_ends(&approved, "confirmed");
    assert_eq!(status(json!({ "txId": approved["txId"] })).await, approved);
    assert_ends(&status(json!({ "txId": "none" })).await, "NOT_FOUND");
    assert_eq!(network.lamports(to).await, 6 * SOL);
}

#[tokio::test]
async fn keyholes_names_do_the_same_work() {
    let (shop, to, usdc) = (Shop::open(POLICY).await, stranger(), token("USDC").mint);
    let bridge = shop.bridge("--toolset keyhole --enable all").await;
    assert_ends(&bridge.call("send_sol", payment(to, 1, json!({}))).await, "confirmed");
    assert_eq!(bridge.read("balance").await["balances"][0]["amount"], "99");
    assert!(bridge.read("limits").await.to_string().contains(r#""used":"1""#));
    assert_eq!(bridge.read("history").await["transactions"][0]["to"], to.to_string());

    shop.network.airdrop_token(shop.wallet.vault, usdc, 5_000_000).await;
    let unnamed = bridge.call("send_token", payment(to, 1, json!({}))).await;
    assert_ends(&unnamed, "failed VALIDATION_FAILED");
    let named = payment(to, 1, json!({ "token": usdc.to_string() }));
    assert_ends(&bridge.call("send_token", named).await, "confirmed");
    assert_eq!(shop.network.units(to, usdc).await, 1_000_000);
    assert_eq!(shop.network.lamports(to).await, SOL);
}
