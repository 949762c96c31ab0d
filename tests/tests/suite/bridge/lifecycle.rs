use super::*;
use bursar_tests::network::{SOL, stranger};
use bursar_tests::proxy::{Proxy, Reply, SEND};
use std::process::Stdio;
use std::sync::Arc;
use tokio::sync::{Notify, watch};

#[tokio::test]
async fn a_missing_node_is_an_error_and_never_a_zero_balance() {
    let shop = Shop::open(POLICY).await;
    let proxy = Proxy::start(shop.network.url()).await;
    let fail = || proxy.answer(|_| async { Reply::Http(404) });
    fail();
    let mut command = shop.command("");
    command.env("BURSAR_RPC", proxy.url());
    let bridge = Session::start(command).await;

    // First it has never connected, then it has.
    for _ in 0..2 {
        for tool in ["get_balance", "get_all_balances"] {
            let answer = bridge.read(tool).await;
            assert_ends(&answer, "CHAIN_ERROR");
            assert_eq!(answer.as_object().unwrap().len(), 1);
        }
        proxy.heal();
        assert_eq!(bridge.read("get_balance").await["amount"], "100");
        fail();
    }
}

#[tokio::test]
async fn a_locked_keystore_is_reported_and_never_asked_about() {
    let shop = Shop::open(POLICY).await;
    let (network, settings) = (&shop.network, shop.network.settings());
    let passphrase = bursar_client::keystore::Passphrase::new("correct horse battery".into());
    let key = settings.keystore().generate_key(&passphrase.unwrap()).unwrap();
    let wallet = network.read_wallet(shop.wallet.vault).await;
    network
        .submit(network.client.rotate_agent(&wallet, wallet.vault.owner, key).await.unwrap())
        .await;

    let bridge = shop.bridge("--enable transfer").await;
    assert_ends(&bridge.pay(stranger(), "1").await, "failed KEYSTORE_LOCKED");
    assert_eq!(bridge.read("get_balance").await["amount"], "100");
    assert_eq!(shop.balance().await, 100 * SOL);
}

#[cfg(unix)]
#[tokio::test]
async fn a_signal_lets_the_payment_in_flight_land_and_be_answered() {
    let shop = Shop::open(POLICY).await;
    for signal in ["INT", "TERM"] {
        let (proxy, to) = (Proxy::start(shop.network.url()).await, stranger());
        let (arrived, (release, released)) = (Arc::new(Notify::new()), watch::channel(false));
        let announce = arrived.clone();
        proxy.answer(move |call| {
            let (announce, mut released) = (announce.clone(), released.clone());
            async move {
                if call.method == SEND {
                    announce.notify_one();
                    released.wait_for(|released| *released).await.unwrap();
                }
                call.forward().await
            }
        });
        let mut command = shop.command("--enable transfer");
        command.env("BURSAR_RPC", proxy.url()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        let bridge = Session(().serve(pipes).await.unwrap());

        let stop = async {
            arrived.notified().await;
            let kill = format!("kill -{signal} {}", child.id().unwrap());
            assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
            let another = payment(to, 1, json!({ "dryRun": true }));
            while !bridge.call("transfer", another.clone()).await.to_string().contains("shutting") {
            }
            release.send(true).unwrap();
        };
        let (paid, ()) = tokio::join!(bridge.pay(to, "1"), stop);
        assert_ends(&paid, "confirmed");
        assert_eq!(child.wait().await.unwrap().code(), Some(0));
        assert_eq!(shop.network.lamports(to).await, SOL);
    }
}
