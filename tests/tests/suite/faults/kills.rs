//! A sender that dies at each stage in turn, on a network that works.

use super::fuse::Fuse;
use super::*;
use bursar_client::Agent;
use bursar_client::agent::Keyring;
use solana_keypair::Keypair;
use tokio::sync::Notify;

/// Sends a new intent with a fuse one stage longer each time, until a call ends. `then` gets each.
async fn at_every_stage(
    network: &Network,
    wallet: &TestWallet,
    then: impl AsyncFn(Intent, Pubkey),
) {
    let (proxy, client) = network.proxied(|_| {}).await;
    for stages in 0.. {
        let (fuse, to) = (Fuse::new(stages), stranger());
        let (intent, for_proxy) = (keyed(&to.to_string(), to, "0.01"), fuse.clone());
        // Statuses are polled, so they are answered when they can be, which makes them one stage.
        proxy.answer(move |call| for_proxy.clone().around(async move { when_known(call).await }));
        let sent = intent.clone();
        let send = |agent: Agent| async move { agent.send(&sent).await.unwrap() };
        let has_ended = fuse.live(client.settings.clone(), wallet.clone(), send).await;
        then(intent, to).await;
        if has_ended {
            // At least five requests and two writes.
            return assert!(stages >= 14, "{stages}");
        }
    }
}

async fn when_known(call: Call) -> Reply {
    loop {
        match call.forward().await {
            Reply::Result(result) if call.method == STATUSES && result["value"][0].is_null() => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            reply => return reply,
        }
    }
}

#[tokio::test]
async fn a_retry_after_a_kill_at_any_stage_pays_once() {
    let (network, wallet, _) = set_up(CAPPED).await;
    at_every_stage(&network, &wallet, async |intent, to| {
        assert_status(&wallet.send(&intent).await, Confirmed);
        assert_eq!(network.lamports(to).await, SOL / 100);
    })
    .await;
}

#[tokio::test]
async fn a_late_restart_after_a_kill_at_any_stage_reports_what_the_chain_did() {
    let (network, wallet, _) = set_up(CAPPED).await;
    at_every_stage(&network, &wallet, async |intent, to| {
        network.warp(EXPIRY).await;
        for outcome in wallet.agent.resume().await.unwrap() {
            assert_status(
                &outcome,
                if network.lamports(to).await > 0 { Confirmed } else { Failed },
            );
        }
        assert_status(&wallet.send(&intent).await, Confirmed);
        assert_eq!(network.lamports(to).await, SOL / 100);
    })
    .await;
}

#[tokio::test]
async fn a_retry_after_a_kill_at_any_stage_makes_one_request() {
    let (network, wallet, _) = set_up("limits.SOL = { daily = 9, approve_above = 0 }").await;
    at_every_stage(&network, &wallet, async |intent, to| {
        approve(&network, wallet.vault, &wallet.send(&intent).await).await;
        assert_status(&wallet.send(&intent).await, Confirmed);
        let waiting = network.client.waiting_requests(&[network.vault(wallet.vault).await]).await;
        assert_eq!((waiting.unwrap().len(), network.lamports(to).await), (0, SOL / 100));
    })
    .await;
}

/// Set for this test's own binary when it is run as the sender.
const SENDER: &str = "BURSAR_TEST_SENDER";

async fn be_the_sender(orders: &str) {
    let (home, rpc, seed, to): (_, _, _, String) = serde_json::from_str(orders).unwrap();
    let client = Client::connect(Settings { home, rpc, ..Settings::default() }).await.unwrap();
    let attachment = client.attachments().unwrap().remove(0);
    let agent =
        Agent::new(client, attachment, Keyring::of(Arc::new(Keypair::new_from_array(seed))));
    agent.send(&keyed(&to, to.parse().unwrap(), "1")).await.unwrap();
}

#[tokio::test]
async fn a_process_that_is_killed_at_its_broadcast_pays_once() {
    if let Ok(orders) = std::env::var(SENDER) {
        return be_the_sender(&orders).await;
    }
    let (network, wallet, _) = set_up(CAPPED).await;
    for (is_delivered, is_late) in [(false, false), (true, false), (false, true), (true, true)] {
        let (proxy, to) = (Proxy::start(network.url()).await, stranger());
        let reached = Arc::new(Notify::new());
        let signal = reached.clone();
        proxy.answer(move |call| {
            let signal = signal.clone();
            async move {
                match call.method.as_str() {
                    SEND if is_delivered => drop(call.forward().await),
                    SEND => {}
                    STATUSES => return std::future::pending().await,
                    _ => return call.forward().await,
                }
                signal.notify_one();
                std::future::pending().await
            }
        });
        let orders = json!([
            network.settings().home,
            proxy.url(),
            wallet.key.secret_bytes(),
            to.to_string()
        ]);
        let mut sender = tokio::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "faults::kills::a_process_that_is_killed_at_its_broadcast_pays_once"])
            .env(SENDER, orders.to_string())
            .stdout(std::process::Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        tokio::select! {
            () = reached.notified() => sender.kill().await.unwrap(),
            status = sender.wait() => panic!("the sender ended by itself: {status:?}"),
        }
        if is_late {
            network.warp(EXPIRY).await;
        }
        let outcome = wallet.send(&keyed(&to.to_string(), to, "1")).await;
        assert_status(&outcome, Confirmed);
        let first = proxy.take_broadcasts()[0].signatures[0].to_string();
        assert_eq!(outcome.tx_id == Some(first), is_delivered || !is_late);
        assert_eq!(network.lamports(to).await, SOL);
    }
}
