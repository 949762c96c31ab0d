use crate::error::BursarError;
use crate::event::{Cost, Entry, EventKind};
use crate::lamports;
use crate::state::{Agent, StoredPolicy, Vault, release_policy};
use anchor_lang::prelude::*;

/// It names no revision, so that a thief cannot make it stale.
#[derive(Accounts)]
pub struct RemoveAgent<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// The agent.
    #[account(
        mut,
        has_one = vault @ BursarError::WrongAgent,
        has_one = policy @ BursarError::WrongPolicy,
    )]
    pub agent: AccountLoader<'info, Agent>,
    /// The agent's policy.
    #[account(mut)]
    pub policy: AccountLoader<'info, StoredPolicy>,
    /// CHECK: whoever the owner sends the freed rent to.
    #[account(mut)]
    pub refund_to: UncheckedAccount<'info>,
}

impl RemoveAgent<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        let mut vault = self.vault.load_mut()?;
        vault.revise()?;
        // An unfreeze that was made for this agent must not thaw a later one of the same name.
        vault.freeze_count = vault.freeze_count.saturating_add(1);
        vault.agent_count = vault.agent_count.checked_sub(1).ok_or(BursarError::Overflow)?;
        release_policy(&self.policy, &self.refund_to)?;
        lamports::close(self.agent.as_ref(), &self.refund_to)?;
        let entry = Entry { agent: self.agent.key(), ..Entry::of(EventKind::AgentRemoved) };
        vault.record_now(entry, Cost::NONE)
    }
}
