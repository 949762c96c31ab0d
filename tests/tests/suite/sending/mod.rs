//! An agent's payments through the client library, on the local network.

use bursar_client::{Intent, Status};
use bursar_tests::network::{Network, SOL, pay, stranger, token};

#[tokio::test]
async fn pays_sol_and_a_token() {
    let (network, to, usdc) = (Network::start().await, stranger(), token("USDC").mint);
    let wallet =
        network.wallet("w", "[limits.SOL]\ndaily = \"5\"\n[limits.USDC]\ndaily = \"50\"").await;
    network.airdrop_token(wallet.vault, usdc, 9_000_000).await;
    let outcome = wallet.agent.send(&pay(to, "1")).await.unwrap();
    assert_eq!(outcome.status, Status::Confirmed, "{outcome:?}");
    let outcome =
        wallet.agent.send(&Intent { token: Some("USDC".into()), ..pay(to, "2") }).await.unwrap();
    assert_eq!(outcome.status, Status::Confirmed, "{outcome:?}");
    assert_eq!((network.lamports(to).await, network.units(to, usdc).await), (SOL, 2_000_000));
}
