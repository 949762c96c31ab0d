//! Wrong signers, and accounts that are forged, borrowed, repeated or missing.

use super::*;

#[test]
fn only_the_agents_key_can_pay() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (key, owner, stranger) = (w.agent().key, w.vault().owner, w.person());
    for payment in [w.sol(shop, SOL), w.token(USDC, shop, TOKEN)] {
        w.fails(w.transfer(&payment).unsigned_by(key), NotTheAgent);
        w.fails(w.transfer(&payment).replacing(key, stranger), NotTheAgent);
        w.fails(w.transfer(&payment).replacing(key, owner), NotTheAgent);
        w.pays(payment);
    }
}

#[test]
fn only_the_owner_can_govern() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let others = [w.agent().key, w.appoint(Role::Approver), w.appoint(Role::Guardian)];
    let heir = w.appoint(Role::NextOwner);
    let policy = w.compile(GATED);
    let (vault, agent, route) = (w.vault(), w.agent(), w.route(USDC, shop));
    let owners_own = [
        w.commit(&policy),
        w.addition("second", &policy),
        BURSAR.rotate_agent(&vault, &agent, shop),
        BURSAR.remove_agent(&vault, &agent),
        BURSAR.unfreeze(&vault, None),
        BURSAR.withdraw_sol(&vault, shop, SOL),
        BURSAR.withdraw_token(&vault, &route, TOKEN),
        BURSAR.close_token_account(&vault, route.source, TOKEN_PROGRAM),
        BURSAR.close_vault(&vault),
        BURSAR.set_role(&vault, &w.agents(), Role::NextOwner, Some(shop)),
        BURSAR.set_wallet_quota(&vault, true, 5),
    ];
    for instruction in owners_own {
        w.fails(instruction.clone().unsigned_by(vault.owner), AnchorError::AccountNotSigner);
        for other in others.into_iter().chain([heir, shop]) {
            w.fails(instruction.clone().replacing(vault.owner, other), NotTheOwner);
        }
    }
}

#[test]
fn an_agent_cannot_spend_from_another_vault() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let victim = w.open(w.vault().owner, "victim", CAPPED).vault;
    let own = w.seat.vault;
    w.spend_float();
    w.fails(w.transfer(&w.sol(shop, SOL)).replacing(own, victim), WrongAgent);
    w.fails(w.top_up(1_000_000).replacing(own, victim), WrongAgent);
    w.fails(BURSAR.freeze(w.agent().key, victim, Some(w.seat.agent)), WrongAgent);

    let theirs = w.give(victim, USDC, TOKEN);
    w.refuses(w.token(USDC, shop, TOKEN).routed(|route| route.source = theirs), WrongTokenAccount);
}

#[test]
fn an_owner_cannot_govern_another_vaults_agent() {
    let mut w = World::new(CAPPED);
    let (victim, attacker) = (w.agent(), w.person());
    w.seat = w.open(attacker, "own", CAPPED);
    let (vault, key) = (w.vault(), w.key());
    let staged = w.stage(vault.address, &w.compile(GATED));
    w.fails(BURSAR.rotate_agent(&vault, &victim, key), WrongAgent);
    w.fails(BURSAR.remove_agent(&vault, &victim), WrongAgent);
    w.fails(BURSAR.commit_policy(&vault, Some(&victim), Some(&staged), attacker), WrongAgent);
    w.fails(BURSAR.freeze(attacker, vault.address, Some(victim.address)), WrongAgent);
    w.fails(BURSAR.unfreeze(&vault, Some(victim.address)), WrongAgent);
}

#[test]
fn a_looser_policy_cannot_stand_in_for_the_one_in_force() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let loose = w.stage(w.seat.vault, &w.compile(r#"limits.SOL.daily = "999""#)).address;
    let policy = w.agent().policy;
    w.fails(w.transfer(&w.sol(shop, 100 * SOL)).replacing(policy, loose), WrongPolicy);
    w.fails(w.top_up(1).replacing(policy, loose), WrongPolicy);
    w.fails(w.asking(&w.sol(shop, SOL)).replacing(policy, loose), WrongPolicy);
    w.fails(w.open_wallet("child").replacing(policy, loose), WrongPolicy);
}

#[test]
fn the_shared_policy_cannot_be_left_out_or_swapped() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.apply_shared(r#"limits.SOL.daily = "1""#);
    let shared = w.vault().shared_policy().unwrap();
    let loose = w.stage(w.seat.vault, &w.compile_as(r#"limits.SOL.daily = "999""#, true)).address;
    for stand_in in [BURSAR.id, loose] {
        w.fails(w.transfer(&w.sol(shop, 2 * SOL)).replacing(shared, stand_in), WrongPolicy);
        w.fails(w.top_up(1).replacing(shared, stand_in), WrongPolicy);
    }
    w.fails(w.open_wallet("child").replacing(shared, loose), WrongPolicy);
}

#[test]
fn a_copy_that_another_program_owns_is_not_a_vault_or_an_agent() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (forger, copy) = (w.address(), w.address());
    for (original, error) in [(w.seat.vault, WrongVault), (w.seat.agent, WrongAgent)] {
        w.put(copy, forger, w.account(original).data);
        w.fails(w.transfer(&w.sol(shop, SOL)).replacing(original, copy), error);
        w.fails(w.top_up(1).replacing(original, copy), AnchorError::AccountOwnedByWrongProgram);
    }
}

#[test]
fn one_kind_of_account_cannot_pass_for_another() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (Seat { vault, agent }, policy) = (w.seat, w.agent().policy);
    let pay = w.transfer(&w.sol(shop, SOL));
    w.fails(pay.clone().replacing(vault, policy), WrongVault);
    w.fails(pay.clone().replacing(agent, policy), WrongAgent);
    w.fails(pay.clone().replacing(agent, vault), WrongAgent);
    w.fails(pay.replacing(policy, agent), WrongPolicy);
}

#[test]
fn counters_cannot_be_dodged_by_passing_them_read_only() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    for payment in [w.sol(shop, SOL), w.token(USDC, shop, TOKEN)] {
        let pay = w.transfer(&payment).read_only(w.seat.agent);
        w.fails(pay, InstructionError::ReadonlyDataModified);
    }
    let pay = w.transfer(&w.token(USDC, shop, TOKEN)).read_only(w.seat.vault);
    w.fails(pay, InstructionError::ReadonlyDataModified);
}

#[test]
fn a_transfer_with_too_few_accounts_fails() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    for payment in [w.sol(shop, SOL), w.token(USDC, shop, TOKEN)] {
        let mut pay = w.transfer(&payment);
        pay.accounts.pop().expect("the clock is optional");
        while pay.accounts.pop().is_some() {
            w.fails(pay.clone(), MissingAccounts);
        }
    }
}

#[test]
fn malformed_transfer_data_fails() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    for payment in [w.sol(shop, SOL), w.sol(shop, SOL).cosigned()] {
        let pay = w.transfer(&payment);
        let too_short = (8..pay.data.len()).map(|len| pay.data[..len].to_vec());
        for data in too_short.chain([[&pay.data[..], &[0]].concat()]) {
            w.fails(Instruction { data, ..pay.clone() }, InvalidArguments);
        }
    }
    let unknown = Instruction::new_with_bytes(BURSAR.id, &[9; 8], Vec::new());
    w.fails(unknown, AnchorError::InstructionFallbackNotFound);
}

#[test]
fn sol_cannot_go_where_it_would_be_lost() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let token_account = w.route(USDC, shop).destination;
    let program = w.load_helper("fake_token");
    for sink in [w.seat.vault, w.seat.agent, w.agent().policy, USDC, token_account, program] {
        w.refuses(w.sol(sink, SOL), RecipientNotAWallet);
    }
}

#[test]
fn another_vault_is_a_wallet() {
    let mut w = World::new(CAPPED);
    let other = w.open(w.vault().owner, "other", CAPPED).vault;
    w.pays(w.sol(other, SOL));
}

#[test]
fn a_new_account_must_get_at_least_its_rent() {
    let mut w = World::new(CAPPED);
    let (newcomer, rent) = (w.address(), w.rent(0));
    let refusal = w.send(&[w.transfer(&w.sol(newcomer, rent - 1))]).unwrap_err();
    use solana_transaction_error::TransactionError::InsufficientFundsForRent;
    assert!(matches!(refusal, Refusal::Transaction(InsufficientFundsForRent { .. })));
    w.pays(w.sol(newcomer, rent));
}
