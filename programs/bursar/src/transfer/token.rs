use super::args::Args;
use super::optional::{Optional, Place};
use super::payment::Payment;
use super::{cpi, pay_out, same};
use crate::error::{BursarError, Checked, ensure};
use crate::state::key;
use crate::token::{self, TOKEN_2022_PROGRAM, TOKEN_PROGRAM};
use bursar_policy::{Key, Spend};
use pinocchio::AccountView;

/// The required accounts of a token transfer.
#[derive(Clone, Copy)]
pub(super) struct TokenPayment<'a>(&'a [AccountView; 9]);

impl<'a> TokenPayment<'a> {
    accounts!(0 vault, 4 recipient, 5 mint, 6 source, 7 destination, 8 program);
}

#[inline(never)]
pub(crate) fn token(accounts: &[AccountView], data: &[u8]) -> Checked<()> {
    let (named, rest) = accounts.split_first_chunk().ok_or(BursarError::MissingAccounts)?;
    let payment = Payment(named.first_chunk().ok_or(BursarError::MissingAccounts)?);
    let (accounts, optional, args) = (TokenPayment(named), Optional(rest), Args::parse(data)?);
    let mut spend = payment.spend(args, accounts.mint().address(), 0, false);
    accounts.read_mint(&mut spend)?;
    if accounts.destination().is_data_empty() {
        spend.rent = cpi::open_account(accounts, optional)?;
    }
    let rent_reserve = payment.settle(args, &spend, accounts.mint().address(), optional)?;
    accounts.deliver(&spend, optional)?;
    // Only now: a direct debit before a CPI would unbalance the instruction.
    if spend.rent > 0 {
        let payer = optional.get(Place::Payer).ok_or(BursarError::MissingAccounts)?;
        pay_out(accounts.vault(), rent_reserve, payer, spend.rent)?;
    }
    Ok(())
}

impl TokenPayment<'_> {
    /// Gives `spend` the mint's decimals and token program.
    #[inline(always)]
    fn read_mint(self, spend: &mut Spend) -> Checked<()> {
        let (program, mint) = (self.program().address(), self.mint());
        // The vault signs for this program, so it must be one of the real two.
        if !same(program, &TOKEN_PROGRAM) {
            ensure(same(program, &TOKEN_2022_PROGRAM), BursarError::WrongProgram)?;
            spend.is_token_2022 = true;
        }
        ensure(same(mint.owner(), program), BursarError::WrongMint)?;
        let data = mint.try_borrow().or(Err(BursarError::WrongMint))?;
        spend.decimals = token::decimals(&data).ok_or(BursarError::WrongMint)?;
        Ok(())
    }

    /// The lists judged the recipient, so the tokens must go to an account of theirs.
    #[inline(never)]
    fn deliver(self, spend: &Spend, optional: Optional) -> Checked<()> {
        balance_of(self.destination(), self.recipient())?;
        let balance = balance_of(self.source(), self.vault())?;
        ensure(spend.amount <= balance, BursarError::InsufficientFunds)?;
        cpi::transfer(self, spend, optional)
    }
}

/// The balance of a token account that `holder` owns.
#[inline(always)]
fn balance_of(account: &AccountView, holder: &AccountView) -> Checked<u64> {
    let data = account.try_borrow().or(Err(BursarError::WrongTokenAccount))?;
    match token::holding(&data) {
        Some((owner, balance)) if Key::from_ref(owner) == key(holder.address()) => Ok(balance),
        _ => Err(BursarError::WrongTokenAccount),
    }
}
