use crate::error::{BursarError, ensure};
use crate::event::{Cost, Entry, EventKind};
use crate::state::{Request, RequestStatus, Vault};
use anchor_lang::prelude::*;

/// It only marks the request, so that whatever the agent named as payer cannot block it.
#[derive(Accounts)]
pub struct RejectRequest<'info> {
    /// The approver or the owner.
    pub signer: Signer<'info>,
    /// The vault.
    #[account(mut)]
    pub vault: AccountLoader<'info, Vault>,
    /// The request.
    #[account(mut, has_one = vault @ BursarError::WrongRequest)]
    pub request: Account<'info, Request>,
}

impl RejectRequest<'_> {
    pub(crate) fn run(&mut self) -> Result<()> {
        let (mut vault, signer) = (self.vault.load_mut()?, self.signer.key());
        ensure(signer == vault.approver || signer == vault.owner, BursarError::NotTheApprover)?;
        ensure(self.request.status == RequestStatus::Waiting, BursarError::RequestDecided)?;
        self.request.status = RequestStatus::Rejected;
        let entry =
            Entry { party: signer, detail: self.request.key(), ..Entry::of(EventKind::Rejected) };
        vault.record_now(entry, Cost::NONE)
    }
}
