use crate::{Exit, context::Context, show};
use bursar_client::tokens::Balance;
use bursar_client::{Client, Holder, Result, Wallet, program::VaultState};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

/// How many wallets are read at once.
const CONCURRENCY: usize = 8;

/// List the owner's wallets, found from the chain, and those attached on this machine
#[derive(clap::Args)]
pub struct Args {
    /// List those in which this key or address holds any role instead
    #[arg(long, value_name = "KEY")]
    signer: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let roles: &[_] = if self.signer.is_some() { &Holder::GRANTED } else { &[] };
        let key = context.address_of(self.signer.as_deref()).await?;
        let reads = client.vaults_in_view(key, roles).await?.into_iter().map(|it| read(client, it));
        let mut wallets: Vec<_> = stream::iter(reads).buffered(CONCURRENCY).try_collect().await?;
        wallets.retain(|(wallet, balances)| {
            wallet.vault.closed == 0 || balances.iter().any(|balance| balance.amount != "0")
        });

        let values = wallets.iter().map(|(wallet, balances)| {
            let mut value = show::wallet_facts(wallet);
            value["balances"] = json!(balances);
            value
        });
        let rows = wallets.iter().map(|(Wallet { vault, agents, .. }, balances)| {
            let state = if vault.closed != 0 {
                "closed"
            } else if vault.frozen != 0 {
                "frozen"
            } else {
                "open"
            };
            let agents = agents.iter().map(|agent| {
                format!(
                    "{}{}",
                    agent.name.as_str(),
                    if agent.frozen != 0 { " (frozen)" } else { "" }
                )
            });
            let (label, agents) =
                (vault.label.as_str().into(), agents.collect::<Vec<_>>().join(", "));
            [label, vault.address.to_string(), state.into(), agents, show::balances(balances)]
        });
        let text = match wallets.is_empty() {
            true => "There are no wallets. Make one with `bursar create`.".into(),
            false => show::table(Some(["LABEL", "ADDRESS", "STATE", "AGENTS", "BALANCE"]), rows),
        };
        context.ui.result(&Value::from_iter(values), text)
    }
}

async fn read(client: &Client, vault: VaultState) -> Result<(Wallet, Vec<Balance>)> {
    let agents = client.agents(&vault.address).await?;
    let wallet = Wallet { vault, agents, named_agent: None };
    let balances = client.balances_of(&wallet).await?;
    Ok((wallet, balances))
}
