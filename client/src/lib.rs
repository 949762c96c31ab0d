//! Policy files, instructions and payments for Bursar vaults.

mod error;
mod intent;
pub mod known;
pub mod policy;
pub mod program;
mod standing;
pub mod text;

#[cfg(feature = "runtime")]
pub mod audit;
#[cfg(feature = "runtime")]
pub mod egress;
#[cfg(feature = "runtime")]
pub mod journal;
#[cfg(feature = "runtime")]
pub mod keystore;
#[cfg(feature = "runtime")]
pub mod notice;
#[cfg(feature = "runtime")]
pub mod signer;

#[cfg(all(test, feature = "runtime"))]
mod mock_server;

pub use anchor_lang::prelude::Pubkey;
pub use error::{Error, ErrorCode, Result};
pub use intent::{Check, Intent, IntentId, Outcome, Status};
pub use standing::{Budget, Standing, Usage, Verdict};
