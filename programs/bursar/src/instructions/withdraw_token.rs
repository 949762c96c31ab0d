use crate::WITHDRAW_ALL;
use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::state::Vault;
use crate::token::{self, MEMO_PROGRAM, REQUIRED_MEMO};
use anchor_lang::prelude::*;
use anchor_lang::solana_program::instruction::Instruction;
use anchor_lang::solana_program::program::{invoke, invoke_signed};
use anchor_spl::token_interface::TokenInterface;

/// No policy, freeze or price stands in its way. Remaining accounts: those of a transfer hook.
#[derive(Accounts)]
pub struct WithdrawToken<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// CHECK: by the token program.
    pub mint: UncheckedAccount<'info>,
    /// CHECK: by the token program; a token account of the vault's.
    #[account(mut)]
    pub source: UncheckedAccount<'info>,
    /// CHECK: by the token program; whichever token account the owner sends it to.
    #[account(mut)]
    pub destination: UncheckedAccount<'info>,
    /// SPL Token or Token-2022.
    pub token_program: Interface<'info, TokenInterface>,
    /// CHECK: the Memo program, if `destination` requires memos.
    pub memo_program: Option<UncheckedAccount<'info>>,
}

impl<'info> WithdrawToken<'info> {
    pub(crate) fn run(&self, amount: u64, extras: &[AccountInfo<'info>]) -> Result<()> {
        let decimals =
            token::decimals(&self.mint.try_borrow_data()?).ok_or(BursarError::WrongMint)?;
        let balance = token::holding(&self.source.try_borrow_data()?).map(|(_, balance)| balance);
        let balance = balance.ok_or(BursarError::WrongTokenAccount)?;
        let moved = if amount == WITHDRAW_ALL { balance } else { amount };
        ensure(moved <= balance, BursarError::InsufficientFunds)?;
        ensure(self.source.key != self.destination.key, BursarError::RecipientNotAWallet)?;

        if self.memo_program.is_some() {
            invoke(&Instruction::new_with_bytes(MEMO_PROGRAM, REQUIRED_MEMO, Vec::new()), &[])?;
        }
        let named = [&self.source, &self.mint, &self.destination, self.vault.as_ref()];
        let infos: Vec<_> = named.into_iter().chain(extras).cloned().collect();
        // No extra account is passed on as a signer, so a hook cannot use the owner's signature.
        let unsigned = extras.iter().map(|info| AccountMeta {
            pubkey: *info.key,
            is_signer: false,
            is_writable: info.is_writable,
        });
        let metas = [
            AccountMeta::new(self.source.key(), false),
            AccountMeta::new_readonly(self.mint.key(), false),
            AccountMeta::new(self.destination.key(), false),
            AccountMeta::new_readonly(self.vault.key(), true),
        ];
        let transfer = Instruction::new_with_bytes(
            self.token_program.key(),
            &token::transfer_checked(moved, decimals),
            metas.into_iter().chain(unsigned).collect(),
        );
        let state = *self.vault.load()?;
        invoke_signed(&transfer, &infos, &[&state.signer_seeds()])?;

        let entry = Entry {
            amount,
            party: self.destination.key(),
            detail: self.mint.key(),
            ..Entry::of(EventKind::Withdrawn)
        };
        self.vault.load_mut()?.record_now(entry, Cost::moving(moved))
    }
}
