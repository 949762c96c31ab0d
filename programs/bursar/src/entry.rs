//! The entry point. Transfers take Pinocchio's zero-copy route; all else goes through Anchor.
#![allow(unsafe_code)]

use crate::instruction::{TransferSol, TransferToken};
use crate::transfer;
use anchor_lang::Discriminator;
use core::mem::MaybeUninit;
use pinocchio::cpi::{CpiAccount, Signer, invoke_signed_unchecked};
use pinocchio::instruction::InstructionView;
use pinocchio::{AccountView, MAX_TX_ACCOUNTS, SUCCESS};

#[cfg(all(target_os = "solana", not(feature = "cpi")))]
solana_program_entrypoint::custom_heap_default!();
#[cfg(all(target_os = "solana", not(feature = "cpi")))]
solana_program_entrypoint::custom_panic_default!();

/// Runs one instruction.
///
/// # Safety
///
/// `input` must be the buffer that the runtime serialised for this call.
#[cfg_attr(all(target_os = "solana", not(feature = "cpi")), unsafe(no_mangle))]
pub unsafe extern "C" fn entrypoint(input: *mut u8) -> u64 {
    let mut views = [const { MaybeUninit::<AccountView>::uninit() }; MAX_TX_ACCOUNTS];
    // SAFETY: the caller vouches for `input`, and `views` has room for any transaction.
    let (_, count, data) = unsafe { pinocchio::entrypoint::deserialize(input, &mut views) };
    // SAFETY: `deserialize` has initialised the first `count` views.
    let accounts = unsafe { core::slice::from_raw_parts(views.as_ptr().cast(), count) };

    let result = match data.split_first_chunk::<8>() {
        Some((tag, args)) if tag == TransferSol::DISCRIMINATOR => transfer::sol(accounts, args),
        Some((tag, args)) if tag == TransferToken::DISCRIMINATOR => transfer::token(accounts, args),
        // SAFETY: Pinocchio has only read the buffer, and its views are not used again.
        _ => return unsafe { through_anchor(input) },
    };
    result.map_or_else(report, |()| SUCCESS)
}

#[inline(never)]
unsafe fn through_anchor(input: *mut u8) -> u64 {
    // SAFETY: as for `entrypoint`.
    let (program_id, accounts, data) = unsafe { solana_program_entrypoint::deserialize(input) };
    crate::entry(program_id, &accounts, data).map_or_else(Into::into, |()| SUCCESS)
}

/// Logs a refusal as Anchor does, so that explorers and clients show its name.
#[cold]
#[inline(never)]
fn report(refusal: crate::error::BursarError) -> u64 {
    let error = anchor_lang::error::Error::from(refusal);
    error.log();
    pinocchio::error::ProgramError::from(error).into()
}
/// Pinocchio's `invoke_signed` for a `TransferChecked`, with its accounts in their order.
///
/// It leaves out the comparison of each account's address with the instruction's, which costs 70
/// compute units and which the runtime makes again.
#[inline(always)]
pub(crate) fn invoke_transfer(
    instruction: &InstructionView,
    views: [&AccountView; 4],
    signers: &[Signer],
) -> Option<()> {
    let [source, _, destination, _] = views;
    if source.is_borrowed() || destination.is_borrowed() {
        return None;
    }
    let mut accounts = [const { MaybeUninit::uninit() }; 4];
    for (view, account) in views.into_iter().zip(&mut accounts) {
        CpiAccount::init_from_account_view(view, account);
    }
    // SAFETY: all four are initialised, and the two that a transfer writes to are not borrowed.
    unsafe {
        let accounts = core::slice::from_raw_parts(accounts.as_ptr().cast(), accounts.len());
        invoke_signed_unchecked(instruction, accounts, signers);
    }
    Some(())
}
