//! Named moments in an agent's life, such as a reset of its circuit breaker.

use super::{Book, Draft, Journal, MARK, WalletId};
use crate::text::as_text;
use crate::{Pubkey, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Mark {
    #[serde(with = "as_text")]
    pub agent: Pubkey,
    pub name: String,
    pub at: Timestamp,
    /// The vault's sequence number at the time, where that matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u64>,
}

impl Mark {
    pub fn now(agent: Pubkey, name: &str) -> Mark {
        Mark { agent, name: name.into(), at: Timestamp::now(), sequence: None }
    }

    pub fn draft(&self) -> Result<Draft> {
        Draft::new(key(self.agent, &self.name), self)
    }
}

impl Journal {
    /// Notes that `name` happened to an agent now.
    pub async fn mark(&self, wallet: WalletId, agent: Pubkey, name: &str) -> Result<()> {
        self.book(wallet).write(vec![Mark::now(agent, name).draft()?]).await.map(drop)
    }

    /// When `name` was last marked for an agent.
    pub async fn marked_at(
        &self,
        wallet: WalletId,
        agent: Pubkey,
        name: &str,
    ) -> Result<Option<Timestamp>> {
        Ok(self.book(wallet).mark(agent, name).await?.map(|mark| mark.at))
    }
}

impl Book {
    pub async fn mark(&self, agent: Pubkey, name: &str) -> Result<Option<Mark>> {
        Ok(self.get(key(agent, name)).await?.map(|found| found.body))
    }
}

fn key(agent: Pubkey, name: &str) -> String {
    format!("{MARK}/{agent}/{}", name.escape_default())
}
