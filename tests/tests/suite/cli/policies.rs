use super::{Shop, each};
use bursar_client::Pubkey;
use bursar_tests::network::{SOL, stranger, token};
use bursar_tests::process::Home;
use bursar_tests::proxy::{Proxy, Reply, SEND};
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::Notify;

const SMALL: &str = "[limits.SOL]\ndaily = 2";

#[tokio::test]
async fn printing_a_policy_and_applying_it_on_another_machine_changes_nothing() {
    let Shop { network, home, vault } = Shop::open(SMALL).await;
    let other = Home::new(network.url());
    let examples = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/policies"));
    for example in examples.unwrap() {
        home.write("policy.toml", std::fs::read(example.unwrap().path()).unwrap());
        assert_eq!(home.ok("apply shop policy.toml --yes")["status"], "confirmed");
        let sequence = network.vault(vault).await.sequence;
        other.write("printed.toml", other.text("policy shop"));
        other.write("printed.json", other.text("policy shop --json"));
        other.write("shared.toml", other.text("policy shop --shared"));
        for file in ["printed.toml", "printed.json", "shared.toml --shared"] {
            assert_eq!(other.ok(&format!("apply shop {file}"))["status"], "unchanged");
        }
        assert_eq!(network.vault(vault).await.sequence, sequence);
    }
}

#[tokio::test]
async fn only_loosening_is_asked_about_and_nothing_unfreezes_or_forgets() {
    let Shop { network, home, .. } = Shop::open(SMALL).await;
    let (to, before) = (stranger(), home.text("policy shop"));
    home.ok(&format!("send shop {to} 1"));
    home.write("loose.toml", "[limits.SOL]\ndaily = 3");
    home.write("typo.toml", "[limits.SOL]\ndialy = 1");
    assert!(home.refused("VALIDATION_FAILED", "apply shop loose.toml").contains("--yes"));
    assert!(home.refused("VALIDATION_FAILED", "policy shop --daily 3").contains("--yes"));
    assert!(
        home.refused("VALIDATION_FAILED", "apply shop typo.toml --yes").contains("typo.toml:2")
    );
    home.write("empty.toml", "");
    assert!(home.refused("VALIDATION_FAILED", "apply shop empty.toml --yes").contains("empty"));
    assert_eq!(home.text("policy shop"), before);

    let tightened = home.ok("policy shop --daily 1.5 --freeze");
    assert_eq!(each(&tightened["changes"], "direction"), ["stricter"]);
    home.ok("apply shop loose.toml --yes");
    home.refused("FROZEN", &format!("send shop {to} 1"));
    home.ok(&format!("policy shop --unfreeze --allow {to} --token USDC --token-max 5 --yes"));
    home.refused("SPENDING_LIMIT_EXCEEDED", &format!("send shop {to} 2.1"));
    home.ok("fund shop 9 --token USDC");
    home.ok(&format!("send shop {to} 5 --token USDC"));
    assert_eq!(network.lamports(to).await, SOL);
    assert_eq!(network.units(to, token("USDC").mint).await, 5_000_000);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupted_apply_of_a_thousand_addresses_leaves_the_old_policy_and_resumes() {
    let Shop { network, home, .. } = Shop::open(SMALL).await;
    let listed: Vec<_> = (0..1001).map(|_| Pubkey::new_from_array(rand::random())).collect();
    let policy = |list: &[Pubkey]| {
        format!("allow = {:?}\n{SMALL}", Vec::from_iter(list.iter().map(Pubkey::to_string)))
    };
    home.write("too-long.toml", policy(&listed));
    assert!(home.refused("VALIDATION_FAILED", "apply shop too-long.toml").contains("allow"));
    home.write("long.toml", policy(&listed[..1000]));
    let (before, unlisted) = (home.text("policy shop"), listed[1000]);

    let (proxy, cut) = (Proxy::start(network.url()).await, Arc::new(Notify::new()));
    let (sends, on_cut) = (AtomicUsize::new(0), cut.clone());
    proxy.answer(move |call| {
        let is_lost = call.method == SEND && sends.fetch_add(1, Ordering::SeqCst) >= 12;
        if is_lost {
            on_cut.notify_one();
        }
        async move { if is_lost { Reply::Cut } else { call.forward().await } }
    });
    let apply = home.spawn(&format!("apply shop long.toml --rpc {}", proxy.url()));
    tokio::time::timeout(Duration::from_secs(120), cut.notified()).await.unwrap();
    drop(apply);
    assert_eq!(home.text("policy shop"), before);
    home.ok(&format!("send shop {unlisted} 1"));

    assert_eq!(home.ok("apply shop long.toml")["status"], "confirmed");
    assert_eq!(home.ok("policy shop")["allow"].as_array().unwrap().len(), 1000);
    home.refused("ADDRESS_NOT_ALLOWED", &format!("send shop {unlisted} 1"));
    home.ok(&format!("send shop {} 1", listed[999]));
    assert_eq!([network.lamports(unlisted).await, network.lamports(listed[999]).await], [SOL; 2]);
}

#[tokio::test]
async fn limits_tells_each_examples_prices_requests_and_names() {
    let Shop { network: _network, home, .. } = Shop::open(SMALL).await;
    let examples: [(_, &[_]); 3] = [
        (
            "dollar-budget",
            &[
                "Price of SOL: Pyth SOL (up to ",
                "old), or else a peg of 1 USD.",
                "8 waiting, each for 3d.",
            ],
        ),
        ("office-hours", &["Recipients: only \"Hosting\" (ABppiH5E", "\"Market data\" (GVBC7Pgm"]),
        ("payroll-lanes", &["Lane \"payroll\": only \"Design contractor\" (DJzkZhPH"]),
    ];
    for (example, expected) in examples {
        let path = format!("{}/../examples/policies/{example}.toml", env!("CARGO_MANIFEST_DIR"));
        home.write("policy.toml", std::fs::read(path).unwrap());
        home.ok("apply shop policy.toml --yes");
        let shown = home.text("limits shop");
        assert!(expected.iter().all(|part| shown.contains(part)), "{shown}");
        assert_eq!(shown.contains("Price of"), example == "dollar-budget", "{shown}");
    }
}

#[tokio::test]
async fn each_policy_flag_changes_its_own_rule() {
    let [kept, dropped, denied] = [(); 3].map(|()| stranger().to_string());
    let policy = format!("allow = [{kept:?}, {dropped:?}]\n{SMALL}\n[limits.PYUSD]\ndaily = 1");
    let Shop { network: _network, home, .. } = Shop::open(&policy).await;
    home.ok(&format!(
        "policy shop --weekly 5 --monthly 9 --token USDC --token-daily 7 --token-remove PYUSD \
         --disallow {dropped} --deny {denied} --allowlist-only off --yes"
    ));
    let expected = json!({
        "version": 1, "allow": [kept], "allowlist_only": false, "deny": [denied],
        "limits": { "SOL": { "daily": "2", "weekly": "5", "monthly": "9" }, "USDC": { "daily": "7" } },
    });
    assert_eq!(home.ok("policy shop"), expected);
    home.ok("policy shop --allowlist-only on");
    home.refused("ADDRESS_NOT_ALLOWED", &format!("send shop {dropped} 1"));
}
