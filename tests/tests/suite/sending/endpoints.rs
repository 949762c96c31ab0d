//! Fallbacks, backoff, the private endpoint, other clusters, and keys in URLs.

use super::*;
use std::fmt::Write;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use tracing::{Dispatch, Event, Metadata, field::Field, span};

/// A proxy through which the local network looks like another cluster.
pub async fn other_cluster(network: &Network) -> Proxy {
    let proxy = Proxy::start(network.url()).await;
    proxy.answer_only("getGenesisHash", Reply::Result(json!(stranger().to_string())));
    proxy
}

/// Settings for the cluster that `proxy` shows.
pub fn settings_for(network: &Network, proxy: &Proxy) -> Settings {
    let program_id = Some(network.client.program.id.to_string());
    Settings { rpc: Some(proxy.url()), program_id, ..network.settings() }
}

#[tokio::test]
async fn a_fallback_takes_over_and_the_failing_endpoint_is_rested() {
    let (network, wallet, to) = set_up(CAPPED).await;
    for fault in [Reply::Http(500), Reply::Cut, Reply::Error(-32603, "Internal error".into())] {
        let (primary, client) =
            network.proxied(|it| it.rpc_fallbacks = vec![network.url().into()]).await;
        primary.answer(move |_| std::future::ready(fault.clone()));
        assert_status(&wallet.agent_on(&client).send(&pay(to, "1")).await.unwrap(), Confirmed);
        let resting: Vec<_> = client.rpc.endpoint_health().iter().map(|it| it.resting).collect();
        assert_eq!(resting, [true, false]);
        primary.take_calls();
        client.vault(wallet.vault).await.unwrap();
        assert_eq!(primary.take_calls().len(), 0);
    }
    assert_eq!(network.lamports(to).await, 3 * SOL);
}

#[tokio::test]
async fn a_node_that_never_answers_times_out() {
    let (network, wallet, _) = set_up(CAPPED).await;
    let silent = Proxy::start(network.url()).await;
    silent.answer(|_| std::future::pending());
    let endpoint = bursar_client::rpc::Endpoint::parse(&silent.url()).unwrap();
    let rpc = bursar_client::rpc::Rpc::new(vec![endpoint], Duration::from_millis(100)).unwrap();
    let error = rpc.account(wallet.vault).await.unwrap_err();
    assert!(error.message.contains("did not answer in time"), "{error}");
}

#[tokio::test]
async fn a_rate_limit_is_waited_out() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let reads = AtomicU32::new(0);
    proxy.answer(move |call| {
        let is_limited = call.method == "getMultipleAccounts" && reads.fetch_add(1, SeqCst) < 5;
        async move { if is_limited { Reply::Http(429) } else { call.forward().await } }
    });
    assert_status(&wallet.agent_on(&client).send(&pay(to, "1")).await.unwrap(), Confirmed);
    assert!(!client.rpc.endpoint_health()[0].resting);
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_fallback_of_another_cluster_is_never_used() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let fallback = other_cluster(&network).await;
    let (primary, client) = network.proxied(|it| it.rpc_fallbacks = vec![fallback.url()]).await;
    primary.answer(|_| async { Reply::Http(500) });
    let outcome = wallet.agent_on(&client).send(&pay(to, "1")).await.unwrap();
    assert_refused(&outcome, ChainError, "serves another cluster");
    assert!(fallback.take_calls().iter().all(|call| call.method == "getGenesisHash"));
    assert_eq!(network.lamports(to).await, 0);
}

#[tokio::test]
async fn only_the_private_endpoint_sees_a_signed_transaction() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let private = Proxy::start(network.url()).await;
    let (public, client) = network.proxied(|it| it.send_rpc = Some(private.url())).await;
    assert_status(&wallet.agent_on(&client).send(&pay(to, "1")).await.unwrap(), Confirmed);
    let (public, private) = (public.take_calls(), private.take_calls());
    assert!(!private.is_empty() && private.iter().all(|call| call.method == SEND));
    assert!(public.iter().all(|call| call.method != SEND));
    let simulated = public.iter().find(|call| call.method == "simulateTransaction").unwrap();
    assert_eq!(simulated.transaction().signatures, [Default::default()]);
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn the_throwaway_key_is_refused_on_another_cluster() {
    let (network, wallet, _) = set_up(CAPPED).await;
    let (proxy, owner) = (other_cluster(&network).await, network.owner.address());
    let client = Client::connect(settings_for(&network, &proxy)).await.unwrap();
    assert!(client.owner_if_set().await.unwrap().is_none());
    let plan = client.freeze(&network.read_wallet(wallet.vault).await, owner, owner);
    let signed = client.submit(&plan, &[&network.owner]).await.unwrap_err();
    for error in [signed, client.unsigned(&plan, None).await.unwrap_err()] {
        assert!(error.message.contains("throwaway key"), "{error}");
    }
    assert_eq!((proxy.take_broadcasts().len(), network.vault(wallet.vault).await.frozen), (0, 0));
}

/// Keeps the fields of every event and span, at every level.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl tracing::field::Visit for Log {
    fn record_debug(&mut self, _: &Field, value: &dyn std::fmt::Debug) {
        writeln!(self.0.lock().unwrap(), "{value:?}").unwrap();
    }
}

impl tracing::Subscriber for Log {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }
    fn new_span(&self, span: &span::Attributes) -> span::Id {
        span.record(&mut self.clone());
        span::Id::from_u64(1)
    }
    fn event(&self, event: &Event) {
        event.record(&mut self.clone());
    }
    fn record(&self, _: &span::Id, values: &span::Record) {
        values.record(&mut self.clone());
    }
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test]
async fn keys_in_a_url_reach_no_outcome_error_or_log() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let log = Log::default();
    // With only one subscriber, `tracing` lets another test's thread switch an event off for all.
    let _second = Dispatch::new(Log::default());
    let _logging = tracing::subscriber::set_default(log.clone());
    let proxy = Proxy::start(network.url()).await;
    let url =
        proxy.url().replace("//", "//me:hunter2-password@") + "/hunter2-path?key=hunter2-query";
    let settings = Settings { rpc: Some(url.clone()), ..network.settings() };
    let client = Client::connect(settings.clone()).await.unwrap();
    let agent = wallet.agent_on(&client);
    assert_status(&agent.send(&pay(to, "1")).await.unwrap(), Confirmed);

    let mut shown = String::new();
    for fault in [Reply::Http(401), Reply::Cut, Reply::Error(-32000, format!("Bad key in {url}"))] {
        proxy.answer(move |_| std::future::ready(fault.clone()));
        let outcome = agent.send(&pay(to, "1")).await.unwrap();
        assert_status(&outcome, Failed);
        let error = Client::connect(settings.clone()).await.err().unwrap();
        write!(shown, "{outcome:?} {error:?} {:?}", client.rpc.endpoint_health()).unwrap();
    }
    shown += &log.0.lock().unwrap();
    assert!(shown.contains("RPC request failed") && shown.contains("Bad key"), "{shown}");
    assert!(!shown.contains("hunter2"), "{shown}");
}
