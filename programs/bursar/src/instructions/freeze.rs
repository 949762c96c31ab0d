use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Agent, Vault};
use anchor_lang::prelude::*;

/// It makes no CPI and names no revision, so it works at any call depth and cannot go stale.
#[derive(Accounts)]
pub struct Freeze<'info> {
    /// The owner, the guardian, or the key of `agent`.
    pub signer: Signer<'info>,
    /// The vault, which is frozen if there is no `agent`.
    #[account(mut)]
    pub vault: AccountLoader<'info, Vault>,
    /// The agent to freeze.
    #[account(mut, has_one = vault @ BursarError::WrongAgent)]
    pub agent: Option<AccountLoader<'info, Agent>>,
}

impl Freeze<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        let (mut vault, signer) = (self.vault.load_mut()?, self.signer.key());
        let mut agent = self.agent.as_ref().map(AccountLoader::load_mut).transpose()?;
        if signer == vault.owner || signer == vault.guardian {
            vault.freeze_count = vault.freeze_count.saturating_add(1);
        } else {
            // An agent's own freeze is not counted, or a thief could keep every unfreeze stale.
            let is_itself = agent.as_ref().is_some_and(|agent| agent.key == signer);
            ensure(is_itself, BursarError::MayNotFreeze)?;
        }
        *agent.as_mut().map_or(&mut vault.frozen, |agent| &mut agent.frozen) = 1;
        let entry = Entry {
            agent: self.agent.as_ref().map_or(Pubkey::default(), Key::key),
            party: signer,
            ..Entry::of(EventKind::Frozen)
        };
        vault.record_now(entry, Cost::NONE)
    }
}
