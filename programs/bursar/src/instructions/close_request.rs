use crate::error::{BursarError, ensure};
use crate::lamports;
use crate::state::{Agent, Fixed, Request, Vault};
use anchor_lang::prelude::*;

/// Not even the agent can close a request that still waits, so what the approver read stays put.
#[derive(Accounts)]
pub struct CloseRequest<'info> {
    /// The request.
    #[account(
        mut,
        has_one = vault @ BursarError::WrongVault,
        has_one = agent @ BursarError::WrongAgent,
        has_one = payer @ BursarError::WrongRequest,
    )]
    pub request: Account<'info, Request>,
    /// CHECK: the request's vault, which may have been closed.
    pub vault: UncheckedAccount<'info>,
    /// CHECK: the request's agent, which may have been removed.
    #[account(mut)]
    pub agent: UncheckedAccount<'info>,
    /// CHECK: who paid the request's rent.
    #[account(mut)]
    pub payer: UncheckedAccount<'info>,
}

impl CloseRequest<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        let vault = Vault::read(&self.vault.try_borrow_data()?);
        // At the same revision the agent still exists, and still counts this request.
        if vault.is_some_and(|vault| vault.revision == self.request.revision) {
            let waits =
                self.request.is_waiting(self.request.revision, Clock::get()?.unix_timestamp);
            ensure(!waits, BursarError::RequestStillWaiting)?;
            let mut data = self.agent.try_borrow_mut_data()?;
            let (agent, _) = Agent::split(&mut data).ok_or(BursarError::WrongAgent)?;
            agent.open_requests = agent.open_requests.saturating_sub(1);
        }
        lamports::close(self.request.as_ref(), &self.payer)
    }
}
