//! Forks that take back what had been confirmed. The local network has none, so they are played.

use super::*;
use bursar_client::notice::Kind;
use bursar_client::signer::Signer;

/// Runs `work`, then puts the accounts back as they were and hides its transaction.
async fn taken_back(
    (network, proxy): (&Network, &Proxy),
    accounts: &[Pubkey],
    work: impl AsyncFnOnce() -> Outcome,
) -> Outcome {
    let mut before = network.client.rpc.accounts(accounts).await.unwrap();
    let outcome = work().await;
    assert_status(&outcome, Confirmed);
    network.warp(EXPIRY).await;
    for address in accounts {
        network.set_account(*address, before.remove(address)).await;
    }
    let hidden = outcome.tx_id.clone();
    proxy.answer(move |call| {
        let hidden = hidden.clone();
        async move {
            call.rewrite(|result| match call.method.as_str() {
                STATUSES if call.signature() == hidden => result["value"] = json!([null]),
                "getSignaturesForAddress" => {
                    result.as_array_mut().unwrap().retain(|it| it["signature"] != json!(hidden))
                }
                _ => {}
            })
            .await
        }
    });
    outcome
}

#[tokio::test]
async fn a_payment_that_a_fork_took_back_fails_and_its_key_pays_again() {
    for is_mirrored in [false, true] {
        let (network, wallet, to) = set_up(CAPPED).await;
        let (proxy, client) = network.proxied(|_| {}).await;
        let watched = Watched::new(&wallet, client.settings.clone()).await;
        let (agent, intent) = (&watched.agent, keyed("invoice", to, "1"));
        let sync = async || {
            if is_mirrored {
                agent.client().sync(&network.vault(wallet.vault).await).await.unwrap();
            }
        };
        network.airdrop(to, SOL).await;
        let accounts = [wallet.vault, agent.attachment().agent, to];
        taken_back((&network, &proxy), &accounts, async || {
            let outcome = watched.send(&intent).await;
            sync().await;
            outcome
        })
        .await;
        sync().await;

        assert_status(&watched.send(&intent).await, Confirmed);
        assert_eq!(
            watched.kinds().await,
            [Kind::Confirmed, Kind::Fork, Kind::Failed, Kind::Confirmed]
        );
        assert_eq!(network.lamports(to).await, 2 * SOL);
    }
}

#[tokio::test]
async fn a_request_whose_approval_a_fork_took_back_waits_again() {
    let (network, wallet, to) = set_up(GATED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let (agent, intent) = (wallet.agent_on(&client), keyed("invoice", to, "2"));
    network.airdrop(to, SOL).await;
    let request = client.program.next_request_address(&network.vault(wallet.vault).await);
    let asked = agent.send(&intent).await.unwrap();
    let sync = async || client.sync(&network.vault(wallet.vault).await).await.unwrap();
    let accounts = [wallet.vault, agent.attachment().agent, wallet.key.address(), request, to];
    taken_back((&network, &proxy), &accounts, async || {
        approve(&network, wallet.vault, &asked).await;
        sync().await;
        agent.send(&intent).await.unwrap()
    })
    .await;
    assert_eq!(sync().await.forked, 1);

    assert_status(&agent.send(&intent).await.unwrap(), AwaitingApproval);
    assert_eq!(network.vault(wallet.vault).await.requests_opened, 1);
    approve(&network, wallet.vault, &asked).await;
    assert_status(&agent.send(&intent).await.unwrap(), Confirmed);
    assert_eq!(network.lamports(to).await, 3 * SOL);
}
