use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::lamports;
use crate::state::{Agent, Fixed, Revision, StoredPolicy, Vault, adopt_policy, release_policy};
use anchor_lang::prelude::*;

/// The accounts of `commit_policy`.
#[derive(Accounts)]
pub struct CommitPolicy<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
    /// The agent whose policy changes. Without one, the shared policy does.
    #[account(mut, has_one = vault @ BursarError::WrongAgent)]
    pub agent: Option<AccountLoader<'info, Agent>>,
    /// The staged policy. Without one, and with a hash of zeros, the shared policy is removed.
    #[account(mut)]
    pub new_policy: Option<AccountLoader<'info, StoredPolicy>>,
    /// The policy in force, if there is one.
    #[account(mut)]
    pub old_policy: Option<AccountLoader<'info, StoredPolicy>>,
    /// CHECK: whoever the owner sends the freed rent to.
    #[account(mut)]
    pub refund_to: UncheckedAccount<'info>,
}

impl CommitPolicy<'_> {
    pub(crate) fn run(&self, revision: Revision, hash: [u8; 32]) -> Result<()> {
        self.vault.load_mut()?.revise_from(revision)?;
        let address = self.vault.key();
        let [old, new] = [&self.old_policy, &self.new_policy]
            .map(|policy| policy.as_ref().map_or(Pubkey::default(), Key::key));
        let counters = match &self.new_policy {
            Some(policy) => adopt_policy(policy, &address, &hash, self.agent.is_none())?,
            None if self.agent.is_none() && hash == [0; 32] => 0,
            None => return Err(BursarError::MissingAccounts.into()),
        };

        if let Some(agent) = &self.agent {
            ensure(agent.load()?.policy == old, BursarError::WrongPolicy)?;
            agent.load_mut()?.policy = new;
            let account = agent.as_ref();
            self.carry_over::<Agent>(account, counters, account.lamports())?;
        } else {
            ensure(self.vault.load()?.shared_policy == old, BursarError::WrongPolicy)?;
            let held = self.vault.load()?.rent_reserve;
            let held = self.carry_over::<Vault>(self.vault.as_ref(), counters, held)?;
            let mut vault = self.vault.load_mut()?;
            (vault.shared_policy, vault.rent_reserve) = (new, held);
        }
        if let Some(policy) = &self.old_policy {
            release_policy(policy, &self.refund_to)?;
        }

        let entry = Entry {
            agent: self.agent.as_ref().map_or(Pubkey::default(), Key::key),
            detail: hash.into(),
            ..Entry::of(EventKind::PolicyCommitted)
        };
        self.vault.load_mut()?.record_now(entry, Cost::NONE)
    }

    /// Rearranges an account's counters for the new policy. Returns the rent that it still holds.
    fn carry_over<T: Fixed>(&self, account: &AccountInfo, count: usize, held: u64) -> Result<u64> {
        ensure(account.data_len() >= T::space(count), BursarError::CountersNotReserved)?;
        // With no old policy, the counters have never been written and so are empty.
        if let (Some(old), Some(new)) = (&self.old_policy, &self.new_policy) {
            let (old, new) = (old.as_ref().try_borrow_data()?, new.as_ref().try_borrow_data()?);
            let mut data = account.try_borrow_mut_data()?;
            let (_, counters) = T::split(&mut data).ok_or(BursarError::PolicyUnreadable)?;
            bursar_policy::carry_over(
                &StoredPolicy::rules(&old)?,
                &StoredPolicy::rules(&new)?,
                counters,
            )
            .or(Err(BursarError::CountersNotReserved))?;
        }
        lamports::shrink(account, T::space(count), held, &self.refund_to)
    }
}
