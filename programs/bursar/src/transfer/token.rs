use super::payment::{Currency, Payment};
use super::{optional, pay_out};
use crate::TransferArgs;
use crate::error::{BursarError, Checked, ensure};
use crate::state::{Fixed, Vault, key};
use crate::token::{self, *};
use bursar_policy::Key;
use pinocchio::AccountView;
use pinocchio::cpi::{Seed, Signer, invoke, invoke_signed, invoke_signed_with_slice};
use pinocchio::instruction::{InstructionAccount, InstructionView};

#[inline(never)]
pub(crate) fn token(accounts: &[AccountView], data: &[u8]) -> Checked<()> {
    let (common, rest) = accounts.split_first_chunk().ok_or(BursarError::MissingAccounts)?;
    let (own, extras) = rest.split_first_chunk().ok_or(BursarError::MissingAccounts)?;
    let [mint, source, destination, program, payer, _associated_token, system, memo] = own;
    let (payment, args) = (Payment(common), TransferArgs::parse(data)?);
    let (vault, recipient) = (payment.vault(), payment.recipient());

    // The vault signs for this program, so it must be one of the real two.
    let is_token_2022 = *program.address() != TOKEN_PROGRAM;
    ensure(!is_token_2022 || *program.address() == TOKEN_2022_PROGRAM, BursarError::WrongProgram)?;
    let decimals = mint.try_borrow().ok().and_then(|data| token::decimals(&data));
    let decimals = decimals.filter(|_| mint.owned_by(program.address()));
    let decimals = decimals.ok_or(BursarError::WrongMint)?;

    let rent = if destination.is_data_empty() {
        open_account([payer, destination, recipient, mint, system, program])?
    } else {
        0
    };
    let address = mint.address();
    let currency = Currency { mint: address, requested_as: address, decimals, is_token_2022 };
    let rent_reserve = payment.settle(&args, &currency, rent, extras)?;

    // The lists judged `recipient`, so the tokens must go to an account of theirs.
    balance_of(destination, recipient)?;
    ensure(args.amount <= balance_of(source, vault)?, BursarError::InsufficientFunds)?;
    let data = transfer_checked(args.amount, decimals);
    let views = [source, mint, destination, vault];
    let metas = [
        InstructionAccount::writable(source.address()),
        InstructionAccount::readonly(mint.address()),
        InstructionAccount::writable(destination.address()),
        InstructionAccount::readonly_signer(vault.address()),
    ];
    let instruction =
        InstructionView { program_id: program.address(), data: &data, accounts: &metas };
    {
        let vault_data = vault.try_borrow().or(Err(BursarError::WrongVault))?;
        let state = vault_data.get(8..Vault::TAIL).map(bytemuck::try_from_bytes::<Vault>);
        let seeds = state.and_then(Result::ok).ok_or(BursarError::WrongVault)?.signer_seeds();
        let seeds = seeds.map(Seed::from);
        let signers = [Signer::from(&seeds)];
        if is_token_2022 {
            transfer_with_extensions(&instruction, views, &signers, memo, extras)?;
        } else {
            invoke_signed(&instruction, &views, &signers).or(Err(BursarError::CallFailed))?;
        }
    }

    // Only now: a direct debit before a CPI would unbalance the instruction.
    if rent > 0 { pay_out(vault, rent_reserve, payer, rent) } else { Ok(()) }
}

/// The balance of a token account that `holder` owns.
#[inline(always)]
fn balance_of(account: &AccountView, holder: &AccountView) -> Checked<u64> {
    let data = account.try_borrow().or(Err(BursarError::WrongTokenAccount))?;
    let is_theirs = token::holder(&data).map(Key::from_ref) == Some(key(holder.address()));
    token::balance(&data).filter(|_| is_theirs).ok_or(BursarError::WrongTokenAccount)
}

/// Opens the recipient's associated token account, and returns what that cost the payer.
#[cold]
#[inline(never)]
fn open_account(views: [&AccountView; 6]) -> Checked<u64> {
    const CREATE: &[u8] = &[0];
    let [payer, account, wallet, mint, system, token_program] = views;
    ensure(payer.is_signer(), BursarError::MissingAccounts)?;
    let metas = [
        InstructionAccount::writable_signer(payer.address()),
        InstructionAccount::writable(account.address()),
        InstructionAccount::readonly(wallet.address()),
        InstructionAccount::readonly(mint.address()),
        InstructionAccount::readonly(system.address()),
        InstructionAccount::readonly(token_program.address()),
    ];
    let before = payer.lamports();
    let create =
        InstructionView { program_id: &ASSOCIATED_TOKEN_PROGRAM, data: CREATE, accounts: &metas };
    invoke(&create, &views).or(Err(BursarError::CallFailed))?;
    before.checked_sub(payer.lamports()).ok_or(BursarError::Overflow)
}

/// Adds the memo that an account may require, and the accounts of a transfer hook.
#[inline(never)]
fn transfer_with_extensions(
    transfer: &InstructionView,
    views: [&AccountView; 4],
    signers: &[Signer],
    memo: &AccountView,
    extras: &[AccountView],
) -> Checked<()> {
    if optional(memo).is_some() {
        let memo =
            InstructionView { program_id: &MEMO_PROGRAM, data: REQUIRED_MEMO, accounts: &[] };
        invoke::<0, &AccountView>(&memo, &[]).or(Err(BursarError::CallFailed))?;
    }
    // No extra account is passed on as a signer, so a hook can use nobody's signature.
    let unsigned = extras
        .iter()
        .map(|view| InstructionAccount::new(view.address(), view.is_writable(), false));
    let metas: Vec<_> = transfer.accounts.iter().cloned().chain(unsigned).collect();
    let views: Vec<_> = views.into_iter().chain(extras).collect();
    let transfer = InstructionView { accounts: &metas, ..*transfer };
    invoke_signed_with_slice(&transfer, &views, signers).or(Err(BursarError::CallFailed))
}
