use crate::error::BursarError;
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Agent, Vault};
use anchor_lang::prelude::*;

/// It names no revision, so that a thief cannot make it stale.
#[derive(Accounts)]
pub struct RotateAgent<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// The agent.
    #[account(mut, has_one = vault @ BursarError::WrongAgent)]
    pub agent: AccountLoader<'info, Agent>,
}

impl RotateAgent<'_> {
    pub(crate) fn run(&self, key: Pubkey) -> Result<()> {
        let mut vault = self.vault.load_mut()?;
        vault.check_agent_key(&key)?;
        vault.revise()?;
        self.agent.load_mut()?.key = key;
        let entry =
            Entry { agent: self.agent.key(), party: key, ..Entry::of(EventKind::AgentRotated) };
        vault.record_now(entry, Cost::NONE)
    }
}
