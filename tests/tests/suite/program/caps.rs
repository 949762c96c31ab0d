//! Caps, rates and validity, each at its boundary.

use super::*;

#[test]
fn invariant_1_an_asset_without_a_limit_cannot_leave() {
    let (mut w, shop) = wallet_and_shop("");
    w.give(w.seat.vault, SOL_MINT, SOL);
    w.give(shop, SOL_MINT, 0);
    for payment in [w.sol(shop, 1), w.token(USDC, shop, 1), w.token(SOL_MINT, shop, 1)] {
        w.refuses(payment.clone(), TokenNotAllowed);
        w.refuses(payment.cosigned(), TokenNotAllowed);
    }
}

#[test]
fn invariant_1_an_amount_equal_to_a_cap_passes_and_one_unit_more_does_not() {
    let caps = [
        (r#"per_tx = "3""#, PerTransactionCapExceeded),
        (r#"daily = "3""#, DailyCapExceeded),
        (r#"weekly = "3""#, WeeklyCapExceeded),
        (r#"monthly = "3""#, MonthlyCapExceeded),
        (r#"lifetime = "3""#, LifetimeCapExceeded),
        (r#"windows = [{ length = "6h", max = "3" }]"#, WindowCapExceeded),
        (r#"approve_above = "3""#, ApprovalRequired),
    ];
    for (cap, error) in caps {
        let (mut w, shop) = wallet_and_shop(&format!("limits.SOL.{cap}\nlimits.USDC.{cap}"));
        w.refuses(w.sol(shop, 3 * SOL + 1), error);
        w.pays(w.sol(shop, 3 * SOL));
        w.refuses(w.token(USDC, shop, 3 * TOKEN + 1), error);
        w.pays(w.token(USDC, shop, 3 * TOKEN));
    }
}

#[test]
fn invariant_1_a_policy_that_cannot_be_read_denies() {
    use bursar::state::{Fixed, StoredPolicy};
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (pay, policy) = (w.transfer(&w.sol(shop, 1)), w.agent().policy);
    let damages: [fn(&mut Vec<u8>); 2] =
        [|data| data[StoredPolicy::TAIL] += 1, |data| data.truncate(StoredPolicy::TAIL + 120)];
    for damage in damages {
        let mut w = w.clone();
        w.edit(policy, |account| damage(&mut account.data));
        w.fails(pay.clone(), PolicyUnreadable);
    }
    w.set_time(i64::from(u32::MAX) + 1);
    w.fails(pay, Overflow);
}

#[test]
fn a_cap_of_zero_allows_nothing_and_zero_is_no_amount() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "0""#);
    w.refuses(w.sol(shop, 1), DailyCapExceeded);
    w.refuses(w.sol(shop, 0), ZeroAmount);
}

#[test]
fn a_huge_amount_does_not_wrap_a_counter() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "5""#);
    w.pays(w.sol(shop, SOL));
    for amount in [u64::MAX, u64::MAX - SOL + 1] {
        w.refuses(w.sol(shop, amount), DailyCapExceeded);
    }
}

#[test]
fn invariant_2_a_lone_spend_counts_for_exactly_the_windows_length() {
    let windows = [
        (r#"daily = "3""#, DAY, DailyCapExceeded),
        (r#"weekly = "3""#, WEEK, WeeklyCapExceeded),
        (r#"monthly = "3""#, MONTH, MonthlyCapExceeded),
        (r#"windows = [{ length = "7s", max = "3" }]"#, 7, WindowCapExceeded),
    ];
    for (cap, length, error) in windows {
        let (mut w, shop) = wallet_and_shop(&format!("limits.SOL.{cap}"));
        w.warp(1_234);
        w.pays(w.sol(shop, 3 * SOL));
        w.warp(length - 1);
        w.refuses(w.sol(shop, 1), error);
        w.warp(1);
        w.pays(w.sol(shop, 3 * SOL));
    }
}

#[test]
fn invariant_2_a_greedy_agent_never_gets_more_than_the_cap_in_any_day() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "40""#);
    let mut paid_at = Vec::new();
    for _ in 0..260 {
        w.warp(23 * MINUTE);
        match w.send(&[w.transfer(&w.sol(shop, SOL))]) {
            Ok(_) => paid_at.push(w.now()),
            Err(refusal) => assert_eq!(refusal, DailyCapExceeded.into()),
        }
    }
    assert_eq!(w.lamports(shop), (1 + paid_at.len() as u64) * SOL);
    assert!(paid_at.len() >= 160, "four days let four caps out, not {}", paid_at.len());
    assert!(paid_at.windows(41).all(|run| run[40] - run[0] >= i64::from(DAY)));
}

#[test]
fn invariant_2_a_clock_that_steps_back_frees_nothing() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.daily = "2""#);
    w.pays(w.sol(shop, SOL));
    w.warp(-3 * i64::from(HOUR));
    w.pays(w.sol(shop, SOL));
    w.set_time(START + i64::from(DAY) - 1);
    w.refuses(w.sol(shop, 1), DailyCapExceeded);
}

#[test]
fn a_lifetime_cap_never_refills() {
    let (mut w, shop) = wallet_and_shop(r#"limits.SOL.lifetime = "30""#);
    for _ in 0..30 {
        w.pays(w.sol(shop, SOL));
        w.warp(30 * MONTH);
    }
    w.refuses(w.sol(shop, 1), LifetimeCapExceeded);
}

#[test]
fn each_of_sixteen_assets_has_its_own_cap() {
    let mut w = World::new(CAPPED);
    let mints: Vec<_> = (1..16).map(|cap| (w.create_mint(TOKEN_PROGRAM, 0, &[]), cap)).collect();
    let limits = mints.iter().map(|(mint, cap)| format!("limits.{mint}.daily = {cap}\n"));
    w.apply(&(limits.collect::<String>() + "limits.SOL.daily = 1"));
    for (mint, cap) in mints {
        w.give(w.seat.vault, mint, 99);
        let shop = w.holder(mint);
        w.pays(w.token(mint, shop, cap));
        w.refuses(w.token(mint, shop, 1), DailyCapExceeded);
    }
}

#[test]
fn the_rate_counts_payments_of_every_asset() {
    let (mut w, shop) =
        wallet_and_shop(&format!("rate = {{ per_minute = 2, per_hour = 3 }}{CAPPED}"));
    w.pays(w.sol(shop, 1));
    w.pays(w.token(USDC, shop, 1));
    w.warp(MINUTE - 1);
    w.refuses(w.sol(shop, 1), RateLimitExceeded);
    w.warp(1);
    w.pays(w.sol(shop, 1));
    w.warp(HOUR / 2);
    w.refuses(w.token(USDC, shop, 1), RateLimitExceeded);
    w.warp(HOUR / 2);
    w.pays(w.sol(shop, 1));
}

#[test]
fn a_policy_holds_from_its_first_second_to_its_last() {
    let dates = "not_before = \"2027-01-04T13:00:00Z\"\nnot_after = \"2027-01-04T14:00:00Z\"";
    let (mut w, shop) = wallet_and_shop(&format!("{dates}{CAPPED}"));
    w.warp(HOUR - 1);
    w.refuses(w.sol(shop, 1), PolicyNotYetValid);
    w.warp(1);
    w.pays(w.sol(shop, 1));
    w.warp(HOUR);
    w.pays(w.sol(shop, 1));
    w.warp(1);
    w.refuses(w.sol(shop, 1).cosigned(), PolicyExpired);
    w.spend_float();
    w.fails(w.top_up(1_000_000), PolicyExpired);
}

#[test]
fn of_several_refusals_the_most_basic_is_reported() {
    let (mut w, shop) = wallet_and_shop("");
    let rules = [
        (r#"limits.SOL.approve_above = "0""#, ApprovalRequired),
        (r#"limits.SOL.per_tx = "0""#, PerTransactionCapExceeded),
        (r#"limits.USD.daily = "5""#, PriceUnavailable),
        ("rate.per_hour = 0", RateLimitExceeded),
        ("timezone = \"UTC\"\nhours = []", OutsideHours),
        ("allow = []", AddressNotAllowed),
        (r#"not_after = "2027-01-01T00:00:00Z""#, PolicyExpired),
    ];
    let mut file = String::new();
    for (rule, error) in rules {
        file += &format!("{rule}\n");
        w.apply(&file);
        w.refuses(w.sol(shop, 1), error);
    }
}
