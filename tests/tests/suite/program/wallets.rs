//! Wallets that agents open.

use super::*;

fn with_quota(policy: &str, wallets: u16) -> (World, Pubkey) {
    let (mut w, shop) = wallet_and_shop(policy);
    w.run(BURSAR.set_wallet_quota(&w.vault(), true, wallets));
    (w, shop)
}

#[test]
fn agents_open_wallets_only_within_the_owners_quota() {
    let mut w = World::new(CAPPED);
    w.fails(w.open_wallet("a"), WalletQuotaExceeded);
    w.run(BURSAR.set_wallet_quota(&w.vault(), false, 2));
    w.fails(w.open_wallet("a"), WalletQuotaExceeded);
    w.run(BURSAR.set_wallet_quota(&w.vault(), true, 2));
    let stranger = w.person();
    w.fails(w.open_wallet("a").replacing(w.agent().key, stranger), NotTheAgent);
    w.run(w.open_wallet("a"));
    w.fails(w.open_wallet("a"), AlreadyExists);
    w.run(w.open_wallet("b"));
    w.fails(w.open_wallet("c"), WalletQuotaExceeded);
}

#[test]
fn a_child_starts_empty_with_the_same_roles_and_rules_and_no_quota() {
    let (mut w, shop) = with_quota(CAPPED, 5);
    let (approver, guardian) = (w.appoint(Role::Approver), w.appoint(Role::Guardian));
    w.apply_shared(r#"limits.SOL.daily = "12""#);
    let (parent, key) = (w.vault(), w.agent().key);
    w.run(w.open_wallet("child"));
    w.seat = Seat::first(parent.address, "child");
    let child = w.vault();
    assert_eq!((child.owner, child.approver, child.guardian), (parent.owner, approver, guardian));
    assert_eq!((child.balance(), w.agent().key), (0, key));

    w.airdrop(child.address, 100 * SOL);
    w.fails(w.open_wallet("grandchild"), WalletQuotaExceeded);
    w.refuses(w.sol(shop, 10 * SOL + 1), PerTransactionCapExceeded);
    w.pays(w.sol(shop, 10 * SOL));
    w.refuses(w.sol(shop, 2 * SOL + 1), SharedCapExceeded);
}

#[test]
fn invariant_5_a_childs_rent_is_charged_to_the_agent() {
    let (mut w, shop) = with_quota(r#"limits.SOL.daily = "1""#, 5);
    let (parent, child) = (w.seat.vault, Seat::first(w.seat.vault, "child"));
    let had = w.lamports(parent);
    let opened = w.run(w.open_wallet("child")).events;
    let rent = w.lamports(child.vault) + w.lamports(child.agent);
    assert_eq!(w.lamports(parent), had - rent);
    let rents: Vec<_> = opened.iter().map(|event| (event.hash, event.effect.rent)).collect();
    let head = |vault| {
        bursar_client::program::VaultState::decode(BURSAR, vault, &w.account(vault))
            .unwrap()
            .audit_hash
    };
    assert_eq!(rents, [(head(child.vault), 0), (head(parent), rent)]);
    w.refuses(w.sol(shop, SOL - rent + 1), DailyCapExceeded);
    w.pays(w.sol(shop, SOL - rent));
    w.fails(w.open_wallet("another"), DailyCapExceeded);
}

#[test]
fn a_child_is_funded_like_any_other_recipient() {
    let (mut w, _) = with_quota(&format!("allow = []{CAPPED}"), 1);
    w.run(w.open_wallet("child"));
    let child = Seat::first(w.seat.vault, "child").vault;
    w.refuses(w.sol(child, SOL), AddressNotAllowed);
    w.apply(CAPPED);
    w.pays(w.sol(child, SOL));
}

#[test]
fn a_child_keeps_its_rules_when_the_parent_changes_or_closes() {
    let (mut w, shop) = with_quota(CAPPED, 1);
    w.airdrop(Seat::first(w.seat.vault, "child").vault, 100 * SOL);
    w.run(w.open_wallet("child"));
    let policy = w.agent().policy;
    w.apply(r#"limits.SOL.daily = "999""#);
    w.close();
    w.fails(BURSAR.discard_policy(w.faucet, policy), PolicyInUse);

    w.seat = Seat::first(w.seat.vault, "child");
    w.refuses(w.sol(shop, 10 * SOL + 1), PerTransactionCapExceeded);
    w.pays(w.sol(shop, 10 * SOL));
    w.close();
    assert_eq!((w.vault().closed, w.vault().balance(), w.lamports(policy)), (1, 0, 0));
}
