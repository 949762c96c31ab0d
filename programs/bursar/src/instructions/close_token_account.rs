use crate::error::BursarError;
use crate::event::{Cost, Entry, EventKind};
use crate::state::Vault;
use anchor_lang::prelude::*;
use anchor_spl::token_interface::{CloseAccount, TokenInterface, close_account};

/// Closing a wrapped-SOL account also pays out its balance, synced or not.
#[derive(Accounts)]
pub struct CloseTokenAccount<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// CHECK: by the token program; a token account of the vault's.
    #[account(mut)]
    pub token_account: UncheckedAccount<'info>,
    /// CHECK: whoever the owner sends its lamports to.
    #[account(mut)]
    pub recipient: UncheckedAccount<'info>,
    /// SPL Token or Token-2022.
    pub token_program: Interface<'info, TokenInterface>,
}

impl CloseTokenAccount<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        let (state, moved) = (*self.vault.load()?, self.token_account.lamports());
        let accounts = CloseAccount {
            account: self.token_account.to_account_info(),
            destination: self.recipient.to_account_info(),
            authority: self.vault.to_account_info(),
        };
        let program = self.token_program.key();
        close_account(CpiContext::new_with_signer(program, accounts, &[&state.signer_seeds()]))?;
        let entry = Entry {
            party: self.recipient.key(),
            detail: self.token_account.key(),
            ..Entry::of(EventKind::TokenAccountClosed)
        };
        self.vault.load_mut()?.record_now(entry, Cost::moving(moved))
    }
}
