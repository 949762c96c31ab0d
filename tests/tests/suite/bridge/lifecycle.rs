use super::*;
use bursar_tests::network::{SOL, stranger};
use std::process::Stdio;

#[tokio::test]
async fn a_missing_node_is_an_error_and_never_a_zero_balance() {
    let shop = Shop::open(POLICY).await;
    // With no RPC setting the bridge looks here, as it does for `bursar localnet`.
    let url_file = shop.network.settings().localnet_url_file();
    std::fs::write(&url_file, broken_node().await).unwrap();
    let mut command = shop.command("--enable transfer");
    command.env_remove("BURSAR_RPC");
    let bridge = Session::start(command).await;

    let balance = bridge.read("get_balance").await;
    assert_ends(&balance, "CHAIN_ERROR");
    assert_eq!(balance.get("amount"), None);

    std::fs::write(&url_file, shop.network.url()).unwrap();
    assert_eq!(bridge.read("get_balance").await["amount"], "100");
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
async fn a_signal_ends_it_cleanly_while_stdin_is_still_open() {
    let shop = Shop::open(POLICY).await;
    for signal in ["INT", "TERM"] {
        let mut command = shop.command("");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        let bridge = Session(().serve(pipes).await.unwrap());
        assert_eq!(bridge.read("get_balance").await["amount"], "100");
        let kill = format!("kill -{signal} {}", child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
        assert_eq!(child.wait().await.unwrap().code(), Some(0));
    }
}

/// The URL of a server that answers every request with an error.
async fn broken_node() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new()).into_future());
    url
}
