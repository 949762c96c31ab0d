//! What a subscriber has agreed to.

use crate::SubscriptionError;
use anchor_lang::prelude::*;
use bursar::state::Vault;

const SUBSCRIPTION: &[u8] = b"subscription";

/// The account of one owner's subscription to one merchant.
pub fn subscription_address(vault: &Pubkey, subscriber: &Pubkey, merchant: &Pubkey) -> Pubkey {
    let seeds = [SUBSCRIPTION, vault.as_ref(), subscriber.as_ref(), merchant.as_ref()];
    Pubkey::find_program_address(&seeds, &crate::ID).0
}

/// Everything about a payment that the merchant may not choose.
#[derive(AnchorSerialize, AnchorDeserialize, InitSpace, Clone, Copy)]
pub struct Terms {
    /// The wallet to pay.
    pub merchant: Pubkey,
    /// The token, or none for SOL.
    pub mint: Option<Pubkey>,
    /// One payment, in the asset's smallest unit.
    pub amount: u64,
    /// The length of a period in seconds.
    pub period: u32,
    /// The lane of the vault's policy to charge, or 0 if it has none.
    pub lane: u8,
}

/// A standing order.
#[account]
#[derive(InitSpace)]
pub struct Subscription {
    /// The vault that pays.
    pub vault: Pubkey,
    /// Tells the vault from a later one at the same address.
    pub generation: u64,
    /// The owner who agreed to it.
    pub subscriber: Pubkey,
    /// What they agreed to.
    pub terms: Terms,
    /// When the first unpaid period starts.
    pub due_at: i64,
}

impl Subscription {
    /// An order binds neither the vault's next owner nor a vault that was closed and made again.
    pub(crate) fn binds(&self, vault: &Vault) -> bool {
        (vault.owner, vault.revision.generation) == (self.subscriber, self.generation)
    }

    /// Marks the current period as paid. Periods that nobody collected are forfeited.
    pub(crate) fn mark_paid(&mut self, now: i64) -> Result<()> {
        require!(now >= self.due_at, SubscriptionError::NotDue);
        let period = u64::from(self.terms.period);
        let left = period - now.abs_diff(self.due_at) % period;
        self.due_at = now.saturating_add_unsigned(left);
        Ok(())
    }
}

/// The accounts of `subscribe`.
#[derive(Accounts)]
#[instruction(terms: Terms)]
pub struct Subscribe<'info> {
    /// The vault's owner. Without this check, anyone could bill any vault that has our agent.
    #[account(mut, address = vault.load()?.owner @ SubscriptionError::NotTheOwner)]
    pub subscriber: Signer<'info>,
    /// The vault that will pay.
    pub vault: AccountLoader<'info, Vault>,
    /// Made here.
    #[account(
        init,
        payer = subscriber,
        space = Subscription::DISCRIMINATOR.len() + Subscription::INIT_SPACE,
        seeds = [SUBSCRIPTION, vault.key().as_ref(), subscriber.key().as_ref(), terms.merchant.as_ref()],
        bump,
    )]
    pub subscription: Account<'info, Subscription>,
    /// The System program.
    pub system_program: Program<'info, System>,
}

impl Subscribe<'_> {
    pub(crate) fn run(&mut self, terms: Terms) -> Result<()> {
        require!(terms.amount > 0 && terms.period > 0, SubscriptionError::InvalidTerms);
        self.subscription.set_inner(Subscription {
            vault: self.vault.key(),
            generation: self.vault.load()?.revision.generation,
            subscriber: self.subscriber.key(),
            terms,
            due_at: Clock::get()?.unix_timestamp,
        });
        Ok(())
    }
}

/// The accounts of `cancel`.
#[derive(Accounts)]
pub struct Cancel<'info> {
    /// Who subscribed.
    #[account(mut)]
    pub subscriber: Signer<'info>,
    /// Closed here.
    #[account(mut, has_one = subscriber, close = subscriber)]
    pub subscription: Account<'info, Subscription>,
}
