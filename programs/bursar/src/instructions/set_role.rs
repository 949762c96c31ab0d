use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Agent, Fixed, Revision, Vault};
use anchor_lang::prelude::*;

/// A role that the owner can give. A key of zeros takes it back.
#[derive(AnchorSerialize, AnchorDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Approves and rejects gated spends in the owner's place.
    Approver,
    /// May freeze.
    Guardian,
    /// May take over with `accept_ownership`.
    NextOwner,
}

/// Remaining accounts: all of the vault's agents, to show that none of them has this key.
#[derive(Accounts)]
pub struct SetRole<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
}

impl SetRole<'_> {
    pub(crate) fn run(
        &self,
        revision: Revision,
        role: Role,
        key: Pubkey,
        agents: &[AccountInfo],
    ) -> Result<()> {
        let (mut vault, address) = (self.vault.load_mut()?, self.vault.key());
        vault.revise_from(revision)?;
        ensure(agents.len() == usize::from(vault.agent_count), BursarError::MissingAccounts)?;
        for account in agents {
            let is_listed_once =
                agents.iter().filter(|other| other.key == account.key).count() == 1;
            ensure(is_listed_once && *account.owner == crate::ID, BursarError::WrongAgent)?;
            let agent = Agent::read(&account.try_borrow_data()?).ok_or(BursarError::WrongAgent)?;
            ensure(agent.vault == address, BursarError::WrongAgent)?;
            ensure(agent.key != key, BursarError::AgentHoldsRole)?;
        }
        match role {
            Role::Approver => vault.approver = key,
            Role::Guardian => vault.guardian = key,
            Role::NextOwner => vault.next_owner = key,
        }
        let entry = Entry { amount: role as u64, party: key, ..Entry::of(EventKind::RoleSet) };
        vault.record_now(entry, Cost::NONE)
    }
}
