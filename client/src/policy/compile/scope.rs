//! The rules that the common scope and a lane both have: lists, hours, limits and rate.

use super::Compiler;
use crate::Result;
use crate::policy::notes::{MAX_NAME, check_name};
use crate::policy::rules::{self, *};
use crate::policy::{Amount, Day, Hours, Lane, Limits, ListEntry, OutsideHours, Rate};
use crate::policy::{TimeOfDay, WindowCap};
use crate::text::{format_duration, quoted};
use bursar_policy::Seconds;
use bursar_policy::layout::{Cap, MAX_HOURS, MAX_LIST_ENTRIES};
use std::collections::{BTreeMap, BTreeSet};

impl Compiler<'_> {
    /// `prefix` starts the scope's keys, and `common` is given for a lane.
    pub(super) fn scope(&self, prefix: &str, lane: &Lane, common: Option<&Scope>) -> Result<Scope> {
        let key = |name| format!("{prefix}{name}");
        let enforces_allow = lane.allowlist_only.unwrap_or(lane.allow.is_some());
        let allow = lane.allow.as_deref().or(enforces_allow.then_some(&[]));
        if lane.outside_hours.is_some() && lane.hours.is_none() {
            return Err(self.error(&key("outside_hours"), "There are no `hours` beside this."));
        }
        let mut limits = self.limits(&key("limits"), &lane.limits, common)?;
        if lane.rate != Rate::default() {
            limits.insert(Measure::Rate, self.rate(&key("rate"), &lane.rate)?);
        }
        Ok(Scope {
            allow: allow.map(|entries| self.list(&key("allow"), entries)).transpose()?,
            enforces_allow,
            hours: lane.hours.as_ref().map(|all| self.hours(&key("hours"), all)).transpose()?,
            asks_outside_hours: lane.outside_hours == Some(OutsideHours::Ask),
            limits,
            ..Scope::default()
        })
    }

    /// An address that is listed twice keeps the first name that it is given.
    pub(super) fn list(&self, key: &str, entries: &[ListEntry]) -> Result<List> {
        let mut list = List::new();
        for (index, entry) in entries.iter().enumerate() {
            let kept = list.entry(rules::key(&entry.address)).or_default();
            if let Some(name) = entry.name.as_ref().filter(|name| !name.trim().is_empty()) {
                let name = self.at(&format!("{key}[{index}]"), check_name(name, MAX_NAME))?;
                kept.get_or_insert_with(|| name.to_owned());
            }
        }
        self.at_most(key, list.len(), MAX_LIST_ENTRIES, "addresses in a list")?;
        Ok(list)
    }

    fn hours(&self, key: &str, all: &[Hours]) -> Result<Vec<Opening>> {
        let mut openings = BTreeSet::new();
        for (index, Hours { days, start, end }) in all.iter().enumerate() {
            let refuse = |field, why| Err(self.error(&format!("{key}[{index}].{field}"), why));
            let bits = |days: &Vec<Day>| days.iter().fold(0, |bits, day| bits | day.bit());
            let days = days.as_ref().map_or(Day::EVERY, bits);
            if days == 0 {
                return refuse("days", "Name at least one day, or leave `days` out for every day.");
            }
            if *start == TimeOfDay::END_OF_DAY {
                return refuse("start", "Hours cannot start at 24:00. Use 00:00 of the next day.");
            }
            if start == end {
                return refuse("end", "This equals `start`. A whole day is 00:00 to 24:00.");
            }
            let end = if *end == TimeOfDay(0) { TimeOfDay::END_OF_DAY } else { *end };
            openings.insert(Opening { days, start: *start, end });
        }
        self.at_most(key, openings.len(), MAX_HOURS, "windows of hours")?;
        Ok(openings.into_iter().collect())
    }

    fn limits(
        &self,
        key: &str,
        tables: &BTreeMap<String, Limits>,
        common: Option<&Scope>,
    ) -> Result<BTreeMap<Measure, Limit>> {
        let (mut limits, mut names) = (BTreeMap::new(), BTreeMap::new());
        for (name, table) in tables {
            let key = format!("{key}.{name}");
            let measure = self.at(&key, self.doc.measure(name, self.target.cluster))?;
            if let Some(other) = names.insert(measure, name) {
                let cause = format!("This is the same asset as {}. Keep one table.", quoted(other));
                return Err(self.error(&key, cause));
            }
            let decimals = self.at(&key, self.decimals(measure))?;
            limits.insert(measure, self.limit(&key, table, decimals)?);
        }
        let is_capped = |measure| {
            let inherited = common.and_then(|common| common.limit(measure));
            limits.get(&measure).into_iter().chain(inherited).any(Limit::has_cap)
        };
        for (measure, name) in names {
            let is_bounded = match measure {
                Measure::Asset(_) => is_capped(measure) || is_capped(Measure::Usd),
                _ => limits[&measure].has_cap(),
            };
            if !is_bounded {
                let fix = "This has no cap, which would mean unlimited. Add one, such as `daily`, \
                           or remove the table.";
                return Err(self.error(&format!("{key}.{name}"), fix));
            }
        }
        Ok(limits)
    }

    fn limit(&self, key: &str, table: &Limits, decimals: u8) -> Result<Limit> {
        let units = |amount: &Amount| amount.to_units(decimals);
        let field = |name, amount: &Option<Amount>| {
            self.at(&format!("{key}.{name}"), amount.as_ref().map(units).transpose())
        };
        let mut caps = self.windows(key, &table.named(), &table.windows, units)?;
        if let Some(max) = field("approve_above", &table.approve_above)? {
            let window = self.doc.approval.window.map(|window| window.0);
            let length = window.unwrap_or(DEFAULT_APPROVAL_WINDOW);
            caps.insert(Counter { counts: Cap::UNAPPROVED, length }, max);
        }
        if caps.keys().any(|counter| counter.length == 0) {
            return Err(self.error("approval.window", "A window must be at least a second long."));
        }
        match field("per_tx", &table.per_tx)? {
            // The program reads this number as no cap at all.
            Some(u64::MAX) => Err(self.error(&format!("{key}.per_tx"), "The amount is too large.")),
            per_tx => Ok(Limit { is_set: true, per_tx, caps }),
        }
    }

    fn rate(&self, key: &str, rate: &Rate) -> Result<Limit> {
        let caps = self.windows(key, &rate.named(), &rate.windows, |count| Ok(count.0))?;
        Ok(Limit { is_set: true, per_tx: None, caps })
    }

    fn windows<T>(
        &self,
        key: &str,
        named: &[(&str, Seconds, &Option<T>)],
        others: &[WindowCap<T>],
        units: impl Fn(&T) -> Result<u64>,
    ) -> Result<BTreeMap<Counter, u64>> {
        let named = named.iter().filter_map(|(name, length, max)| {
            Some((format!("{key}.{name}"), *length, max.as_ref()?))
        });
        let others = others.iter().enumerate().map(|(index, window)| {
            (format!("{key}.windows[{index}]"), window.length.0, &window.max)
        });
        let mut caps = BTreeMap::new();
        for (key, length, max) in named.chain(others) {
            if length == 0 {
                return Err(self.error(&key, "A window must be at least a second long."));
            }
            let max = self.at(&key, units(max))?;
            if caps.insert(Counter { counts: Cap::ALL, length }, max).is_some() {
                let cause = format!("There is already a cap on {}.", format_duration(length));
                return Err(self.error(&key, cause));
            }
        }
        Ok(caps)
    }
}
