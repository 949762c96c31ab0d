//! The two transfers, on Pinocchio because Anchor's account handling alone would cost more compute
//! units than all of their work. [`TransferSol`](crate::TransferSol) and
//! [`TransferToken`](crate::TransferToken) document the accounts.
//!
//! A call costs two units on chain, while a large function reloads its variables from the stack at
//! every use. So the work is cut into small functions that are kept out of line.

/// Names the accounts of a transfer by their places.
macro_rules! accounts {
    ($($index:literal $name:ident),*) => {
        $(#[inline(always)]
        pub fn $name(self) -> &'a AccountView {
            &self.0[$index]
        })*
    };
}

mod args;
mod authority;
mod cpi;
mod optional;
mod payment;
mod sol;
mod token;

pub(crate) use sol::sol;
pub(crate) use token::token;

use crate::error::{BursarError, Checked};
use crate::state::key;
use pinocchio::{AccountView, Address};

/// Whether two addresses are equal, word by word, which is cheaper than `==`.
#[inline(always)]
fn same(one: &Address, other: &Address) -> bool {
    key(one) == key(other)
}

#[inline(always)]
fn has_signed(account: &AccountView, key: &Address) -> bool {
    account.is_signer() && same(account.address(), key)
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
