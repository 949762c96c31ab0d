//! USD caps, and the price accounts behind them.

use super::*;
use bursar::oracle::PYTH_RECEIVERS;

const USD_CAPPED: &str = r#"
limits.SOL = {}
limits.USDC = {}
limits.USD = { per_tx = "600", daily = "1000" }
"#;

/// SOL costs 100 dollars and USDC one.
fn priced(policy: &str) -> (World, Pubkey) {
    let (mut w, shop) = wallet_and_shop(policy);
    w.publish(Pyth::of("SOL", 100));
    w.publish(Pyth::of("USDC", 1));
    (w, shop)
}

/// The dollars that are charged for one SOL.
#[track_caller]
fn dollars_a_sol(w: &World, shop: Pubkey) -> u64 {
    w.clone().pays(w.sol(shop, SOL)).event().effect.micro_usd / TOKEN
}

#[test]
fn usd_caps_add_up_all_assets() {
    let (mut w, shop) = priced(USD_CAPPED);
    w.refuses(w.sol(shop, 6 * SOL + 1), UsdPerTransactionCapExceeded);
    assert_eq!(w.pays(w.sol(shop, 6 * SOL)).event().effect.micro_usd, 600 * TOKEN);
    w.refuses(w.token(USDC, shop, 400 * TOKEN + 1), UsdCapExceeded);
    w.pays(w.token(USDC, shop, 400 * TOKEN));
    w.refuses(w.sol(shop, 1), UsdCapExceeded);
    w.refuses(w.sol(shop, u64::MAX), UsdPerTransactionCapExceeded);
}

#[test]
fn a_usd_threshold_adds_up_all_assets() {
    let (mut w, shop) = priced(&format!("{CAPPED}limits.USD.approve_above = \"120\""));
    w.pays(w.sol(shop, SOL));
    w.refuses(w.token(USDC, shop, 20 * TOKEN + 1), ApprovalRequired);
    w.pays(w.token(USDC, shop, 20 * TOKEN + 1).cosigned());
    w.pays(w.token(USDC, shop, 20 * TOKEN));
}

#[test]
fn what_leaves_is_valued_at_price_plus_confidence_rounded_up() {
    let (mut w, shop) = priced(USD_CAPPED);
    w.publish(Pyth { confidence: 2 * Pyth::DOLLAR as u64, ..Pyth::of("SOL", 100) });
    assert_eq!(dollars_a_sol(&w, shop), 102);
    assert_eq!(w.pays(w.sol(shop, 1)).event().effect.micro_usd, 1);
}

#[test]
fn invariant_5_rent_and_top_ups_count_against_usd_caps() {
    let (mut w, shop) = priced(USD_CAPPED);
    let (newcomer, rent_value) = (w.address(), w.rent(165) / 10);
    let paid = w.pays(w.token(USDC, newcomer, 500 * TOKEN)).event();
    assert_eq!(paid.effect.micro_usd, 500 * TOKEN + rent_value);
    w.spend_float();
    assert_eq!(w.run(w.top_up(SOL / 100)).event().effect.micro_usd, TOKEN);
    w.refuses(w.token(USDC, shop, 499 * TOKEN - rent_value + 1), UsdCapExceeded);
    w.pays(w.token(USDC, shop, 499 * TOKEN - rent_value));
}

#[test]
fn a_good_price_from_either_receiver_is_taken_up_to_its_bounds() {
    let (mut w, shop) = priced(USD_CAPPED);
    for (receiver, age) in PYTH_RECEIVERS.into_iter().zip([150, -10]) {
        w.publish(Pyth { receiver, age, ..Pyth::of("SOL", 7) });
        assert_eq!(dollars_a_sol(&w, shop), 7);
    }
}

#[test]
fn invariant_1_a_doubtful_price_denies() {
    let (mut w, shop) = priced(USD_CAPPED);
    let good = Pyth::of("SOL", 100);
    let doubtful = [
        Pyth { age: 151, ..good },
        Pyth { age: -11, ..good },
        Pyth { confidence: 2 * Pyth::DOLLAR as u64 + 1, ..good },
        Pyth { verified: false, ..good },
        Pyth { feed_id: Pyth::of("USDC", 1).feed_id, ..good },
        Pyth { receiver: w.address(), ..good },
        Pyth { price: 0, ..good },
        Pyth { price: -1, ..good },
        Pyth { price: i64::MAX, ..good },
    ];
    w.spend_float();
    for pyth in doubtful {
        w.publish(pyth);
        w.refuses(w.sol(shop, 1), PriceUnavailable);
        w.fails(w.top_up(SOL / 100), PriceUnavailable);
    }
    let damages: [fn(&mut Vec<u8>); 2] = [|data| data[0] ^= 1, |data| data.truncate(80)];
    for damage in damages {
        w.publish(good);
        w.edit(good.account, |account| damage(&mut account.data));
        w.refuses(w.sol(shop, 1), PriceUnavailable);
    }
    w.pays(w.token(USDC, shop, TOKEN));
}

#[test]
fn a_genuine_update_at_another_address_is_not_the_pinned_one() {
    let (mut w, shop) = priced(USD_CAPPED);
    let (pinned, cheap) = (Pyth::of("SOL", 100).account, w.address());
    w.publish(Pyth { account: cheap, ..Pyth::of("SOL", 1) });
    let passing = |w: &World, price_accounts| Payment { price_accounts, ..w.sol(shop, 7 * SOL) };
    w.refuses(passing(&w, vec![]), PriceUnavailable);
    w.refuses(passing(&w, vec![cheap]), PriceUnavailable);
    w.refuses(passing(&w, vec![cheap, pinned]), UsdPerTransactionCapExceeded);
}

#[test]
fn rent_needs_the_price_of_sol_too() {
    let (mut w, _) = priced(USD_CAPPED);
    let (newcomer, price_accounts) = (w.address(), vec![Pyth::of("USDC", 1).account]);
    w.refuses(Payment { price_accounts, ..w.token(USDC, newcomer, 1) }, PriceUnavailable);
}

/// SOL is priced by Pyth at 100, Chainlink at 120 and a peg at 110. Returns Chainlink's account too.
fn three_sources(combine: &str) -> (World, Pubkey, Pubkey) {
    let (mut w, shop) = priced(CAPPED);
    let feed = w.address();
    w.publish_chainlink(feed, 120, 0);
    w.apply(&format!(
        r#"{USD_CAPPED}
        [tokens.SOL]
        combine = "{combine}"
        prices = [{{ pyth = "SOL" }}, {{ chainlink = "{feed}", max_age = "1h" }}, {{ peg = "110" }}]
        "#
    ));
    (w, shop, feed)
}

#[test]
fn ordered_sources_fall_back_one_by_one() {
    let (mut w, shop, _) = three_sources("first");
    assert_eq!(dollars_a_sol(&w, shop), 100);
    w.warp(HOUR);
    assert_eq!(dollars_a_sol(&w, shop), 120);
    w.warp(1);
    assert_eq!(dollars_a_sol(&w, shop), 110);
}

#[test]
fn a_median_outvotes_one_source_and_needs_a_majority() {
    let (mut w, shop, _) = three_sources("median");
    for (pyth, median) in [(1, 110), (115, 115), (9_000, 120)] {
        w.publish(Pyth::of("SOL", pyth));
        assert_eq!(dollars_a_sol(&w, shop), median);
    }
    w.warp(HOUR);
    assert_eq!(dollars_a_sol(&w, shop), 120, "the higher of two");
    w.warp(1);
    w.refuses(w.sol(shop, 1), PriceUnavailable);
}

#[test]
fn a_thief_cannot_choose_among_sources_by_leaving_one_out() {
    for combine in ["first", "median"] {
        let (mut w, shop, chainlink) = three_sources(combine);
        for only in [chainlink, Pyth::of("SOL", 100).account] {
            w.refuses(Payment { price_accounts: vec![only], ..w.sol(shop, 1) }, PriceUnavailable);
        }
    }
}

#[test]
fn a_chainlink_look_alike_denies() {
    let (mut w, shop, feed) = three_sources("median");
    w.edit(feed, |account| account.owner = shop);
    w.refuses(w.sol(shop, 1), PriceUnavailable);
    w.publish_chainlink(feed, -1, 0);
    w.refuses(w.sol(shop, 1), PriceUnavailable);
    w.publish_chainlink(feed, 120, 0);
    w.edit(feed, |account| account.data.truncate(200));
    w.refuses(w.sol(shop, 1), PriceUnavailable);
}

#[test]
fn a_peg_prices_a_token_of_any_decimals_with_no_account() {
    for decimals in [0, 6, 15] {
        let mut w = World::new(CAPPED);
        let (mint, one) = (w.create_mint(TOKEN_PROGRAM, decimals, &[]), 10u64.pow(decimals.into()));
        let token =
            format!(r#"tokens.CREDIT = {{ mint = "{mint}", prices = [{{ peg = "0.25" }}] }}"#);
        w.apply(&format!("limits.CREDIT = {{}}\nlimits.USD.daily = \"2\"\n{token}"));
        w.give(w.seat.vault, mint, 9 * one);
        let shop = w.holder(mint);
        w.refuses(w.token(mint, shop, 8 * one + 1), UsdCapExceeded);
        w.pays(Payment { price_accounts: Vec::new(), ..w.token(mint, shop, 8 * one) });
    }
}

#[test]
fn a_shared_usd_cap_trusts_only_its_own_sources() {
    let cheap = r#"tokens.SOL.prices = [{ peg = "0.01" }]"#;
    let (mut w, shop) = priced(&format!("{USD_CAPPED}{cheap}"));
    w.apply_shared(r#"limits.USD.daily = "300""#);
    w.refuses(w.sol(shop, 3 * SOL + 1), SharedCapExceeded);
    w.pays(w.sol(shop, 3 * SOL));

    let unpriced = w.create_mint(TOKEN_PROGRAM, 6, &[]);
    allow_token(&mut w, unpriced, TOKEN);
    w.give(shop, unpriced, 0);
    w.refuses(w.token(unpriced, shop, 1), PriceUnavailable);
}
