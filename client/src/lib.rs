//! Policy files, instructions and payments for Bursar vaults.

mod error;
pub mod known;
pub mod policy;
pub mod program;
pub mod text;

pub use anchor_lang::prelude::Pubkey;
pub use error::{Error, ErrorCode, Result};
