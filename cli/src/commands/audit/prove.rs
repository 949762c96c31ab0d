use super::Book;
use crate::{Exit, context::Context};
use bursar_client::Result;

/// Print a proof that one entry is under a checkpoint, which reveals no other entry
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
    /// An intent's id, or an entry's position as `history --json` and `audit export` give it
    entry: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let Book { journal, id, .. } = Book::open(context, &self.wallet).await?;
        let proof = match (self.entry.parse(), self.entry.parse()) {
            (Err(_), Ok(position)) => journal.prove(id, position).await?,
            (intent, _) => journal.prove_intent(id, intent?).await?,
        };
        context.ui.value(&proof)
    }
}
