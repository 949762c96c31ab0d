use crate::error::{BursarError, ensure};
use crate::lamports;
use crate::state::StoredPolicy;
use anchor_lang::prelude::*;

/// The accounts of `discard_policy`.
#[derive(Accounts)]
pub struct DiscardPolicy<'info> {
    /// Who staged it, and gets the rent back.
    #[account(mut)]
    pub stager: Signer<'info>,
    /// The staged policy.
    #[account(mut, has_one = stager @ BursarError::WrongPolicy)]
    pub policy: AccountLoader<'info, StoredPolicy>,
}

impl DiscardPolicy<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        ensure(self.policy.load()?.users == 0, BursarError::PolicyInUse)?;
        lamports::close(self.policy.as_ref(), &self.stager)
    }
}
