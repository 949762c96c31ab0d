use super::Fixed;
use crate::error::{BursarError, Checked, ensure};
use crate::lamports;
use anchor_lang::prelude::*;
use bursar_policy::Policy;

/// The account of a policy, whose bytes follow it. They cannot change while it has users.
#[account(zero_copy)]
#[derive(Debug)]
pub struct StoredPolicy {
    /// The format version of this account. The policy's bytes carry their own.
    pub version: u8,
    /// Zero.
    pub padding: [u8; 3],
    /// How many agents and vaults have it in force. A child vault shares its parent's.
    pub users: u32,
    /// The vault that it was staged for.
    pub vault: Pubkey,
    /// Who wrote it and paid its rent.
    pub stager: Pubkey,
    /// The SHA-256 of the policy's bytes.
    pub hash: [u8; 32],
}

impl StoredPolicy {
    /// The policy in the data of such an account.
    #[inline(always)]
    pub fn rules(data: &[u8]) -> Checked<Policy<'_>> {
        let bytes = data.get(Self::TAIL..).ok_or(BursarError::WrongPolicy)?;
        Policy::new(bytes).or(Err(BursarError::PolicyUnreadable))
    }

    pub(crate) fn add_user(&mut self) -> Checked<()> {
        self.users = self.users.checked_add(1).ok_or(BursarError::Overflow)?;
        Ok(())
    }
}

/// Checks a staged policy against the hash that the owner signed, and counts one more user.
///
/// Returns how many counters it needs.
pub(crate) fn adopt_policy(
    staged: &AccountLoader<StoredPolicy>,
    vault: &Pubkey,
    hash: &[u8; 32],
    as_shared: bool,
) -> Result<usize> {
    {
        let mut stored = staged.load_mut()?;
        ensure(stored.vault == *vault, BursarError::WrongPolicy)?;
        ensure(stored.hash == *hash, BursarError::PolicyHashMismatch)?;
        stored.add_user()?;
    }
    let data = staged.as_ref().try_borrow_data()?;
    let bytes = data.get(StoredPolicy::TAIL..).unwrap_or_default();
    ensure(solana_sha256_hasher::hash(bytes).to_bytes() == *hash, BursarError::PolicyHashMismatch)?;
    let policy = Policy::new(bytes).or(Err(BursarError::PolicyInvalid))?;
    ensure(
        policy.validate().is_ok() && policy.is_shared() == as_shared,
        BursarError::PolicyInvalid,
    )?;
    Ok(policy.counter_count())
}

/// Counts one user fewer, and closes the account after its last.
pub(crate) fn release_policy<'info>(
    policy: &AccountLoader<'info, StoredPolicy>,
    refund_to: &AccountInfo<'info>,
) -> Result<()> {
    let users = policy.load()?.users.checked_sub(1).ok_or(BursarError::Overflow)?;
    policy.load_mut()?.users = users;
    if users == 0 { lamports::close(policy.as_ref(), refund_to) } else { Ok(()) }
}
