use super::{Token, is_token_program, read_mint};
use crate::program::{Program, VaultState};
use crate::snapshot::Snapshot;
use crate::{Error, Pubkey, Result};
use spl_token_2022_interface::extension::StateWithExtensions;
use spl_token_2022_interface::state::Account as TokenAccount;

/// The owners of accounts that are part of a program or of the runtime, and can never spend.
const RUNTIME_OWNERS: [Pubkey; 2] = [
    Pubkey::from_str_const("Sysvar1111111111111111111111111111111111111"),
    Pubkey::from_str_const("BPFLoaderUpgradeab1e11111111111111111111111"),
];

/// Refuses an address from which money would never come back.
pub(crate) fn check_recipient(
    program: Program,
    vault: &Pubkey,
    recipient: &Pubkey,
    snapshot: &Snapshot,
) -> Result<()> {
    let refuse = |what: &str| Err(Error::invalid(format!("{recipient} is {what}")));
    if recipient == vault {
        return refuse("this wallet itself. Give the address of the wallet to pay.");
    }
    let Some(account) = snapshot.accounts.get(recipient) else { return Ok(()) };
    if account.executable || RUNTIME_OWNERS.contains(&account.owner) {
        return refuse(
            "a program or part of the runtime, not a wallet. Money sent there would be lost.",
        );
    }
    if read_mint(recipient, Some(account)).is_ok() {
        return refuse("a token's mint, not a wallet. Money sent there would be lost.");
    }
    if is_token_program(&account.owner) {
        return match StateWithExtensions::<TokenAccount>::unpack(&account.data) {
            Ok(state) => refuse(&format!(
                "a token account, not a wallet. The wallet that owns it is {}.",
                state.base.owner
            )),
            Err(_) => refuse("an account of the token program, not a wallet."),
        };
    }
    if account.owner == program.id && VaultState::decode(program, *recipient, account).is_err() {
        return refuse(
            "one of Bursar's own records, not a wallet. `bursar list` shows a wallet's address.",
        );
    }
    Ok(())
}

/// Refuses lamports that are too few to open the recipient's account.
pub(crate) fn check_opens_account(
    recipient: &Pubkey,
    lamports: u64,
    snapshot: &Snapshot,
) -> Result<()> {
    let least = snapshot.rent.minimum_balance(0);
    if snapshot.lamports(recipient) == 0 && lamports < least {
        return Err(Error::invalid(format!(
            "{recipient} has no account yet, and opening one takes at least {}. Send that much or more.",
            Token::sol().show(least)
        )));
    }
    Ok(())
}
