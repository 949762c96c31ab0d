use super::Switch;
use crate::actor::Signing;
use crate::{Exit, context::Context, sent::Sent, show};
use bursar_client::Result;
use bursar_client::program::VaultState;
use serde_json::{Value, json};

/// Show or set whether a wallet's agents may open wallets, and how many
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
    /// Whether they may
    #[arg(long, value_name = "on|off", hide_possible_values = true)]
    agent_create: Option<Switch>,
    /// How many they may open in all, those so far included
    #[arg(long, value_name = "N")]
    max_wallets: Option<u16>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        if self.agent_create.is_none() && self.max_wallets.is_none() {
            let vault =
                context.wallet_of(&self.wallet, self.signing.signer.as_deref()).await?.vault;
            let (facts, text) = describe(&vault, quota(&vault));
            return context.ui.result(&facts, text);
        }
        let actor = self.signing.actor(context).await?;
        let vault = actor.own_wallet(&self.wallet).await?.vault;
        let (was_on, old_max) = quota(&vault);
        let is_on = self.agent_create.map_or(was_on, |switch| switch == Switch::On);
        let max = self.max_wallets.unwrap_or(old_max);
        let sent = match (is_on, max) == (was_on, old_max) {
            true => Sent::Nothing,
            false => {
                actor
                    .carry_out(actor.client.set_wallet_quota(&vault, is_on, max, actor.payer))
                    .await?
            }
        };
        let (facts, text) = describe(&vault, (is_on, max));
        sent.report(context.ui, facts, text)
    }
}

fn quota(vault: &VaultState) -> (bool, u16) {
    (vault.may_open_wallets != 0, vault.max_wallets)
}

fn describe(vault: &VaultState, (is_on, max): (bool, u16)) -> (Value, String) {
    let (label, opened) = (vault.label.as_str(), vault.wallets_opened);
    let used = format!("They have opened {opened} of {max}.");
    let text = match (is_on, opened < max) {
        (true, true) => format!("The agents of {label} may open wallets. {used}"),
        (true, false) => {
            format!("The agents of {label} may open wallets once --max-wallets is raised. {used}")
        }
        (false, _) => format!("The agents of {label} may not open wallets. {used}"),
    };
    let facts = json!({ "agentCreate": is_on, "maxWallets": max, "walletsOpened": opened });
    (show::facts(vault, facts), text)
}
