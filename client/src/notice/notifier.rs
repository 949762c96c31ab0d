//! Delivery in the background, so that no channel can delay or fail a payment.

use super::{Kind, Notice, NoticeSettings, Webhook, clipped};
use crate::{Error, ErrorCode, Result};
use async_trait::async_trait;
use futures::FutureExt;
use std::{io::Write, panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio::sync::{mpsc, oneshot};

pub(super) const QUEUE_LENGTH: usize = 1024;
/// Places kept for alarms, so that a flood of denials cannot crowd out the news of a theft.
const KEPT_FOR_ALARMS: usize = 256;
const MAX_TEXT_BYTES: usize = 4000;

/// Somewhere that notices go. Any `Fn(&Notice)` is one.
#[async_trait]
pub trait Channel: Send + Sync + 'static {
    /// Whether it takes notices of this kind.
    fn wants(&self, _kind: Kind) -> bool {
        true
    }

    /// Delivers one notice. An error is logged, and the notice is not offered again.
    async fn deliver(&self, notice: &Notice) -> Result<()>;
}

#[async_trait]
impl<F: Fn(&Notice) + Send + Sync + 'static> Channel for F {
    async fn deliver(&self, notice: &Notice) -> Result<()> {
        self(notice);
        Ok(())
    }
}

/// Prints notices on standard error.
#[derive(Clone, Copy, Debug)]
pub struct Console;

#[async_trait]
impl Channel for Console {
    async fn deliver(&self, notice: &Notice) -> Result<()> {
        writeln!(std::io::stderr(), "{:.0} {notice}", notice.at)
            .map_err(|cause| Error::new(ErrorCode::StoreError, format!("Standard error: {cause}.")))
    }
}

/// Hands notices to channels. Each channel has its own thread and queue, and gets them in order.
#[derive(Clone, Default)]
pub struct Notifier {
    queues: Vec<(Arc<dyn Channel>, mpsc::Sender<Job>)>,
}

enum Job {
    Deliver(Arc<Notice>),
    Report(oneshot::Sender<()>),
}

impl Notifier {
    /// The console and the webhooks that `settings` name.
    pub fn from_settings(settings: &NoticeSettings) -> Result<Self> {
        let mut notifier = Notifier::default();
        if settings.console {
            notifier = notifier.with(Console);
        }
        for (number, webhook) in (1..).zip(&settings.webhooks) {
            notifier = notifier.with(Webhook::new(&format!("Webhook {number}"), webhook)?);
        }
        Ok(notifier)
    }

    /// Adds a channel.
    pub fn with(mut self, channel: impl Channel) -> Self {
        let channel: Arc<dyn Channel> = Arc::new(channel);
        let (queue, jobs) = mpsc::channel(QUEUE_LENGTH);
        self.queues.push((channel.clone(), queue));
        let thread = std::thread::Builder::new().name("bursar-notices".into());
        let started = thread.spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(serve(&*channel, jobs)),
                Err(cause) => tracing::error!("A notice channel cannot run: {cause}."),
            }
        });
        if let Err(cause) = started {
            tracing::error!("A notice channel cannot start: {cause}.");
        }
        self
    }

    /// Queues `notice` and returns at once. A channel that is too far behind misses it.
    pub fn notify(&self, notice: Notice) {
        let kind = notice.kind;
        let is_alarm = matches!(kind, Kind::UnknownSpend | Kind::Fork);
        let notice = Arc::new(Notice { text: clipped(&notice.text, MAX_TEXT_BYTES), ..notice });
        for (_, queue) in self.queues.iter().filter(|(channel, _)| channel.wants(kind)) {
            let has_room = is_alarm || queue.capacity() > KEPT_FOR_ALARMS;
            if !has_room || queue.try_send(Job::Deliver(notice.clone())).is_err() {
                tracing::warn!("A notice ({kind}) was dropped: its channel is too far behind.");
            }
        }
    }

    /// Waits until every notice so far is delivered or given up. False if `timeout` came first.
    pub async fn flush(&self, timeout: Duration) -> bool {
        let drained = self.queues.iter().map(|(_, queue)| async {
            let (report, reported) = oneshot::channel();
            queue.send(Job::Report(report)).await.is_ok() && reported.await.is_ok()
        });
        let drained = tokio::time::timeout(timeout, futures::future::join_all(drained)).await;
        drained.is_ok_and(|drained| !drained.contains(&false))
    }
}

async fn serve(channel: &dyn Channel, mut jobs: mpsc::Receiver<Job>) {
    while let Some(job) = jobs.recv().await {
        match job {
            Job::Report(report) => drop(report.send(())),
            Job::Deliver(notice) => {
                // A callback that panics on one notice still gets the next.
                let delivery = AssertUnwindSafe(channel.deliver(&notice)).catch_unwind();
                if let Ok(Err(error)) = delivery.await {
                    tracing::warn!("A notice ({}) was not delivered. {error}", notice.kind);
                }
            }
        }
    }
}
