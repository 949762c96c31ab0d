//! Paying from a vault, with a PDA as its agent's key.

use crate::{Subscription, SubscriptionError, Terms};
use anchor_lang::prelude::*;
use bursar::cpi::accounts::{TransferSol, TransferToken};
use bursar::{TransferArgs, program::Bursar, state::Vault};

const COLLECTOR: &[u8] = b"collector";

/// The agent's key that the vault's owner must add. It is of no use on any other vault.
pub fn collector(vault: &Pubkey) -> Pubkey {
    Pubkey::find_program_address(&[COLLECTOR, vault.as_ref()], &crate::ID).0
}

/// Remaining accounts go to Bursar: the price accounts, and those of a transfer hook.
#[derive(Accounts)]
pub struct Collect<'info> {
    /// Is paid. It signs, so that nobody else chooses among its token accounts.
    #[account(mut, address = subscription.terms.merchant)]
    pub merchant: Signer<'info>,
    /// The order to pay.
    #[account(
        mut,
        has_one = vault,
        constraint = subscription.binds(&*vault.load()?) @ SubscriptionError::NotTheOwner,
    )]
    pub subscription: Account<'info, Subscription>,
    /// CHECK: only signs.
    #[account(seeds = [COLLECTOR, vault.key().as_ref()], bump)]
    pub collector: UncheckedAccount<'info>,
    /// The vault that pays.
    #[account(mut)]
    pub vault: AccountLoader<'info, Vault>,
    /// CHECK: by Bursar.
    #[account(mut)]
    pub agent: UncheckedAccount<'info>,
    /// CHECK: by Bursar.
    pub policy: UncheckedAccount<'info>,
    /// CHECK: by Bursar.
    pub shared_policy: Option<UncheckedAccount<'info>>,
    /// Checked, because it is handed the collector's signature.
    pub bursar_program: Program<'info, Bursar>,
}

impl<'info> Collect<'info> {
    pub(crate) fn run(&mut self, bump: u8, extras: &[AccountInfo<'info>]) -> Result<()> {
        let args = self.take_due(None)?;
        let accounts = TransferSol {
            vault: self.vault.to_account_info(),
            agent: self.agent.to_account_info(),
            policy: self.policy.to_account_info(),
            signer: self.collector.to_account_info(),
            recipient: self.merchant.to_account_info(),
            shared_policy: self.shared_policy.as_deref().cloned(),
            clock: None,
            cosigner: None,
            request: None,
        };
        self.as_collector(bump, accounts, extras, |call| bursar::cpi::transfer_sol(call, args))
    }

    /// This period's payment. If Bursar refuses it, the transaction fails and it stays due.
    fn take_due(&mut self, asset: Option<Pubkey>) -> Result<TransferArgs> {
        let Terms { mint, amount, lane, .. } = self.subscription.terms;
        require!(asset == mint, SubscriptionError::WrongAsset);
        self.subscription.mark_paid(Clock::get()?.unix_timestamp)?;

        // Lets the vault's history be matched to a subscription and the end of a period.
        let mut intent_id = [0; 16];
        intent_id[..8].copy_from_slice(&self.subscription.key().as_ref()[..8]);
        intent_id[8..].copy_from_slice(&self.subscription.due_at.to_le_bytes());
        Ok(TransferArgs { amount, intent_id, lane, approval: None })
    }

    fn as_collector<T: ToAccountMetas + ToAccountInfos<'info>>(
        &self,
        bump: u8,
        accounts: T,
        extras: &[AccountInfo<'info>],
        send: impl FnOnce(CpiContext<'_, '_, '_, 'info, T>) -> Result<()>,
    ) -> Result<()> {
        let vault = self.vault.key();
        let signers: &[&[&[u8]]] = &[&[COLLECTOR, vault.as_ref(), &[bump]]];
        let call = CpiContext::new_with_signer(bursar::ID, accounts, signers);
        send(call.with_remaining_accounts(extras.to_vec()))
    }
}

/// The accounts of `collect_token`.
#[derive(Accounts)]
pub struct CollectToken<'info> {
    /// As for SOL.
    pub collect: Collect<'info>,
    /// CHECK: against the subscription.
    pub mint: UncheckedAccount<'info>,
    /// CHECK: by Bursar; a token account of the vault's.
    #[account(mut)]
    pub source: UncheckedAccount<'info>,
    /// CHECK: by Bursar; a token account of the merchant's.
    #[account(mut)]
    pub destination: UncheckedAccount<'info>,
    /// CHECK: by Bursar.
    pub token_program: UncheckedAccount<'info>,
}

impl<'info> CollectToken<'info> {
    pub(crate) fn run(&mut self, bump: u8, extras: &[AccountInfo<'info>]) -> Result<()> {
        let args = self.collect.take_due(Some(self.mint.key()))?;
        let collect = &self.collect;
        let accounts = TransferToken {
            vault: collect.vault.to_account_info(),
            agent: collect.agent.to_account_info(),
            policy: collect.policy.to_account_info(),
            signer: collect.collector.to_account_info(),
            recipient: collect.merchant.to_account_info(),
            shared_policy: collect.shared_policy.as_deref().cloned(),
            clock: None,
            cosigner: None,
            request: None,
            mint: self.mint.to_account_info(),
            source: self.source.to_account_info(),
            destination: self.destination.to_account_info(),
            token_program: self.token_program.to_account_info(),
            // With a payer the vault would bear the rent of `destination`, which nobody agreed to.
            payer: None,
            associated_token_program: None,
            system_program: None,
            memo_program: None,
        };
        collect.as_collector(bump, accounts, extras, |call| bursar::cpi::transfer_token(call, args))
    }
}
