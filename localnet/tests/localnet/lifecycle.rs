use std::{fs, net::TcpStream};

use anchor_lang::prelude::Pubkey;
use bursar_localnet::{Error, Localnet, Options, control};

use crate::harness::{DAY, Net, SOL, saved_in, token};

#[tokio::test]
async fn a_restart_keeps_accounts_history_prices_and_clock() {
    let temp = tempfile::tempdir().unwrap();
    let dir = temp.path().join("odd ?#% name");
    let (wallet, usdc) = (Pubkey::new_unique(), token("USDC"));

    let net = Net::with(saved_in(&dir)).await;
    let payer = net.funded().await;
    let rpc = &net.rpc;
    control::airdrop_token(rpc, wallet, usdc.mint, 5).await.unwrap();
    control::set_price(rpc, usdc, 500_000).await.unwrap();
    let warped = control::warp(rpc, DAY).await.unwrap();
    let payment = net.payment(&payer, wallet, SOL).await;
    net.land(&payment).await.unwrap();
    let height = rpc.get_block_height().await.unwrap();
    net.localnet.stop().unwrap();

    let net = Net::with(saved_in(&dir)).await;
    let rpc = &net.rpc;
    assert!(net.now().await >= warped);
    assert!(rpc.get_block_height().await.unwrap() >= height);
    assert_eq!(net.price(usdc).await.price, 50_000_000);
    assert_eq!(net.units(wallet, usdc).await, 5);
    let token_accounts = rpc.get_program_accounts(&usdc.token_program).await.unwrap();
    assert!(token_accounts.iter().any(|(_, a)| a.data.len() == 165));

    let history = rpc.get_signatures_for_address(&wallet).await.unwrap();
    assert_eq!(history[0].signature, payment.signatures[0].to_string());
    assert!(history[0].block_time.unwrap() >= warped);
    assert!(history[1].block_time.unwrap() < warped);

    net.send_raw(&payment).await.unwrap();
    rpc.request_airdrop(&wallet, SOL).await.unwrap();
    assert_eq!(rpc.get_balance(&wallet).await.unwrap(), 2 * SOL);
}

#[tokio::test]
async fn the_files_of_a_running_network_are_enough_to_recover_it() {
    let (running, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let net = Net::with(saved_in(running.path())).await;
    let wallet = Pubkey::new_unique();
    let warped = control::warp(&net.rpc, DAY).await.unwrap();
    net.rpc.request_airdrop(&wallet, SOL).await.unwrap();
    let slot = net.rpc.get_slot().await.unwrap();
    // What a kill leaves behind. The log goes first, as its pages may move to the main file.
    for name in ["ledger.sqlite-wal", "ledger.sqlite"] {
        fs::copy(running.path().join(name), copy.path().join(name)).unwrap();
    }

    let net = Net::with(saved_in(copy.path())).await;
    assert!(net.now().await >= warped);
    assert!(net.rpc.get_slot().await.unwrap() >= slot);
    assert_eq!(net.rpc.get_balance(&wallet).await.unwrap(), SOL);
}

#[tokio::test]
async fn reset_replaces_an_unreadable_network() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("ledger.sqlite"), [7; 4096]).unwrap();
    let started = Localnet::start(saved_in(dir.path())).await;
    assert!(matches!(started, Err(Error::Unreadable(_))), "{started:?}");

    let options = Options { reset: true, ..saved_in(dir.path()) };
    Localnet::start(options).await.unwrap();
}

#[tokio::test]
async fn the_port_and_directory_are_taken_until_the_network_is_dropped() {
    let dir = tempfile::tempdir().unwrap();
    let net = Net::with(saved_in(dir.path())).await;
    let port = net.port();

    let same_port = Localnet::start(Options { port, ..Options::default() });
    assert!(matches!(same_port.await, Err(Error::PortInUse(_))));
    let same_dir = Localnet::start(saved_in(dir.path()));
    assert!(matches!(same_dir.await, Err(Error::StateDirInUse(_))));

    let _silent_client = TcpStream::connect(("127.0.0.1", port.unwrap())).unwrap();
    drop(net);
    let same_both = Localnet::start(Options { port, ..saved_in(dir.path()) });
    same_both.await.unwrap();
}

#[tokio::test]
async fn a_file_that_is_no_program_is_refused() {
    let started = Localnet::start(Options {
        programs: vec![(Pubkey::new_unique(), b"not an ELF".into())],
        ..Options::default()
    });
    assert!(matches!(started.await, Err(Error::BadProgram { .. })));
}
