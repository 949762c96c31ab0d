use super::{MILLI, address, each};
use bursar_tests::network::{Network, SOL, stranger, token};
use bursar_tests::process::Home;

#[tokio::test]
async fn closing_sweeps_every_token_and_refunds_all_rent() {
    let network = Network::start().await;
    let mut home = Home::new(network.url());
    let (owner, payer, agent) =
        (home.key("owner.json"), home.key("payer.json"), home.plain_agent_key());
    home.set("BURSAR_OWNER", "owner.json");
    network.airdrop(owner, 5 * SOL).await;
    network.airdrop(payer, SOL).await;
    let vault = address(&home.ok(&format!("create shop --agent {agent}"))["address"]);
    home.ok("fund shop 2");
    for symbol in ["USDC", "PYUSD"] {
        network.airdrop_token(owner, token(symbol).mint, 9_000_000).await;
        home.ok(&format!("fund shop 7 --token {symbol}"));
    }
    home.refused("INSUFFICIENT_BALANCE", "fund shop 3 --token USDC");
    home.ok("withdraw shop 1 --token USDC");
    home.ok("policy shop --shared --daily 1 --yes");
    home.ok("policy shop --approve-above 0.01");
    home.exits(3, &format!("send shop {} 0.1", stranger()));
    home.refused("VALIDATION_FAILED", "close shop");

    // With another key paying the fee, the owner's and the agent's gain is exactly what was held.
    let client = &network.client;
    let records = client.rpc.get_program_accounts(&client.program.id).await.unwrap();
    let mut held: u64 = records.iter().map(|(_, account)| account.lamports).sum();
    for holding in client.holdings(&vault).await.unwrap() {
        held += network.lamports(holding.address).await;
    }
    let both = async || network.lamports(owner).await + network.lamports(agent).await;
    let before = both().await;
    home.ok("close shop --yes --payer payer.json");
    assert_eq!(both().await, before + held);
    assert!(client.rpc.get_program_accounts(&client.program.id).await.unwrap().is_empty());
    for symbol in ["USDC", "PYUSD"] {
        assert_eq!(network.units(owner, token(symbol).mint).await, 9_000_000);
    }
    assert!(each(&home.ok("health")["agents"], "name").is_empty());
    assert_eq!(home.ok("history shop")["rows"][0]["amount"], "0.1");

    let to = stranger();
    network.airdrop(vault, 300 * MILLI).await;
    assert!(each(&home.ok("list"), "label").is_empty());
    assert_eq!(home.ok(&format!("create shop --agent {agent}"))["address"], vault.to_string());
    home.ok(&format!("withdraw shop 0.25 --to {to}"));
    assert_eq!(network.lamports(to).await, 250 * MILLI);
}

#[tokio::test]
async fn withdrawing_all_says_so_when_a_side_account_is_left() {
    use anchor_lang::solana_program::program_pack::Pack;
    use spl_token_2022_interface::state::{Account, AccountState};

    let super::Shop { network, home, vault } = super::Shop::open("[limits.SOL]\ndaily = 1").await;
    let [side, thief, to] = [(); 3].map(|()| bursar_tests::network::stranger());
    let usdc = bursar_tests::network::token("USDC");
    network.airdrop_token(vault, usdc.mint, 5_000_000).await;
    let mut account = solana_account::Account::new(2_039_280, Account::LEN, &usdc.token_program);
    let (mint, state, close_authority) = (usdc.mint, AccountState::Initialized, Some(thief).into());
    Account { mint, owner: vault, amount: 2_000_000, state, close_authority, ..Default::default() }
        .pack_into_slice(&mut account.data);
    network.set_account(side, Some(account)).await;

    let withdraw = format!("withdraw shop all --token USDC --to {to}");
    assert!(home.refused("CHAIN_ERROR", &withdraw).contains("2 USDC is still"));
    assert_eq!(network.units(to, usdc.mint).await, 5_000_000);
    home.ok(&withdraw);
    assert_eq!(network.units(to, usdc.mint).await, 7_000_000);
}
