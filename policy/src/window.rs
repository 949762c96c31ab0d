use crate::{LIFETIME, Seconds, Timestamp};
use bytemuck::{Pod, Zeroable};

/// A window's length is cut into this many steps, and spends within one step merge.
const STEPS: u64 = 24;
/// A window overlaps at most this many steps.
const SLOTS: usize = STEPS as usize + 1;
const NEWEST: usize = SLOTS - 1;

/// A rolling counter of tokens, dollars or spends. All zeros is an empty one.
///
/// It holds the last 25 steps in which something was spent, oldest first. A merged slot takes the
/// later time, so a spend may count up to a 24th of the length too long, and never too briefly.
///
/// Running totals wrap on purpose. Only their differences are used, and those never exceed a cap.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Window {
    slots: [Slot; SLOTS],
    total: u64,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
struct Slot {
    time: Timestamp,
    total_before: u64,
}

impl Window {
    /// The sum of the spends that still count at `now`.
    #[inline(always)]
    pub fn used(&self, length: Seconds, now: Timestamp) -> u64 {
        // What was spent at or before this moment no longer counts.
        let cutoff = i64::from(self.clamp(now)) - i64::from(length);
        let counts = |slot: &Slot| i64::from(slot.time) > cutoff;
        if !counts(&self.slots[NEWEST]) {
            return 0;
        }
        // An unrolled bisection for the oldest slot that counts.
        let mut oldest = 0;
        for step in [12, 6, 3, 2, 1] {
            if !counts(&self.slots[oldest + step - 1]) {
                oldest += step;
            }
        }
        self.total.wrapping_sub(self.slots[oldest].total_before)
    }

    /// Adds a spend if the window then holds no more than `max`, and says whether it did.
    #[inline(never)]
    pub(crate) fn admit(&mut self, length: Seconds, max: u64, now: Timestamp, amount: u64) -> bool {
        let fits = amount <= max && self.used(length, now) <= max - amount;
        if fits {
            self.record(length, now, amount);
        }
        fits
    }

    /// Adds a spend. The caller has checked that [`Window::used`] plus `amount` fits in a `u64`.
    #[inline(always)]
    fn record(&mut self, length: Seconds, now: Timestamp, amount: u64) {
        let now = self.clamp(now);
        let step = |time| (u64::from(time) * STEPS).checked_div(length.into());
        if step(now) != step(self.slots[NEWEST].time) {
            // One syscall shifts them all, which is cheaper than the index arithmetic of a ring.
            self.slots.copy_within(1.., 0);
            self.slots[NEWEST].total_before = self.total;
        }
        self.slots[NEWEST].time = now;
        self.total = self.total.wrapping_add(amount);
    }

    /// The first moment from `now` on at which at most `allowed` still counts, if there is one.
    pub fn falls_to(&self, length: Seconds, now: Timestamp, allowed: u64) -> Option<Timestamp> {
        if self.used(length, now) <= allowed {
            return Some(now);
        }
        if length == LIFETIME {
            return None;
        }
        self.entries()
            .filter_map(|(time, _)| time.checked_add(length))
            .find(|&end| end > now && self.used(length, end) <= allowed)
    }

    /// The same spends, regrouped for a window of another length.
    pub(crate) fn resized(&self, length: Seconds) -> Window {
        let mut resized = Window::zeroed();
        for (time, amount) in self.entries() {
            // The total starts at zero, so keeping it from wrapping keeps every sum in range.
            resized.record(length, time, amount.min(u64::MAX - resized.total));
        }
        resized
    }

    /// The time and amount of each slot in use, oldest first.
    #[inline(always)]
    fn entries(&self) -> impl Iterator<Item = (Timestamp, u64)> {
        self.slots.iter().enumerate().filter_map(|(index, slot)| {
            let after = self.slots.get(index + 1).map_or(self.total, |next| next.total_before);
            let amount = after.wrapping_sub(slot.total_before);
            (amount > 0).then_some((slot.time, amount))
        })
    }

    /// The cluster's clock can step back; a window's never does.
    #[inline(always)]
    fn clamp(&self, now: Timestamp) -> Timestamp {
        now.max(self.slots[NEWEST].time)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;
    use crate::{DAY, HOUR, MONTH};
    use rand::{Rng, SeedableRng, rngs::StdRng};
    use std::vec::Vec;

    const START: Timestamp = 1_800_000_000;

    #[test]
    fn a_lone_spend_stops_counting_after_exactly_its_length() {
        let mut window = Window::zeroed();
        window.record(DAY, START, 7);
        assert_eq!(window.used(DAY, START + DAY - 1), 7);
        assert_eq!(window.used(DAY, START + DAY), 0);
        assert_eq!(window.falls_to(DAY, START, 6), Some(START + DAY));
    }

    #[test]
    fn a_clock_that_steps_back_frees_nothing_early() {
        let mut window = Window::zeroed();
        window.record(DAY, START, 1);
        window.record(DAY, START - HOUR, 2);
        assert_eq!(window.used(DAY, START + DAY - 1), 3);
    }

    #[test]
    fn nothing_leaves_a_lifetime_window() {
        let mut window = Window::zeroed();
        for month in 0..900 {
            window.record(LIFETIME, START + month * MONTH, 1);
        }
        assert_eq!(window.used(LIFETIME, Timestamp::MAX - 1), 900);
        assert_eq!(window.falls_to(LIFETIME, START, 0), None);
    }

    #[test]
    fn a_resized_window_keeps_its_spends() {
        let mut window = Window::zeroed();
        for hour in 0..20 {
            window.record(DAY, START + hour * HOUR, 10);
        }
        let now = START + 19 * HOUR;
        assert_eq!(window.resized(MONTH).used(MONTH, now + 2 * DAY), 200);
        assert_eq!(window.resized(2 * HOUR).used(2 * HOUR, now), 20);
    }

    #[test]
    fn window_agrees_with_a_naive_list_of_spends() {
        for seed in 0..200 {
            let mut rng = StdRng::seed_from_u64(seed);
            let length = [1, 7, 60, 1_000, HOUR, DAY, MONTH][rng.random_range(0..7)];
            let cap = [100, 1_000_000, u64::MAX][rng.random_range(0..3)];
            let pace = [length / 100, length / 20, length / 3][rng.random_range(0..3)];
            let (mut window, mut now) = (Window::zeroed(), START);
            let mut spends: Vec<(Timestamp, u64)> = Vec::new();
            for _ in 0..400 {
                now += rng.random_range(0..=pace + 1);
                let within = |span: Seconds| -> u128 {
                    let recent = spends.iter().filter(|(time, _)| time + span > now);
                    recent.map(|(_, amount)| u128::from(*amount)).sum()
                };
                let used = window.used(length, now);
                assert!(u128::from(used) >= within(length), "seed {seed} forgot a spend");
                assert!(u128::from(used) <= within(length + length / 24), "seed {seed} held on");
                let amount = rng.random_range(1..=cap / 20);
                if amount <= cap - used {
                    window.record(length, now, amount);
                    spends.push((now, amount));
                } else {
                    let retry = window.falls_to(length, now, cap - amount).unwrap();
                    assert!(window.used(length, retry) <= cap - amount);
                    assert!(window.used(length, retry - 1) > cap - amount);
                }
            }
        }
    }
}
