use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::state::Vault;
use crate::{lamports, token::SOL_MINT};
use anchor_lang::prelude::*;

/// The amount that means "all of it", which a thief's last spend cannot make too large.
#[constant]
pub const WITHDRAW_ALL: u64 = u64::MAX;

/// No policy, freeze or price stands in its way.
#[derive(Accounts)]
pub struct WithdrawSol<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// CHECK: whoever the owner sends it to.
    #[account(mut)]
    pub recipient: UncheckedAccount<'info>,
}

impl WithdrawSol<'_> {
    pub(crate) fn run(&self, amount: u64) -> Result<()> {
        let mut vault = self.vault.load_mut()?;
        let spendable = vault.spendable(self.vault.as_ref().lamports());
        let moved = if amount == WITHDRAW_ALL { spendable } else { amount };
        ensure(moved <= spendable, BursarError::InsufficientFunds)?;
        lamports::debit(self.vault.as_ref(), &self.recipient, moved)?;
        let entry = Entry {
            amount,
            party: self.recipient.key(),
            detail: SOL_MINT,
            ..Entry::of(EventKind::Withdrawn)
        };
        vault.record_now(entry, Cost::moving(moved))
    }
}
