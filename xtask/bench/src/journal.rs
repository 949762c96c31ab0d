//! A large journal, against one of a tenth of its size.

use crate::machine::{Bridge, Key, Machine, megabytes};
use crate::payments::{AMOUNT, POLICY};
use crate::timing::{Rounds, case, compare, paced};
use bursar_client::audit::{self, Filter};
use bursar_client::journal::{Attempt, Record, WalletId};
use bursar_client::signer::Signer;
use bursar_client::{Client, IntentId, Settings};
use bursar_tests::network::{Network, pay};
use futures::StreamExt;
use serde_json::json;
use solana_signature::Signature;
use std::cell::Cell;

/// Enough writers at once to fill each commit.
const WRITERS: usize = 1_024;

/// A machine whose journal has been filled, with every interface open.
struct Filled {
    name: String,
    machine: Machine,
    client: Client,
    wallet: WalletId,
    bridge: Bridge,
}

impl Filled {
    /// Makes one payment, and journals copies of its record, each with ids of its own.
    async fn with(network: &Network, entries: u32) -> Filled {
        let machine = Machine::open(network, Key::File, POLICY).await;
        machine.send(&pay(network.owner.address(), AMOUNT));
        let settings = Settings { home: machine.home.dir().into(), ..network.settings() };
        let client = Client::connect(settings).await.unwrap();
        let (journal, attached) = (client.journal().await.unwrap(), client.attachments().unwrap());
        let (wallet, agent) = (attached[0].wallet, attached[0].agent);
        let paid = journal.recent(wallet, agent, Default::default(), 1).await.unwrap().remove(0);
        let copy = async || {
            let bytes = std::array::from_fn::<u8, 64, _>(|_| rand::random());
            let signature = Signature::from(bytes).to_string();
            let attempt = paid.attempt.clone().map(|it| Attempt { signature, ..it });
            let (intent_id, copy) = (IntentId::random(), paid.next(paid.status));
            assert!(journal.append(&Record { intent_id, step: 0, attempt, ..copy }).await.unwrap());
        };
        futures::stream::iter(0..entries).for_each_concurrent(WRITERS, |_| copy()).await;
        let bridge = machine.bridge().await;
        Filled { name: format!("{entries} entries"), machine, client, wallet, bridge }
    }

    async fn page(&self) {
        let (journal, filter) = (self.client.journal().await.unwrap(), Filter::default());
        let page = audit::history(journal, self.wallet, &filter).await.unwrap();
        assert_eq!(page.rows.len(), filter.limit as usize);
    }
}

/// Times a page of history and a payment, which should not grow, then what reads every entry.
pub async fn run(network: &Network, rounds: Rounds, entries: u32) {
    let both = [Filled::with(network, entries / 10).await, Filled::with(network, entries).await];
    let intent = pay(network.owner.address(), AMOUNT);
    on_both("A page of history, library", rounds.quick, &both, async |it| it.page().await).await;
    on_both("A page of history, MCP", rounds.quick, &both, async |it| {
        it.bridge.call("wallet_get_transaction_history", json!({ "limit": 50 })).await;
    })
    .await;
    on_both("A page of history, CLI", rounds.quick, &both, async |it| {
        it.machine.run("history shop");
    })
    .await;
    let cases = both.each_ref().map(|it| paced(&it.name, async || it.bridge.send(&intent).await));
    compare("A payment, MCP", rounds.quick, cases).await;

    for line in ["audit verify shop", "audit export shop", "history shop --csv"] {
        let peaks = [Cell::new(None), Cell::new(None)];
        let cases = [0, 1].map(|index| {
            let (it, peak) = (&both[index], &peaks[index]);
            case(&it.name, async move || peak.set(peak.get().max(it.machine.run_watched(line))))
        });
        compare(&format!("bursar {line}"), rounds.slow, cases).await;
        let [small, large] = peaks.map(|peak| megabytes(peak.get()));
        println!("  peak memory: {small} and {large}");
    }
    for Filled { bridge, client, .. } in both {
        bridge.stop().await;
        client.close_journal().await;
    }
}

async fn on_both(title: &str, rounds: u32, both: &[Filled; 2], run: impl AsyncFn(&Filled)) {
    let run = &run;
    compare(title, rounds, both.each_ref().map(|it| case(&it.name, async move || run(it).await)))
        .await;
}
