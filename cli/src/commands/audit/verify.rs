use super::book::warn_of_unknown_spends;
use crate::{Exit, context::Context, show};
use bursar_client::{Result, audit};
use serde_json::json;

/// Verify every entry of the journal, and hold it against the wallet's on-chain hash
///
/// If it fails, sends stop until `audit rebuild`.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (client, vault) = (context.client().await?, context.wallet(&self.wallet).await?.vault);
        let report =
            audit::verify(&client.rpc, client.program, client.journal().await?, &vault).await?;
        if let Some(synced) = &report.mirror {
            client.raise_alarms(&vault, synced);
            warn_of_unknown_spends(context.ui, synced, &vault.address);
        }
        if let Some(problem) = report.problem {
            return Err(problem);
        }
        let text = format!(
            "The journal of {} is whole: {}, and {} that match the chain.",
            vault.label.as_str(),
            show::count(report.journal.as_ref().map_or(0, |it| it.entries), "entry", "entries"),
            show::count(report.mirror.as_ref().map_or(0, |it| it.sequence), "event", "events"),
        );
        let facts = json!({ "journal": report.journal, "mirror": report.mirror });
        context.ui.result(&show::facts(&vault, facts), text)
    }
}
