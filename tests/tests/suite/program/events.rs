//! The audit trail.

use super::*;
use bursar::event::{Entry, EventKind, VaultEvent};
use sha2::{Digest, Sha256};

/// Follows a vault's events, and recomputes their hashes from the documented layout alone.
struct Auditor {
    hash: [u8; 32],
    sequence: u64,
}

impl Auditor {
    #[track_caller]
    fn expect(&mut self, receipt: Receipt, entry: Entry) {
        let own: Vec<&VaultEvent> =
            receipt.events.iter().filter(|it| it.kind == u64::from(entry.kind)).collect();
        // Opening a wallet also logs the child's first event.
        let of_child = usize::from(entry.kind == EventKind::WalletOpened as u8);
        assert_eq!(receipt.events.len(), 1 + of_child);
        self.sequence += 1;
        let hashed = Sha256::new()
            .chain_update(self.hash)
            .chain_update(self.sequence.to_le_bytes())
            .chain_update(entry.amount.to_le_bytes())
            .chain_update(entry.agent)
            .chain_update(entry.party)
            .chain_update(entry.detail)
            .chain_update(entry.intent_id)
            .chain_update([entry.kind, entry.lane, entry.approved, 0, 0, 0, 0, 0]);
        self.hash = hashed.finalize().into();
        let seen: Vec<_> = own.iter().map(|it| (it.intent_id, it.sequence, it.hash)).collect();
        assert_eq!(seen, [(entry.intent_id, self.sequence, self.hash)]);
    }
}

#[test]
fn invariant_10_each_change_emits_one_event_that_the_transaction_alone_explains() {
    use EventKind::*;
    let mut w = World::empty();
    let (owner, shop, none) = (w.person(), w.holder(USDC), Pubkey::default());
    let create = w.creation(owner, "wallet", &w.compile(CAPPED));
    let created = w.run(create);
    w.seat = Seat::first(owner, "wallet");
    let (Seat { vault, agent }, key) = (w.seat, w.agent().key);
    w.airdrop(vault, 100 * SOL);
    let held = w.give(vault, USDC, 9);

    let first = Sha256::new().chain_update(vault);
    let first = first.chain_update(w.vault().revision.generation.to_le_bytes());
    let mut auditor = Auditor { hash: first.finalize().into(), sequence: 0 };
    let mut expect = |receipt, entry| auditor.expect(receipt, entry);
    let entry = |kind, agent, party, detail| Entry { agent, party, detail, ..Entry::of(kind) };
    let of = |amount, intent_id, entry| Entry { amount, intent_id, ..entry };
    expect(created, entry(Created, agent, key, w.agent().policy));

    let sol = Payment { intent_id: [1; 16], ..w.sol(shop, 5) };
    let paid = of(5, [1; 16], entry(Paid, agent, shop, SOL_MINT));
    expect(w.pays(sol.clone()), paid);
    expect(w.pays(sol.clone().cosigned()), Entry { approved: 1, ..paid });
    let usdc = Payment { intent_id: [2; 16], ..w.token(USDC, shop, 4) };
    expect(w.pays(usdc), of(4, [2; 16], entry(Paid, agent, shop, USDC)));

    let request = BURSAR.next_request_address(&w.vault());
    expect(w.run(w.asking(&sol)), of(5, [1; 16], entry(Requested, agent, shop, none)));
    let reject = BURSAR.reject_request(owner, vault, request);
    expect(w.run(reject), entry(Rejected, none, owner, request));
    w.spend_float();
    let topped_up = of(1_000_000, [7; 16], entry(ToppedUp, agent, key, SOL_MINT));
    expect(w.run(w.top_up(1_000_000)), topped_up);

    let quota = Entry { amount: 3, approved: 1, ..Entry::of(QuotaSet) };
    expect(w.run(BURSAR.set_wallet_quota(&w.vault(), true, 3)), quota);
    let child = Seat::first(vault, "child").vault;
    expect(w.run(w.open_wallet("child")), of(0, [8; 16], entry(WalletOpened, agent, child, none)));
    expect(w.freeze(), entry(Frozen, none, owner, none));
    expect(w.unfreeze(), Entry::of(Unfrozen));
    let gated = w.compile(GATED);
    expect(w.apply(GATED), entry(PolicyCommitted, agent, none, gated.hash().into()));
    expect(w.rotate(), entry(AgentRotated, agent, w.agent().key, none));
    expect(
        w.run(BURSAR.remove_agent(&w.vault(), &w.agent())),
        entry(AgentRemoved, agent, none, none),
    );
    let add = w.addition("main", &gated);
    expect(w.run(add), entry(AgentAdded, agent, w.agent().key, w.agent().policy));

    let route = w.route(USDC, shop);
    let all = |party, mint| of(WITHDRAW_ALL, [0; 16], entry(Withdrawn, none, party, mint));
    expect(w.run(BURSAR.withdraw_sol(&w.vault(), shop, WITHDRAW_ALL)), all(shop, SOL_MINT));
    let withdraw = BURSAR.withdraw_token(&w.vault(), &route, WITHDRAW_ALL);
    expect(w.run(withdraw), all(route.destination, USDC));
    let close = BURSAR.close_token_account(&w.vault(), held, TOKEN_PROGRAM);
    expect(w.run(close), entry(TokenAccountClosed, none, owner, held));

    let propose = BURSAR.set_role(&w.vault(), &w.agents(), Role::NextOwner, Some(shop));
    expect(w.run(propose), of(2, [0; 16], entry(RoleSet, none, shop, none)));
    expect(w.run(BURSAR.accept_ownership(&w.vault())), entry(OwnerChanged, none, shop, none));
    expect(
        w.run(BURSAR.remove_agent(&w.vault(), &w.agent())),
        entry(AgentRemoved, agent, none, none),
    );
    expect(w.close(), entry(Closed, none, shop, none));
    assert_eq!((w.vault().sequence, w.vault().audit_hash), (auditor.sequence, auditor.hash));
}

#[test]
fn payments_in_one_transaction_are_numbered_and_charged_one_by_one() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let pay = w.transfer(&w.sol(shop, 10 * SOL));
    assert_eq!(w.send(&vec![pay.clone(); 3]).err(), Some(DailyCapExceeded.into()));
    assert_eq!((w.vault().sequence, w.lamports(shop)), (1, SOL));
    let events = w.send(&vec![pay; 2]).unwrap().events;
    let seen: Vec<_> = events.iter().map(|event| (event.sequence, event.effect.time)).collect();
    assert_eq!((seen, w.lamports(shop)), (vec![(2, START), (3, START)], 21 * SOL));
}

#[test]
fn invariant_10_flooding_the_log_hides_no_payment_from_the_hash() {
    let (mut quiet, shop) = wallet_and_shop(CAPPED);
    let (mut flooded, pay) = (quiet.clone(), quiet.transfer(&quiet.sol(shop, SOL)));
    let noise = Instruction::new_with_bytes(flooded.load_helper("fake_token"), &[], Vec::new());
    let receipt = flooded.send(&[vec![noise; 60], vec![pay.clone()]].concat()).unwrap();
    assert!(receipt.events.is_empty(), "the event fell off the end of the log");
    let event = quiet.run(pay).event();
    assert_eq!(
        (flooded.vault().sequence, flooded.vault().audit_hash),
        (event.sequence, event.hash)
    );
}
