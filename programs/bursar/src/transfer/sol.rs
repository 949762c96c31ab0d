use super::pay_out;
use super::payment::{Currency, Payment};
use crate::TransferArgs;
use crate::error::{BursarError, Checked};
use crate::token::SOL_MINT;
use pinocchio::{AccountView, Address};

const SOL: Currency = Currency {
    mint: &SOL_MINT,
    requested_as: &Address::new_from_array([0; 32]),
    decimals: 9,
    is_token_2022: false,
};

#[inline(never)]
pub(crate) fn sol(accounts: &[AccountView], data: &[u8]) -> Checked<()> {
    let (common, prices) = accounts.split_first_chunk().ok_or(BursarError::MissingAccounts)?;
    let (payment, args) = (Payment(common), TransferArgs::parse(data)?);
    let rent_reserve = payment.settle(&args, &SOL, 0, prices)?;
    pay_out(payment.vault(), rent_reserve, payment.recipient(), args.amount)
}
