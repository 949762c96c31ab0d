use crate::error::{BursarError, ensure};
use crate::state::{ACCOUNT_VERSION, Fixed, StoredPolicy};
use crate::{lamports, seeds};
use anchor_lang::prelude::*;
use bursar_policy::layout::MAX_POLICY_BYTES;
use solana_program_entrypoint::MAX_PERMITTED_DATA_INCREASE;

/// The arguments of `stage_policy`.
#[derive(AnchorSerialize, AnchorDeserialize, Clone, Debug)]
pub struct StagePolicyArgs {
    /// The vault that it is for, which need not exist yet.
    pub vault: Pubkey,
    /// The SHA-256 of the whole policy.
    pub hash: [u8; 32],
    /// The length of the whole policy. Each call grows the account towards it by up to 10 KiB.
    pub total_len: u32,
    /// Where `bytes` go.
    pub offset: u32,
    /// Part of the policy, or nothing.
    pub bytes: Vec<u8>,
}

/// The accounts of `stage_policy`.
#[derive(Accounts)]
#[instruction(args: StagePolicyArgs)]
pub struct StagePolicy<'info> {
    /// Pays the rent. As a seed, it keeps others from writing to the same account.
    #[account(mut)]
    pub stager: Signer<'info>,
    /// CHECK: made here on the first call.
    #[account(mut, seeds = [seeds::POLICY, args.vault.as_ref(), stager.key().as_ref(), args.hash.as_ref()], bump)]
    pub policy: UncheckedAccount<'info>,
    /// The System program.
    pub system_program: Program<'info, System>,
}

impl StagePolicy<'_> {
    pub(crate) fn run(&self, args: &StagePolicyArgs, bump: u8) -> Result<()> {
        ensure(args.total_len as usize <= MAX_POLICY_BYTES, BursarError::PolicyInvalid)?;
        let space = StoredPolicy::TAIL.saturating_add(args.total_len as usize);
        let reachable =
            space.min(self.policy.data_len().saturating_add(MAX_PERMITTED_DATA_INCREASE));
        if self.policy.data_is_empty() {
            self.create(args, bump, reachable)?;
        } else {
            let stored = StoredPolicy::read(&self.policy.try_borrow_data()?);
            ensure(stored.ok_or(BursarError::WrongPolicy)?.users == 0, BursarError::PolicyInUse)?;
            self.policy.resize(reachable)?;
        }
        let owed = lamports::rent_for(space)?.saturating_sub(self.policy.lamports());
        lamports::pay(&self.stager, &self.policy, owed)?;

        let start = StoredPolicy::TAIL.saturating_add(args.offset as usize);
        let mut data = self.policy.try_borrow_mut_data()?;
        let part = data.get_mut(start..start.saturating_add(args.bytes.len()));
        part.ok_or(BursarError::InvalidArguments)?.copy_from_slice(&args.bytes);
        Ok(())
    }

    fn create(&self, args: &StagePolicyArgs, bump: u8, space: usize) -> Result<()> {
        let (vault, stager, hash) = (args.vault, self.stager.key(), args.hash);
        let seeds = [seeds::POLICY, vault.as_ref(), stager.as_ref(), &hash, &[bump]];
        lamports::allocate(&self.policy, &seeds, space)?;
        let stored = StoredPolicy {
            version: ACCOUNT_VERSION,
            padding: [0; 3],
            users: 0,
            vault,
            stager,
            hash,
        };
        Ok(stored
            .write_to(&mut self.policy.try_borrow_mut_data()?)
            .ok_or(BursarError::WrongPolicy)?)
    }
}
