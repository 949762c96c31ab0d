use std::time::Duration;

use anchor_lang::prelude::Pubkey;
use bursar_client::known::{self, Cluster};
use bursar_localnet::{
    Error,
    control::{airdrop_token, set_price, warp},
};
use futures::future::try_join_all;

use crate::harness::{DAY, Net, token};

#[tokio::test]
async fn warp_moves_the_clock_and_the_prices_follow() {
    let net = Net::new().await;
    let before = net.now().await;
    let after = warp(&net.rpc, DAY).await.unwrap();

    assert!((86_400..86_460).contains(&(after - before)));
    assert!(net.now().await >= after);
    for token in known::tokens(Cluster::Local) {
        assert!(net.price(token).await.publish_time >= after);
    }
}

#[tokio::test]
async fn a_price_stands_until_it_is_set_again() {
    let net = Net::new().await;
    assert_eq!(net.price(token("SOL")).await.price, 15_000_000_000);

    set_price(&net.rpc, token("SOL"), 99_500_000).await.unwrap();
    warp(&net.rpc, Duration::from_secs(2)).await.unwrap();

    assert_eq!(net.price(token("SOL")).await.price, 9_950_000_000);
    assert_eq!(net.price(token("USDC")).await.price, 100_000_000);
}

#[tokio::test]
async fn concurrent_airdrops_to_a_pda_add_up() {
    let net = Net::new().await;
    let (wallet, _) = Pubkey::find_program_address(&[b"wallet"], &bursar::ID);
    for token in known::tokens(Cluster::Local) {
        let airdrops = (0..5).map(|_| airdrop_token(&net.rpc, wallet, token.mint, 7));
        try_join_all(airdrops).await.unwrap();
        assert_eq!(net.units(wallet, token).await, 35, "{}", token.symbol);
    }
}

#[tokio::test]
async fn impossible_requests_are_refused() {
    let net = Net::new().await;
    let (wallet, usdc) = (Pubkey::new_unique(), token("USDC"));
    airdrop_token(&net.rpc, wallet, usdc.mint, 1).await.unwrap();

    for outcome in [
        warp(&net.rpc, Duration::MAX).await.map(drop),
        set_price(&net.rpc, usdc, 0).await,
        set_price(&net.rpc, usdc, u64::MAX).await,
        airdrop_token(&net.rpc, wallet, usdc.mint, u64::MAX).await,
        airdrop_token(&net.rpc, wallet, wallet, 1).await,
        airdrop_token(&net.rpc, wallet, bursar::ID, 1).await,
    ] {
        assert!(matches!(outcome, Err(Error::Refused(_))), "{outcome:?}");
    }
    assert_eq!(net.units(wallet, usdc).await, 1);
}
