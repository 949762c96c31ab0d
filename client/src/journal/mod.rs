//! The journal keeps what the chain cannot: intents before they are sent, denials and reasons.

mod record;

pub use record::{Action, Attempt, Record, Simulation, WalletId};
