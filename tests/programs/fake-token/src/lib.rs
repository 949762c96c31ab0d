//! Passes itself off as a token program: whatever it is asked, it moves nothing and succeeds.

use pinocchio::{AccountView, Address, ProgramResult};

pinocchio::entrypoint!(succeed);

fn succeed(_program: &Address, _accounts: &mut [AccountView], _data: &[u8]) -> ProgramResult {
    Ok(())
}
