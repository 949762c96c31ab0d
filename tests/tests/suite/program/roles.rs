//! The approver, the guardian and the handover of ownership.

use super::*;

const ROLES: [Role; 3] = [Role::Approver, Role::Guardian, Role::NextOwner];

#[test]
fn ownership_moves_only_when_the_heir_accepts() {
    let (mut w, shop) = wallet_and_shop(GATED);
    let (founder, heir) = (w.vault().owner, w.appoint(Role::NextOwner));
    w.run(BURSAR.withdraw_sol(&w.vault(), shop, SOL));
    let accept = BURSAR.accept_ownership(&w.vault());
    w.fails(accept.clone().replacing(heir, shop), NotTheNextOwner);
    w.fails(accept.clone().unsigned_by(heir), AnchorError::AccountNotSigner);
    w.run(accept.clone());
    w.fails(accept, NotTheNextOwner);

    let withdraw = BURSAR.withdraw_sol(&w.vault(), shop, SOL);
    w.fails(withdraw.clone().replacing(heir, founder), NotTheOwner);
    w.run(withdraw);
    assert_eq!(w.lamports(shop), 3 * SOL);
    let large = w.sol(shop, 6 * SOL).cosigned();
    w.fails(w.transfer(&large).replacing(heir, founder), NotTheApprover);
    w.pays(large);
}

#[test]
fn a_proposal_can_be_taken_back() {
    let mut w = World::new(CAPPED);
    let heir = w.appoint(Role::NextOwner);
    w.run(BURSAR.set_role(&w.vault(), &w.agents(), Role::NextOwner, None));
    let accept = BURSAR.accept_ownership(&w.vault()).replacing(Pubkey::default(), heir);
    w.fails(accept, NotTheNextOwner);
}

#[test]
fn the_heir_accepts_only_the_rules_that_they_saw() {
    let mut w = World::new(CAPPED);
    w.appoint(Role::NextOwner);
    let accept = BURSAR.accept_ownership(&w.vault());
    w.add_agent("backdoor", CAPPED);
    w.fails(accept, StaleRevision);
}

#[test]
fn an_approver_replaces_the_owner_until_the_role_is_taken_back() {
    let (mut w, shop) = wallet_and_shop(GATED);
    let (owner, approver) = (w.vault().owner, w.appoint(Role::Approver));
    let large = w.sol(shop, 6 * SOL).cosigned();
    w.fails(w.transfer(&large).replacing(approver, owner), NotTheApprover);
    w.pays(large.clone());
    w.run(BURSAR.set_role(&w.vault(), &w.agents(), Role::Approver, None));
    w.fails(w.transfer(&large).replacing(owner, approver), NotTheApprover);
    w.pays(large);
}

#[test]
fn an_agents_key_cannot_be_given_a_role() {
    let mut w = World::new(CAPPED);
    w.add_agent("second", CAPPED);
    let (vault, agents) = (w.vault(), w.agents());
    for role in ROLES {
        for agent in &agents {
            w.fails(BURSAR.set_role(&vault, &agents, role, Some(agent.key)), AgentHoldsRole);
        }
    }
}

#[test]
fn an_agent_cannot_be_hidden_from_a_change_of_roles() {
    let mut w = World::new(CAPPED);
    let (home, first) = (w.add_agent("second", CAPPED), w.agent());
    w.seat = w.open(w.vault().owner, "other", CAPPED);
    let foreign = w.agent();
    w.seat = home;
    let (vault, hidden) = (w.vault(), Some(w.agent().key));
    let shown = |agents: &[_]| BURSAR.set_role(&vault, agents, Role::Approver, hidden);
    w.fails(shown(std::slice::from_ref(&first)), MissingAccounts);
    w.fails(shown(&[first.clone(), first.clone()]), WrongAgent);
    w.fails(shown(&[first, foreign]), WrongAgent);
}

#[test]
fn a_key_that_holds_a_role_cannot_become_an_agent() {
    let mut w = World::new(CAPPED);
    let holders = ROLES.map(|role| w.appoint(role));
    let (vault, agent) = (w.vault(), w.agent());
    let staged = w.stage(vault.address, &w.compile(CAPPED));
    let name = bursar_client::program::parse_name("second").unwrap();
    for key in holders.into_iter().chain([vault.owner]) {
        w.fails(BURSAR.rotate_agent(&vault, &agent, key), AgentHoldsRole);
        w.fails(BURSAR.add_agent(&vault, w.faucet, (&name, key), &staged), AgentHoldsRole);
    }
    w.fails(BURSAR.rotate_agent(&vault, &agent, Pubkey::default()), InvalidArguments);

    let staged = w.stage(Seat::first(vault.owner, "second").vault, &w.compile(CAPPED));
    let create = BURSAR.create_vault(vault.owner, w.faucet, &name, (&name, vault.owner), &staged);
    w.fails(create, AgentHoldsRole);
}

#[test]
fn invariant_4_instructions_that_loosen_die_with_their_revision() {
    let mut w = World::new(CAPPED);
    let (policy, friend) = (w.compile(GATED), w.person());
    let loosening = [
        w.commit(&policy),
        w.addition("second", &policy),
        BURSAR.set_role(&w.vault(), &w.agents(), Role::Approver, Some(friend)),
        BURSAR.set_wallet_quota(&w.vault(), true, 9),
    ];
    for instruction in loosening {
        w.clone().run(instruction.clone());
        let mut later = w.clone();
        later.rotate();
        later.fails(instruction, StaleRevision);
    }
}
