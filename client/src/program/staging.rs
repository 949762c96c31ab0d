use super::Program;
use crate::Pubkey;
use crate::policy::CompiledPolicy;
use anchor_lang::solana_program::entrypoint::MAX_PERMITTED_DATA_INCREASE;
use bursar::state::{Fixed, StoredPolicy};
use bursar::{COUNTERS_PER_STEP, StagePolicyArgs, accounts, instruction};
use solana_instruction::Instruction;
use solana_system_interface::program::ID as SYSTEM;

/// The bytes of policy in one instruction: what fits in a transaction beside a compute budget.
pub const STAGE_CHUNK_BYTES: usize = 800;

/// The instructions that put a policy on chain, short of committing it. Only the stager signs.
#[derive(Clone, Debug)]
pub struct Staging {
    /// The policy's account.
    pub address: Pubkey,
    /// The policy's hash.
    pub hash: [u8; 32],
    /// These bring a large policy's account to its full size, and go first.
    pub growth: Vec<Instruction>,
    /// These write the bytes, in any order.
    pub writes: Vec<Instruction>,
}

impl Program {
    /// Stages `policy` for `vault`. `existing` is the data of its account from an earlier attempt,
    /// or empty, and whatever that holds already is left out.
    pub fn stage(
        self,
        vault: Pubkey,
        stager: Pubkey,
        policy: &CompiledPolicy,
        existing: &[u8],
    ) -> Staging {
        let (hash, total_len) = (policy.hash(), policy.bytes().len());
        let address = self.policy_address(&vault, &stager, &hash);
        let write = |offset: usize, bytes: &[u8]| {
            let (total_len, offset, bytes) = (total_len as u32, offset as u32, bytes.to_vec());
            self.instruction(
                accounts::StagePolicy { stager, policy: address, system_program: SYSTEM },
                instruction::StagePolicy {
                    args: StagePolicyArgs { vault, hash, total_len, offset, bytes },
                },
            )
        };
        let missing = (StoredPolicy::TAIL + total_len).saturating_sub(existing.len());
        // Each write grows the account too, so the last step is left to whichever lands first.
        let steps = missing.div_ceil(MAX_PERMITTED_DATA_INCREASE).saturating_sub(1);
        let written = existing.get(StoredPolicy::TAIL..).unwrap_or_default();
        let chunks = (0..).step_by(STAGE_CHUNK_BYTES).zip(policy.bytes().chunks(STAGE_CHUNK_BYTES));
        let unwritten =
            chunks.filter(|(at, chunk)| written.get(*at..at + chunk.len()) != Some(chunk));
        Staging {
            address,
            hash,
            growth: (0..steps).map(|_| write(0, &[])).collect(),
            writes: unwritten.map(|(offset, chunk)| write(offset, chunk)).collect(),
        }
    }

    /// Returns the rent of a staged policy that is not in force.
    pub fn discard_policy(self, stager: Pubkey, policy: Pubkey) -> Instruction {
        self.instruction(accounts::DiscardPolicy { stager, policy }, instruction::DiscardPolicy {})
    }

    /// Grows an agent, or with none the vault, from `have` counters to those that `policy` needs.
    ///
    /// It goes before a commit, or after a creation with `have` as [`COUNTERS_PER_STEP`].
    pub fn reserve_counters(
        self,
        payer: Pubkey,
        vault: Pubkey,
        agent: Option<Pubkey>,
        have: usize,
        policy: &CompiledPolicy,
    ) -> Vec<Instruction> {
        let count = policy.rules().counter_count();
        let step = self.instruction(
            accounts::ReserveCounters { payer, vault, agent, system_program: SYSTEM },
            instruction::ReserveCounters { count: count as u8 },
        );
        vec![step; count.saturating_sub(have).div_ceil(COUNTERS_PER_STEP)]
    }
}
