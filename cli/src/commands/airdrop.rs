use crate::{Exit, context::Context};
use bursar_client::text::parse_address;
use bursar_client::tokens::Token;
use bursar_client::{Client, Error, Pubkey, Result};
use serde_json::json;

/// Give a wallet or any address test money, on a test network
#[derive(clap::Args)]
pub struct Args {
    /// A wallet's label, or any address
    #[arg(value_name = "WALLET|ADDRESS")]
    to: String,
    /// How much
    #[arg(allow_negative_numbers = true)]
    amount: String,
    /// A symbol or a mint, on the local network only [default: SOL]
    #[arg(long)]
    token: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (client, name) = (context.client().await?, self.token.as_deref());
        let (to, token) = match parse_address(&self.to) {
            Ok(address) => (address, client.token(name, &[]).await?),
            Err(_) => {
                let wallet = context.wallet(&self.to).await?;
                (wallet.vault.address, client.token_of(&wallet, name).await?)
            }
        };
        let units = token.parse(&self.amount)?;
        match token.program {
            None => client.airdrop(&to, units).await?,
            Some(_) => give_tokens(client, to, &token, units).await?,
        }
        let facts = json!({ "address": to.to_string(), "amount": token.amount(units), "token": token.symbol });
        context.ui.result(&facts, format!("Gave {} to {}.", token.show(units), self.to))
    }
}

/// Mints test tokens.
#[cfg(feature = "localnet")]
pub async fn give_tokens(client: &Client, to: Pubkey, token: &Token, units: u64) -> Result<()> {
    if client.cluster != bursar_client::known::Cluster::Local {
        return Err(Error::invalid(
            "Only the local network gives tokens away. On devnet, use the issuer's faucet.",
        ));
    }
    let given = bursar_localnet::control::airdrop_token(&client.rpc, to, token.mint, units).await;
    given.map_err(super::localnet::failure)
}

/// Says why there are no test tokens.
#[cfg(not(feature = "localnet"))]
pub async fn give_tokens(_: &Client, _: Pubkey, _: &Token, _: u64) -> Result<()> {
    Err(Error::invalid("Test tokens need a build of Bursar with its `localnet` feature."))
}
