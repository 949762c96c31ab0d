use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar_client::Result;
use bursar_client::text::parse_address;
use serde_json::json;

/// Take money out of a wallet, whatever its policy says and even while it is frozen
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
    /// How much, or `all`
    #[arg(value_name = "AMOUNT|all", allow_negative_numbers = true)]
    amount: String,
    /// A symbol or a mint [default: SOL]
    #[arg(long)]
    token: Option<String>,
    /// Where to send it [default: the owner]
    #[arg(long, value_name = "ADDRESS")]
    to: Option<String>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let actor = self.signing.actor(context).await?;
        let (client, wallet) = (actor.client, actor.own_wallet(&self.wallet).await?);
        let (vault, token) =
            (&wallet.vault, client.token_of(&wallet, self.token.as_deref()).await?);
        let to = self.to.as_deref().map_or(Ok(vault.owner), parse_address)?;
        let is_all = self.amount.trim().eq_ignore_ascii_case("all");
        let units = (!is_all).then(|| token.parse(&self.amount)).transpose()?;
        let sent =
            actor.carry_out(client.withdraw(vault, &token, units, to, actor.payer).await?).await?;
        // The plan passes over accounts that could make it fail, and those must not be called empty.
        if is_all && token.program.is_some() && sent.is_done() {
            let holdings = client.holdings(&vault.address).await.map_err(|error| {
                let message =
                    format!("The withdrawal landed, but what is left cannot be read. {error}");
                bursar_client::Error { message, ..error }
            })?;
            let held = holdings.iter().filter(|it| it.state.mint == token.mint);
            let left = held.fold(0, |sum, it| it.state.amount.saturating_add(sum));
            if left > 0 {
                return Err(bursar_client::Error::chain(format!(
                    "The withdrawal landed, but {} is still in the wallet's other token accounts. Run this again for it.",
                    token.show(left)
                )));
            }
        }

        let amount = units.map_or("all".into(), |units| token.amount(units));
        let done =
            format!("Withdrew {amount} {} from {} to {to}.", token.symbol, vault.label.as_str());
        let facts = json!({ "amount": amount, "token": token.symbol, "to": to.to_string() });
        sent.report(context.ui, show::facts(vault, facts), done)
    }
}
