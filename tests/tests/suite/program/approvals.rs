//! The approver's co-signature, and requests that wait for it.

use super::*;
use bursar::state::{FEE_FLOAT, MAX_MEMO_BYTES, MAX_REASON_BYTES, RequestStatus};
use bursar_client::program::Approver;

/// A wallet, a payment above its threshold, and the request for that payment.
fn waiting() -> (World, Payment, Pubkey) {
    let (mut w, shop) = wallet_and_shop(GATED);
    let payment = w.sol(shop, 6 * SOL);
    let request = w.ask(&payment);
    (w, payment.approving(request), request)
}

#[test]
fn above_the_threshold_both_the_agent_and_the_approver_must_sign() {
    let (mut w, shop) = wallet_and_shop(GATED);
    let (key, owner) = (w.agent().key, w.vault().owner);
    for large in [w.sol(shop, 5 * SOL + 1), w.token(USDC, shop, 20 * TOKEN + 1)] {
        w.refuses(large.clone(), ApprovalRequired);
        let cosigned = w.transfer(&large.clone().cosigned());
        w.fails(cosigned.clone().unsigned_by(owner), NotTheApprover);
        w.fails(cosigned.clone().replacing(owner, key), NotTheApprover);
        w.fails(cosigned.clone().replacing(owner, shop), NotTheApprover);
        w.fails(cosigned.replacing(key, owner), NotTheAgent);
        w.pays(large.cosigned());
    }
}

#[test]
fn invariant_7_splitting_a_spend_does_not_dodge_the_threshold() {
    let (mut w, shop) = wallet_and_shop(GATED);
    w.pays(w.sol(shop, 6 * SOL).cosigned());
    for _ in 0..5 {
        w.pays(w.sol(shop, SOL));
    }
    w.warp(HOUR - 1);
    w.refuses(w.sol(shop, 1), ApprovalRequired);
    w.warp(1);
    w.pays(w.sol(shop, 5 * SOL));
}

#[test]
fn invariant_7_approval_lifts_nothing_but_the_approval_gate() {
    let (mut w, shop) = wallet_and_shop("");
    let rules = [
        (r#"limits.SOL.per_tx = "1""#.into(), PerTransactionCapExceeded),
        (r#"limits.SOL.daily = "1""#.into(), DailyCapExceeded),
        (r#"limits.USD.daily = "1""#.into(), PriceUnavailable),
        ("rate.per_hour = 0".into(), RateLimitExceeded),
        ("timezone = \"UTC\"\nhours = []".into(), OutsideHours),
        ("allow = []".into(), AddressNotAllowed),
        (format!("deny = {}", list(&[shop])), AddressDenied),
    ];
    for (rule, error) in rules {
        w.apply(&format!("limits.SOL.approve_above = \"1\"\n{rule}"));
        w.airdrop(w.agent().key, FEE_FLOAT);
        let payment = w.sol(shop, 2 * SOL);
        let request = w.ask(&payment);
        w.refuses(payment.clone().cosigned(), error);
        w.refuses(payment.approving(request), error);
    }
}

#[test]
fn invariant_7_a_signature_dies_at_its_deadline() {
    let (mut w, approval, request) = waiting();
    w.warp(59);
    for request in [None, Some(request)] {
        let until = |deadline| Payment {
            approver: Some(Approver { deadline, request }),
            ..approval.clone()
        };
        w.refuses(until(START + 59), ApprovalExpired);
        w.pays(until(START + 60));
    }
}

#[test]
fn invariant_7_a_request_covers_exactly_its_spend() {
    let (mut w, approval, request) = waiting();
    let (stranger, token) = (w.person(), w.token(USDC, approval.recipient, 1).token);
    w.give(w.seat.vault, SOL_MINT, 9 * SOL);
    w.give(approval.recipient, SOL_MINT, 0);
    let wrapped = w.token(SOL_MINT, approval.recipient, 1).token;
    let changed = [
        Payment { recipient: stranger, ..approval.clone() },
        Payment { amount: approval.amount - 1, ..approval.clone() },
        Payment { intent_id: [9; 16], ..approval.clone() },
        Payment { token, ..approval.clone() },
        Payment { token: wrapped, ..approval.clone() },
        approval.clone().in_lane(1),
    ];
    for payment in changed {
        w.refuses(payment, WrongRequest);
    }
    let forgery = w.address();
    w.put(forgery, stranger, w.account(request).data);
    for stand_in in [forgery, w.agent().policy, w.seat.vault] {
        w.refuses(approval.clone().approving(stand_in), WrongRequest);
    }
    w.seat = w.add_agent("second", GATED);
    w.refuses(approval, WrongRequest);
}

#[test]
fn the_approver_alone_executes_a_request_hours_later_and_only_once() {
    let (mut w, approval, request) = waiting();
    assert_eq!(
        (w.vault().balance(), w.request(request).reason.as_str()),
        (1_000 * SOL, "an invoice")
    );
    w.warp(8 * HOUR);
    let (approve, owner) = (w.transfer(&approval), w.vault().owner);
    w.fails(approve.clone().replacing(owner, w.agent().key), NotTheApprover);
    w.fails(approve.clone().unsigned_by(owner), NotTheApprover);
    w.fails(approve.clone().read_only(request), InstructionError::ReadonlyDataModified);
    assert_eq!(w.send(&[approve.clone(), approve]).err(), Some(RequestDecided.into()));
    w.pays(approval.clone());
    assert_eq!(w.request(request).status, RequestStatus::Paid);
    w.refuses(approval, RequestDecided);
    w.fails(BURSAR.reject_request(owner, w.seat.vault, request), RequestDecided);
}

#[test]
fn a_token_request_is_executed_even_to_a_new_account() {
    let (mut w, _) = wallet_and_shop(GATED);
    let (newcomer, owner) = (w.address(), w.vault().owner);
    let payment = w.token(USDC, newcomer, 30 * TOKEN);
    let request = w.ask(&payment);
    w.pays(payment.approving(request).routed(|route| route.rent_payer = Some(owner)));
    assert_eq!(w.lamports(owner), SOL);
}

#[test]
fn a_request_blocks_nothing_and_is_judged_by_the_caps_of_the_moment() {
    let (mut w, approval, _) = waiting();
    for _ in 0..2 {
        w.pays(w.sol(approval.recipient, 10 * SOL).cosigned());
    }
    w.refuses(approval, DailyCapExceeded);
}

#[test]
fn a_request_expires_after_a_day_and_then_returns_its_rent() {
    let (mut w, approval, request) = waiting();
    let (close, key) = (BURSAR.close_request(request, &w.request(request)), w.agent().key);
    w.warp(DAY - 1);
    w.fails(close.clone(), RequestStillWaiting);
    w.clone().pays(approval.clone());
    w.warp(1);
    w.refuses(approval.clone(), ApprovalExpired);
    w.fails(close.clone().replacing(key, approval.recipient), WrongRequest);
    w.run(close);
    assert_eq!((w.lamports(key), w.lamports(request)), (FEE_FLOAT, 0));
    w.refuses(approval, WrongRequest);
}

#[test]
fn a_waiting_request_cannot_be_closed_by_naming_another_vault() {
    let (mut w, approval, request) = waiting();
    let close = BURSAR.close_request(request, &w.request(request));
    w.fails(close.replacing(w.seat.vault, approval.recipient), WrongVault);
}

#[test]
fn the_approver_or_the_owner_rejects_a_request_for_good() {
    let (mut w, shop) = wallet_and_shop(GATED);
    let (approver, guardian) = (w.appoint(Role::Approver), w.appoint(Role::Guardian));
    let (vault, key, foreign) = (w.seat.vault, w.agent().key, w.open(shop, "other", CAPPED).vault);
    for rejecter in [approver, w.vault().owner] {
        let payment = w.sol(shop, 6 * SOL);
        let request = w.ask(&payment);
        for other in [guardian, key] {
            w.fails(BURSAR.reject_request(other, vault, request), NotTheApprover);
        }
        w.fails(BURSAR.reject_request(shop, foreign, request), WrongRequest);
        w.run(BURSAR.reject_request(rejecter, vault, request));
        w.refuses(payment.approving(request), RequestDecided);
        w.run(BURSAR.close_request(request, &w.request(request)));
        assert_eq!(w.lamports(key), FEE_FLOAT);
        assert_ne!(BURSAR.next_request_address(&w.vault()), request);
    }
}

#[test]
fn invariant_4_a_change_of_rules_roles_or_keys_voids_requests_and_signatures() {
    let changes: [fn(&mut World); 7] = [
        |w| drop(w.apply(&format!("rate.per_hour = 99{GATED}"))),
        |w| drop(w.apply_shared(CAPPED)),
        |w| drop(w.rotate()),
        |w| _ = w.appoint(Role::Guardian),
        |w| _ = w.hand_over(),
        |w| _ = w.add_agent("second", CAPPED),
        |w| {
            w.run(BURSAR.remove_agent(&w.vault(), &w.agent()));
            w.add_agent("main", GATED);
        },
    ];
    for change in changes {
        let (mut w, approval, request) = waiting();
        let (key, cosigned) = (w.agent().key, approval.clone().cosigned());
        let signed_before = w.transfer(&cosigned).data;
        change(&mut w);
        w.refuses(approval, StaleRevision);
        w.fails(Instruction { data: signed_before, ..w.transfer(&cosigned) }, StaleRevision);
        w.run(BURSAR.close_request(request, &w.request(request)));
        assert_eq!(w.lamports(key), FEE_FLOAT);
    }
}

#[test]
fn only_so_many_requests_wait_and_void_ones_do_not_count() {
    let (mut w, shop) = wallet_and_shop(&format!("approval.max_waiting = 2{GATED}"));
    w.airdrop(w.agent().key, SOL);
    let payment = w.sol(shop, 6 * SOL);
    let [first, void] = [(); 2].map(|()| w.ask(&payment));
    w.fails(w.asking(&payment), TooManyRequests);
    w.pays(payment.clone().approving(first));
    w.run(BURSAR.close_request(first, &w.request(first)));
    w.ask(&payment);

    w.appoint(Role::Guardian);
    w.ask(&payment);
    w.ask(&payment);
    w.run(BURSAR.close_request(void, &w.request(void)));
    w.fails(w.asking(&payment), TooManyRequests);
}

#[test]
fn a_request_needs_the_agents_key_an_amount_and_short_texts() {
    let (mut w, shop) = wallet_and_shop(GATED);
    let (vault, agent, payment) = (w.vault(), w.agent(), w.sol(shop, SOL));
    w.fails(w.asking(&payment).replacing(agent.key, shop), NotTheAgent);
    w.fails(w.asking(&w.sol(shop, 0)), ZeroAmount);
    let with = |reason, memo| {
        BURSAR.request_approval(&vault, &agent, &payment, &"r".repeat(reason), &"m".repeat(memo))
    };
    w.fails(with(MAX_REASON_BYTES + 1, 0), TextTooLong);
    w.fails(with(0, MAX_MEMO_BYTES + 1), TextTooLong);
    w.run(with(MAX_REASON_BYTES, MAX_MEMO_BYTES));
    assert_eq!(w.request(BURSAR.next_request_address(&vault)).memo.len(), MAX_MEMO_BYTES);
}

#[test]
fn a_request_is_closed_under_a_shared_policy_too() {
    let (mut w, shop) = wallet_and_shop(GATED);
    w.apply_shared(CAPPED);
    let request = w.ask(&w.sol(shop, SOL));
    let close = BURSAR.close_request(request, &w.request(request));
    w.fails(close.clone(), RequestStillWaiting);
    w.warp(DAY);
    w.run(close);
    assert_eq!(w.lamports(w.agent().key), FEE_FLOAT);
}
