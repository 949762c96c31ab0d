//! What became of a plan, reported in the same way by every command.

use crate::Exit;
use crate::ui::Ui;
use bursar_client::{Receipt, Result, Unsigned};
use serde::Serialize;
use serde_json::Value;
use std::fmt::Display;

/// The fate of a plan that did not fail.
pub enum Sent {
    /// The chain was as wanted already.
    Nothing,
    /// It landed; this is its last transaction.
    Confirmed(Option<String>),
    /// The outcome of this transaction is not known.
    Pending(String),
    /// It is to be signed elsewhere.
    Unsigned {
        /// The transactions.
        unsigned: Unsigned,
        /// Whether they rest on a recent blockhash instead of a nonce.
        expires: bool,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tx_id: Option<&'a str>,
    #[serde(flatten)]
    facts: Value,
    #[serde(flatten)]
    unsigned: Option<&'a Unsigned>,
}

impl From<Receipt> for Sent {
    fn from(receipt: Receipt) -> Sent {
        match receipt.pending {
            Some(signature) => Sent::Pending(signature.to_string()),
            None => Sent::Confirmed(receipt.signatures.last().map(ToString::to_string)),
        }
    }
}

impl Sent {
    /// Whether the chain is now as the plan wanted it.
    pub fn is_done(&self) -> bool {
        matches!(self, Sent::Nothing | Sent::Confirmed(_))
    }

    /// Prints the status with `facts`, a JSON object. People are shown `done` if that is what it is.
    pub fn report(&self, ui: Ui, facts: Value, done: impl Display) -> Result<Exit> {
        let report = |status, tx_id, unsigned| Report { status, tx_id, facts, unsigned };
        match self {
            Sent::Nothing => ui.result(&report("unchanged", None, None), done),
            Sent::Confirmed(id) => ui.result(&report("confirmed", id.as_deref(), None), done),
            Sent::Pending(id) => {
                let text = format!(
                    "The transaction {id} was sent, but its outcome is not known yet. Check the wallet before you run this again."
                );
                ui.result(&report("pending", Some(id), None), text).and(Ok(Exit::NotFinal))
            }
            Sent::Unsigned { unsigned, expires } => {
                ui.note("Not sent. Save this as FILE, then run `bursar sign FILE` and `bursar submit FILE`.");
                if *expires {
                    ui.note("It expires in about a minute; with --nonce it would not.");
                }
                ui.value(&report("unsigned", None, Some(unsigned))).and(Ok(Exit::NotFinal))
            }
        }
    }
}
