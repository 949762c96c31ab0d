//! Writing. Everything that waits while one commit is under way shares the next.

use super::book::Book;
use super::chain::{Draft, Extension, HEAD, Index};
use super::checkpoint::CHECKPOINT_ENTRIES;
use super::store::{Changes, Locked};
use super::{held, interrupted};
use crate::Result;
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio::sync::oneshot;

/// Bounds the time for which one commit holds the lock.
const WRITES_PER_COMMIT: usize = 256;

pub(super) struct Waiting {
    drafts: Vec<Draft>,
    reply: oneshot::Sender<Result<bool>>,
}

impl Book {
    /// Durably adds all of the drafts or, if the step of one is taken, none.
    pub async fn write(self: &Arc<Self>, drafts: Vec<Draft>) -> Result<bool> {
        let (reply, written) = oneshot::channel();
        held(&self.memory).waiting.push(Waiting { drafts, reply });
        // In a task of its own, so that a caller who gives up cannot cancel the others' commit.
        tokio::spawn(Arc::clone(self).flush());
        written.await.map_err(|_| interrupted())?
    }

    async fn flush(self: Arc<Self>) {
        let _turn = self.turn.lock().await;
        let (writes, replies): (Vec<_>, Vec<_>) = {
            let waiting = &mut held(&self.memory).waiting;
            let taken = waiting.drain(..waiting.len().min(WRITES_PER_COMMIT));
            taken.map(|Waiting { drafts, reply }| (drafts, reply)).unzip()
        };
        if writes.is_empty() {
            return;
        }
        let result = self.guarded(self.commit_checked(writes)).await;
        for (index, reply) in replies.into_iter().enumerate() {
            // A caller who has gone needs no answer.
            let _ = reply.send(result.as_ref().map(|added| added[index]).map_err(Clone::clone));
        }
        if result.is_ok()
            && self.is_checkpoint_due()
            && let Err(error) = self.guarded(self.checkpoint(CHECKPOINT_ENTRIES)).await
        {
            tracing::warn!(%error, "the journal's checkpoint could not be written");
        }
    }

    async fn commit_checked(&self, writes: Vec<Vec<Draft>>) -> Result<Vec<bool>> {
        self.report_damage().await?;
        if held(&self.memory).checkpointed.is_none() {
            self.check().await?;
        }
        let added = self.commit(writes, false).await?;
        // Even if this process is killed, the loss of the whole database must show.
        if self.anchored()?.position == 0 {
            self.anchor().await?;
        }
        Ok(added)
    }

    fn is_checkpoint_due(&self) -> bool {
        let memory = held(&self.memory);
        memory.seen.position >= memory.checkpointed.unwrap_or(0) + CHECKPOINT_ENTRIES
    }

    /// One transaction. Returns whether each write was added.
    pub(super) async fn commit(
        &self,
        writes: Vec<Vec<Draft>>,
        repaired: bool,
    ) -> Result<Vec<bool>> {
        let keys = writes.iter().flatten().map(|draft| draft.key.as_str()).chain([HEAD]);
        let keys: Vec<_> = BTreeSet::from_iter(keys).into_iter().map(String::from).collect();
        let known = self.known_head()?;
        let (mut added, mut head) = (Vec::new(), known);
        let plan = |Locked { state, last, subjects }| {
            self.admit(&state)?;
            let index = if subjects.is_empty() && last.is_none() {
                Index::empty(self.repair.as_ref().map_or(0, |pass| pass.epoch))
            } else {
                Index::new(&self.shared.key, &self.name, subjects)?
            };
            let mut extension = Extension::new(&self.shared.key, &self.name, index, last)?;
            extension.head.follows(&known)?;
            for drafts in writes {
                added.push(extension.add(drafts)?);
            }
            head = extension.head;
            Ok(Changes { repaired, ..extension.finish()? })
        };
        self.ask(self.store().write(&self.name, &self.shared.key_id, &keys, Box::new(plan)))
            .await?;
        self.saw(head);
        Ok(added)
    }
}
