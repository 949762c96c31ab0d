//! Time zones: the table of UTC offsets that the program reads, and dates on the wall clock.

use crate::text::quoted;
use crate::{Error, Result};
use bursar_policy::layout::UtcOffset;
use bursar_policy::{DAY, Seconds, Timestamp};
use jiff::civil;
use jiff::tz::{TimeZone, TimeZoneDatabase};

/// Ten years.
const TABLE_LENGTH: Seconds = 3_653 * DAY;
/// A table with less than five years to run is worth replacing.
const RENEW_WITHIN: Seconds = TABLE_LENGTH / 2;
/// A table starts at most this long before it is compiled, in case the cluster's clock is behind.
const LEAD: Seconds = 2 * DAY;

/// Looks a zone up in the bundled database, so that every machine compiles the same bytes.
pub(super) fn zone_named(name: &str) -> Result<TimeZone> {
    let zone = TimeZoneDatabase::bundled().get(name.trim()).ok();
    zone.filter(|zone| zone.iana_name().is_some()).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not an IANA time zone such as \"America/New_York\" or \"UTC\".",
            quoted(name)
        ))
    })
}

/// A zone's offsets from one moment to another. A policy without hours has an empty one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct OffsetTable {
    pub entries: Vec<UtcOffset>,
    pub end: Timestamp,
}

impl OffsetTable {
    /// Starts at a UTC midnight, so that a file compiles to the same bytes all day.
    pub fn new(zone: &TimeZone, now: i64) -> Result<Self> {
        let now = Timestamp::try_from(now)
            .map_err(|_| Error::invalid("The clock is not between the years 1970 and 2106."))?;
        let start = (now - now % DAY).saturating_sub(LEAD - DAY);
        let end = now.saturating_sub(now % DAY).saturating_add(TABLE_LENGTH + DAY);
        let first = UtcOffset { start, seconds: zone.to_offset(instant(start)).seconds() };
        let later = zone.following(instant(start)).map_while(|change| {
            let start = change.timestamp().as_second().try_into().ok().filter(|at| *at < end)?;
            Some(UtcOffset { start, seconds: change.offset().seconds() })
        });
        let mut entries: Vec<_> = std::iter::once(first).chain(later).collect();
        entries.dedup_by_key(|entry| entry.seconds);
        Ok(OffsetTable { entries, end })
    }

    pub fn start(&self) -> Timestamp {
        self.entries.first().map_or(0, |first| first.start)
    }

    /// The latest moment at which the table can have been compiled.
    pub fn compiled_by(&self) -> Timestamp {
        self.start().saturating_add(LEAD)
    }

    /// Whether the table covers `now` and the five years after it.
    pub fn is_fresh_at(&self, now: Timestamp) -> bool {
        self.start() <= now && self.end.saturating_sub(now) >= RENEW_WITHIN
    }

    /// Whether the two give the same offset at every moment from `from` on that both cover.
    pub fn agrees_with(&self, other: &Self, from: Timestamp) -> bool {
        let covered = from.max(self.start()).max(other.start())..self.end.min(other.end);
        let changes = self.entries.iter().chain(&other.entries).map(|entry| entry.start);
        let mut moments = changes.chain([covered.start]).filter(|at| covered.contains(at));
        moments.all(|at| self.offset_at(at) == other.offset_at(at))
    }

    fn offset_at(&self, moment: Timestamp) -> Option<i32> {
        let begun = self.entries.partition_point(|entry| entry.start <= moment);
        self.entries[..begun].last().map(|entry| entry.seconds)
    }
}

/// Which second of a day a bare date stands for.
#[derive(Clone, Copy)]
pub(super) enum DayEdge {
    First,
    Last,
}

/// Reads a date, or a date and time. One with no offset is on the wall clock of `zone`.
pub(super) fn parse_moment(
    text: &str,
    zone: Option<&TimeZone>,
    edge: DayEdge,
) -> Result<Timestamp> {
    const DATE_LENGTH: usize = "2030-01-31".len();
    let text = text.trim();
    let refuse = |why: &str| Error::invalid(format!("{} {why}.", quoted(text)));
    let out_of_range = || refuse("is not a whole second between the years 1970 and 2106");
    let moment = match (text.parse::<jiff::Timestamp>(), text.parse::<civil::DateTime>(), zone) {
        (Ok(moment), ..) => moment,
        // A zone in brackets would otherwise be ignored.
        (_, local, _) if local.is_err() || text.contains('[') => {
            return Err(refuse("is not a date such as 2030-01-31 or 2030-01-31T17:00:00Z"));
        }
        (_, Ok(local), Some(zone)) if text.len() > DATE_LENGTH => {
            zone.to_ambiguous_timestamp(local).unambiguous().map_err(|_| {
                refuse("is skipped or repeated when the clocks change; add its UTC offset")
            })?
        }
        (_, Ok(midnight), Some(zone)) => {
            let moment = match edge {
                DayEdge::First => zone.to_timestamp(midnight),
                DayEdge::Last => midnight
                    .tomorrow()
                    .and_then(|next| zone.to_timestamp(next))
                    .and_then(|next| jiff::Timestamp::from_second(next.as_second() - 1)),
            };
            moment.map_err(|_| out_of_range())?
        }
        _ => {
            return Err(refuse(
                "has no UTC offset; set `timezone`, or write it like 2030-01-31T17:00:00Z",
            ));
        }
    };
    let second = moment.as_second().try_into().ok();
    second.filter(|_| moment.subsec_nanosecond() == 0).ok_or_else(out_of_range)
}

/// Writes a moment on the wall clock of `zone`, with the offset that makes it exact anywhere.
pub(super) fn format_moment(moment: Timestamp, zone: Option<&str>) -> String {
    let moment = instant(moment);
    let offset = zone.and_then(|name| zone_named(name).ok()).map(|zone| zone.to_offset(moment));
    match offset {
        Some(offset) if offset.seconds() != 0 && offset.seconds() % 60 == 0 => {
            moment.display_with_offset(offset).to_string()
        }
        _ => moment.to_string(),
    }
}

fn instant(moment: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_second(moment.into()).expect("jiff covers the years 1970 to 2106")
}
