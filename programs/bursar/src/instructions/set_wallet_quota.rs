use crate::error::BursarError;
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Revision, Vault};
use anchor_lang::prelude::*;

/// The accounts of `set_wallet_quota`.
#[derive(Accounts)]
pub struct SetWalletQuota<'info> {
    /// The owner.
    pub owner: Signer<'info>,
    /// The vault.
    #[account(mut, has_one = owner @ BursarError::NotTheOwner)]
    pub vault: AccountLoader<'info, Vault>,
}

impl SetWalletQuota<'_> {
    pub(crate) fn run(&self, revision: Revision, enabled: bool, max_wallets: u16) -> Result<()> {
        let mut vault = self.vault.load_mut()?;
        vault.revise_from(revision)?;
        (vault.may_open_wallets, vault.max_wallets) = (enabled.into(), max_wallets);
        let entry = Entry {
            amount: max_wallets.into(),
            approved: enabled.into(),
            ..Entry::of(EventKind::QuotaSet)
        };
        vault.record_now(entry, Cost::NONE)
    }
}
