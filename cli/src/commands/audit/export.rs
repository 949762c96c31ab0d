use super::Book;
use crate::{Exit, context::Context, system_error};
use bursar_client::Result;
use serde_json::Value;

/// Print the journal as NDJSON: a header, then each entry
///
/// With --json the same lines are one array.
#[derive(clap::Args)]
pub struct Args {
    /// The wallet
    wallet: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (ui, book) = (context.ui, Book::open(context, &self.wallet).await?);
        if !ui.json {
            return book.journal.export(book.id, &mut ui.stdout()).await.and(Ok(Exit::Done));
        }
        let mut lines = Vec::new();
        book.journal.export(book.id, &mut lines).await?;
        let values = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>();
        ui.value(&values.collect::<serde_json::Result<Vec<_>>>().map_err(system_error)?)
    }
}
