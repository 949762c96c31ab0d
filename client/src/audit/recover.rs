//! A rebuild of this machine's own journal.

use super::{Rebuilt, mark_writer, rebuild};
use crate::journal::Journal;
use crate::program::VaultState;
use crate::{Client, Result};
use std::path::PathBuf;

impl Client {
    /// [`rebuild`] on this machine's journal, which need not open. A SQLite file that is
    /// beyond repair is renamed, and its new name returned.
    pub async fn rebuild_journal(&self, vault: &VaultState) -> Result<(Rebuilt, Option<PathBuf>)> {
        let (journal, moved_to) = match &self.settings.database {
            Some(url) => (Journal::open_postgres(url, self.journal_key()?).await?, None),
            None => Journal::recover_sqlite(&self.journal_path(), self.journal_key()?).await?,
        };
        let rebuilt = async {
            let rebuilt = rebuild(&self.rpc, self.program, &journal, vault).await?;
            self.raise_alarms(vault, &rebuilt.mirror);
            // Their marks may have been lost, and without one a thief's spend is just external.
            let now = self.vault(vault.address).await?;
            let attached = self.attachments()?;
            let keys = crate::agent::Keyring::from_env(&self.settings).public_keys().await;
            // With a keystore that cannot be read, a false alarm is better than none.
            let is_here = |key| keys.as_ref().map_or(true, |keys| keys.contains(&key));
            for agent in self.agents(&vault.address).await? {
                if is_here(agent.key)
                    && attached
                        .iter()
                        .any(|it| it.agent == agent.address && it.wallet == vault.into())
                {
                    mark_writer(&journal, &now, agent.address, &agent.key).await?;
                }
            }
            Ok((rebuilt, moved_to))
        };
        let rebuilt = rebuilt.await;
        journal.close().await;
        rebuilt
    }
}
