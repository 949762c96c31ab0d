use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::lamports;
use crate::state::{Fixed, StoredPolicy, Vault, release_policy};
use anchor_lang::prelude::*;

/// The accounts of `close_vault`.
#[derive(Accounts)]
pub struct CloseVault<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// CHECK: whoever the owner sends the SOL and the rent to.
    #[account(mut)]
    pub recipient: UncheckedAccount<'info>,
    /// The vault's shared policy, if it has one.
    #[account(mut)]
    pub shared_policy: Option<AccountLoader<'info, StoredPolicy>>,
}

impl CloseVault<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        let account = self.vault.as_ref();
        let mut vault = self.vault.load_mut()?;
        ensure(vault.agent_count == 0, BursarError::AgentsRemain)?;
        // The slot is the generation, so this keeps a reopened vault from having the same one.
        ensure(Clock::get()?.slot > vault.revision.generation, BursarError::ClosedTooSoon)?;
        let named = self.shared_policy.as_ref().map_or(Pubkey::default(), Key::key);
        ensure(named == vault.shared_policy, BursarError::WrongPolicy)?;
        if let Some(policy) = &self.shared_policy {
            release_policy(policy, &self.recipient)?;
        }

        // Only the creator can make this address again. If that is somebody else, the account must
        // stay, or deposits that arrive later would be lost, or go to a former owner.
        let stays = vault.creator != vault.owner;
        let kept =
            if stays { lamports::rent_for(Vault::space(0))?.min(vault.rent_reserve) } else { 0 };
        let moved = vault.spendable(account.lamports());
        (vault.closed, vault.rent_reserve) = (1, kept);
        (vault.shared_policy, vault.next_owner) = Default::default();
        vault.revise()?;
        let entry = Entry { party: self.recipient.key(), ..Entry::of(EventKind::Closed) };
        vault.record_now(entry, Cost::moving(moved))?;
        drop(vault);

        if !stays {
            return lamports::close(account, &self.recipient);
        }
        account.resize(Vault::space(0))?;
        lamports::debit(account, &self.recipient, account.lamports().saturating_sub(kept))
    }
}
