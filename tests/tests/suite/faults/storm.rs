//! Many keyed intents through bad weather, by senders that keep dying.
//!
//! `BURSAR_FAULT_INTENTS` and `BURSAR_FAULT_SEED` change the count and the seed. The seed fixes the
//! sequence of faults; which request meets which still depends on scheduling.

use super::fuse::Fuse;
use super::weather::Weather;
use super::*;
use bursar_client::Agent;
use futures::future::join_all;
use rand::{Rng, SeedableRng, rngs::StdRng};
use std::collections::{BTreeMap, HashSet};

/// How many new intents each sender is given.
const NEW: usize = 8;
/// How many it works on in all, the latest first.
const AT_ONCE: usize = 20;

struct Bill {
    intent: Intent,
    to: Pubkey,
    units: u64,
    /// Whether it is sent by two calls at once.
    is_doubled: bool,
    /// The transactions that it has been reported as confirmed with.
    confirmed: HashSet<String>,
    /// The transactions that a report of failure has ruled out.
    ruled_out: HashSet<String>,
    is_settled: bool,
}

impl Bill {
    fn new(number: u64, random: &mut StdRng) -> Bill {
        let (to, units) =
            (Pubkey::from(random.random::<[u8; 32]>()), random.random_range(1_000_000..2_000_000));
        let token = random.random_ratio(1, 4).then(|| "USDC".to_owned());
        let amount = bursar_client::text::format_amount(units, if token.is_some() { 6 } else { 9 });
        let intent = Intent { token, ..keyed(&format!("bill {number}"), to, &amount) };
        let (confirmed, ruled_out, is_settled) = Default::default();
        Bill {
            intent,
            to,
            units,
            is_doubled: random.random_ratio(1, 3),
            confirmed,
            ruled_out,
            is_settled,
        }
    }

    async fn received(&self, network: &Network) -> u64 {
        match self.intent.token {
            Some(_) => network.units(self.to, token("USDC").mint).await,
            None => network.lamports(self.to).await,
        }
    }

    /// Holds a report against the chain as it is now, and notes what it promises for later.
    async fn check(&mut self, outcome: Outcome, network: &Network, weather: &Weather) {
        let (received, tx_id) = (self.received(network).await, outcome.tx_id.clone());
        let is_on_a_fork =
            tx_id.as_ref().is_some_and(|id| weather.state().confirmed_on_a_fork.contains(id));
        match outcome.status {
            Confirmed if is_on_a_fork && received == 0 => {}
            Confirmed => {
                assert_eq!(received, self.units, "{outcome:#?}");
                self.confirmed.extend(tx_id.filter(|_| !is_on_a_fork));
                self.is_settled = true;
            }
            // The other call may have paid since, but not with this transaction.
            Failed if self.is_doubled => self.ruled_out.extend(tx_id),
            Failed => {
                assert_eq!(received, 0, "{outcome:#?}");
                self.ruled_out.extend(weather.state().broadcast.iter().cloned().chain(tx_id));
            }
            _ => assert_status(&outcome, Pending),
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_keyed_intent_is_paid_twice_or_lost_and_every_report_matches_the_chain() {
    let (count, seed) = (setting("BURSAR_FAULT_INTENTS", 40), setting("BURSAR_FAULT_SEED", 1));
    let (network, wallet, _) = set_up("limits.SOL.daily = 100\nlimits.USDC.daily = 100000").await;
    network.airdrop_token(wallet.vault, token("USDC").mint, 2_000_000 * count).await;
    let (mut random, weather) = (StdRng::seed_from_u64(seed), Weather::new(seed));
    let mut bills: Vec<_> = (0..count).map(|number| Bill::new(number, &mut random)).collect();
    let proxy = Proxy::start(network.url()).await;
    let (rpc_timeout, confirm_timeout) = (Duration::from_millis(600), Duration::from_millis(1_200));
    let settings =
        Settings { rpc: Some(proxy.url()), rpc_timeout, confirm_timeout, ..network.settings() };

    let mut tally = BTreeMap::<String, usize>::new();
    // A machine too busy for these timeouts leaves more to the calm at the end.
    for life in 1..=bills.len().div_ceil(NEW) + 4 {
        let open = bills
            .iter()
            .enumerate()
            .take(life * NEW)
            .rev()
            .filter(|(_, bill)| !bill.is_settled)
            .take(AT_ONCE);
        let calls = open.flat_map(|(at, bill)| {
            vec![(at, bill.intent.clone()); 1 + usize::from(bill.is_doubled)]
        });
        let (calls, reports): (Vec<_>, _) = (calls.collect(), Arc::new(Mutex::new(Vec::new())));
        if calls.is_empty() {
            break;
        }
        weather.change();
        let fuse = Fuse::new(random.random_range(0..200 * calls.len() as i64));
        let (for_proxy, sky, told) = (fuse.clone(), weather.clone(), reports.clone());
        proxy.answer(move |call| for_proxy.clone().around(sky.clone().answer(call)));
        let resumes = random.random_bool(0.25);
        let work = move |agent: Agent| async move {
            let sends = join_all(calls.iter().map(async |(at, intent)| {
                let outcome = agent.send(intent).await.unwrap();
                told.lock().unwrap().push((*at, outcome));
            }));
            let resume = futures::future::OptionFuture::from(resumes.then(|| agent.resume()));
            tokio::join!(sends, resume)
        };
        let has_ended = fuse.live(settings.clone(), wallet.clone(), work).await;
        *tally.entry(if has_ended { "exits" } else { "kills" }.into()).or_default() += 1;

        proxy.take_calls();
        let reports = std::mem::take(&mut *reports.lock().unwrap());
        for (at, outcome) in reports {
            *tally.entry(outcome.status.to_string()).or_default() += 1;
            bills[at].check(outcome, &network, &weather).await;
        }
        if random.random_bool(0.7) {
            network.warp(EXPIRY).await;
        }
    }
    let in_the_storm = bills.iter().filter(|bill| bill.is_settled).count();
    println!(
        "{in_the_storm} of {count} settled in the storm: {tally:?} {:?}",
        weather.state().counts
    );

    network.warp(EXPIRY).await;
    for some in bills.chunks(NEW) {
        join_all(some.iter().map(async |bill| {
            let outcome = wallet.send(&bill.intent).await;
            assert_status(&outcome, Confirmed);
            assert_eq!(bill.received(&network).await, bill.units);
            let tx_id = outcome.tx_id.unwrap();
            assert!(bill.confirmed.iter().all(|earlier| *earlier == tx_id), "{tx_id}");
            assert!(!bill.ruled_out.contains(&tx_id), "{tx_id} was reported as failed");
            let landed = network.client.rpc.get_signature_status(&tx_id.parse().unwrap()).await;
            assert_eq!(landed.unwrap(), Some(Ok(())));
        }))
        .await;
    }
    let synced = network.client.sync(&network.vault(wallet.vault).await).await.unwrap();
    assert_eq!((synced.unknown_total, wallet.agent.resume().await.unwrap().len()), (0, 0));
    let journal = network.client.journal().await.unwrap();
    journal.verify(wallet.agent.attachment().wallet).await.unwrap();
}
