use crate::actor::{Actor, Signing};
use crate::{Exit, context::Context, sent::Sent, show};
use bursar_client::policy::{Change, Direction, PolicyDoc};
use bursar_client::program::AgentState;
use bursar_client::{Error, Result, Wallet, owner::Application};
use serde_json::json;
use std::path::PathBuf;

/// Show how a policy file differs from the chain, then make the chain match
///
/// It asks first if anything gets looser, and never unfreezes. What has been spent still counts,
/// and requests that wait for approval are voided. If it is interrupted, the old policy stays whole
/// and running it again resumes.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet, or one of its agents
    wallet: String,
    /// The policy, in TOML or JSON
    file: PathBuf,
    /// Set the policy that binds all of the wallet's agents together; an empty file removes it
    #[arg(long)]
    shared: bool,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let doc = PolicyDoc::from_file(&self.file)?;
        // A failed `bursar policy … > FILE` leaves this, and applying it would drop every counter.
        if !self.shared && self.file.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
            let file = self.file.display();
            return Err(Error::invalid(format!(
                "{file} is empty. To stop all payments, use `bursar freeze`."
            )));
        }
        let actor = self.signing.actor(context).await?;
        let wallet = actor.own_wallet(&self.wallet).await?;
        let applied = propose(context, &actor, &wallet, self.shared, &doc).await?;
        let is_frozen = wallet.vault.frozen != 0 || wallet.agent().is_ok_and(|it| it.frozen != 0);
        let also = if is_frozen { " It stays frozen." } else { "" };
        commit(context, &actor, &wallet, applied, also).await
    }
}

/// The agent whose policy is meant, or none for the shared one.
pub fn holder(wallet: &Wallet, shared: bool) -> Result<Option<&AgentState>> {
    match (shared, &wallet.named_agent) {
        (true, Some(_)) => Err(Error::invalid(
            "A shared policy is the whole wallet's. Leave out the agent, or --shared.",
        )),
        (true, None) => Ok(None),
        (false, _) => wallet.agent().map(Some),
    }
}

/// Shows what `doc` would change, and gets consent if anything would be looser.
pub async fn propose(
    context: &Context,
    actor: &Actor<'_>,
    wallet: &Wallet,
    shared: bool,
    doc: &PolicyDoc,
) -> Result<Application> {
    let applied =
        actor.client.apply(&wallet.vault, holder(wallet, shared)?, doc, actor.payer).await?;
    for Change { direction, text } in &applied.changes {
        let direction = match direction {
            Direction::Looser => "LOOSER",
            Direction::Stricter => "stricter",
            Direction::Neutral => "",
        };
        context.ui.note(format!("{direction:>8}  {text}"));
    }
    if applied.changes.iter().any(|change| change.direction == Direction::Looser) {
        actor.confirm(&format!("Loosen the policy of {}?", show::name(wallet)))?;
    }
    Ok(applied)
}

/// Carries out a change of policy, and reports it with a further sentence.
pub async fn commit(
    context: &Context,
    actor: &Actor<'_>,
    wallet: &Wallet,
    applied: Application,
    also: &str,
) -> Result<Exit> {
    let (sent, hash) = (actor.carry_out(applied.plan).await?, applied.hash.map(hex::encode));
    let done = match sent {
        Sent::Nothing => {
            format!("The policy of {} is like that already.{also}", show::name(wallet))
        }
        _ => format!("The new policy of {} is in force.{also}", show::name(wallet)),
    };
    sent.report(
        context.ui,
        show::facts(&wallet.vault, json!({ "changes": applied.changes, "policyHash": hash })),
        done,
    )
}
