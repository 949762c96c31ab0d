//! The circuit breaker and the other behaviour rules.

use super::*;

/// An agent whose `config.toml` has this `[behaviour]`.
async fn under(network: &Network, wallet: &TestWallet, rules: &str) -> Watched {
    let behaviour = toml::from_str(rules).unwrap();
    Watched::new(wallet, Settings { behaviour, ..network.settings() }).await
}

fn rule(when: &str, count: u16, then: &str) -> String {
    format!("[[rules]]\nwhen = \"{when}\"\ncount = {count}\nthen = \"{then}\"\n")
}

async fn deny(agent: &Agent, times: usize) {
    for _ in 0..times {
        let outcome = agent.send(&pay(stranger(), "90")).await.unwrap();
        assert_refused(&outcome, SpendingLimitExceeded, "");
    }
}

#[tokio::test]
async fn five_denials_in_a_row_rest_the_agent_in_every_process_until_a_reset() {
    let (network, wallet, to) = set_up(CAPPED).await;
    deny(&wallet.agent, 4).await;
    assert_status(&wallet.send(&pay(to, "1")).await, Confirmed);
    deny(&wallet.agent, 4).await;
    for uncounted in [dry(pay(to, "90")), pay(to, "ninety"), pay(wallet.vault, "1")] {
        wallet.send(&uncounted).await;
    }
    let before = jiff::Timestamp::now();
    deny(&wallet.agent, 1).await;

    let restarted = Watched::new(&wallet, network.settings()).await;
    for intent in [pay(to, "1"), dry(pay(to, "1")), pay(to, "90")] {
        let resting = restarted.send(&intent).await;
        assert_refused(&resting, CircuitBreakerOpen, "5 policy denials in a row");
        let tripped_at = resting.error.unwrap().retry_at.unwrap() - Duration::from_mins(5);
        assert!((before..jiff::Timestamp::now()).contains(&tripped_at));
    }
    let neighbour = network.wallet("other", CAPPED).await;
    assert_status(&neighbour.send(&pay(to, "1")).await, Confirmed);
    wallet.agent.reset_breaker().await.unwrap();
    deny(&restarted.agent, 1).await;
    assert_status(&restarted.send(&pay(to, "1")).await, Confirmed);
    assert_eq!(network.lamports(to).await, 3 * SOL);
}

#[tokio::test]
async fn a_rest_ends_by_itself_and_the_breaker_can_be_turned_off() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let watched = under(&network, &wallet, "breaker = { denials = 2, rest = \"1s\" }").await;
    deny(&watched.agent, 2).await;
    assert_eq!(watched.kinds().await, [Kind::Denied, Kind::Denied, Kind::Flagged]);
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_status(&watched.send(&pay(to, "1")).await, Confirmed);
    deny(&under(&network, &wallet, "breaker.denials = 0").await.agent, 7).await;
}

#[tokio::test]
async fn failures_in_a_row_can_require_approval() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (vault, owner) = (network.vault(wallet.vault).await, network.owner.address());
    network.submit(network.client.set_wallet_quota(&vault, true, 1, owner)).await;
    let watched =
        under(&network, &wallet, &rule("consecutive_failures", 2, "require_approval")).await;
    for _ in 0..2 {
        assert_refused(&watched.send(&pay_token(to, "1", "USDC")).await, InsufficientBalance, "");
    }
    let opened = watched.agent.open_wallet("child", None, None).await.unwrap();
    assert_refused(&opened, ApprovalRequired, "behaviour rule");
    let asked = watched.send(&pay(to, "1")).await;
    assert_eq!((asked.status, network.lamports(to).await), (AwaitingApproval, 0));
    approve(&network, wallet.vault, &asked).await;
    assert_eq!(network.lamports(to).await, SOL);
}

#[tokio::test]
async fn failed_simulations_can_reject() {
    let (network, wallet, to) = set_up(&format!("fee_top_up = 0\n{CAPPED}")).await;
    let watched = under(&network, &wallet, &rule("simulation_failures", 2, "reject")).await;
    for _ in 0..2 {
        assert_status(&watched.send(&pay(to, "1")).await, Confirmed);
        super::float::lower_float(&network, &wallet, 0).await;
        assert_refused(&watched.send(&pay(to, "1")).await, InsufficientBalance, "");
        network.airdrop(wallet.key.address(), SOL).await;
    }
    assert_refused(&watched.send(&pay(to, "1")).await, CircuitBreakerOpen, "2 failed simulations");
    assert_eq!(network.lamports(to).await, 2 * SOL);
}

#[tokio::test]
async fn too_few_successes_can_flag() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let watched = under(&network, &wallet, &rule("too_few_successes", 4, "flag")).await;
    let flags_after = async |denials| {
        deny(&watched.agent, denials).await;
        let id = watched.send(&pay(to, "1")).await.intent_id;
        let journal = network.client.journal().await.unwrap();
        journal.find_intent(id).await.unwrap().unwrap().flags
    };
    for denials in [0, 1, 1] {
        assert_eq!(flags_after(denials).await.len(), 0);
    }
    assert_eq!(flags_after(2).await, ["under 50% of 4 attempts confirmed"]);
    assert_eq!(network.lamports(to).await, 4 * SOL);
}

#[tokio::test]
async fn a_flood_of_requests_can_freeze_the_agent_on_chain() {
    let (network, wallet, to) = set_up(GATED).await;
    let watched = under(&network, &wallet, &rule("approval_requests", 2, "freeze")).await;
    for frozen in [0, 1] {
        assert_status(&watched.send(&pay(to, "2")).await, AwaitingApproval);
        assert_eq!(network.read_wallet(wallet.vault).await.agents[0].frozen, frozen);
    }
    assert_refused(&wallet.send(&pay(to, "1")).await, Frozen, "");
    assert_eq!(network.lamports(to).await, 0);
}

#[tokio::test]
async fn a_rule_with_the_breakers_cause_still_has_its_own_effect() {
    let (network, wallet, _) = set_up(CAPPED).await;
    let watched = under(&network, &wallet, &rule("consecutive_denials", 5, "freeze")).await;
    deny(&watched.agent, 5).await;
    assert_eq!(network.read_wallet(wallet.vault).await.agents[0].frozen, 1);
}
