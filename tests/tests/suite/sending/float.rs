//! The SOL that the agent's key holds for fees.

use super::*;
use bursar::state::FEE_FLOAT;
use solana_system_interface::instruction::transfer;

const LOW: u64 = 1_000_000;

pub async fn lower_float(network: &Network, wallet: &TestWallet, to: u64) {
    let (key, owner) = (wallet.key.address(), network.owner.address());
    let plan = Plan::new(owner, vec![transfer(&key, &owner, network.lamports(key).await - to)]);
    network.client.submit(&plan, &[&network.owner, &*wallet.key]).await.unwrap();
}

#[tokio::test]
async fn concurrent_payments_refill_a_low_float_once() {
    let (network, wallet, to) = set_up(CAPPED).await;
    lower_float(&network, &wallet, LOW).await;
    let intent = pay(to, "1");
    let outcomes = join_all((0..4).map(|_| wallet.send(&intent))).await;
    outcomes.iter().for_each(|outcome| assert_status(outcome, Confirmed));
    assert_eq!(network.vault(wallet.vault).await.balance(), 96 * SOL - (FEE_FLOAT - LOW));
    assert_eq!(network.lamports(wallet.key.address()).await, FEE_FLOAT - 5 * 5_000);
}

#[tokio::test]
async fn the_float_is_refilled_to_front_rent() {
    let (network, wallet, to) = set_up(&format!("{GATED}limits.USDC.daily = 9")).await;
    network.airdrop_token(wallet.vault, token("USDC").mint, 9_000_000).await;
    lower_float(&network, &wallet, 2 * LOW).await;
    assert_status(&wallet.send(&dry(pay_token(to, "1", "USDC"))).await, WouldConfirm);
    assert_status(&wallet.send(&pay_token(to, "1", "USDC")).await, Confirmed);
    assert_eq!(network.units(to, token("USDC").mint).await, 1_000_000);

    network.warp(Duration::from_hours(25)).await;
    lower_float(&network, &wallet, 2 * LOW).await;
    assert_status(&wallet.send(&pay(to, "2")).await, AwaitingApproval);
}

#[tokio::test]
async fn an_empty_float_fails_with_the_key_to_fund() {
    let (network, wallet, to) = set_up(CAPPED).await;
    lower_float(&network, &wallet, 0).await;
    for intent in [dry(pay(to, "1")), pay(to, "1")] {
        let key = wallet.key.address().to_string();
        assert_refused(&wallet.send(&intent).await, InsufficientBalance, &key);
    }
    assert_eq!(network.vault(wallet.vault).await.balance(), 100 * SOL);
}
