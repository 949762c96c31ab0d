//! Several machines and one wallet.

use super::{Shop, text};
use bursar_tests::network::{Network, SOL, stranger};
use bursar_tests::process::Home;

#[tokio::test]
async fn watch_warns_once_when_another_machine_fills_a_cap() {
    let Shop { network, home, .. } = Shop::open("[limits.SOL]\ndaily = 2\nweekly = 9").await;
    let (owner, to) = (Home::new(network.url()), stranger());
    let watch = owner.spawn("watch shop --interval 1s");
    watch.line_with("Watching 1 wallet");
    let pay_and_hear = |amount| {
        home.ok(&format!("send shop {to} {amount}"));
        watch.line_with(&format!("{amount} SOL"));
    };
    pay_and_hear("1.5");
    pay_and_hear("0.2");
    let warning = watch.line_with("[");
    assert!(
        warning.contains("[cap_warning]") && warning.contains("daily cap on SOL is 85% used"),
        "{warning}"
    );
    for amount in ["0.1", "0.05"] {
        home.ok(&format!("send shop {to} {amount}"));
        assert!(watch.line_with("[").contains("[confirmed]"));
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server in BURSAR_TEST_POSTGRES"]
async fn postgres_lets_two_machines_pay_a_key_once_and_verify_and_rebuild() {
    let database = std::env::var("BURSAR_TEST_POSTGRES").expect("BURSAR_TEST_POSTGRES");
    let (network, to) = (Network::start().await, stranger());
    let secret = hex::encode(rand::random::<[u8; 32]>());
    let [first, mut second] = [(); 2].map(|()| {
        let mut home = Home::new(network.url());
        home.set("BURSAR_DATABASE", &database);
        home.set("BURSAR_JOURNAL_KEY", &secret);
        home
    });
    let (agent, _) = (first.plain_agent_key(), second.plain_agent_key());
    second.write("agent.json", std::fs::read(first.dir().join("agent.json")).unwrap());
    first.write("policy.toml", "[limits.SOL]\ndaily = 9");
    let created = first.ok(&format!("create shop --policy policy.toml --agent {agent}"));
    first.ok("fund shop 10");
    second.ok(&format!("attach {}", text(&created["address"])));

    let keyed = format!("send shop {to} 1 --idempotency-key order-1");
    let [one, other] = std::thread::scope(|scope| {
        [&first, &second].map(|home| scope.spawn(|| home.ok(&keyed))).map(|it| it.join().unwrap())
    });
    assert_eq!(text(&one["txId"]), text(&other["txId"]));
    assert_eq!(network.lamports(to).await, SOL);

    second.set("BURSAR_JOURNAL_KEY", "");
    let refusal = second.refused("VALIDATION_FAILED", &format!("send shop {to} 1"));
    assert!(refusal.contains("needs BURSAR_JOURNAL_KEY"), "{refusal}");
    second.set("BURSAR_JOURNAL_KEY", &secret);

    second.ok("audit verify shop");
    assert_eq!(first.ok("audit rebuild shop")["recordsLost"], false);
    for home in [&first, &second] {
        home.ok("audit verify shop");
        assert_eq!(home.ok(&keyed)["txId"], one["txId"]);
        assert!(!home.dir().join("clusters/local/journal.sqlite").exists());
    }
    assert_eq!(network.lamports(to).await, SOL);
}
