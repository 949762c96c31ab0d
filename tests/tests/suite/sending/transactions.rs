//! How a transaction is made: its round trips, its compute budget and its simulation.

use super::*;
use bursar_client::agent::Keyring;
use solana_signature::Signature;
use solana_transaction::Transaction;

const FIRST_ROUND: [&str; 3] =
    ["getLatestBlockhash", "getMultipleAccounts", "getRecentPrioritizationFees"];

#[tokio::test]
async fn a_warm_payment_takes_two_round_trips_before_its_broadcast() {
    let (network, wallet, to) = set_up(&format!("{CAPPED}limits.USD.daily = 9000")).await;
    network.airdrop_token(wallet.vault, token("USDC").mint, 9_000_000).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let agent = wallet.agent_on(&client);
    for intent in [pay(to, "1"), pay_token(to, "1", "USDC")] {
        proxy.heal();
        assert_status(&agent.send(&intent).await.unwrap(), Confirmed);
        proxy.take_calls();
        // None of these is answered until all have been asked.
        let (together, asked) = (Arc::new(tokio::sync::Barrier::new(3)), Mutex::new(0..3));
        proxy.answer(move |call| {
            let is_first =
                FIRST_ROUND.contains(&&*call.method) && asked.lock().unwrap().next().is_some();
            let together = together.clone();
            async move {
                if is_first {
                    together.wait().await;
                }
                call.forward().await
            }
        });
        assert_status(&agent.send(&intent).await.unwrap(), Confirmed);
        let methods = proxy.take_calls().into_iter().map(|call| call.method);
        let mut before: Vec<_> = methods.take_while(|it| it != SEND && it != STATUSES).collect();
        assert_eq!(before.pop().unwrap(), "simulateTransaction");
        before.sort();
        // A busy machine can take so long over the first round that the blockhash is read again.
        before.dedup_by(|one, other| one == other && one != "getMultipleAccounts");
        assert_eq!(before, FIRST_ROUND);
    }
}

/// The compute limit, and the price of a unit.
fn budget(transaction: &Transaction) -> (u64, u64) {
    let [.., limit, price] = &transaction.message.instructions[..] else { panic!("no budget") };
    let limit = u32::from_le_bytes(limit.data[1..].try_into().unwrap());
    (limit.into(), u64::from_le_bytes(price.data[1..].try_into().unwrap()))
}

#[tokio::test]
async fn the_compute_limit_is_tight_and_the_priority_fee_follows_the_market_up_to_its_cap() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(|it| it.max_priority_fee = 7_000).await;
    let (agent, journal) = (wallet.agent_on(&client), client.journal().await.unwrap());
    for (market, fees) in [(1_000, 5_001..=5_020), (u64::MAX, 11_999..=12_000)] {
        let going = json!([{ "slot": 1, "prioritizationFee": market }]);
        proxy.answer_only("getRecentPrioritizationFees", Reply::Result(going));
        let float = network.lamports(wallet.key.address()).await;
        let paid = agent.send(&pay(to, "1")).await.unwrap();
        let fee = float - network.lamports(wallet.key.address()).await;
        assert!(paid.status == Confirmed && fees.contains(&fee), "{fee}");

        let record = journal.find_intent(paid.intent_id).await.unwrap().unwrap();
        let (used, (limit, _)) =
            (record.simulation.unwrap().units, budget(&proxy.take_broadcasts()[0]));
        assert!((used + 1..=used * 11 / 10 + 1_000).contains(&limit), "{used} of {limit}");
    }
    proxy.answer_only("getRecentPrioritizationFees", Reply::Error(-32601, "No such method".into()));
    assert_status(&agent.send(&pay(to, "1")).await.unwrap(), Confirmed);
    assert_eq!((budget(&proxy.take_broadcasts()[0]).1, network.lamports(to).await), (0, 3 * SOL));
}

/// An agent's key that is so slow that the agent is frozen meanwhile.
struct SlowSigner(TestWallet);

#[async_trait::async_trait]
impl Signer for SlowSigner {
    fn address(&self) -> Pubkey {
        self.0.key.address()
    }

    async fn sign(&self, message: &[u8]) -> bursar_client::Result<Signature> {
        self.0.agent.freeze().await?;
        tokio::time::sleep(Duration::from_secs(10)).await;
        self.0.key.sign(message).await
    }
}

#[tokio::test]
async fn a_stale_simulation_is_redone() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let keyring = Keyring::of(Arc::new(SlowSigner(wallet.clone())));
    let agent = Agent::new(client, wallet.agent.attachment().clone(), keyring);
    assert_refused(&agent.send(&pay(to, "1")).await.unwrap(), Frozen, "");
    assert_eq!((proxy.take_broadcasts().len(), network.lamports(to).await), (0, 0));
}

#[tokio::test]
async fn a_failure_on_a_public_cluster_counts_only_once_it_is_final() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let proxy = super::endpoints::other_cluster(&network).await;
    let mut settings = super::endpoints::settings_for(&network, &proxy);
    settings.confirm_timeout = Duration::from_secs(1);
    let agent = wallet.agent_on(&Client::connect(settings.clone()).await.unwrap());
    settings.confirm_timeout = EXPIRY;
    let patient = wallet.agent_on(&Client::connect(settings).await.unwrap());
    let fails_at = |commitment: &'static str| {
        proxy.answer(move |call| async move {
            match call.method.as_str() {
                SEND => Reply::Cut,
                STATUSES => call.claim_status(commitment, Some(json!("AccountInUse"))).await,
                _ => call.forward().await,
            }
        })
    };
    fails_at("confirmed");
    assert_status(&agent.send(&keyed("invoice", to, "1")).await.unwrap(), Pending);
    // In the fork that wins, the same transaction succeeds.
    proxy.heal();
    assert_status(&patient.send(&keyed("invoice", to, "1")).await.unwrap(), Confirmed);
    assert_eq!(proxy.take_broadcasts().len(), 1);

    fails_at("finalized");
    assert_refused(&patient.send(&pay(to, "1")).await.unwrap(), ChainError, "in use");
    assert_eq!(network.lamports(to).await, SOL);
}
