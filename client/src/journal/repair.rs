//! The journal's side of a rebuild: set the book aside, and copy back what is authentic.

use super::anchor::Head;
use super::book::{Book, body_of};
use super::chain::Draft;
use super::store::{BookState, Entry, Store};
use super::verify::BATCH_ENTRIES;
use super::{INTENT, Journal, MARK, Mark, Record, WalletId, held, within};
use crate::{ErrorCode, Result};
use jiff::Timestamp;
use std::sync::Arc;
use std::time::Duration;

/// Renaming takes time in proportion to the book.
const ARCHIVE_TIMEOUT: Duration = Duration::from_secs(3600);
/// After so many unreadable positions in a row, the rest of a broken file is given up.
const UNREADABLE_RUN: u32 = 4096;
const UNFINISHED: &str = "A rebuild of the journal has not finished";

/// Lets one rebuild write to a stopped book. A later rebuild voids it.
pub(super) struct Pass {
    pub damage: String,
    pub epoch: i64,
}

/// A rebuild under way. Until it has finished, even after a crash, sends stay stopped.
pub(crate) struct Repair {
    /// The new, empty book.
    pub book: Arc<Book>,
    /// The name under which the old rows are kept.
    pub archive: String,
    /// How many entries the old book had, if that is certain.
    pub had: Option<u64>,
}

impl Journal {
    /// Stops the wallet's book and moves its rows to an archive.
    pub(crate) async fn begin_repair(&self, wallet: WalletId) -> Result<Repair> {
        let old = self.book(wallet);
        let (known, head) = (old.known_head().unwrap_or_default(), old.head().await.ok());
        let before = old.ask(old.store().state(&old.name)).await?;
        // What an unfinished rebuild wrote says nothing of the book before it.
        let is_whole = before.is_some_and(|state| !state.damage.starts_with(UNFINISHED));
        let had = head.filter(|head| is_whole && head.follows(&known).is_ok());
        let last_epoch = known.max(head.unwrap_or_default()).epoch;
        let epoch = Timestamp::now().as_microsecond().max(last_epoch + 1);
        let damage =
            format!("{UNFINISHED} ({epoch}). Wait for it, or run `bursar audit rebuild` again.");
        let archive = format!("{}{epoch}", old.archive_prefix());
        let state = BookState { key_id: self.shared.key_id.clone(), damage: damage.clone() };
        within(ARCHIVE_TIMEOUT, old.store().archive(&old.name, &archive, &state)).await?;
        held(&old.memory).unreported = None;
        old.anchor_at(Head::default()).await?;

        let repair = Some(Pass { damage, epoch });
        let book = Arc::new(Book { repair, ..Book::new(Arc::clone(&self.shared), wallet) });
        let began = Draft::new("rebuild".into(), &serde_json::json!({ "archive": archive }))?;
        book.write(vec![began]).await?;
        Ok(Repair { book, archive, had: had.map(|head| head.position) })
    }
}

impl Repair {
    /// Copies back the authentic records and marks of every old book of the wallet, oldest first.
    ///
    /// `other` is offered each other entry, and told whether its book is whole up to it. Returns
    /// how many entries were authentic in the newest book that had any.
    pub async fn salvage(
        &self,
        other: impl Fn(&Entry, bool) -> Result<Option<Draft>> + Sync,
    ) -> Result<u64> {
        let (book, mut newest) = (&self.book, 0);
        let mut sources: Vec<(&dyn Store, String)> = Vec::new();
        for wreck in &book.shared.wrecks {
            let mut names = book.ask(wreck.books(&book.archive_prefix())).await.unwrap_or_default();
            names.sort();
            names.push(book.name.clone());
            sources.extend(names.into_iter().map(|name| (&**wreck, name)));
        }
        let mut names = book.ask(book.store().books(&book.archive_prefix())).await?;
        names.sort();
        sources.extend(names.into_iter().map(|name| (book.store(), name)));
        for (store, name) in sources {
            let salvaged = self.salvage_from(store, &name, &other).await?;
            if salvaged > 0 {
                newest = salvaged;
            }
        }
        Ok(newest)
    }

    async fn salvage_from(
        &self,
        store: &dyn Store,
        name: &str,
        other: &(impl Fn(&Entry, bool) -> Result<Option<Draft>> + Sync),
    ) -> Result<u64> {
        let (book, mut salvaged) = (&self.book, 0);
        let is_wreck = !std::ptr::addr_eq(store, book.store());
        let (mut after, mut limit, mut unreadable) = (0, BATCH_ENTRIES, 0);
        while unreadable < UNREADABLE_RUN {
            let entries = match book.ask(store.scan(name, after, limit)).await {
                Ok(entries) => entries,
                Err(error) if error.code == ErrorCode::JournalCorrupt => {
                    // Close in on the unreadable row, and step over it.
                    (after, limit) = if limit > 1 { (after, limit / 2) } else { (after + 1, 1) };
                    unreadable += 1;
                    continue;
                }
                Err(_) if is_wreck => break,
                Err(error) => return Err(error),
            };
            let Some(last) = entries.iter().map(|entry| entry.position).max() else { break };
            let mut writes = Vec::new();
            for entry in entries.iter().filter(|entry| book.authentic(entry).is_ok()) {
                salvaged += 1;
                let draft = match entry.subject.split('/').next() {
                    Some(INTENT) => Some(body_of::<Record>(entry)?.draft()?),
                    Some(MARK) => Some(body_of::<Mark>(entry)?.draft()?),
                    _ => other(entry, salvaged == entry.position)?,
                };
                writes.extend(draft.map(|draft| vec![draft]));
            }
            book.commit(writes, false).await?;
            if last <= after {
                break;
            }
            (after, limit, unreadable) = (last, (limit * 2).min(BATCH_ENTRIES), 0);
        }
        Ok(salvaged)
    }

    /// Lets sends go on.
    pub async fn finish(self) -> Result<()> {
        let _turn = self.book.turn.lock().await;
        self.book.checkpoint(1).await?;
        self.book.commit(Vec::new(), true).await.map(drop)
    }
}

impl Book {
    fn archive_prefix(&self) -> String {
        format!("{}-archived-", self.name)
    }
}
