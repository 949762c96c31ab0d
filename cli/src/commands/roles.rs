use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar::Role;
use bursar_client::text::parse_address;
use bursar_client::{Pubkey, Result};
use serde_json::json;

/// Show a wallet's roles and agents, or name its approver or guardian
///
/// A change voids the requests that wait for approval.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
    /// Who approves payments instead of the owner, or `none`
    #[arg(long, value_name = "ADDRESS")]
    approver: Option<String>,
    /// Who may freeze and do nothing else, or `none`
    #[arg(long, value_name = "ADDRESS")]
    guardian: Option<String>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let given = [
            (Role::Approver, "approver", &self.approver),
            (Role::Guardian, "guardian", &self.guardian),
        ];
        if given.iter().all(|(.., text)| text.is_none()) {
            let wallet = context.wallet_of(&self.wallet, self.signing.signer.as_deref()).await?;
            return context.ui.result(&show::wallet_facts(&wallet), show::wallet(&wallet));
        }
        let actor = self.signing.actor(context).await?;
        let wallet = actor.own_wallet(&self.wallet).await?;
        let (vault, label) = (&wallet.vault, wallet.vault.label.as_str());
        let (mut roles, mut facts, mut done) = (Vec::new(), json!({}), String::new());
        for (role, name, text) in given {
            let Some(key) = text.as_deref().map(parse_holder).transpose()? else { continue };
            facts[name] = json!(key.map(|key| key.to_string()));
            done += &match key {
                Some(key) => format!("The {name} of {label} is {key}.\n"),
                None => format!("{label} has no {name} but its owner.\n"),
            };
            let holder = if role == Role::Approver { vault.approver } else { vault.guardian };
            if key.unwrap_or_default() != holder {
                roles.push((role, key));
            }
        }
        actor.warn_of_children(vault).await?;
        let sent = actor.carry_out(actor.client.set_roles(&wallet, &roles, actor.payer)?).await?;
        sent.report(context.ui, show::facts(vault, facts), done)
    }
}

/// Reads an address, or `none`.
pub fn parse_holder(text: &str) -> Result<Option<Pubkey>> {
    (!text.trim().eq_ignore_ascii_case("none")).then(|| parse_address(text)).transpose()
}
