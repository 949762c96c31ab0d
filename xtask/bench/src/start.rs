//! What it costs to start the binaries with the agent's key in the keystore.

use crate::machine::{Key, Machine, megabytes, peak_memory};
use crate::payments::{AMOUNT, POLICY};
use crate::timing::{Rounds, case, compare, paced, self_timed};
use bursar_client::signer::Signer;
use bursar_tests::network::{Network, pay};
use std::cell::Cell;
use std::time::Instant;

/// Times `bursar-mcp` up to its list of tools, and `bursar send` with the keystore to unlock.
pub async fn run(network: &Network, rounds: Rounds) {
    let (locked, peak) = (Machine::open(network, Key::Keystore, POLICY).await, Cell::new(None));
    let cases = [
        case("bursar-mcp --version", async || {
            assert!(locked.command("bursar-mcp", "--version").output().unwrap().status.success());
        }),
        self_timed("start to tools/list", async || {
            let start = Instant::now();
            let bridge = locked.bridge().await;
            assert!(!bridge.session.list_all_tools().await.unwrap().is_empty());
            let time = start.elapsed();
            peak.set(peak.get().max(peak_memory(bridge.id)));
            bridge.stop().await;
            time
        }),
    ];
    compare("Starting bursar-mcp", rounds.quick, cases).await;
    println!("  peak memory at tools/list: {}", megabytes(peak.get()));

    let plain = Machine::open(network, Key::File, POLICY).await;
    let intent = pay(network.owner.address(), AMOUNT);
    let cases = [
        paced("key in a file", async || plain.send(&intent)),
        paced("key in the keystore", async || locked.send(&intent)),
    ];
    compare("bursar send", rounds.slow, cases).await;
}
