//! An example of a program that uses Bursar, in both roles that a program can have.
//!
//! - **As an agent.** A vault's owner makes this program's [`collector`] an agent and subscribes to
//!   merchants. This program decides what is due, and Bursar bounds what it can ever take.
//! - **As an owner.** A [`treasury`] signs whatever its member tells it to, as a multisig does.

use anchor_lang::prelude::*;

mod collect;
mod execute;
mod subscription;

pub use collect::*;
pub use execute::*;
pub use subscription::*;

declare_id!("Subscriptions111111111111111111111111111111");

/// Recurring payments out of Bursar vaults.
#[program]
pub mod subscriptions {
    use super::*;

    /// The vault's owner agrees to pay a merchant once in every period, starting now.
    pub fn subscribe(ctx: Context<Subscribe>, terms: Terms) -> Result<()> {
        ctx.accounts.run(terms)
    }

    /// The subscriber ends a subscription, and gets its rent back.
    pub fn cancel(_ctx: Context<Cancel>) -> Result<()> {
        Ok(())
    }

    /// The merchant takes this period's payment in SOL.
    pub fn collect_sol<'info>(ctx: Context<'info, Collect<'info>>) -> Result<()> {
        ctx.accounts.run(ctx.bumps.collector, ctx.remaining_accounts)
    }

    /// The merchant takes this period's payment in a token.
    pub fn collect_token<'info>(ctx: Context<'info, CollectToken<'info>>) -> Result<()> {
        ctx.accounts.run(ctx.bumps.collect.collector, ctx.remaining_accounts)
    }

    /// Sends one instruction with the signature of the member's treasury.
    pub fn execute(ctx: Context<Execute>, data: Vec<u8>) -> Result<()> {
        ctx.accounts.run(data, ctx.bumps.treasury, ctx.remaining_accounts)
    }
}

/// Bursar's refusals reach the caller under their own numbers, from 6000, so these start higher.
#[error_code(offset = 7000)]
pub enum SubscriptionError {
    #[msg("The subscriber does not own this vault")]
    NotTheOwner,
    #[msg("The amount and the period must be above zero")]
    InvalidTerms,
    #[msg("This period has been paid")]
    NotDue,
    #[msg("The subscription is in another asset")]
    WrongAsset,
}
