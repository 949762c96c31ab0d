//! Opening hours on the wall clock.

use super::*;
use jiff::{Timestamp, tz::TimeZoneDatabase};

fn at(w: &mut World, time: &str) {
    w.set_time(time.parse::<Timestamp>().unwrap().as_second());
}

/// Checks at each moment whether a payment passes.
#[track_caller]
fn check(hours: &str, moments: &[(&str, bool)]) {
    let (mut w, shop) =
        wallet_and_shop(&format!("timezone = \"America/New_York\"\n{hours}{CAPPED}"));
    for (time, is_open) in moments {
        at(&mut w, time);
        let refusal = w.send(&[w.transfer(&w.sol(shop, 1))]).err();
        assert_eq!(refusal, (!is_open).then(|| OutsideHours.into()), "{time}");
    }
    assert_eq!(w.lamports(shop), SOL + moments.iter().filter(|(_, open)| *open).count() as u64);
}

#[test]
fn hours_include_their_start_and_exclude_their_end() {
    let hours = r#"hours = [
        { days = ["mon"], start = "09:00", end = "12:00" },
        { days = ["mon"], start = "13:00", end = "24:00" },
    ]"#;
    let moments = [
        ("2027-01-04T08:59:59-05", false),
        ("2027-01-04T09:00:00-05", true),
        ("2027-01-04T11:59:59-05", true),
        ("2027-01-04T12:00:00-05", false),
        ("2027-01-04T23:59:59-05", true),
        ("2027-01-05T00:00:00-05", false),
        ("2027-01-05T10:00:00-05", false),
        ("2027-07-05T08:59:59-04", false),
        ("2027-07-05T09:00:00-04", true),
    ];
    check(hours, &moments);
}

#[test]
fn an_overnight_window_belongs_to_the_day_on_which_it_starts() {
    let moments = [
        ("2027-01-10T01:00:00-05", false),
        ("2027-01-10T21:59:59-05", false),
        ("2027-01-10T22:00:00-05", true),
        ("2027-01-11T05:59:59-05", true),
        ("2027-01-11T06:00:00-05", false),
        ("2027-01-11T22:00:00-05", false),
    ];
    check(r#"hours = [{ days = ["sun"], start = "22:00", end = "06:00" }]"#, &moments);
}

#[test]
fn outside_the_hours_a_policy_may_ask_for_approval_instead() {
    let hours = r#"hours = [{ start = "09:00", end = "12:00" }]"#;
    let (mut w, shop) =
        wallet_and_shop(&format!("timezone = \"UTC\"\noutside_hours = \"ask\"\n{hours}{CAPPED}"));
    w.refuses(w.sol(shop, 1), ApprovalRequired);
    w.pays(w.sol(shop, 1).cosigned());
    w.warp(-1);
    w.pays(w.sol(shop, 1));
}

#[test]
fn invariant_1_beyond_its_table_of_offsets_a_policy_denies() {
    let hours = r#"hours = [{ start = "00:00", end = "24:00" }]"#;
    let (mut w, shop) =
        wallet_and_shop(&format!("timezone = \"UTC\"\noutside_hours = \"ask\"\n{hours}{CAPPED}"));
    let end = i64::from(w.policy(w.agent().policy).rules().header.offsets_end);
    assert!(end - START >= 3_652 * i64::from(DAY));
    for unknown in [START - i64::from(WEEK), end] {
        w.set_time(unknown);
        w.refuses(w.sol(shop, 1).cosigned(), HoursUnknown);
    }
    w.warp(-1);
    w.pays(w.sol(shop, 1));
}

/// Lane 1 is open for one minute a day: the one that the wall clock shows just before a transition.
/// Lane 2 has the minute just after, so a wrong offset on either side closes a lane that is open.
/// Returns how many transitions there are in the ten years from `first`.
fn agrees_with_iana(name: &str, first: i64) -> usize {
    let zone = TimeZoneDatabase::bundled().get(name).unwrap();
    let (start, end) = (Timestamp::from_second(first).unwrap(), first + 3_652 * i64::from(DAY));
    let changes = zone.following(start).map(|change| change.timestamp().as_second());
    let changes: Vec<_> = changes.take_while(|at| *at < end).collect();
    let wall_minute = |second| {
        let wall = zone.to_datetime(Timestamp::from_second(second).unwrap());
        (wall.strftime("%a").to_string(), i32::from(wall.hour()) * 60 + i32::from(wall.minute()))
    };
    let lane = |name, (day, minute): (String, i32)| {
        let [start, end] = [minute, minute + 1].map(|it| format!("{:02}:{:02}", it / 60, it % 60));
        format!(
            "[[lanes]]\nname = {name:?}\nhours = [{{ days = [{day:?}], start = {start:?}, end = {end:?} }}]\n"
        )
    };

    let (mut genesis, shop) = wallet_and_shop(CAPPED);
    genesis.set_time(first);
    for &change in changes.iter().chain(&[first, end]) {
        let minutes = [change - 1, change].map(wall_minute);
        let lanes = lane("before", minutes[0].clone()) + &lane("after", minutes[1].clone());
        let mut w = genesis.clone();
        w.apply(&format!("timezone = {name:?}{CAPPED}{lanes}"));
        for second in [-3_600, -1_800, -61, -1, 0, 60, 1_799, 3_599].map(|by| change + by) {
            w.set_time(second);
            for (lane, minute) in (1..).zip(&minutes) {
                let refusal = w.send(&[w.transfer(&w.sol(shop, 1).in_lane(lane))]).err();
                let expected = (wall_minute(second) != *minute).then(|| OutsideHours.into());
                assert_eq!(refusal, expected, "{name}, lane {lane}, at {second}");
            }
        }
    }
    changes.len()
}

#[test]
fn hours_agree_with_iana_in_new_york() {
    assert_eq!(agrees_with_iana("America/New_York", START), 20);
}

#[test]
fn hours_agree_with_iana_in_london() {
    assert_eq!(agrees_with_iana("Europe/London", START), 20);
}

#[test]
fn hours_agree_with_iana_where_the_clocks_move_half_an_hour() {
    assert_eq!(agrees_with_iana("Australia/Lord_Howe", START), 20);
}

#[test]
fn hours_agree_with_iana_at_an_offset_of_five_and_three_quarter_hours() {
    const START_OF_1980: i64 = 315_532_800;
    assert_eq!(agrees_with_iana("Asia/Kathmandu", START_OF_1980), 1);
    assert_eq!(agrees_with_iana("Asia/Kathmandu", START), 0);
}

#[test]
fn hours_agree_with_iana_in_casablanca() {
    // The past is settled, and has the changes around Ramadan whatever is planned for the future.
    const START_OF_2016: i64 = 1_451_606_400;
    assert!(agrees_with_iana("Africa/Casablanca", START_OF_2016) > 20);
    agrees_with_iana("Africa/Casablanca", START);
}
