use super::*;
use bursar_client::signer::Signer;
use bursar_tests::network::{SOL, stranger};

#[tokio::test]
async fn several_wallets_need_a_name_unless_the_server_is_limited_to_one() {
    let (shop, to) = (Shop::open(POLICY).await, stranger());
    shop.network.wallet("other", POLICY).await;
    let from = |wallet| payment(to, 1, json!({ "wallet": wallet }));

    let both = shop.bridge("--enable transfer").await;
    assert_ends(&both.pay(to, "1").await, "failed VALIDATION_FAILED");
    let paid = both.call("transfer", from("shop")).await;
    let status = both.call("get_transaction_status", json!({ "txId": paid["txId"] })).await;
    assert_ends(&status, "confirmed");

    let one = shop.bridge("--enable transfer --wallet shop").await;
    assert_eq!(one.read("list").await["wallets"].as_array().unwrap().len(), 1);
    assert_ends(&one.call("transfer", from("other")).await, "failed NOT_FOUND");
    assert_ends(&one.pay(to, "1").await, "confirmed");
    assert_eq!((shop.balance().await, shop.network.lamports(to).await), (98 * SOL, 2 * SOL));
}

#[tokio::test]
async fn an_agent_opens_a_wallet_only_within_its_quota() {
    let shop = Shop::open(POLICY).await;
    let (bridge, network) = (shop.bridge("--enable create").await, &shop.network);
    let create = |label, dry| {
        let arguments =
            json!({ "wallet": "shop", "label": label, "idempotencyKey": label, "dryRun": dry });
        bridge.call("create", arguments)
    };
    assert_ends(&create("child", true).await, "denied SPENDING_LIMIT_EXCEEDED");
    let vault = network.vault(shop.wallet.vault).await;
    let quota = network.client.set_wallet_quota(&vault, true, 1, network.owner.address());
    network.submit(quota).await;

    let dry = create("child", true).await;
    assert_ends(&dry, "would_confirm");
    assert!(!dry["checks"].as_array().unwrap().is_empty());
    assert_eq!(shop.balance().await, 100 * SOL);

    let opened = create("child", false).await;
    assert_ends(&opened, "confirmed");
    let after_rent = shop.balance().await;
    assert!(after_rent < 100 * SOL);
    assert_eq!(create("child", false).await, opened);
    assert_ends(&create("second", false).await, "denied SPENDING_LIMIT_EXCEEDED");
    assert_eq!(bridge.call("get_balance", json!({ "wallet": "child" })).await["amount"], "0");
    assert_eq!(shop.balance().await, after_rent);
}

#[tokio::test]
async fn an_agent_freezes_itself_once_for_each_key() {
    let (shop, to) = (Shop::open(POLICY).await, stranger());
    let (bridge, network) = (shop.bridge("--enable all").await, &shop.network);
    assert_ends(&bridge.call("freeze", json!({ "dryRun": true })).await, "would_confirm");
    assert_eq!(bridge.read("get_policy").await["frozen"], false);

    let freeze = json!({ "reason": "odd orders", "idempotencyKey": "alarm" });
    assert_ends(&bridge.call("freeze", freeze.clone()).await, "confirmed");
    assert_ends(&bridge.pay(to, "1").await, "denied FROZEN");
    assert!(bridge.read("get_transaction_history").await.to_string().contains("odd orders"));

    let wallet = network.read_wallet(shop.wallet.vault).await;
    network.submit(network.client.unfreeze(&wallet, network.owner.address())).await;
    assert_ends(&bridge.call("freeze", freeze).await, "confirmed");
    assert_ends(&bridge.pay(to, "1").await, "confirmed");
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_freeze_needs_no_journal() {
    let shop = Shop::open(POLICY).await;
    let key = shop.network.client.dir.join("journal.key");
    std::fs::remove_file(&key).and_then(|()| std::fs::create_dir(&key)).unwrap();
    let bridge = shop.bridge("--enable all").await;
    assert_ends(&bridge.pay(stranger(), "1").await, "STORE_ERROR");
    assert_ends(&bridge.read("freeze").await, "confirmed");
    assert_eq!(shop.network.read_wallet(shop.wallet.vault).await.agents[0].frozen, 1);
}
