use super::{Shop, address, take_down, text};
use bursar_client::signer::Signer;
use bursar_client::{Plan, Pubkey};
use bursar_tests::network::{Network, SOL, stranger};
use bursar_tests::process::Home;
use bursar_tests::proxy::Proxy;
use solana_keypair::Keypair;

#[tokio::test]
async fn every_owner_command_can_be_printed_signed_and_submitted() {
    let Shop { network, home, vault } = Shop::open("[limits.SOL]\napprove_above = 1").await;
    let (to, next) = (stranger(), home.key("next.json"));
    network.airdrop(next, SOL).await;
    let [approve, reject] = ["approve", "reject"].map(|verb| {
        format!("{verb} {}", text(&home.exits(3, &format!("send shop {to} 2"))["intentId"]))
    });
    for line in [
        &approve,
        &reject,
        &format!("withdraw shop 1 --to {to}"),
        "fund shop 1 --token USDC",
        "policy shop --daily 9",
        "apply shop policy.toml",
        "freeze --all",
        "unfreeze shop",
        "freeze shop",
        &format!("roles shop --guardian {}", stranger()),
        "settings shop --max-wallets 3",
        &format!("agent add shop two --agent {}", stranger()),
        &format!("agent rotate shop/two --agent {}", stranger()),
        "agent remove shop/two",
        &format!("create other --agent {}", stranger()),
        "close other",
        &format!("owner propose shop {next}"),
        &format!("owner accept shop --signer {next}"),
    ] {
        let sequence = network.vault(vault).await.sequence;
        home.write("tx.json", home.exits(3, &format!("{line} --unsigned")).to_string());
        assert_eq!(network.vault(vault).await.sequence, sequence, "{line}");
        let signer = if line.contains("accept") { " --signer next.json" } else { "" };
        let signed = home.run(&format!("sign tx.json --yes{signer}"));
        assert!(signed.status == 0 && !signed.stderr.contains("CANNOT"), "{line}: {signed:#?}");
        assert_eq!(home.ok("submit tx.json")["status"], "confirmed");
    }
    let vault = network.vault(vault).await;
    assert_eq!((vault.owner, vault.frozen, vault.max_wallets), (next, 1, 3));
    assert_eq!((network.lamports(to).await, vault.balance()), (3 * SOL, 7 * SOL));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cold_key_commits_a_large_policy_with_one_signature_a_day_later() {
    let network = Network::start().await;
    let no_network = Proxy::start(network.url()).await;
    take_down(&no_network);
    let (mut hot, cold) = (Home::new(network.url()), Home::new(&no_network.url()));
    let (owner, payer) = (cold.key("cold.json"), hot.key("payer.json"));
    hot.set("BURSAR_OWNER", owner.to_string());
    network.airdrop(owner, SOL).await;
    network.airdrop(payer, SOL).await;
    let sign_and_submit = |printed: serde_json::Value| {
        hot.write("tx.json", printed.to_string());
        hot.refused("UNAUTHORIZED", "submit tx.json");
        cold.write("tx.json", printed.to_string());
        cold.refused("UNAUTHORIZED", "sign tx.json --yes");
        cold.refused("VALIDATION_FAILED", "sign tx.json --signer cold.json");
        let shown = cold.run("sign tx.json --signer cold.json --yes").stderr;
        hot.write("tx.json", std::fs::read(cold.dir().join("tx.json")).unwrap());
        assert_eq!(hot.ok("submit tx.json"), hot.ok("submit tx.json"));
        shown
    };
    let create = format!("create shop --agent {}", stranger());
    assert!(hot.refused("SIGNER_ERROR", &create).contains("--unsigned"));
    let created = hot.exits(3, &format!("{create} --unsigned"));
    sign_and_submit(created.clone());
    assert_eq!(network.vault(address(&created["address"])).await.owner, owner);

    let listed: Vec<_> = (0..200).map(|_| Pubkey::new_unique().to_string()).collect();
    hot.write("long.toml", format!("allow = {listed:?}\n[limits.SOL]\ndaily = 1"));
    let apply = format!("apply shop long.toml --unsigned --nonce {}", nonce(&network, owner).await);
    assert!(hot.refused("VALIDATION_FAILED", &apply).contains("--payer"));
    let printed = hot.exits(3, &format!("{apply} --payer payer.json"));
    assert_eq!(printed["transactions"].as_array().unwrap().len(), 1);
    assert!(hot.ok("policy shop")["allow"].is_null());
    hot.ok("localnet warp 1d");
    assert!(sign_and_submit(printed.clone()).contains(text(&printed["policyHash"])));
    assert_eq!(hot.ok("policy shop")["allow"].as_array().unwrap().len(), 200);
}

async fn nonce(network: &Network, authority: Pubkey) -> Pubkey {
    let (account, funder) = (Keypair::new(), network.owner.address());
    let create = solana_system_interface::instruction::create_nonce_account;
    let plan = Plan::new(funder, create(&funder, &account.address(), &authority, SOL));
    network.client.submit(&plan, &[&network.owner, &account]).await.unwrap();
    account.address()
}
