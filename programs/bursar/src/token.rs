//! The few fields of token accounts and mints that the program reads.
//!
//! Token-2022 shares these offsets and appends its extensions. Whatever is read here, the token
//! program then checks in full.

use anchor_lang::prelude::*;

/// The SPL Token program.
pub const TOKEN_PROGRAM: Pubkey = anchor_spl::token::ID;
/// The Token-2022 program.
pub const TOKEN_2022_PROGRAM: Pubkey = anchor_spl::token_2022::ID;
/// The Associated Token Account program.
pub const ASSOCIATED_TOKEN_PROGRAM: Pubkey = anchor_spl::associated_token::ID;
/// The Memo program.
pub const MEMO_PROGRAM: Pubkey = pubkey!("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr");
/// The mint of wrapped SOL, which also names SOL in policies and events.
pub const SOL_MINT: Pubkey = pubkey!("So11111111111111111111111111111111111111112");

/// The wallet that owns a token account, and its balance.
#[inline(always)]
pub(crate) fn holding(account: &[u8]) -> Option<(&[u8; 32], u64)> {
    let (mint_and_owner, amount) = account.first_chunk::<72>()?.split_last_chunk()?;
    Some((mint_and_owner.last_chunk()?, u64::from_le_bytes(*amount)))
}

/// A mint's decimals.
#[inline(always)]
pub(crate) fn decimals(mint: &[u8]) -> Option<u8> {
    mint.get(44).copied()
}

/// The data of a `TransferChecked` instruction.
#[inline(always)]
pub(crate) fn transfer_checked(amount: u64, decimals: u8) -> [u8; 10] {
    let [a, b, c, d, e, f, g, h] = amount.to_le_bytes();
    [12, a, b, c, d, e, f, g, h, decimals]
}

/// What precedes a transfer into an account that requires a memo.
pub(crate) const REQUIRED_MEMO: &[u8] = b"Bursar";
