//! Allow and deny lists.

use super::*;

#[test]
fn every_entry_of_two_full_lists_counts() {
    let mut w = World::new(CAPPED);
    let [allow, deny, strangers] = [1_000, 1_000, 50].map(|count| w.addresses(count));
    w.apply(&format!("allow = {}\ndeny = {}{CAPPED}", list(&allow), list(&deny)));
    let (template, amount) = (w.address(), SOL / 100);
    let pay = w.transfer(&w.sol(template, amount));
    let to = |recipient: &Pubkey| pay.clone().replacing(template, *recipient);
    for batch in allow.chunks(20) {
        w.send(&batch.iter().map(to).collect::<Vec<_>>()).unwrap();
    }
    assert!(allow.iter().all(|recipient| w.lamports(*recipient) == amount));
    deny.iter().for_each(|recipient| w.fails(to(recipient), AddressDenied));
    strangers.iter().for_each(|recipient| w.fails(to(recipient), AddressNotAllowed));
}

#[test]
fn an_address_that_differs_in_one_byte_is_a_stranger() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.apply(&format!("allow = {}{CAPPED}", list(&[shop])));
    for index in 0..32 {
        let mut twin = shop.to_bytes();
        twin[index] ^= 1;
        w.refuses(w.sol(twin.into(), SOL), AddressNotAllowed);
    }
    w.pays(w.sol(shop, SOL));
}

#[test]
fn deny_wins_over_every_allow_list() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let only_shop = list(&[shop]);
    let lane = format!("lanes = [{{ name = \"a\", allow = {only_shop} }}]");
    w.apply(&format!("allow = {only_shop}\ndeny = {only_shop}{CAPPED}{lane}"));
    w.refuses(w.sol(shop, 1).in_lane(1), AddressDenied);
    w.refuses(w.token(USDC, shop, 1).in_lane(1), AddressDenied);

    w.apply(&format!("allow = {only_shop}{CAPPED}"));
    w.apply_shared(&format!("deny = {only_shop}"));
    w.refuses(w.sol(shop, 1), AddressDenied);
}

#[test]
fn an_empty_allow_list_is_no_one_unless_it_is_not_enforced() {
    let (mut w, shop) = wallet_and_shop(&format!("allow = []{CAPPED}"));
    w.refuses(w.sol(shop, 1), AddressNotAllowed);
    w.refuses(w.sol(w.agent().key, 1), AddressNotAllowed);
    w.refuses(w.sol(w.vault().owner, 1), AddressNotAllowed);
    w.apply(&format!("allow = []\nallowlist_only = false{CAPPED}"));
    w.pays(w.sol(shop, 1));
}
