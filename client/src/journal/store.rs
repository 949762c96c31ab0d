//! What a database must do to hold journals. It keeps rows as they are given and judges nothing.

use crate::Result;
use async_trait::async_trait;

/// An HMAC-SHA-256.
pub type Mac = [u8; 32];

/// One link of a book's hash chain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// Counts from 1.
    pub position: u64,
    /// The key of the [`Subject`] that it is about.
    pub subject: String,
    /// The signature of a transaction by which it can be found, or nothing.
    pub signature: String,
    /// JSON.
    pub body: String,
    /// The MAC of the entry before it.
    pub previous: Mac,
    /// Covers the wallet and every other field.
    pub mac: Mac,
}

/// Points to the newest entry about one thing: an intent, a mark, an event or a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subject {
    /// Unique in its book, and ordered by its bytes.
    pub key: String,
    /// The next key in the book. It proves that none lies between, so a deleted row is noticed.
    pub next: String,
    /// The entry's position.
    pub position: u64,
    /// Rises with each entry about it.
    pub step: u64,
    /// The entry's MAC.
    pub entry_mac: Mac,
    /// What a [`Query`] can find it by.
    pub labels: Labels,
    /// Covers the wallet and every other field.
    pub mac: Mac,
}

/// The searchable columns of a [`Subject`]. One that does not apply is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// Microseconds since 1970.
    pub at: i64,
    /// What sort of thing it is.
    pub kind: String,
    /// The agent's account.
    pub agent: String,
    /// Where it stands. A subject with none is found only by its key or its intent.
    pub status: String,
    /// The mint.
    pub mint: String,
    /// The intent's id.
    pub intent: String,
}

/// Selects subjects that have a status, in falling order of time and then key.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only of this kind.
    pub kind: Option<String>,
    /// Only this agent's.
    pub agent: Option<String>,
    /// Only with one of these statuses, if there are any.
    pub statuses: Vec<String>,
    /// Only in this mint.
    pub mint: Option<String>,
    /// Only from this time on.
    pub since: Option<i64>,
    /// Only those below this time and key.
    pub before: Option<(i64, String)>,
    /// The most to return.
    pub limit: u32,
}

/// What is known of a book as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BookState {
    /// Tells a wrong key from a damaged book.
    pub key_id: String,
    /// Why it takes no more entries, or nothing.
    pub damage: String,
}

/// A book as a writer finds it once it holds the lock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locked {
    /// Its state.
    pub state: BookState,
    /// Its last entry.
    pub last: Option<Entry>,
    /// What [`Store::floor`] gives for the writer's keys.
    pub subjects: Vec<Subject>,
}

/// What one write does.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Entries to add.
    pub entries: Vec<Entry>,
    /// Subjects to add or replace.
    pub subjects: Vec<Subject>,
    /// Whether to clear the book's damage.
    pub repaired: bool,
}

/// Decides what to write. After an error, nothing is written.
pub type Plan<'a> = Box<dyn FnOnce(Locked) -> Result<Changes> + Send + 'a>;

/// Storage for any number of books, shared by any number of processes.
///
/// [`contract::run`](super::contract::run) tests an implementation. Errors must not hold secrets,
/// and have the code `JournalCorrupt` only when the stored data itself is unreadable.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Locks the book against all other writers, making it under `key_id` if it is new, and
    /// applies what `plan` returns: wholly or not at all, and durably.
    async fn write(&self, book: &str, key_id: &str, keys: &[String], plan: Plan<'_>) -> Result<()>;

    /// For each key, the subject with the greatest key that is not above it. Order and repeats do
    /// not matter.
    async fn floor(&self, book: &str, keys: &[String]) -> Result<Vec<Subject>>;

    /// The subjects that match.
    async fn select(&self, book: &str, query: &Query) -> Result<Vec<Subject>>;

    /// The subjects of all books that are labelled with one of these intents, each with its book.
    async fn by_intent(&self, intents: &[String]) -> Result<Vec<(String, Subject)>>;

    /// The entries at these positions, in any order.
    async fn entries(&self, book: &str, positions: &[u64]) -> Result<Vec<Entry>>;

    /// Up to `limit` entries after a position, in order.
    async fn scan(&self, book: &str, after: u64, limit: u32) -> Result<Vec<Entry>>;

    /// Any one entry with this signature.
    async fn by_signature(&self, book: &str, signature: &str) -> Result<Option<Entry>>;

    /// The book's state, if it exists.
    async fn state(&self, book: &str) -> Result<Option<BookState>>;

    /// Sets the book's damage, unless it has some already or is under another key.
    async fn stop(&self, book: &str, state: &BookState) -> Result<()>;

    /// In one step, moves all of a book to the name `archive` and leaves it empty, in `state`.
    async fn archive(&self, book: &str, archive: &str, state: &BookState) -> Result<()>;

    /// The names of the books that start with `prefix`, in any order.
    async fn books(&self, prefix: &str) -> Result<Vec<String>>;

    /// Lets go of its connections.
    async fn close(&self);
}
