use super::{Shop, address, each};
use bursar_tests::network::{SOL, stranger};
use bursar_tests::process::Home;

#[tokio::test]
async fn a_guardian_freezes_all_that_it_guards_and_can_do_nothing_else() {
    let Shop { network, home, vault } = Shop::open("[limits.SOL]\ndaily = 9").await;
    let mut phone = Home::new(network.url());
    let guardian = phone.key("guardian.json");
    phone.set("BURSAR_OWNER", "guardian.json");
    network.airdrop(guardian, SOL).await;
    phone.refused("NOT_FOUND", "freeze --all");
    let [second, unguarded] = ["second", "unguarded"].map(|label| {
        address(&home.ok(&format!("create {label} --agent {}", stranger()))["address"])
    });
    home.ok(&format!("roles shop --guardian {guardian}"));
    home.ok(&format!("roles second --guardian {guardian}"));

    assert_eq!(each(&phone.ok("freeze --all")["wallets"], "label"), ["second", "shop"]);
    for (vault, frozen) in [(vault, 1), (second, 1), (unguarded, 0)] {
        assert_eq!(network.vault(vault).await.frozen, frozen);
    }
    for line in
        ["unfreeze shop", "withdraw shop 1", "close shop --yes", &format!("freeze {unguarded}")]
    {
        phone.refused("UNAUTHORIZED", line);
    }
    home.ok("freeze --all");
    assert_eq!(network.vault(unguarded).await.frozen, 1);
    home.ok("roles shop --guardian none");
    phone.refused("UNAUTHORIZED", &format!("freeze {vault}"));
    assert_eq!(network.vault(vault).await.balance(), 10 * SOL);
}

#[tokio::test]
async fn ownership_passes_only_when_the_next_owner_accepts() {
    let Shop { network, home, vault } = Shop::open("[limits.SOL]\ndaily = 9").await;
    let (mut heir, to) = (Home::new(network.url()), stranger());
    let next = heir.key("next.json");
    heir.set("BURSAR_OWNER", "next.json");
    network.airdrop(next, SOL).await;
    heir.refused("UNAUTHORIZED", &format!("owner accept {vault} --yes"));
    home.ok(&format!("owner propose shop {next}"));
    heir.refused("UNAUTHORIZED", "withdraw shop 1");

    let unasked = heir.run("owner accept shop");
    let agent = network.read_wallet(vault).await.agents[0].key;
    assert!(unasked.status == 1 && unasked.stderr.contains(&agent.to_string()), "{unasked:?}");
    heir.ok("owner accept shop --yes");
    home.refused("UNAUTHORIZED", "withdraw shop 1");
    assert_eq!(heir.ok("roles shop")["owner"], next.to_string());

    // The heir cannot make this address again, so it stays for late deposits.
    assert!(heir.text("close shop --yes").contains(&format!("bursar withdraw {vault} all")));
    assert!(network.lamports(next).await > 11 * SOL);
    assert!(each(&heir.ok("list"), "label").is_empty());
    network.airdrop(vault, SOL).await;
    assert_eq!(heir.ok("list")[0]["closed"], true);
    heir.ok(&format!("withdraw {vault} all --to {to}"));
    assert_eq!(network.lamports(to).await, SOL);
}
