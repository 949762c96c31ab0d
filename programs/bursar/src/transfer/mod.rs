//! The two transfers, on Pinocchio because Anchor's account handling alone would cost more compute
//! units than all of their work. [`TransferSol`](crate::TransferSol) and
//! [`TransferToken`](crate::TransferToken) document the accounts.

mod authority;
mod payment;
mod sol;
mod token;

pub(crate) use sol::sol;
pub(crate) use token::token;

use crate::error::{BursarError, Checked};
use pinocchio::AccountView;

/// An optional account. Anchor's clients put the program's id in the place of an absent one.
#[inline(always)]
fn optional(account: &AccountView) -> Option<&AccountView> {
    (*account.address() != crate::ID).then_some(account)
}

/// Moves lamports out of the vault with no CPI, leaving its rent reserve.
#[inline(always)]
fn pay_out(vault: &AccountView, rent_reserve: u64, to: &AccountView, amount: u64) -> Checked<()> {
    let (mut vault, mut to) = (*vault, *to);
    let left = vault.lamports().checked_sub(amount).filter(|left| *left >= rent_reserve);
    vault.set_lamports(left.ok_or(BursarError::InsufficientFunds)?);
    to.set_lamports(to.lamports().checked_add(amount).ok_or(BursarError::Overflow)?);
    Ok(())
}
