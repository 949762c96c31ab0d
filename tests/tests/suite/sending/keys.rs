//! Idempotency keys, and equal calls without one.

use super::*;
use bursar_client::agent::Keyring;
use bursar_client::owner::NewAgent;
use bursar_client::policy::PolicyDoc;
use solana_keypair::Keypair;

#[tokio::test]
async fn a_key_pays_once_even_after_a_restart() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let first = wallet.send(&keyed("invoice", to, "1")).await;
    assert_status(&first, Confirmed);
    let reworded = Intent { reason: Some("again".into()), ..keyed("invoice", to, "1.000") };
    assert_eq!(wallet.send(&reworded).await, first);

    network.warp(EXPIRY).await;
    let restarted = wallet.agent_on(&Client::connect(network.settings()).await.unwrap());
    assert_eq!(restarted.send(&keyed("invoice", to, "1")).await.unwrap(), first);
    assert_eq!(restarted.status(first.tx_id.as_ref().unwrap()).await.unwrap(), first);
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn concurrent_calls_of_several_clients_with_one_key_pay_once() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let other = wallet.agent_on(&Client::connect(network.settings()).await.unwrap());
    let (agents, intent) = ([&wallet.agent, &other], keyed("invoice", to, "1"));
    let outcomes = join_all((0..12).map(|index| agents[index % 2].send(&intent))).await;
    assert_status(outcomes[0].as_ref().unwrap(), Confirmed);
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:#?}");
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_key_belongs_to_one_agent_of_one_wallet() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (client, key) = (&network.client, Arc::new(Keypair::new()));
    let policy = &PolicyDoc::from_toml(CAPPED).unwrap();
    let new = NewAgent { name: "second", key: key.address(), policy };
    let read = network.read_wallet(wallet.vault).await;
    network.submit(client.add_agent(&read, network.owner.address(), new).await.unwrap()).await;
    let read = network.read_wallet(wallet.vault).await;
    let attachment = client.attach(&read.vault, &read.agents[1]).await.unwrap();
    let sibling = Agent::new(client.clone(), attachment, Keyring::of(key));

    let first = wallet.send(&keyed("invoice", to, "1")).await;
    for agent in [sibling, network.wallet("other", CAPPED).await.agent] {
        assert_status(&agent.send(&keyed("invoice", to, "1")).await.unwrap(), Confirmed);
        assert_eq!(agent.status(&first.intent_id.to_string()).await.unwrap_err().code, NotFound);
    }
    assert_eq!(network.lamports(to).await, 3 * SOL);
}

#[tokio::test]
async fn a_key_with_other_arguments_is_an_error_that_names_its_payment() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let same = || keyed("invoice", to, "1");
    let first = wallet.send(&same()).await;
    for other in [
        keyed("invoice", to, "2"),
        keyed("invoice", stranger(), "1"),
        keyed("invoice", to, "one"),
        Intent { token: Some("USDC".into()), ..same() },
        Intent { token: Some("BONK".into()), ..same() },
        Intent { memo: Some("March".into()), ..same() },
    ] {
        let outcome = wallet.send(&other).await;
        let named = format!("intent {}, which is confirmed", first.intent_id);
        assert_refused(&outcome, ValidationFailed, &named);
        assert_ne!(outcome.intent_id, first.intent_id);
    }
    let long_reason = Intent { reason: Some("why".repeat(1_000)), ..same() };
    assert_eq!(wallet.send(&long_reason).await, first);
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_key_judges_a_denial_afresh() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let denied = wallet.send(&keyed("invoice", to, "3")).await;
    assert_refused(&denied, SpendingLimitExceeded, "per-transaction cap");
    network.apply(wallet.vault, "limits.SOL.per_tx = 3").await;
    let paid = wallet.send(&keyed("invoice", to, "3")).await;
    assert_eq!((paid.status, paid.intent_id), (Confirmed, denied.intent_id));
    assert_eq!(network.lamports(to).await, 3 * SOL);
}

#[tokio::test]
async fn neither_a_typing_mistake_nor_a_dry_run_uses_up_a_key() {
    let (network, wallet, to) = set_up(CAPPED).await;
    assert_refused(&wallet.send(&keyed("invoice", to, "1,5")).await, ValidationFailed, "1,5");
    assert_refused(&wallet.send(&keyed(" ", to, "1")).await, ValidationFailed, "empty");
    assert_status(&wallet.send(&dry(keyed("invoice", to, "2"))).await, WouldConfirm);
    assert_status(&wallet.send(&keyed("invoice", to, "1.5")).await, Confirmed);
    assert_eq!(network.lamports(to).await, 3 * SOL / 2);
}

#[tokio::test]
async fn a_key_still_knows_its_payment_when_the_tokens_symbol_is_gone() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let mint = super::tokens::new_mint(&network, &[]).await;
    let policy = format!("{CAPPED}limits.CREDIT.daily = 9\ntokens.CREDIT.mint = \"{mint}\"");
    network.apply(wallet.vault, &policy).await;
    network.airdrop_token(wallet.vault, mint, 9_000_000).await;
    let intent = Intent { token: Some("CREDIT".into()), ..keyed("invoice", to, "2") };
    let first = wallet.send(&intent).await;
    assert_status(&first, Confirmed);
    network.apply(wallet.vault, CAPPED).await;
    assert_eq!(wallet.send(&intent).await, first);
    assert_eq!(network.units(to, mint).await, 2_000_000);
}

#[tokio::test]
async fn equal_calls_without_a_key_are_separate_payments_up_to_the_cap() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let intent = pay(to, "1");
    let outcomes = join_all((0..13).map(|_| wallet.send(&intent))).await;
    let (paid, refused): (Vec<_>, Vec<_>) = outcomes.iter().partition(|it| it.status == Confirmed);
    refused.iter().for_each(|it| assert_refused(it, SpendingLimitExceeded, "daily cap"));
    assert_eq!((paid.len(), network.lamports(to).await), (10, 10 * SOL));
}

#[tokio::test]
async fn an_agent_opens_a_wallet_once_and_within_its_quota() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (client, agent) = (&network.client, &wallet.agent);
    let open = async |label, key| agent.open_wallet(label, None, Some(key)).await.unwrap();
    assert_refused(&open("child", "first").await, SpendingLimitExceeded, "--agent-create");
    let vault = network.vault(wallet.vault).await;
    network.submit(client.set_wallet_quota(&vault, true, 1, network.owner.address())).await;

    let opened = open("child", "first").await;
    assert_status(&opened, Confirmed);
    assert_eq!(open("child", "first").await, opened);
    assert_refused(&open("other", "first").await, ValidationFailed, "belongs to");
    assert_refused(&open("other", "second").await, SpendingLimitExceeded, "no more wallets");

    let attachments = client.attachments().unwrap();
    let child = attachments.into_iter().find(|it| it.label == "child").unwrap();
    let rent = network.lamports(child.wallet.vault).await + network.lamports(child.agent).await;
    assert_eq!(network.vault(wallet.vault).await.balance(), 100 * SOL - rent);
    assert_status(&wallet.send(&pay(child.wallet.vault, "2")).await, Confirmed);
    let child = Agent::new(client.clone(), child, wallet.keyring());
    assert_status(&child.send(&pay(to, "1")).await.unwrap(), Confirmed);
    assert_eq!(network.lamports(to).await, SOL);
}
