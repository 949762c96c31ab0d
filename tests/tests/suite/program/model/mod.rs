//! Random policies and random histories, on the built program and on a naive reference.
//!
//! `BURSAR_MODEL_SEEDS=5000` runs more histories than the default.

mod reference;
mod rules;
mod run;

use std::collections::BTreeMap;

const DEFAULT_SEEDS: u64 = 40;
const STEPS: usize = 250;

/// What a run must have come across for its agreement to mean anything.
const OUTCOMES: &str = "paid co-signed approved topped-up paid-with-rent paid-in-a-lane \
    VaultFrozen AgentFrozen PolicyNotYetValid PolicyExpired TokenNotAllowed NoRentBudget \
    TopUpNotAllowed AddressDenied AddressNotAllowed NoSuchLane OutsideHours RateLimitExceeded \
    PriceUnavailable PerTransactionCapExceeded DailyCapExceeded WeeklyCapExceeded \
    MonthlyCapExceeded WindowCapExceeded LifetimeCapExceeded UsdPerTransactionCapExceeded \
    UsdCapExceeded SharedCapExceeded TopUpCapExceeded ApprovalRequired StaleRevision \
    ApprovalExpired RequestDecided";

#[test]
fn the_program_the_dry_run_and_a_naive_reference_agree() {
    let seeds = std::env::var("BURSAR_MODEL_SEEDS").map_or(DEFAULT_SEEDS, |it| it.parse().unwrap());
    let mut tally = BTreeMap::<String, usize>::new();
    for seed in 0..seeds {
        let mut run = run::Run::new(seed, &mut tally);
        (0..STEPS).for_each(|_| run.step());
    }
    println!("{tally:#?}");
    let count = |outcome| tally.get(outcome).copied().unwrap_or(0);
    for outcome in OUTCOMES.split(' ') {
        assert!(count(outcome) >= 3, "{outcome} came up only {} times", count(outcome));
    }
    assert!(count("landed") * 4 > count("judged"), "too few spends landed");
    assert!(count("left to the slack") * 10 < count("judged"), "the reference decided too few");
}
