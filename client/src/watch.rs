//! Catching the mirror up, and raising the alarm over what it finds.

use crate::audit::{self, Synced};
use crate::notice::{Kind, Notice};
use crate::program::VaultState;
use crate::{Client, Result};

impl Client {
    /// Syncs a vault's mirror, and sends a notice for each unknown spend and for a fork.
    pub async fn sync(&self, vault: &VaultState) -> Result<Synced> {
        let synced = audit::sync(&self.rpc, self.program, self.journal().await?, vault).await?;
        let notice = |kind, text| Notice::new(kind, vault.label.as_str(), vault.address, text);
        for event in &synced.unknown_spends {
            let text = format!(
                "THE AGENT'S KEY MAY BE STOLEN. It signed something that this journal does not hold: {} Run `bursar freeze {}`, then rotate the key.",
                audit::describe(event),
                vault.address
            );
            tracing::error!("{text}");
            let (agent, tx_id) = (Some(event.entry.agent), Some(event.signature.clone()));
            self.notifier.notify(Notice { agent, tx_id, ..notice(Kind::UnknownSpend, text) });
        }
        if synced.forked > 0 {
            let text = format!(
                "A fork took back {} events. Their payments are pending again.",
                synced.forked
            );
            self.notifier.notify(notice(Kind::Fork, text));
        }
        Ok(synced)
    }
}
