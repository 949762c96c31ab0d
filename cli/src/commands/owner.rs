use crate::actor::Signing;
use crate::{Exit, context::Context, show};
use bursar::Role;
use bursar_client::{Holder, Result};
use serde_json::json;

/// Hand a wallet over to another owner, in two steps
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Offer the wallet; the owner stays in charge until the offer is accepted
    Propose {
        /// The wallet
        wallet: String,
        /// The next owner, or `none` to take the offer back
        address: String,
        #[command(flatten)]
        signing: Signing,
    },
    /// As the next owner: see the wallet's agents and roles, which stay, and take it over
    Accept {
        /// The wallet
        wallet: String,
        #[command(flatten)]
        signing: Signing,
    },
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        match self.step {
            Step::Propose { wallet, address, signing } => {
                propose(context, &wallet, &address, &signing).await
            }
            Step::Accept { wallet, signing } => accept(context, &wallet, &signing).await,
        }
    }
}

async fn propose(context: &Context, name: &str, next: &str, signing: &Signing) -> Result<Exit> {
    let (next, actor) = (super::roles::parse_holder(next)?, signing.actor(context).await?);
    let wallet = actor.own_wallet(name).await?;
    let plan = actor.client.set_roles(&wallet, &[(Role::NextOwner, next)], actor.payer)?;
    let (label, address) = (wallet.vault.label.as_str(), wallet.vault.address);
    let done = match next {
        Some(key) => {
            format!("Offered {label} to {key}, who takes it with `bursar owner accept {address}`.")
        }
        None => format!("{label} is offered to nobody."),
    };
    let facts = show::facts(&wallet.vault, json!({ "nextOwner": next.map(|key| key.to_string()) }));
    actor.carry_out(plan).await?.report(context.ui, facts, done)
}

async fn accept(context: &Context, name: &str, signing: &Signing) -> Result<Exit> {
    let actor = signing.actor(context).await?;
    let wallet = actor.client.wallet(name, Some(actor.key), &[Holder::NextOwner]).await?;
    let (vault, label) = (&wallet.vault, wallet.vault.label.as_str());
    let plan = actor.client.accept_ownership(vault, actor.key, actor.payer)?;
    context.ui.note(show::wallet(&wallet));
    actor.confirm(&format!("Take {label} over? These agents and roles keep their powers."))?;
    let facts = show::facts(vault, json!({ "owner": actor.key.to_string() }));
    actor.carry_out(plan).await?.report(
        context.ui,
        facts,
        format!("{} owns {label} now.", actor.key),
    )
}
