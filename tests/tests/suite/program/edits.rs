//! What an edit of the policy does to its counters.

use super::*;

#[test]
fn invariant_3_an_edit_forgets_no_spending() {
    let (mut w, shop) = wallet_and_shop(r#"limits = { SOL.daily = "5", USDC.daily = "50" }"#);
    w.pays(w.sol(shop, 4 * SOL));
    w.pays(w.token(USDC, shop, 30 * TOKEN));
    // New counters go in front of and between the old ones.
    w.apply(
        r#"
        rate.per_hour = 99
        limits.SOL = { daily = "6", windows = [{ length = "1h", max = "9" }] }
        limits.USDC = { daily = "20", approve_above = "99" }
        limits.USDT.daily = "1"
        "#,
    );
    w.refuses(w.token(USDC, shop, 1), DailyCapExceeded);
    w.refuses(w.sol(shop, 2 * SOL + 1), DailyCapExceeded);
    w.pays(w.sol(shop, 2 * SOL));
    w.apply(r#"limits.USDC.daily = "31""#);
    w.refuses(w.token(USDC, shop, TOKEN + 1), DailyCapExceeded);
    w.pays(w.token(USDC, shop, TOKEN));
}

#[test]
fn invariant_3_a_resized_window_inherits_and_a_new_one_starts_empty() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "5""#);
    w.pays(w.sol(shop, 5 * SOL));
    w.apply(r#"limits.SOL.weekly = "7""#);
    w.warp(2 * DAY);
    w.refuses(w.sol(shop, 2 * SOL + 1), WeeklyCapExceeded);
    w.apply(r#"limits.SOL = { weekly = "7", monthly = "2" }"#);
    w.pays(w.sol(shop, 2 * SOL));
}

#[test]
fn invariant_3_counters_follow_a_lanes_name_and_not_its_place() {
    let lane = |name| format!("[[lanes]]\nname = \"{name}\"\nlimits.SOL.daily = \"3\"\n");
    let (mut w, shop) = wallet_and_shop(&(lane("a") + &lane("b")));
    w.pays(w.sol(shop, 3 * SOL).in_lane(1));
    w.apply(&(lane("b") + &lane("a")));
    w.refuses(w.sol(shop, 1).in_lane(2), DailyCapExceeded);
    w.pays(w.sol(shop, 3 * SOL).in_lane(1));
}

#[test]
fn committing_the_policy_in_force_changes_no_counter() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "3""#);
    w.pays(w.sol(shop, 2 * SOL));
    let held = held_by_program(&w);
    w.apply(r#"limits.SOL.daily = "3""#);
    assert_eq!(held_by_program(&w), held);
    w.refuses(w.sol(shop, SOL + 1), DailyCapExceeded);
    w.pays(w.sol(shop, SOL));
}

#[test]
fn an_edit_refunds_the_old_policy_and_the_counters_that_it_drops() {
    let mut w = World::new(GATED);
    let (owner, old) = (w.vault().owner, w.agent());
    let commit = w.commit(&w.compile(CAPPED));
    let held = w.lamports(old.address) + w.lamports(old.policy);
    w.run(commit);
    let agent = w.account(old.address);
    assert_eq!((agent.lamports, w.lamports(old.policy)), (w.rent(agent.data.len()), 0));
    assert_eq!(w.lamports(owner), SOL + held - agent.lamports);
    assert_eq!(w.agent().counters.len(), old.counters.len() - 2);
}

#[test]
fn a_commit_cannot_lose_the_counters_by_hiding_the_old_policy() {
    let mut w = World::new(CAPPED);
    w.apply_shared(CAPPED);
    let olds = [(false, w.agent().policy), (true, w.vault().shared_policy().unwrap())];
    for (shared, old) in olds {
        let commit = w.commit(&w.compile_as(GATED, shared));
        w.fails(commit.replacing(old, BURSAR.id).read_only(BURSAR.id), WrongPolicy);
    }
    let (vault, agent) = (w.vault(), w.agent());
    w.fails(BURSAR.commit_policy(&vault, Some(&agent), None, vault.owner), MissingAccounts);
}

#[test]
fn invariant_3_a_window_that_gives_way_to_two_hands_its_spending_to_both() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.weekly = "10""#);
    w.pays(w.sol(shop, 6 * SOL));
    w.apply(r#"limits.SOL = { daily = "8", monthly = "10" }"#);
    w.refuses(w.sol(shop, 2 * SOL + 1), DailyCapExceeded);
    w.warp(bursar_policy::DAY);
    w.refuses(w.sol(shop, 4 * SOL + 1), MonthlyCapExceeded);
    w.pays(w.sol(shop, 4 * SOL));
}
