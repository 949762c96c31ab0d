//! Killing a sender at a chosen stage.

use super::*;
use bursar_client::journal::{BookState, Entry, Journal, Plan, Query, SqlStore, Store, Subject};
use bursar_client::notice::Notifier;
use bursar_client::{Agent, Result};
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use tokio::sync::Notify;

/// Counts stages: before and after each RPC request and each journal write.
pub struct Fuse {
    stages_left: AtomicI64,
    blown: Notify,
}

impl Fuse {
    /// A fuse that lets this many stages pass.
    pub fn new(stages: i64) -> Arc<Fuse> {
        Arc::new(Fuse { stages_left: stages.into(), blown: Notify::new() })
    }

    /// Never returns once the fuse has blown.
    async fn stage(&self) {
        if self.stages_left.fetch_sub(1, SeqCst) <= 0 {
            self.blown.notify_one();
            std::future::pending().await
        }
    }

    /// Makes a stage of each end of `work`.
    pub async fn around<T>(self: Arc<Self>, work: impl Future<Output = T>) -> T {
        self.stage().await;
        let result = work.await;
        self.stage().await;
        result
    }

    /// Runs `work` with a new client on a runtime of its own, which is dropped with all of its tasks
    /// and connections when the fuse blows. Returns whether the work ended first.
    pub async fn live<Work: Future>(
        self: Arc<Self>,
        settings: Settings,
        wallet: TestWallet,
        work: impl FnOnce(Agent) -> Work + Send + 'static,
    ) -> bool {
        let fuse = self.clone();
        let tap = move |_| {
            let fuse = fuse.clone();
            async move {
                fuse.stage().await;
                Ok(())
            }
        };
        let process = move || {
            let life = async {
                let client = Tapped::connect(settings, tap).await.ok()?;
                Some(work(wallet.agent_on(&client)).await)
            };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                tokio::select! {
                    ended = life => ended.is_some(),
                    () = self.blown.notified() => false,
                }
            })
        };
        tokio::task::spawn_blocking(process).await.unwrap()
    }
}

/// The home's own journal, with a call of `tap(false)` before each write and `tap(true)` after it.
pub struct Tapped<Tap> {
    store: SqlStore,
    tap: Tap,
}

impl<Tap, Tapping> Tapped<Tap>
where
    Tap: Fn(bool) -> Tapping + Send + Sync + 'static,
    Tapping: Future<Output = Result<()>> + Send,
{
    pub async fn connect(settings: Settings, tap: Tap) -> Result<Client> {
        let dir = settings.cluster_dir("local");
        let key = bursar_client::journal::JournalKey::load_or_create(&dir.join("journal.key"))?;
        let store = SqlStore::sqlite(&dir.join("journal.sqlite")).await?;
        let journal = Journal::new(Tapped { store, tap }, key);
        Client::connect_with(settings, Notifier::default(), Some(journal)).await
    }
}

#[async_trait::async_trait]
impl<Tap, Tapping> Store for Tapped<Tap>
where
    Tap: Fn(bool) -> Tapping + Send + Sync + 'static,
    Tapping: Future<Output = Result<()>> + Send,
{
    async fn write(&self, book: &str, key_id: &str, keys: &[String], plan: Plan<'_>) -> Result<()> {
        (self.tap)(false).await?;
        self.store.write(book, key_id, keys, plan).await?;
        (self.tap)(true).await
    }
    async fn floor(&self, book: &str, keys: &[String]) -> Result<Vec<Subject>> {
        self.store.floor(book, keys).await
    }
    async fn select(&self, book: &str, query: &Query) -> Result<Vec<Subject>> {
        self.store.select(book, query).await
    }
    async fn by_intent(&self, intents: &[String]) -> Result<Vec<(String, Subject)>> {
        self.store.by_intent(intents).await
    }
    async fn entries(&self, book: &str, positions: &[u64]) -> Result<Vec<Entry>> {
        self.store.entries(book, positions).await
    }
    async fn scan(&self, book: &str, after: u64, limit: u32) -> Result<Vec<Entry>> {
        self.store.scan(book, after, limit).await
    }
    async fn by_signature(&self, book: &str, signature: &str) -> Result<Option<Entry>> {
        self.store.by_signature(book, signature).await
    }
    async fn state(&self, book: &str) -> Result<Option<BookState>> {
        self.store.state(book).await
    }
    async fn stop(&self, book: &str, state: &BookState) -> Result<()> {
        self.store.stop(book, state).await
    }
    async fn archive(&self, book: &str, archive: &str, state: &BookState) -> Result<()> {
        self.store.archive(book, archive, state).await
    }
    async fn books(&self, prefix: &str) -> Result<Vec<String>> {
        self.store.books(prefix).await
    }
    async fn close(&self) {
        self.store.close().await
    }
}
