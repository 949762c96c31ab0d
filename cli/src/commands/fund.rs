use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar_client::{Result, signer};
use serde_json::json;

/// Move money from the owner's key into a wallet
///
/// Any plain transfer to the wallet's address does the same.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
    /// How much
    #[arg(allow_negative_numbers = true)]
    amount: String,
    /// A symbol or a mint [default: SOL]
    #[arg(long)]
    token: Option<String>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let actor = self.signing.actor(context).await?;
        // A stranger can grant a role in a wallet of any label, so roles do not count here.
        let (client, from) = (actor.client, actor.key);
        let wallet = client.wallet(&self.wallet, Some(from), &[]).await?;
        let token = client.token_of(&wallet, self.token.as_deref()).await?;
        let (vault, units) = (&wallet.vault, token.parse(&self.amount)?);
        if token.program.is_none() {
            client.fund_throwaway(&from, units).await?;
        } else if signer::is_throwaway(&from) {
            let missing = units.saturating_sub(client.token_units(&from, &token).await?);
            if missing > 0 {
                super::airdrop::give_tokens(client, from, &token, missing).await?;
            }
        }
        let sent =
            actor.carry_out(client.fund(vault, from, &token, units, actor.payer).await?).await?;
        let facts = json!({ "amount": token.amount(units), "token": token.symbol });
        let done = format!("Moved {} into {}.", token.show(units), vault.label.as_str());
        sent.report(context.ui, show::facts(vault, facts), done)
    }
}
