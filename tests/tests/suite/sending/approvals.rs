//! Payments that need the approver.

use super::*;
use bursar::state::FEE_FLOAT;
use bursar_client::notice::{Answer, ApprovalAsk};
use bursar_client::owner::WaitingRequest;
use bursar_client::program::Payment;
use bursar_client::signer::local_owner;
use solana_keypair::Keypair;

const FEE: u64 = 5_000;
const TWO_DAYS: Duration = Duration::from_hours(48);

async fn waiting(network: &Network, wallet: &TestWallet) -> Vec<WaitingRequest> {
    network.client.waiting_requests(&[network.vault(wallet.vault).await]).await.unwrap()
}

#[tokio::test]
async fn only_the_approver_can_cosign() {
    let (network, wallet, to) = set_up(GATED).await;
    let send = async |signer| wallet.agent.send_with(&pay(to, "2"), Some(signer)).await.unwrap();
    let impostor = Keypair::new();
    assert_refused(&send(&impostor).await, Unauthorized, "approver's signature");
    assert_status(&send(&network.owner).await, Confirmed);
    assert_eq!(network.lamports(to).await, 2 * SOL);
    assert_eq!(network.vault(wallet.vault).await.requests_opened, 0);
}

#[tokio::test]
async fn an_approved_request_pays_once_and_its_rent_comes_back() {
    let (network, wallet, to) = set_up(GATED).await;
    let watched = Watched::new(&wallet, network.settings()).await;
    let intent = Intent { reason: Some("é".repeat(900)), ..keyed("invoice", to, "2") };
    let asked = watched.send(&intent).await;
    assert_status(&asked, AwaitingApproval);
    assert_eq!(watched.send(&intent).await, asked);
    let [notice] = watched.notices().await.try_into().unwrap();
    assert_eq!(notice.approve_command, Some(format!("bursar approve {}", asked.intent_id)));
    assert_eq!(network.lamports(to).await, 0);

    approve(&network, wallet.vault, &asked).await;
    let paid = watched.send(&intent).await;
    assert_status(&paid, Confirmed);
    assert_ne!(paid.tx_id, asked.tx_id);
    assert_eq!(watched.kinds().await, [Kind::ApprovalDecided, Kind::Confirmed]);
    assert_eq!(network.lamports(to).await, 2 * SOL);
    assert_eq!(network.lamports(wallet.key.address()).await, FEE_FLOAT - FEE);
}

#[tokio::test]
async fn a_rejected_request_is_not_made_again_by_its_key() {
    let (network, wallet, to) = set_up(GATED).await;
    let (intent, owner) = (keyed("invoice", to, "2"), network.owner.address());
    wallet.send(&intent).await;
    network.submit(network.client.reject(&waiting(&network, &wallet).await[0], owner, owner)).await;
    for _ in 0..2 {
        assert_refused(&wallet.send(&intent).await, ApprovalRejected, "rejected");
    }
    assert_eq!((waiting(&network, &wallet).await.len(), network.lamports(to).await), (0, 0));
    assert_eq!(network.lamports(wallet.key.address()).await, FEE_FLOAT - FEE);
}

#[tokio::test]
async fn an_expired_or_voided_request_times_out_and_the_next_reclaims_its_rent() {
    let (network, wallet, to) = set_up(GATED).await;
    let expired = wallet.send(&pay(to, "2")).await;
    network.warp(TWO_DAYS).await;
    assert_refused(&status_of(&wallet.agent, &expired).await, ApprovalTimeout, "expired");
    let voided = wallet.send(&pay(to, "2")).await;
    network.apply(wallet.vault, &format!("{GATED}rate.per_hour = 9")).await;
    assert_refused(&status_of(&wallet.agent, &voided).await, ApprovalTimeout, "voided");

    approve(&network, wallet.vault, &wallet.send(&pay(to, "3")).await).await;
    assert_eq!(network.lamports(to).await, 3 * SOL);
    // Three requests and two closings.
    assert_eq!(network.lamports(wallet.key.address()).await, FEE_FLOAT - 5 * FEE);
}

#[tokio::test]
async fn concurrent_requests_of_two_clients_each_get_a_place_and_block_no_payment() {
    let (network, wallet, to) = set_up(&format!("{GATED}approval.max_waiting = 4")).await;
    network.airdrop(wallet.key.address(), SOL).await;
    let other = wallet.agent_on(&Client::connect(network.settings()).await.unwrap());
    let (agents, large, small) = ([&wallet.agent, &other], pay(to, "2"), pay(to, "1"));
    let requests = join_all((0..4).map(|index| agents[index % 2].send(&large)));
    let (requests, paid) = tokio::join!(requests, wallet.send(&small));
    assert_status(&paid, Confirmed);
    assert_refused(&wallet.send(&large).await, RateLimitExceeded, "");
    assert_eq!(waiting(&network, &wallet).await.len(), 4);
    for request in requests {
        approve(&network, wallet.vault, &request.unwrap()).await;
    }
    assert_eq!(network.lamports(to).await, 9 * SOL);
}

#[tokio::test]
async fn a_payment_that_loses_the_race_for_the_threshold_becomes_a_request() {
    let (network, wallet, to) = set_up(GATED).await;
    let intent = pay(to, "1");
    let (one, other) = tokio::join!(wallet.send(&intent), wallet.send(&intent));
    let statuses = [one.status, other.status];
    assert!(statuses.contains(&Confirmed) && statuses.contains(&AwaitingApproval), "{statuses:?}");
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn a_lookalike_payment_under_the_same_intent_id_does_not_settle_a_request() {
    let (network, wallet, to) = set_up(GATED).await;
    let asked = wallet.send(&pay(to, "2")).await;
    network.apply(wallet.vault, CAPPED).await;
    let (client, read) = (&network.client, network.read_wallet(wallet.vault).await);
    let intent_id = asked.intent_id.0;
    let payment = Payment { recipient: to, amount: 2 * SOL, intent_id, ..Payment::default() };
    let copy = client.program.transfer(&read.vault, &read.agents[0], &payment);
    client.submit(&Plan::new(wallet.key.address(), vec![copy]), &[&*wallet.key]).await.unwrap();
    assert_eq!(network.lamports(to).await, 2 * SOL);
    assert_refused(&status_of(&wallet.agent, &asked).await, ApprovalTimeout, "voided");
}

#[tokio::test]
async fn a_channel_pays_with_the_approvers_signature_and_nothing_less() {
    let (network, wallet, to) = set_up(GATED).await;
    let asked = wallet.send(&pay(to, "2")).await;
    let seek = async |key: Option<Keypair>| {
        let key = Arc::new(key);
        let channel = move |ask: ApprovalAsk| {
            let key = key.clone();
            async move {
                assert_eq!((ask.facts.recipient, ask.facts.amount.as_str()), (to, "2"));
                let Some(key) = &*key else { return Ok(Answer::Declined) };
                key.sign(&ask.message).await.map(Answer::Signed)
            }
        };
        wallet.agent.seek_approval(asked.intent_id, Arc::new(channel)).await.unwrap()
    };
    for (key, words) in [(None, "said no"), (Some(Keypair::new()), "is not")] {
        let outcome = seek(key).await;
        assert!(
            outcome.status == AwaitingApproval && outcome.summary.contains(words),
            "{outcome:#?}"
        );
    }
    assert_eq!(network.lamports(to).await, 0);
    for _ in 0..2 {
        assert_status(&seek(Some(local_owner())).await, Confirmed);
    }
    assert_eq!(network.lamports(to).await, 2 * SOL);
}
