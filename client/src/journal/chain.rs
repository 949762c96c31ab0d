//! Turning what is to be written into sealed rows. Nothing here touches a store.

use super::anchor::Head;
use super::store::{Changes, Entry, Labels, Subject};
use super::{JournalKey, corrupt, to_json};
use crate::Result;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};

/// The first key of every book. Its subject points to the last entry.
pub(super) const HEAD: &str = "!";
/// Comes after every key.
const END: &str = "~";

/// An entry that is yet to be chained.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub key: String,
    /// If given, the write is refused unless this is above the subject's step.
    pub step: Option<u64>,
    pub signature: String,
    pub labels: Labels,
    pub body: String,
}

impl Draft {
    pub fn new(key: String, body: &impl Serialize) -> Result<Draft> {
        let (signature, labels) = Default::default();
        Ok(Draft { key, step: None, signature, labels, body: to_json(body)? })
    }
}

/// Some of a book's subjects, each of them authentic.
pub(super) struct Index(BTreeMap<String, Subject>);

impl Index {
    pub fn new(key: &JournalKey, book: &str, subjects: Vec<Subject>) -> Result<Index> {
        subjects.iter().try_for_each(|subject| authentic_subject(key, book, subject))?;
        Ok(Index(subjects.into_iter().map(|subject| (subject.key.clone(), subject)).collect()))
    }

    /// The subject with the greatest key that is not above `key`, shown to be that by its link.
    pub fn floor(&self, key: &str) -> Result<&Subject> {
        let mut below = self.0.range::<str, _>((Unbounded, Included(key)));
        match below.next_back() {
            Some((_, floor)) if key < floor.next.as_str() => Ok(floor),
            Some((_, floor)) => Err(corrupt(&format!("the index row {} is missing", floor.next))),
            None => Err(corrupt("the first row of its index is missing")),
        }
    }

    /// The subject with this key, or `None` if there has provably never been one.
    pub fn get(&self, key: &str) -> Result<Option<&Subject>> {
        Ok(Some(self.floor(key)?).filter(|floor| floor.key == key))
    }

    /// The index of a book with no entries.
    pub fn empty(epoch: i64) -> Index {
        let labels = Labels { at: epoch, ..Labels::default() };
        let head = Subject { key: HEAD.into(), next: END.into(), labels, ..Subject::default() };
        Index([(HEAD.into(), head)].into())
    }
}

pub(super) fn authentic_subject(key: &JournalKey, book: &str, subject: &Subject) -> Result<()> {
    if key.made(book, subject) {
        return Ok(());
    }
    Err(corrupt(&format!("the index row {} was changed", crate::text::quoted(&subject.key))))
}

pub(super) fn authentic_entry(key: &JournalKey, book: &str, entry: &Entry) -> Result<()> {
    if key.made(book, entry) {
        return Ok(());
    }
    Err(corrupt(&format!("entry {} was changed or moved", entry.position)))
}

/// Adds entries to a book whose lock is held.
pub(super) struct Extension<'a> {
    key: &'a JournalKey,
    book: &'a str,
    index: Index,
    changed: BTreeSet<String>,
    entries: Vec<Entry>,
    pub head: Head,
}

impl<'a> Extension<'a> {
    /// Starts from the book's last entry, which must be the one that its index names.
    pub fn new(
        key: &'a JournalKey,
        book: &'a str,
        index: Index,
        last: Option<Entry>,
    ) -> Result<Self> {
        let head = Head::of(index.floor(HEAD)?);
        last.iter().try_for_each(|last| authentic_entry(key, book, last))?;
        let last = last.unwrap_or_default();
        if (last.position, last.mac) != (head.position, head.mac) {
            let (found, expected) = (last.position, head.position);
            return Err(corrupt(&format!("its last entry, {found}, is not its head, {expected}")));
        }
        Ok(Extension { key, book, index, changed: BTreeSet::new(), entries: Vec::new(), head })
    }

    /// Adds all of the drafts, or none if the step of one is taken.
    pub fn add(&mut self, drafts: Vec<Draft>) -> Result<bool> {
        for draft in &drafts {
            let held = self.index.get(&draft.key)?;
            if held.zip(draft.step).is_some_and(|(held, step)| step <= held.step) {
                return Ok(false);
            }
        }
        drafts.into_iter().try_for_each(|draft| self.add_one(draft)).map(|()| true)
    }

    fn add_one(&mut self, Draft { key, step, signature, labels, body }: Draft) -> Result<()> {
        let (position, previous) = (self.head.position + 1, self.head.mac);
        let mut entry =
            Entry { position, subject: key.clone(), signature, body, previous, mac: [0; 32] };
        entry.mac = self.key.seal(self.book, &entry);
        (self.head.position, self.head.mac) = (position, entry.mac);

        let floor = self.index.floor(&key)?.clone();
        let step = step.unwrap_or(if floor.key == key { floor.step + 1 } else { 0 });
        let next = floor.next.clone();
        if floor.key != key {
            self.put(Subject { next: key.clone(), ..floor });
        }
        self.put(Subject { key, next, position, step, entry_mac: entry.mac, labels, mac: [0; 32] });
        self.entries.push(entry);
        Ok(())
    }

    fn put(&mut self, subject: Subject) {
        self.changed.insert(subject.key.clone());
        self.index.0.insert(subject.key.clone(), subject);
    }

    pub fn finish(mut self) -> Result<Changes> {
        if !self.entries.is_empty() {
            let head = self.index.floor(HEAD)?.clone();
            self.put(Subject { position: self.head.position, entry_mac: self.head.mac, ..head });
        }
        let changed = self.index.0.into_values().filter(|row| self.changed.contains(&row.key));
        let sealed = changed.map(|row| Subject { mac: self.key.seal(self.book, &row), ..row });
        Ok(Changes { subjects: sealed.collect(), entries: self.entries, repaired: false })
    }
}
