//! A transfer hook that reports what it was given.
//!
//! In any account of its own that it may write, byte 0 counts its calls and byte 1 counts the
//! signatures that reached it.

use pinocchio::{AccountView, Address, ProgramResult};

pinocchio::entrypoint!(report);

fn report(program: &Address, accounts: &mut [AccountView], _data: &[u8]) -> ProgramResult {
    let signers = accounts.iter().filter(|account| account.is_signer()).count() as u8;
    for account in accounts {
        if account.owned_by(program)
            && account.is_writable()
            && let [calls, signatures] = &mut *account.try_borrow_mut()?
        {
            *calls = calls.saturating_add(1);
            *signatures = signatures.saturating_add(signers);
        }
    }
    Ok(())
}
