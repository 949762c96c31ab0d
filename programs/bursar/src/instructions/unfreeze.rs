use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Agent, Vault};
use anchor_lang::prelude::*;

/// The accounts of `unfreeze`.
#[derive(Accounts)]
pub struct Unfreeze<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault, which is unfrozen if there is no `agent`.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// The agent to unfreeze.
    #[account(mut, has_one = vault @ BursarError::WrongAgent)]
    pub agent: Option<AccountLoader<'info, Agent>>,
}

impl Unfreeze<'_> {
    pub(crate) fn run(&self, generation: u64, freeze_count: u64) -> Result<()> {
        let mut vault = self.vault.load_mut()?;
        let is_current =
            (generation, freeze_count) == (vault.revision.generation, vault.freeze_count);
        ensure(is_current, BursarError::StaleUnfreeze)?;
        match &self.agent {
            Some(agent) => agent.load_mut()?.frozen = 0,
            None => vault.frozen = 0,
        }
        let agent = self.agent.as_ref().map_or(Pubkey::default(), Key::key);
        let entry = Entry { agent, ..Entry::of(EventKind::Unfrozen) };
        vault.record_now(entry, Cost::NONE)
    }
}
