//! What is checked before anything is sent: dry runs, lanes and recipients.

use super::*;

#[tokio::test]
async fn a_dry_run_lists_its_checks_and_sends_nothing() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let outcome = wallet.agent_on(&client).send(&dry(pay(to, "1"))).await.unwrap();
    assert_status(&outcome, WouldConfirm);
    for rule in ["freeze", "token", "per-transaction cap on SOL", "daily cap on SOL"] {
        assert!(outcome.checks.iter().any(|it| it.rule == rule && it.passed), "{outcome:#?}");
    }
    assert_eq!((outcome.blockers.len(), outcome.tx_id), (0, None));
    assert_eq!((proxy.take_broadcasts().len(), network.lamports(to).await), (0, 0));
}

#[tokio::test]
async fn a_dry_run_lists_every_blocker_in_order() {
    let to = stranger();
    let policy = format!("deny = [\"{to}\"]\nrate.per_hour = 1\n{CAPPED}");
    let (network, wallet, other) = set_up(&policy).await;
    assert_status(&wallet.send(&pay(other, "1")).await, Confirmed);
    wallet.agent.freeze().await.unwrap();
    let outcome = wallet.send(&dry(pay(to, "200"))).await;
    assert_refused(&outcome, Frozen, "frozen");
    let caps = [SpendingLimitExceeded; 2];
    let all = [&[Frozen, AddressNotAllowed, RateLimitExceeded], &caps[..], &[InsufficientBalance]];
    assert_eq!(outcome.blockers.iter().map(|it| it.code).collect::<Vec<_>>(), all.concat());
    assert_eq!(outcome.checks.iter().filter(|check| !check.passed).count(), 5);
    assert_eq!((outcome.error.unwrap().retry_at, network.lamports(to).await), (None, 0));
}

#[tokio::test]
async fn a_dry_run_says_when_approval_is_needed() {
    let (network, wallet, to) = set_up(GATED).await;
    let intent = dry(pay(to, "2"));
    assert_refused(&wallet.send(&intent).await, ApprovalRequired, "threshold");
    let cosigned = wallet.agent.send_with(&intent, Some(&network.owner)).await.unwrap();
    assert_status(&cosigned, WouldConfirm);
    assert_eq!(network.vault(wallet.vault).await.requests_opened, 0);
}

#[tokio::test]
async fn a_denial_says_when_it_will_pass() {
    let (network, wallet, to) = set_up("limits.SOL.daily = 3").await;
    assert_status(&wallet.send(&pay(to, "2")).await, Confirmed);
    let denied = wallet.send(&dry(pay(to, "2"))).await;
    assert_refused(&denied, SpendingLimitExceeded, "1 SOL of 3 SOL is left");
    assert_eq!(wallet.send(&pay(to, "2")).await.error, denied.error);
    assert_eq!(wallet.send(&pay(to, "4")).await.error.unwrap().retry_at, None);

    let retry_at = denied.error.unwrap().retry_at.unwrap().as_second();
    let wait = retry_at - network.client.now().await.unwrap();
    network.warp(Duration::from_secs(wait as u64 - 600)).await;
    assert_status(&wallet.send(&pay(to, "2")).await, Denied);
    network.warp(Duration::from_secs(600)).await;
    assert_status(&wallet.send(&pay(to, "2")).await, Confirmed);
    assert_eq!(network.lamports(to).await, 4 * SOL);
}

#[tokio::test]
async fn a_payment_takes_any_lane_that_fits_or_hears_why_each_failed() {
    let staff = stranger();
    let policy = format!(
        "limits.SOL.daily = 50\n[[lanes]]\nname = \"payroll\"\nallow = [\"{staff}\"]\n\
         [[lanes]]\nname = \"petty cash\"\nlimits.SOL.per_tx = 1"
    );
    let (network, wallet, to) = set_up(&policy).await;
    assert_status(&wallet.send(&pay(staff, "5")).await, Confirmed);
    assert_status(&wallet.send(&pay(to, "1")).await, Confirmed);
    let denied = wallet.send(&pay(to, "5")).await;
    assert_refused(&denied, SpendingLimitExceeded, &format!("Lane payroll: {to} is not on"));
    assert_refused(&denied, SpendingLimitExceeded, "Lane petty cash: 5 SOL is over");
    assert_eq!((network.lamports(staff).await, network.lamports(to).await), (5 * SOL, SOL));
}

#[tokio::test]
async fn a_recipient_that_would_lose_the_money_is_refused_before_anything_is_sent() {
    let (network, wallet, to) = set_up(CAPPED).await;
    let (proxy, client) = network.proxied(|_| {}).await;
    let (agent, usdc) = (wallet.agent_on(&client), token("USDC").mint);
    network.airdrop_token(wallet.vault, usdc, 9_000_000).await;
    for (recipient, words) in [
        (client.holdings(&wallet.vault).await.unwrap()[0].address, "a token account"),
        (usdc, "mint"),
        (client.program.id, "a program"),
        (Pubkey::default(), "a program"),
        (wallet.vault, "this wallet itself"),
        (agent.attachment().agent, "Bursar's own records"),
    ] {
        for intent in [pay(recipient, "1"), pay_token(recipient, "1", "USDC")] {
            assert_refused(&agent.send(&intent).await.unwrap(), ValidationFailed, words);
        }
    }
    let dust = agent.send(&pay(to, "0.0001")).await.unwrap();
    assert_refused(&dust, ValidationFailed, "no account yet");
    assert_eq!(proxy.take_broadcasts().len(), 0);
    assert_eq!(network.vault(wallet.vault).await.balance(), 100 * SOL);
    assert_eq!(network.units(wallet.vault, usdc).await, 9_000_000);
}

#[tokio::test]
async fn notices_tell_of_each_end_and_warn_once_of_a_cap() {
    let (network, wallet, to) = set_up("limits.SOL.daily = 10").await;
    let watched = Watched::new(&wallet, network.settings()).await;
    watched.send(&dry(pay(to, "20"))).await;
    for amount in ["7", "7", "7", "20", "seven"] {
        watched.send(&keyed(amount, to, amount)).await;
    }
    assert_eq!(watched.kinds().await, [Kind::Confirmed, Kind::Denied, Kind::Failed]);

    let crossing = watched.send(&pay(to, "1")).await;
    let warning = watched.notices().await.pop().unwrap();
    assert_eq!((warning.kind, warning.tx_id), (Kind::CapWarning, crossing.tx_id));
    assert_eq!(warning.text, "The daily cap on SOL is 80% used.");
    watched.send(&pay(to, "1")).await;
    assert_eq!(watched.kinds().await, [Kind::Confirmed]);
    assert_eq!(network.lamports(to).await, 9 * SOL);
}
