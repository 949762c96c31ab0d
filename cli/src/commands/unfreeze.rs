use crate::actor::Signing;
use crate::{Exit, context::Context, sent::Sent, show};
use bursar_client::{Result, Wallet};
use serde_json::json;

/// Let a frozen wallet, or one of its agents, pay again
///
/// A wallet's only agent is unfrozen with it. Of several, each that is frozen must be named.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet, or one of its agents
    wallet: String,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        one(context, &self.wallet, &self.signing).await
    }
}

/// Unfreezes the wallet or the agent that `name` means, and says what stays frozen.
pub async fn one(context: &Context, name: &str, signing: &Signing) -> Result<Exit> {
    let actor = signing.actor(context).await?;
    let wallet = actor.own_wallet(name).await?;
    let sent = actor.carry_out(actor.client.unfreeze(&wallet, actor.payer)).await?;

    let (frozen, advice) = still_frozen(&wallet);
    let done = match sent {
        Sent::Nothing => format!("{} had no freeze of its own.{advice}", show::name(&wallet)),
        _ => format!("Unfroze {}.{advice}", show::name(&wallet)),
    };
    sent.report(context.ui, show::facts(&wallet.vault, json!({ "stillFrozen": frozen })), done)
}

/// What an unfreeze leaves frozen, as names and as further lines of text.
pub fn still_frozen(wallet: &Wallet) -> (Vec<String>, String) {
    let (vault, freed) = (&wallet.vault, wallet.agent().ok().map(|agent| agent.address));
    let agents = wallet.agents.iter().filter(|it| it.frozen != 0 && Some(it.address) != freed);
    let whole =
        (wallet.named_agent.is_some() && vault.frozen != 0).then(|| vault.label.as_str().into());
    let names: Vec<_> =
        whole.into_iter().chain(agents.map(|it| show::agent_name(vault, it))).collect();
    let advice =
        names.iter().map(|name| format!("\n{name} stays frozen until `bursar unfreeze {name}`."));
    let advice = advice.collect();
    (names, advice)
}
