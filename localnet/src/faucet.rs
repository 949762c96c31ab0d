//! Handing out tokens.

use anchor_lang::prelude::Pubkey;
use bursar::token::SOL_MINT;
use solana_message::Message;
use solana_signature::Signature;
use solana_system_interface::instruction::transfer;
use solana_transaction::Transaction;
use spl_associated_token_account_interface::{
    address::get_associated_token_address_with_program_id,
    instruction::create_associated_token_account_idempotent,
};
use spl_token_2022_interface::{
    check_spl_token_program_account,
    extension::StateWithExtensions,
    instruction::{mint_to, sync_native},
    state::Mint,
};
use surfpool_core::surfnet::{locker::SurfnetSvmLocker, svm::SurfnetSvm};
use surfpool_types::TransactionStatusEvent;

use crate::{Error, Result};

/// Adds `units` to the wallet's associated token account.
///
/// The real programs do the work, in a transaction whose signatures go unchecked, so any mint
/// with an authority will do and its extensions are respected.
pub async fn airdrop(
    locker: &SurfnetSvmLocker,
    wallet: Pubkey,
    mint: Pubkey,
    units: u64,
) -> Result<()> {
    let message = locker.with_svm_reader(|svm| message(svm, &wallet, &mint, units))?;
    let mut transaction = Transaction::new_unsigned(message);
    let distinct = || Signature::from(rand::random::<[u8; 64]>());
    transaction.signatures.fill_with(distinct);

    let (status, outcome) = crossbeam_channel::bounded(1);
    let (skip_preflight, sigverify) = (false, false);
    locker
        .process_transaction(&None, transaction.into(), status, skip_preflight, sigverify)
        .await?;
    match outcome.try_recv().map_err(Error::internal)? {
        TransactionStatusEvent::Success(_) => Ok(()),
        TransactionStatusEvent::SimulationFailure((cause, _))
        | TransactionStatusEvent::ExecutionFailure((cause, _)) => {
            Err(Error::Refused(format!("cannot give {wallet} {units} units of {mint}: {cause}")))
        }
        TransactionStatusEvent::VerificationFailure(cause) => Err(Error::Internal(cause)),
    }
}

fn message(svm: &SurfnetSvm, wallet: &Pubkey, mint: &Pubkey, units: u64) -> Result<Message> {
    let not_a_mint = || Error::Refused(format!("{mint} is not a mint on the local network"));
    let account = svm.get_account(mint)?.ok_or_else(not_a_mint)?;
    let program = &account.owner;
    check_spl_token_program_account(program).map_err(|_| not_a_mint())?;
    let state = StateWithExtensions::<Mint>::unpack(&account.data).map_err(|_| not_a_mint())?;

    let payer = svm.inner.airdrop_pubkey();
    let destination = get_associated_token_address_with_program_id(wallet, mint, program);
    let mut instructions =
        vec![create_associated_token_account_idempotent(&payer, wallet, mint, program)];
    let credit = if *mint == SOL_MINT {
        instructions.push(transfer(&payer, &destination, units));
        sync_native(program, &destination)
    } else {
        let fixed_supply = Error::Refused(format!("{mint} has a fixed supply"));
        let authority = state.base.mint_authority.ok_or(fixed_supply)?;
        mint_to(program, mint, &destination, &authority, &[], units)
    };
    instructions.push(credit.map_err(Error::internal)?);
    Ok(Message::new_with_blockhash(&instructions, Some(&payer), &svm.latest_blockhash()))
}
