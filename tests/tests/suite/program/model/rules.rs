//! Random policies, and the files that say the same.

use crate::program::*;
use rand::prelude::*;
use std::collections::BTreeMap;

pub const FOREVER: i64 = i64::MAX / 4;
const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const ZONES: [&str; 4] = ["UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Sol,
    Usdc,
    Usd,
    Rate,
}

impl Measure {
    /// Caps and amounts are small multiples of this, about a dollar, so that they often meet exactly.
    pub fn step(self) -> u64 {
        match self {
            Measure::Sol => SOL / 100,
            Measure::Usdc | Measure::Usd => TOKEN,
            Measure::Rate => 1,
        }
    }

    fn write(self, amount: u64) -> String {
        match self {
            Measure::Sol => format!("\"{}.{:09}\"", amount / SOL, amount % SOL),
            _ => (amount / self.step()).to_string(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Limit {
    pub per_tx: Option<u64>,
    /// Caps by their length in seconds.
    pub windows: BTreeMap<i64, u64>,
    pub approve_above: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Opening {
    /// Monday is 0.
    pub days: Vec<usize>,
    pub start_minute: i64,
    pub minutes: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub name: &'static str,
    pub allow: Option<Vec<Pubkey>>,
    pub hours: Option<Vec<Opening>>,
    pub asks_outside_hours: bool,
    pub limits: BTreeMap<Measure, Limit>,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub is_shared: bool,
    pub zone: &'static str,
    pub not_before: Option<i64>,
    pub not_after: Option<i64>,
    pub deny: Vec<Pubkey>,
    pub approval_window: i64,
    /// Lamports a day.
    pub top_up: u64,
    pub common: Scope,
    pub lanes: Vec<Scope>,
}

/// Makes random rules about a few people.
pub struct Author<'a> {
    pub rng: &'a mut StdRng,
    pub people: &'a [Pubkey],
    pub now: i64,
}

impl Author<'_> {
    fn rules(&mut self, is_shared: bool) -> Rules {
        let mut names = ["a", "b", "c"];
        names.shuffle(self.rng);
        let lanes = if is_shared { 0 } else { self.pick(&[0, 0, 1, 2, 3]) };
        let soon = self.now + self.rng.random_range(1..i64::from(DAY));
        Rules {
            is_shared,
            zone: self.pick(&ZONES),
            not_before: self.rng.random_bool(0.04).then_some(soon),
            not_after: self.rng.random_bool(0.04).then_some(soon + 3_600),
            deny: self.some_people(0.06),
            approval_window: self.pick(&[600, 3_600, 86_400]),
            top_up: if is_shared { 0 } else { self.pick(&[0, 4_000_000, 10_000_000]) },
            common: self.scope("", if is_shared { 0.5 } else { 0.88 }),
            lanes: names[..lanes].iter().map(|name| self.scope(name, 0.4)).collect(),
        }
    }

    /// Mostly the same rules, so that there are counters to carry over.
    pub fn edit(&mut self, old: &Rules, is_shared: bool) -> Rules {
        let mut new = self.rules(is_shared);
        for scope in std::iter::once(&mut new.common).chain(&mut new.lanes) {
            let before = old.scopes().filter(|before| before.name == scope.name);
            for (measure, limit) in before.flat_map(|before| &before.limits) {
                let mut limit = limit.clone();
                if self.rng.random_bool(0.3)
                    && let Some((_, max)) = limit.windows.pop_first()
                {
                    limit.windows.insert(self.length(*measure), max);
                }
                if self.rng.random_bool(0.6) {
                    scope.limits.insert(*measure, limit);
                }
            }
        }
        new
    }

    fn scope(&mut self, name: &'static str, asset_odds: f64) -> Scope {
        use Measure::*;
        let mut limits = BTreeMap::new();
        for (measure, odds) in [(Sol, asset_odds), (Usdc, asset_odds), (Usd, 0.25), (Rate, 0.2)] {
            if self.rng.random_bool(odds) {
                limits.insert(measure, self.limit(measure));
            }
        }
        Scope {
            name,
            allow: self.rng.random_bool(0.2).then(|| self.some_people(0.8)),
            hours: self.rng.random_bool(0.2).then(|| vec![self.opening(), self.opening()]),
            asks_outside_hours: self.rng.random(),
            limits,
        }
    }

    fn limit(&mut self, measure: Measure) -> Limit {
        let mut limit = Limit::default();
        for _ in 0..self.rng.random_range(1..=2) {
            let steps = if measure == Measure::Rate { 2..8 } else { 15..120 };
            limit
                .windows
                .insert(self.length(measure), self.rng.random_range(steps) * measure.step());
        }
        if measure != Measure::Rate {
            let [per_tx, threshold] = [5..14, 4..25].map(|steps| {
                self.rng.random_bool(0.3).then(|| self.rng.random_range(steps) * measure.step())
            });
            (limit.per_tx, limit.approve_above) = (per_tx, threshold);
        }
        limit
    }

    fn length(&mut self, measure: Measure) -> i64 {
        match measure {
            Measure::Rate => self.pick(&[60, 601, 3_600]),
            _ => self.pick(&[1_000, 21_600, DAY.into(), WEEK.into(), MONTH.into(), FOREVER]),
        }
    }

    fn opening(&mut self) -> Opening {
        let mut days: Vec<_> = (0..7).filter(|_| self.rng.random_bool(0.7)).collect();
        days.extend(days.is_empty().then_some(0));
        let [start_minute, minutes] =
            [0..96, 20..96].map(|range| 15 * self.rng.random_range(range));
        Opening { days, start_minute, minutes }
    }

    fn some_people(&mut self, odds: f64) -> Vec<Pubkey> {
        self.people.iter().copied().filter(|_| self.rng.random_bool(odds)).collect()
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(self.rng).unwrap()
    }
}

impl Rules {
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        std::iter::once(&self.common).chain(&self.lanes)
    }

    pub fn file(&self) -> String {
        let mut lines = vec![
            format!("timezone = {:?}\ndeny = {}", self.zone, list(&self.deny)),
            format!("approval.window = \"{}s\"", self.approval_window),
        ];
        for (key, second) in [("not_before", self.not_before), ("not_after", self.not_after)] {
            let moment = second.map(|second| jiff::Timestamp::from_second(second).unwrap());
            lines.extend(moment.map(|moment| format!("{key} = \"{moment}\"")));
        }
        if !self.is_shared {
            let top_up = Measure::Sol.write(self.top_up);
            lines.push(format!("fee_top_up = {top_up}\napproval.max_waiting = 255"));
        }
        self.common.write(&mut lines);
        for lane in &self.lanes {
            lines.push(format!("[[lanes]]\nname = {:?}", lane.name));
            lane.write(&mut lines);
        }
        lines.join("\n")
    }
}

impl Scope {
    fn write(&self, lines: &mut Vec<String>) {
        lines.extend(self.allow.as_ref().map(|allow| format!("allow = {}", list(allow))));
        if let Some(hours) = &self.hours {
            let hours: Vec<_> = hours.iter().map(Opening::table).collect();
            lines.push(format!("hours = [{}]", hours.join(", ")));
            lines.extend(self.asks_outside_hours.then(|| "outside_hours = \"ask\"".into()));
        }
        for (measure, limit) in &self.limits {
            let table = match measure {
                Measure::Rate => "rate".into(),
                _ => format!("limits.{}", format!("{measure:?}").to_uppercase()),
            };
            let named = [
                ("per_tx", limit.per_tx),
                ("approve_above", limit.approve_above),
                ("lifetime", limit.windows.get(&FOREVER).copied()),
            ];
            for (key, max) in named {
                lines.extend(max.map(|max| format!("{table}.{key} = {}", measure.write(max))));
            }
            let window = |(length, max): (_, &u64)| {
                format!("{{ length = \"{length}s\", max = {} }},", measure.write(*max))
            };
            let windows: String = limit.windows.range(..FOREVER).map(window).collect();
            lines.push(format!("{table}.windows = [{windows}]"));
        }
    }
}

impl Opening {
    fn table(&self) -> String {
        let days: Vec<_> = self.days.iter().map(|day| DAYS[*day]).collect();
        let [start, end] = [self.start_minute, self.start_minute + self.minutes]
            .map(|minute| format!("{:02}:{:02}", minute / 60 % 24, minute % 60));
        format!("{{ days = {days:?}, start = {start:?}, end = {end:?} }}")
    }
}
