use crate::error::BursarError;
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Revision, Vault};
use anchor_lang::prelude::*;

/// The agents, policies and other roles stay as they were at the revision that is named.
#[derive(Accounts)]
pub struct AcceptOwnership<'info> {
    /// The key that the owner proposed.
    pub next_owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = next_owner @ BursarError::NotTheNextOwner)]
    pub vault: AccountLoader<'info, Vault>,
}

impl AcceptOwnership<'_> {
    pub(crate) fn run(&self, revision: Revision) -> Result<()> {
        let mut vault = self.vault.load_mut()?;
        vault.revise_from(revision)?;
        (vault.owner, vault.next_owner) = (self.next_owner.key(), Pubkey::default());
        let entry = Entry { party: vault.owner, ..Entry::of(EventKind::OwnerChanged) };
        vault.record_now(entry, Cost::NONE)
    }
}
