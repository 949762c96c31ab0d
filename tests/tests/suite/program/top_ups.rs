//! Refilling the agent key's fee float.

use super::*;
use bursar::state::FEE_FLOAT;

#[test]
fn a_top_up_fills_the_float_and_no_further() {
    let mut w = World::new(CAPPED);
    let key = w.agent().key;
    w.fails(w.top_up(1), FloatFull);
    w.edit(key, |account| account.lamports -= 4_000_000);
    w.fails(w.top_up(0), ZeroAmount);
    w.fails(w.top_up(4_000_001), FloatFull);
    w.run(w.top_up(4_000_000));
    assert_eq!((w.lamports(key), w.vault().balance()), (FEE_FLOAT, 1_000 * SOL - 4_000_000));
}

#[test]
fn top_ups_stop_at_a_hundredth_of_a_sol_a_day() {
    let mut w = World::new(CAPPED);
    w.spend_float();
    w.run(w.top_up(FEE_FLOAT));
    w.spend_float();
    w.warp(DAY - 1);
    w.fails(w.top_up(1), TopUpCapExceeded);
    w.warp(1);
    w.run(w.top_up(FEE_FLOAT));
    assert_eq!(w.vault().balance(), 1_000 * SOL - 2 * FEE_FLOAT);
}

#[test]
fn invariant_5_a_top_up_is_charged_to_the_sol_budget() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "1""#);
    w.spend_float();
    w.run(w.top_up(FEE_FLOAT / 2));
    w.refuses(w.sol(shop, SOL - FEE_FLOAT / 2 + 1), DailyCapExceeded);
    w.pays(w.sol(shop, SOL - FEE_FLOAT / 2));
    w.fails(w.top_up(1), DailyCapExceeded);
}

#[test]
fn a_wallet_without_a_sol_limit_refills_its_float_but_pays_no_sol() {
    let (mut w, shop) = wallet_and_shop("allow = []\nlimits.USDC.daily = \"5\"");
    w.spend_float();
    w.run(w.top_up(FEE_FLOAT));
    assert_eq!(w.lamports(w.agent().key), FEE_FLOAT);
    w.refuses(w.sol(shop, 1), TokenNotAllowed);
}

#[test]
fn a_top_up_goes_to_the_agents_key_only_and_spares_the_reserve() {
    let mut w = World::new(CAPPED);
    let (key, stranger) = (w.agent().key, w.key());
    w.spend_float();
    w.fails(w.top_up(FEE_FLOAT).replacing(key, stranger), NotTheAgent);
    w.fails(w.top_up(FEE_FLOAT).unsigned_by(key), AnchorError::AccountNotSigner);
    w.run(BURSAR.withdraw_sol(&w.vault(), stranger, 1_000 * SOL - FEE_FLOAT + 1));
    w.fails(w.top_up(FEE_FLOAT), InsufficientFunds);
}
