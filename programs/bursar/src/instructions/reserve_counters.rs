use crate::error::{BursarError, ensure};
use crate::lamports;
use crate::state::{Agent, Fixed, Vault};
use anchor_lang::prelude::*;
use bursar_policy::Window;
use bursar_policy::layout::MAX_COUNTERS;

/// How many counters one call of `reserve_counters` adds, and how many a new account starts with.
pub const COUNTERS_PER_STEP: usize = lamports::COUNTERS_PER_STEP;

/// Anyone may call it, so that a multisig's one proposal need only commit. The next commit refunds
/// what is not used.
#[derive(Accounts)]
pub struct ReserveCounters<'info> {
    /// Pays the rent.
    #[account(mut)]
    pub payer: Signer<'info>,
    /// The vault, which grows if there is no `agent`.
    #[account(mut)]
    pub vault: AccountLoader<'info, Vault>,
    /// The agent that grows.
    #[account(mut, has_one = vault @ BursarError::WrongAgent)]
    pub agent: Option<AccountLoader<'info, Agent>>,
    /// The System program.
    pub system_program: Program<'info, System>,
}

impl<'info> ReserveCounters<'info> {
    pub(crate) fn run(&self, count: usize) -> Result<()> {
        ensure(count <= MAX_COUNTERS, BursarError::PolicyInvalid)?;
        if let Some(agent) = &self.agent {
            let account = agent.as_ref();
            return self.grow(account, Agent::space(count), account.lamports()).map(drop);
        }
        let held = self.vault.load()?.rent_reserve;
        let held = self.grow(self.vault.as_ref(), Vault::space(count), held)?;
        self.vault.load_mut()?.rent_reserve = held;
        Ok(())
    }

    /// Grows an account towards `space`, and returns the rent that it holds afterwards.
    fn grow(&self, account: &AccountInfo<'info>, space: usize, held: u64) -> Result<u64> {
        const STEP: usize = COUNTERS_PER_STEP * size_of::<Window>();
        let len = account.data_len();
        let space = space.clamp(len, len.saturating_add(STEP));
        let needed = lamports::rent_for(space)?.max(held);
        lamports::pay(&self.payer, account, needed.saturating_sub(held))?;
        account.resize(space)?;
        Ok(needed)
    }
}
