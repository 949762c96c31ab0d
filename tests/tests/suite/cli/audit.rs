use super::{MILLI, Shop, address, each, take_down, text};
use bursar_client::program::Payment;
use bursar_client::{Plan, Pubkey, signer};
use bursar_tests::network::{Network, SOL, stranger};
use bursar_tests::process::Home;
use bursar_tests::proxy::Proxy;

#[tokio::test]
async fn a_broken_journal_stops_sends_but_not_the_owner_and_a_rebuild_mends_it() {
    let Shop { network, home, vault } = Shop::open("[limits.SOL]\ndaily = 9").await;
    let (to, safe) = (stranger(), stranger());
    let keyed = format!("send shop {to} 1 --idempotency-key order-1");
    home.ok(&keyed);
    home.ok("audit verify shop");
    home.write("clusters/local/journal.sqlite", [7; 8192]);
    home.write("keystore.json", "broken");
    home.refused("JOURNAL_CORRUPT", &format!("send shop {to} 1"));
    home.refused("JOURNAL_CORRUPT", "audit verify shop");
    home.ok("freeze shop");
    home.ok(&format!("withdraw shop 2 --to {safe}"));
    assert_eq!((network.vault(vault).await.frozen, network.lamports(safe).await), (1, 2 * SOL));

    let rebuilt = home.ok("audit rebuild shop");
    assert_eq!(std::fs::read(text(&rebuilt["damagedFile"])).unwrap(), [7; 8192]);
    home.ok("audit verify shop");
    home.ok("unfreeze shop");
    home.ok(&keyed);
    assert_eq!(network.lamports(to).await, SOL);
    home.ok(&format!("send shop {to} 1"));
    assert_eq!(network.lamports(to).await, 2 * SOL);
}

#[tokio::test(flavor = "multi_thread")]
async fn history_filters_pages_exports_and_proves_and_outlasts_the_node() {
    let Shop { network, mut home, .. } = Shop::open("[limits.SOL]\nper_tx = 1").await;
    let (proxy, to) = (Proxy::start(network.url()).await, stranger());
    home.set("BURSAR_RPC", format!("{}/?api-key=very-secret-key", proxy.url()));
    home.ok(&format!("send shop {to} 0.1 --reason =1+1"));
    home.exits(1, &format!("send shop {to} 2"));
    let last = home.ok(&format!("send shop {to} 0.3"));
    let amounts = |filter: &str| {
        each(&home.ok(&format!("history shop {filter}"))["rows"], "amount").join(" ")
    };
    assert_eq!(amounts("--token SOL --since 1h"), "0.3 2 0.1");
    assert_eq!(amounts("--status denied"), "2");
    assert_eq!(amounts("--until 2020-01-01"), "");
    let cursor = home.ok("history shop --token SOL --limit 2")["next"].clone();
    assert_eq!(amounts(&format!("--token SOL --before {}", text(&cursor))), "0.1");
    let csv = home.text("history shop --csv");
    assert!(csv.lines().count() == 5 && csv.contains("\"'=1+1\""), "{csv}");

    let export = home.ok("audit export shop");
    assert_eq!(home.text("audit export shop").lines().count(), export.as_array().unwrap().len());
    let proof = home.ok(&format!("audit prove shop {}", text(&last["intentId"])));
    let check = format!("audit check proof.json --root {}", text(&proof["checkpoint"]["root"]));
    home.write("proof.json", proof.to_string());
    home.ok(&check);
    home.write("proof.json", proof.to_string().replace("0.3 SOL", "0.4 SOL"));
    home.refused("VALIDATION_FAILED", &check);

    take_down(&proxy);
    home.set("BURSAR_LOG", "trace");
    let offline = home.run("history shop");
    assert!(
        offline.stdout.contains("Paid 0.3 SOL")
            && offline.stderr.contains("only what the journal has")
    );
    assert!(!format!("{offline:?}").contains("very-secret-key"));
}

#[tokio::test]
async fn watch_freezes_for_a_theft_that_was_found_before_it_started_until_the_owner_unfreezes() {
    let network = Network::start().await;
    let home = Home::new(network.url());
    let vault = address(&home.ok("create shop")["address"]);
    home.ok("fund shop 1");
    home.ok("agent export shop stolen.json");
    steal(&network, &home, vault, stranger()).await;
    home.ok("history shop");
    home.text("watch shop --once --freeze-on-unknown");
    assert_eq!(network.vault(vault).await.frozen, 1);
    home.ok("unfreeze shop --yes");
    home.text("watch shop --once --freeze-on-unknown");
    assert_eq!(network.vault(vault).await.frozen, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_spend_with_the_exported_key_is_unknown_and_watch_freezes_after_an_outage() {
    let network = Network::start().await;
    let (home, thief, proxy) =
        (Home::new(network.url()), stranger(), Proxy::start(network.url()).await);
    let vault = address(&home.ok("create shop")["address"]);
    home.ok("fund shop 1");
    home.ok("agent export shop stolen.json");
    let guardian = home.key("guardian.json");
    let watch = format!(
        "watch shop --freeze-on-unknown --signer guardian.json --interval 1s --rpc {}",
        proxy.url()
    );
    home.refused("UNAUTHORIZED", &watch);
    home.ok(&format!("roles shop --guardian {guardian}"));
    home.refused("INSUFFICIENT_BALANCE", &watch);
    network.airdrop(guardian, SOL).await;

    let watch = home.spawn(&watch);
    watch.line_with("Watching 1 wallet");
    home.ok(&format!("send shop {} 0.1", stranger()));
    watch.line_with("[confirmed]");
    assert_eq!(network.vault(vault).await.frozen, 0);

    take_down(&proxy);
    watch.line_with("Still trying");
    steal(&network, &home, vault, thief).await;
    // This sync is the first to see the theft, and the watch must still act on it.
    let history = home.run("history shop");
    assert!(
        history.stderr.contains("1 UNKNOWN SPEND") && history.stdout.contains("UNKNOWN SPEND"),
        "{history:?}"
    );
    proxy.heal();
    watch.line_with("The wallet was frozen");
    assert_eq!(watch.stop("TERM"), Some(0));
    assert_eq!((network.vault(vault).await.frozen, network.lamports(thief).await), (1, 50 * MILLI));
    assert!(home.refused("JOURNAL_CORRUPT", "audit verify shop").contains("stolen"));
}

async fn steal(network: &Network, home: &Home, vault: Pubkey, recipient: Pubkey) {
    let key = signer::open(home.dir().join("stolen.json").to_str().unwrap()).await.unwrap();
    let payment = Payment {
        recipient,
        amount: 50 * MILLI,
        token: None,
        intent_id: [9; 16],
        lane: 0,
        price_accounts: Vec::new(),
        approver: None,
    };
    let wallet = network.read_wallet(vault).await;
    let transfer = network.client.program.transfer(&wallet.vault, &wallet.agents[0], &payment);
    network.client.submit(&Plan::new(key.address(), vec![transfer]), &[&*key]).await.unwrap();
}
