//! The baseline: a transfer from a plain key, with no wallet, policy or journal.

use bursar_client::signer::Signer;
use bursar_client::tokens::Token;
use bursar_client::{Client, Pubkey};
use bursar_tests::network::Network;
use solana_rpc_client_api::config::RpcSendTransactionConfig;
use solana_signature::Signature;
use solana_transaction::Transaction;
use spl_token_2022_interface::instruction::transfer_checked;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The pause before a question about the status, which is Bursar's first on a local network.
const POLL: Duration = Duration::from_millis(10);
const MOST_POLLS: u32 = 10_000;

/// Pays from the network's owner through `client`'s node: blockhash, simulation, broadcast, status.
pub async fn transfer(network: &Network, client: &Client, token: &Token, to: Pubkey) {
    // No two amounts are equal, or two transfers with one blockhash would be one transaction.
    static UNITS: AtomicU64 = AtomicU64::new(1);
    let (rpc, from, units) = (&client.rpc, network.owner.address(), UNITS.fetch_add(1, Relaxed));
    let instruction = match token.program.zip(token.route(&from, &to)) {
        None => solana_system_interface::instruction::transfer(&from, &to, units),
        Some((program, route)) => {
            let (source, destination, Token { mint, decimals, .. }) =
                (&route.source, &route.destination, token);
            transfer_checked(&program, source, mint, destination, &from, &[], units, *decimals)
                .unwrap()
        }
    };
    let blockhash = rpc.get_latest_blockhash().await.unwrap();
    let mut transaction = Transaction::new_with_payer(&[instruction], Some(&from));
    transaction.sign(&[&network.owner], blockhash);
    assert_eq!(rpc.simulate_transaction(&transaction).await.unwrap().value.err, None);
    let config = RpcSendTransactionConfig { skip_preflight: true, ..Default::default() };
    let broadcast = rpc.send_transaction_with_config(&transaction, config);
    tokio::join!(broadcast, confirmation(client, transaction.signatures[0])).0.unwrap();
}

async fn confirmation(client: &Client, signature: Signature) {
    for _ in 0..MOST_POLLS {
        tokio::time::sleep(POLL).await;
        let status = client.rpc.get_signature_statuses(&[signature]).await.unwrap().value.remove(0);
        if let Some(status) = status.filter(|it| it.satisfies_commitment(client.rpc.commitment())) {
            return assert_eq!(status.err, None);
        }
    }
    panic!("the bare transfer {signature} did not land");
}
