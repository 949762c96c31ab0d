use crate::{Exit, context::Context};
use bursar_client::text::quoted;
use bursar_client::{Error, ErrorCode, Result};

/// Find out where a payment in this machine's journal stands now
///
/// It prints and exits as `send` does.
#[derive(clap::Args)]
pub struct Args {
    /// An intent's id, or a transaction's
    id: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let roster = context.roster().await?;
        let mut failure = None;
        for agent in roster.all()? {
            match agent.status(&self.id).await {
                Ok(outcome) => return super::send::report(context.ui, &outcome),
                Err(error) if error.code == ErrorCode::NotFound => {}
                Err(error) => failure = Some(error),
            }
        }
        // Its agent may have been removed since.
        if let (None, Ok(id)) = (&failure, self.id.parse())
            && let Some(record) = roster.client().journal().await?.find_intent(id).await?
        {
            return super::send::report(context.ui, &record.outcome());
        }
        let unknown =
            format!("This machine's journal has no intent or transaction {}.", quoted(&self.id));
        Err(failure.unwrap_or(Error::new(ErrorCode::NotFound, unknown)))
    }
}
