use crate::layout::{Hours, Scope, Section, UtcOffset};
use crate::{DAY, Denial, MINUTE, Policy, Timestamp};

/// 1 January 1970 was a Thursday, and Monday is day 0.
const EPOCH_WEEKDAY: u32 = 3;

/// Seconds by which the policy's time zone is ahead of UTC at `now`.
#[inline(always)]
pub fn utc_offset(policy: &Policy, now: Timestamp) -> Result<i32, Denial> {
    let offsets: &[UtcOffset] = policy.section(Section::UtcOffsets)?;
    let begun = offsets.partition_point(|offset| offset.start <= now);
    match begun.checked_sub(1).and_then(|last| offsets.get(last)) {
        Some(offset) if now < policy.header.offsets_end => Ok(offset.seconds),
        _ => Err(Denial::HoursUnknown),
    }
}

/// Whether the wall clock at `now` is within one of the scope's hours.
#[inline(never)]
pub fn is_open(policy: &Policy, scope: &Scope, now: Timestamp) -> Result<bool, Denial> {
    let local = now.checked_add_signed(utc_offset(policy, now)?);
    let local = local.ok_or(Denial::HoursUnknown)?;
    let minute = (local % DAY / MINUTE) as u16;
    let today = 1 << ((local / DAY + EPOCH_WEEKDAY) % 7);
    let yesterday = 1 << ((local / DAY + EPOCH_WEEKDAY + 6) % 7);
    let all: &[Hours] = policy.array(&scope.hours)?;
    Ok(all.iter().any(|hours| {
        let started_today = hours.days & today != 0 && minute >= hours.start;
        if hours.start < hours.end {
            started_today && minute < hours.end
        } else {
            started_today || hours.days & yesterday != 0 && minute < hours.end
        }
    }))
}
