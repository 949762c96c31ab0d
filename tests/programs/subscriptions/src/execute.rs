//! Holding a vault's roles with a PDA. A multisig would count its members' votes first.

use anchor_lang::prelude::*;
use anchor_lang::solana_program::{instruction::Instruction, program::invoke_signed};

const TREASURY: &[u8] = b"treasury";

/// The key that only `member` can make this program sign with.
pub fn treasury(member: &Pubkey) -> Pubkey {
    Pubkey::find_program_address(&[TREASURY, member.as_ref()], &crate::ID).0
}

/// Remaining accounts: those of the instruction to send.
#[derive(Accounts)]
pub struct Execute<'info> {
    /// Controls the treasury.
    pub member: Signer<'info>,
    /// CHECK: only signs.
    #[account(seeds = [TREASURY, member.key().as_ref()], bump)]
    pub treasury: UncheckedAccount<'info>,
    /// CHECK: whichever program the member chooses to call.
    pub callee: UncheckedAccount<'info>,
}

impl Execute<'_> {
    pub(crate) fn run(&self, data: Vec<u8>, bump: u8, accounts: &[AccountInfo]) -> Result<()> {
        let metas = accounts.iter().map(|account| AccountMeta {
            pubkey: account.key(),
            is_signer: account.is_signer || account.key == self.treasury.key,
            is_writable: account.is_writable,
        });
        let instruction =
            Instruction { program_id: self.callee.key(), accounts: metas.collect(), data };
        Ok(invoke_signed(
            &instruction,
            accounts,
            &[&[TREASURY, self.member.key.as_ref(), &[bump]]],
        )?)
    }
}
