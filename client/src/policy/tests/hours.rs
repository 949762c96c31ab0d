//! Hours and dates against the IANA database.

use super::*;
use bursar_policy::{DAY, utc_offset};
use jiff::tz::TimeZoneDatabase;

const YEAR: Timestamp = 365 * DAY;

fn mornings(zone: &str, now: Timestamp) -> CompiledPolicy {
    let file = format!(
        "timezone = '{zone}'\nlimits.SOL.daily = 1\nhours = [{{ start = '02:00', end = '12:00' }}]"
    );
    compile_for(&Target::new(CLUSTER, now.into()), &file).unwrap()
}

#[test]
fn hours_agree_with_the_database_on_both_sides_of_every_transition() {
    // 1980 and 2020, for Kathmandu's one change and Casablanca's yearly pause for Ramadan.
    let starts = [315_532_800, 1_577_836_800, NOW];
    for name in [
        "America/New_York",
        "Europe/London",
        "Australia/Lord_Howe",
        "Asia/Kathmandu",
        "Africa/Casablanca",
    ] {
        let (zone, mut transitions) = (TimeZoneDatabase::bundled().get(name).unwrap(), 0);
        for now in starts {
            let (policy, end) = (mornings(name, now), now + 10 * YEAR);
            let instant = |at: Timestamp| jiff::Timestamp::from_second(at.into()).unwrap();
            let changes = zone.following(instant(now)).map(|to| to.timestamp().as_second() as u32);
            let changes: Vec<_> = changes.take_while(|at| *at < end).collect();
            transitions += changes.len();
            for at in changes.into_iter().chain([now - 3_600, end]).flat_map(|at| [at - 1, at]) {
                let offset = zone.to_offset(instant(at)).seconds();
                assert_eq!(utc_offset(&policy.rules(), at), Ok(offset), "{name} {at}");
                let is_open = (2..12).contains(&zone.to_datetime(instant(at)).hour());
                let verdict = Probe { at, ..Probe::of(1, "SOL") }.under(&policy);
                assert_eq!(verdict.is_ok(), is_open, "{name} {at}");
            }
            assert_eq!(utc_offset(&policy.rules(), end + 7 * DAY), Err(Denial::HoursUnknown));
        }
        assert!(transitions > 0, "{name}");
    }
}

#[test]
fn overnight_hours_belong_to_the_day_on_which_they_start() {
    let file = "timezone = 'UTC'\nlimits.SOL.daily = 1\nhours = ";
    let policy = compile(&format!("{file}[{{ days = ['fri'], start = '22:00', end = '6:00' }}]"));
    let passes =
        |hours: u32| Probe { at: NOW + hours * 3_600, ..Probe::of(1, "SOL") }.under(&policy);
    assert_eq!(
        [13, 14, 21, 22, 38].map(|at| passes(at).is_ok()),
        [false, true, true, false, false]
    );
    assert_eq!(
        Probe::of(1, "SOL").under(&compile(&format!("{file}[]"))),
        Err(Denial::OutsideHours)
    );
}

#[test]
fn bare_dates_cover_their_whole_day_in_the_zone() {
    let policy =
        compile("timezone = 'America/New_York'\nnot_before = 2027-03-14\nnot_after = 2027-03-14");
    let doc = policy.to_doc(CLUSTER).unwrap();
    assert_eq!(doc.not_before.unwrap(), "2027-03-14T00:00:00-05:00");
    assert_eq!(doc.not_after.unwrap(), "2027-03-14T23:59:59-04:00");
}

#[test]
fn a_later_table_is_the_same_until_the_old_one_has_under_five_years_left() {
    let old = mornings("Europe/London", NOW);
    for (years, is_same) in [(0, true), (1, true), (4, true), (6, false), (11, false)] {
        let now = NOW + years * YEAR + 3 * DAY;
        let new = mornings("Europe/London", now);
        assert_eq!(old.same_rules_as(&new, now.into()), is_same, "{years}");
        assert_eq!(new.same_rules_as(&old, now.into()), is_same, "{years}");
        assert_eq!(changes(&old, &new, CLUSTER).is_empty(), is_same, "{years}");
    }
}

#[test]
fn a_table_from_an_older_database_is_not_the_same() {
    let new = mornings("Europe/London", NOW);
    let mut rules = new.resolved();
    rules.offsets.entries[5].start += 7 * DAY;
    let old = CompiledPolicy::from_bytes(crate::policy::encoding::encode(&rules)).unwrap();
    assert!(!old.same_rules_as(&new, NOW.into()));
    assert_eq!(changes(&old, &new, CLUSTER)[0].direction, Direction::Looser);
}
