//! Several agents on one vault, and the caps that they share.

use super::*;
use bursar::state::MAX_AGENTS;

#[test]
fn each_agent_has_its_own_caps_and_key() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "3""#);
    let (first_key, second) = (w.agent().key, w.add_agent("second", r#"limits.SOL.daily = "5""#));
    w.pays(w.sol(shop, 3 * SOL));
    w.refuses(w.sol(shop, 1), DailyCapExceeded);
    w.seat = second;
    w.fails(w.transfer(&w.sol(shop, SOL)).replacing(w.agent().key, first_key), NotTheAgent);
    w.refuses(w.sol(shop, 5 * SOL + 1), DailyCapExceeded);
    w.pays(w.sol(shop, 5 * SOL));
}

#[test]
fn a_shared_cap_bounds_the_agents_together() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let second = w.add_agent("second", CAPPED);
    w.apply_shared(r#"limits.SOL = { per_tx = "9", daily = "12" }"#);
    w.refuses(w.sol(shop, 9 * SOL + 1), SharedCapExceeded);
    w.pays(w.sol(shop, 9 * SOL));
    w.seat = second;
    w.refuses(w.sol(shop, 3 * SOL + 1), SharedCapExceeded);
    w.pays(w.sol(shop, 3 * SOL));
    w.refuses(w.sol(shop, 1).cosigned(), SharedCapExceeded);
    w.pays(w.token(USDC, shop, TOKEN));
    w.warp(DAY);
    w.pays(w.sol(shop, 9 * SOL));
}

#[test]
fn a_shared_policy_allows_nothing_by_itself() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "1""#);
    w.apply_shared(CAPPED);
    w.refuses(w.token(USDC, shop, TOKEN), TokenNotAllowed);
    w.refuses(w.sol(shop, 2 * SOL), DailyCapExceeded);
}

#[test]
fn shared_spending_outlasts_edits_and_the_agent_who_spent() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.apply_shared(r#"limits.SOL.daily = "10""#);
    w.pays(w.sol(shop, 10 * SOL));
    w.run(BURSAR.remove_agent(&w.vault(), &w.agent()));
    w.seat = w.add_agent("successor", CAPPED);
    w.apply_shared(r#"limits.SOL = { daily = "11", weekly = "50" }"#);
    w.refuses(w.sol(shop, SOL + 1), SharedCapExceeded);
    w.pays(w.sol(shop, SOL));
}

#[test]
fn a_shared_policy_comes_and_goes_without_touching_the_balance() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let before = held_by_program(&w);
    w.apply_shared(r#"limits.SOL = { daily = "1", weekly = "2" }"#);
    assert_eq!(w.vault().balance(), 1_000 * SOL);
    let (vault, rent) = (w.vault(), held_by_program(&w) - before);
    w.run(BURSAR.commit_policy(&vault, None, None, vault.owner));
    assert_eq!((w.vault().balance(), w.lamports(vault.owner)), (1_000 * SOL, SOL + rent));
    w.pays(w.sol(shop, 10 * SOL));
}

#[test]
fn invariant_3_a_new_key_inherits_the_spending_of_the_old() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "3""#);
    w.pays(w.sol(shop, 2 * SOL));
    let by_old_key = w.transfer(&w.sol(shop, 1));
    w.rotate();
    w.fails(by_old_key, NotTheAgent);
    w.refuses(w.sol(shop, SOL + 1), DailyCapExceeded);
    w.pays(w.sol(shop, SOL));
}

#[test]
fn a_removed_agent_cannot_pay_and_its_rent_goes_to_the_owner() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (pay, vault, agent) = (w.transfer(&w.sol(shop, SOL)), w.vault(), w.agent());
    let rent = w.lamports(agent.address) + w.lamports(agent.policy);
    w.run(BURSAR.remove_agent(&vault, &agent));
    assert_eq!((w.lamports(vault.owner), w.vault().agent_count), (SOL + rent, 0));
    w.fails(pay, WrongAgent);
}

#[test]
fn two_agents_can_use_one_policy_until_the_last_leaves() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (first, second) = (w.agent(), w.add_agent("second", CAPPED));
    w.seat = second;
    assert_eq!(w.agent().policy, first.policy);
    w.run(BURSAR.remove_agent(&w.vault(), &first));
    w.pays(w.sol(shop, SOL));
    w.apply(GATED);
    assert_eq!(w.lamports(first.policy), 0);
}

#[test]
fn a_vault_has_at_most_sixteen_agents_with_different_names() {
    let mut w = World::new(CAPPED);
    let policy = w.compile(CAPPED);
    let namesake = w.addition("main", &policy);
    w.fails(namesake, AlreadyExists);
    for number in 1..MAX_AGENTS {
        w.add_agent(&format!("agent-{number}"), CAPPED);
    }
    let one_more = w.addition("one-more", &policy);
    w.fails(one_more, TooManyAgents);
    let guardian = w.appoint(Role::Guardian);
    assert_eq!((w.vault().guardian, w.agents().len()), (guardian, 16));
}
