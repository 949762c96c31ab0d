//! A long-running process: resuming, draining and its health report.

use super::*;
use bursar_client::agent::{Keyring, Roster};
use futures::FutureExt;
use solana_keypair::Keypair;
use tokio::sync::watch;

#[tokio::test]
async fn a_start_sends_what_the_last_process_left_in_flight() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(impatient).await;
    proxy.answer_only(SEND, Reply::Cut);
    assert_status(&wallet.agent_on(&client).send(&pay(to, "1")).await.unwrap(), Pending);

    let roster = Roster::new(network.client.clone(), wallet.keyring(), Vec::new());
    assert_eq!(roster.health().await.unwrap().agents[0].pending, Some(1));
    roster.resume().await.unwrap();
    assert!(roster.drain().await);
    assert_eq!(roster.health().await.unwrap().agents[0].pending, Some(0));
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_drain_finishes_a_payment_whose_caller_has_gone_and_takes_no_new_one() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let (release, released) = watch::channel(false);
    proxy.answer(move |call| {
        let mut released = released.clone();
        async move {
            released.wait_for(|it| *it).await.unwrap();
            call.forward().await
        }
    });
    let roster = Roster::new(client, wallet.keyring(), Vec::new());
    let send = || roster.send(roster.agent(None).unwrap(), pay(to, "1"));
    assert!(send().now_or_never().is_none());
    let mut drain = Box::pin(roster.drain());
    assert!((&mut drain).now_or_never().is_none());
    assert!(send().await.unwrap_err().message.contains("shutting down"));

    release.send_replace(true);
    assert!(drain.await);
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn health_names_what_stops_an_agent_and_leaves_out_what_it_cannot_read() {
    let (network, wallet, to) = set_up(GATED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let roster = Roster::new(client.clone(), wallet.keyring(), Vec::new());
    let health = roster.health().await.unwrap();
    assert_eq!((health.healthy, health.agents[0].fee_float.as_deref()), (true, Some("0.01")));

    wallet.send(&pay(to, "2")).await;
    wallet.agent.freeze().await.unwrap();
    super::float::lower_float(&network, &wallet, 0).await;
    let keyless = Roster::new(client, Keyring::of(Arc::new(Keypair::new())), Vec::new());
    let agent = keyless.health().await.unwrap().agents.remove(0);
    let problems: Vec<_> = agent.problems.iter().map(|problem| problem.code).collect();
    assert_eq!(problems, [Frozen, InsufficientBalance, Unauthorized]);
    assert_eq!(agent.awaiting_approval, Some(1));

    proxy.answer(|_| async { Reply::Http(500) });
    let health = roster.health().await.unwrap();
    assert_eq!((health.healthy, health.endpoints[0].resting), (false, true));
    assert_eq!(health.agents[0].fee_float, None);
}
