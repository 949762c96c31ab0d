use super::{MILLI, Shop, address, each, text};
use bursar_tests::network::{Network, SOL, stranger, token};
use bursar_tests::process::Home;
use serde_json::json;

#[tokio::test]
async fn a_newcomer_opens_a_wallet_funds_it_and_pays() {
    let network = Network::start().await;
    let (mut home, to) = (Home::new(network.url()), stranger());
    let created = home.ok("create");
    assert_eq!(created["label"], "wallet");
    home.ok("fund wallet 1.5");
    home.ok("airdrop wallet 0.5");
    let paid = home.ok(&format!("send wallet {to} 0.1 --memo invoice-7 --reason hosting"));
    assert_eq!(network.lamports(to).await, 100 * MILLI);
    assert_eq!(network.vault(address(&created["address"])).await.balance(), 1_900 * MILLI);

    assert_eq!(home.ok(&format!("status {}", text(&paid["txId"]))), paid);
    assert_eq!(home.ok("list")[0]["balances"][0]["amount"], "1.9");
    let budgets = &home.ok("limits wallet")["agents"][0]["budgets"];
    assert_eq!(each(budgets, "remaining")[..2], ["0.1", "0.4"]);
    let row = &home.ok("history wallet --token SOL")["rows"][0];
    assert_eq!(
        [&row["memo"], &row["reason"], &row["txId"]],
        [&json!("invoice-7"), &json!("hosting"), &paid["txId"]]
    );
    assert_eq!(home.ok("health")["healthy"], true);

    home.set("BURSAR_PASSPHRASE", "");
    home.refused("KEYSTORE_LOCKED", &format!("send wallet {to} 0.1"));
    assert_eq!(home.ok(&format!("create --agent {}", stranger()))["label"], "wallet-2");
    assert_eq!(network.lamports(to).await, 100 * MILLI);
}

#[tokio::test]
async fn each_refusal_has_its_code_and_pays_nothing() {
    let (to, other) = (stranger(), stranger());
    let policy = format!("allow = ['{to}']\n[limits.SOL]\nper_tx = 20\ndaily = 15");
    let Shop { network, home, vault } = Shop::open(&policy).await;
    assert!(
        home.refused("SPENDING_LIMIT_EXCEEDED", &format!("send shop {to} 21"))
            .contains("per-transaction")
    );
    assert!(
        home.refused("SPENDING_LIMIT_EXCEEDED", &format!("send shop {to} 16")).contains("daily")
    );
    home.refused("INSUFFICIENT_BALANCE", &format!("send shop {to} 11"));
    home.refused("ADDRESS_NOT_ALLOWED", &format!("send shop {other} 1"));
    home.refused("TOKEN_NOT_ALLOWED", &format!("send shop {to} 1 --token USDC"));
    home.refused("NOT_FOUND", &format!("send shpo {to} 1"));
    for amount in ["0", "-1", "1,000", "0.0000000001"] {
        home.refused("VALIDATION_FAILED", &format!("send shop {to} {amount}"));
    }
    let rehearsal = home.exits(1, &format!("send shop {other} 21 --dry-run"));
    assert_eq!(
        each(&rehearsal["blockers"], "code")[..2],
        ["ADDRESS_NOT_ALLOWED", "SPENDING_LIMIT_EXCEEDED"]
    );
    assert_eq!(home.ok(&format!("send shop {to} 1 --dry-run"))["status"], "would_confirm");

    home.ok("policy shop --freeze");
    home.refused("FROZEN", &format!("send shop {to} 1"));
    assert_eq!(home.exits(1, "health")["agents"][0]["problems"][0]["code"], "FROZEN");
    assert_eq!(network.vault(vault).await.balance(), 10 * SOL);
    home.ok("unfreeze shop");
    home.ok(&format!("send shop {to} 1"));
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn money_is_never_sent_where_it_would_be_lost() {
    let Shop { network, home, vault } =
        Shop::open("[limits.SOL]\ndaily = 9\n[limits.USDC]\ndaily = 9").await;
    home.ok("fund shop 5 --token USDC");
    let usdc = token("USDC");
    let account = network.client.holdings(&vault).await.unwrap()[0].address;
    for (to, cause) in [
        (account.to_string(), "a token account"),
        (usdc.mint.to_string(), "mint"),
        (usdc.token_program.to_string(), "a program"),
        (vault.to_string(), "this wallet itself"),
        ("0x52908400098527886E0F7030069857D2E4169EE7".into(), "not a Solana address"),
    ] {
        for line in [
            format!("send shop {to} 1"),
            format!("send shop {to} 1 --token USDC"),
            format!("withdraw shop 1 --to {to}"),
        ] {
            assert!(home.refused("VALIDATION_FAILED", &line).contains(cause), "{line}");
        }
    }
    let dust = home.refused("VALIDATION_FAILED", &format!("send shop {} 0.0001", stranger()));
    assert!(dust.contains("no account yet"));
    assert_eq!(network.vault(vault).await.balance(), 10 * SOL);
    assert_eq!(network.units(vault, usdc.mint).await, 5_000_000);
}

#[tokio::test]
async fn a_key_pays_once_and_the_owners_key_is_read_only_to_cosign() {
    let Shop { network, mut home, .. } = Shop::open("[limits.SOL]\napprove_above = 1").await;
    let to = stranger();
    home.ok(&format!("send shop {to} 2 --cosign"));
    home.set("BURSAR_OWNER", "missing.json");
    let line = format!("send shop {to} 0.5 --idempotency-key order-1");
    assert_eq!(home.ok(&line), home.ok(&line));
    home.refused("VALIDATION_FAILED", &line.replace("0.5", "0.4"));
    assert!(
        home.refused("VALIDATION_FAILED", &format!("send shop {to} 2 --cosign"))
            .contains("missing.json")
    );
    assert_eq!(network.lamports(to).await, 2_500 * MILLI);
}

#[tokio::test]
async fn five_denials_open_the_breaker_until_it_is_reset() {
    let Shop { network, home, .. } = Shop::open("[limits.SOL]\nper_tx = 1").await;
    let to = stranger();
    for _ in 0..5 {
        home.refused("SPENDING_LIMIT_EXCEEDED", &format!("send shop {to} 2"));
    }
    home.refused("CIRCUIT_BREAKER_OPEN", &format!("send shop {to} 1"));
    home.ok("breaker reset shop");
    home.ok(&format!("send shop {to} 1"));
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_dollar_cap_follows_the_price_and_frees_after_a_day() {
    let Shop { network, home, .. } =
        Shop::open("[limits.USD]\ndaily = 250\n[limits.SOL]\n[limits.PYUSD]").await;
    let to = stranger();
    home.ok("airdrop shop 500 --token PYUSD");
    home.ok("localnet price SOL 100");
    home.ok(&format!("send shop {to} 1"));
    home.ok(&format!("send shop {to} 100 --token PYUSD"));
    home.refused("SPENDING_LIMIT_EXCEEDED", &format!("send shop {to} 1"));
    home.ok("localnet price sol 10");
    home.ok(&format!("send shop {to} 1"));
    home.refused("SPENDING_LIMIT_EXCEEDED", &format!("send shop {to} 200 --token PYUSD"));
    home.ok("localnet warp 25h");
    home.ok(&format!("send shop {to} 200 --token PYUSD"));
    assert_eq!(network.lamports(to).await, 2 * SOL);
    assert_eq!(network.units(to, token("PYUSD").mint).await, 300_000_000);
}
