//! Freezing a vault or one agent.

use super::*;

#[test]
fn a_freeze_stops_everything_that_an_agent_can_do() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.run(BURSAR.set_wallet_quota(&w.vault(), true, 1));
    let request = w.ask(&w.sol(shop, SOL));
    let approve = w.transfer(
        &Payment { intent_id: w.request(request).intent_id, ..w.sol(shop, SOL) }.approving(request),
    );
    w.spend_float();
    for (agent, error) in [(None, VaultFrozen), (Some(w.seat.agent), AgentFrozen)] {
        w.run(BURSAR.freeze(w.vault().owner, w.seat.vault, agent));
        w.refuses(w.sol(shop, SOL), error);
        w.refuses(w.token(USDC, shop, TOKEN), error);
        w.refuses(w.sol(shop, SOL).cosigned(), error);
        w.fails(approve.clone(), error);
        w.fails(w.asking(&w.sol(shop, SOL)), error);
        w.fails(w.top_up(1_000_000), error);
        w.fails(w.open_wallet("child"), error);
        w.run(BURSAR.unfreeze(&w.vault(), agent));
        w.pays(w.sol(shop, SOL));
    }
}

#[test]
fn a_freeze_is_reported_before_any_other_refusal() {
    let (mut w, shop) = wallet_and_shop(&format!("allow = []{CAPPED}"));
    w.refuses(w.sol(shop, 99 * SOL), AddressNotAllowed);
    w.freeze();
    w.refuses(w.sol(shop, 99 * SOL), VaultFrozen);
}

#[test]
fn an_agent_may_freeze_itself_and_nothing_else() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (other, key, Seat { vault, agent }) = (w.add_agent("other", CAPPED), w.agent().key, w.seat);
    w.fails(BURSAR.freeze(key, vault, None), MayNotFreeze);
    w.fails(BURSAR.freeze(key, vault, Some(other.agent)), MayNotFreeze);
    w.run(BURSAR.freeze(key, vault, Some(agent)));
    w.refuses(w.sol(shop, SOL), AgentFrozen);
    w.seat = other;
    w.pays(w.sol(shop, SOL));
}

#[test]
fn the_guardian_may_freeze_and_others_may_not() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (guardian, approver) = (w.appoint(Role::Guardian), w.appoint(Role::Approver));
    let vault = w.seat.vault;
    w.fails(BURSAR.freeze(shop, vault, None), MayNotFreeze);
    w.fails(BURSAR.freeze(approver, vault, Some(w.seat.agent)), MayNotFreeze);
    let freeze = BURSAR.freeze(guardian, vault, None);
    w.fails(freeze.clone().unsigned_by(guardian), AnchorError::AccountNotSigner);
    w.run(freeze.clone());
    w.refuses(w.sol(shop, SOL), VaultFrozen);
    w.run(BURSAR.set_role(&w.vault(), &w.agents(), Role::Guardian, None));
    w.fails(freeze, MayNotFreeze);
}

#[test]
fn a_freeze_makes_no_call_and_so_works_at_any_depth() {
    let logs = World::new(CAPPED).freeze().logs;
    assert!(logs.iter().any(|line| line.ends_with("invoke [1]")));
    assert!(!logs.iter().any(|line| line.ends_with("invoke [2]")));
}

#[test]
fn a_freeze_outlasts_edits_and_rotations() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.run(BURSAR.freeze(w.agent().key, w.seat.vault, Some(w.seat.agent)));
    w.freeze();
    w.apply(GATED);
    w.rotate();
    w.refuses(w.sol(shop, SOL), VaultFrozen);
    w.unfreeze();
    w.refuses(w.sol(shop, SOL), AgentFrozen);
}

#[test]
fn invariant_4_an_old_unfreeze_does_not_lift_a_new_freeze() {
    let mut w = World::new(CAPPED);
    let guardian = w.appoint(Role::Guardian);
    for freezer in [w.vault().owner, guardian] {
        w.freeze();
        let unfreeze = BURSAR.unfreeze(&w.vault(), None);
        w.run(BURSAR.freeze(freezer, w.seat.vault, None));
        w.fails(unfreeze, StaleUnfreeze);
    }
}

#[test]
fn invariant_4_a_thief_cannot_make_the_owners_remedies_stale() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.run(BURSAR.set_wallet_quota(&w.vault(), true, 1));
    let (vault, agent, new_key) = (w.vault(), w.agent(), w.key());
    let tighten = w.commit(&w.compile(GATED));
    let remedies = [
        BURSAR.freeze(vault.owner, vault.address, None),
        BURSAR.unfreeze(&vault, Some(agent.address)),
        BURSAR.withdraw_sol(&vault, vault.owner, WITHDRAW_ALL),
        BURSAR.rotate_agent(&vault, &agent, new_key),
        BURSAR.remove_agent(&vault, &agent),
        tighten,
    ];
    w.pays(w.sol(shop, SOL));
    w.ask(&w.sol(shop, SOL));
    w.run(w.open_wallet("child"));
    let grow = bursar::accounts::ReserveCounters {
        payer: shop,
        vault: vault.address,
        agent: Some(agent.address),
        system_program: Pubkey::default(),
    };
    w.run(BURSAR.instruction(grow, bursar::instruction::ReserveCounters { count: 20 }));
    w.run(BURSAR.freeze(agent.key, vault.address, Some(agent.address)));
    for remedy in remedies {
        assert_eq!(w.clone().run(remedy).event().sequence, w.vault().sequence + 1);
    }
}
