//! Paying in tokens.

use super::*;
use spl_token_2022_interface::error::TokenError;
use spl_token_2022_interface::instruction::{self as token, AuthorityType};

const TOKEN_ACCOUNT_BYTES: usize = 165;

#[test]
fn caps_are_in_the_mints_own_decimals() {
    for program in [TOKEN_PROGRAM, TOKEN_2022_PROGRAM] {
        for decimals in [0, 2, 6, 9, 12] {
            let mut w = World::new(CAPPED);
            let (mint, cap) =
                (w.create_mint(program, decimals, &[]), 100 * 10u64.pow(decimals.into()));
            allow_token(&mut w, mint, 2 * cap);
            let shop = w.holder(mint);
            w.refuses(w.token(mint, shop, cap + 1), DailyCapExceeded);
            w.pays(w.token(mint, shop, cap));
        }
    }
}

#[test]
fn the_vault_cannot_pay_more_tokens_than_it_has() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.give(w.seat.vault, USDC, 7);
    w.refuses(w.token(USDC, shop, 8), InsufficientFunds);
    w.refuses(w.token(USDC, shop, 0), ZeroAmount);
    w.pays(w.token(USDC, shop, 7));
}

#[test]
fn invariant_5_rent_for_a_new_account_is_charged_to_sol_and_repaid_exactly() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (newcomer, rent, key) = (w.address(), w.rent(TOKEN_ACCOUNT_BYTES), w.agent().key);
    let (vault_had, key_had) = (w.lamports(w.seat.vault), w.lamports(key));
    let paid = w.pays(w.token(USDC, newcomer, TOKEN)).event();
    assert_eq!((paid.effect.moved, paid.effect.rent), (TOKEN, rent));
    assert_eq!((w.lamports(w.seat.vault), w.lamports(key)), (vault_had - rent, key_had));

    w.pays(w.sol(shop, 10 * SOL));
    w.pays(w.sol(shop, 10 * SOL));
    w.refuses(w.sol(shop, 5 * SOL - rent + 1), DailyCapExceeded);
    w.pays(w.sol(shop, 5 * SOL - rent));
    let another = w.address();
    w.refuses(w.token(USDC, another, TOKEN), DailyCapExceeded);
    w.pays(w.token(USDC, newcomer, TOKEN));
}

#[test]
fn the_fee_payer_is_repaid_the_rent_and_not_its_fee() {
    let (mut w, _) = wallet_and_shop(CAPPED);
    let (newcomer, payer) = (w.address(), w.faucet);
    let had = w.lamports(payer);
    w.pays(w.token(USDC, newcomer, TOKEN).routed(|route| route.rent_payer = Some(payer)));
    assert_eq!(w.lamports(payer), had - 2 * 5_000);
}

#[test]
fn only_the_rent_that_was_missing_is_repaid() {
    let (mut w, _) = wallet_and_shop(CAPPED);
    let (newcomer, key) = (w.address(), w.agent().key);
    w.airdrop(w.route(USDC, newcomer).destination, 1_000_000);
    let had = w.lamports(key);
    let paid = w.pays(w.token(USDC, newcomer, TOKEN)).event();
    assert_eq!(paid.effect.rent, w.rent(TOKEN_ACCOUNT_BYTES) - 1_000_000);

    let again = w.token(USDC, newcomer, TOKEN).routed(|route| route.rent_payer = Some(key));
    assert_eq!(w.pays(again).event().effect.rent, 0);
    assert_eq!(w.lamports(key), had);
}

#[test]
fn opening_an_account_needs_a_payer_a_sol_budget_and_spare_sol() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let newcomer = w.address();
    let unpaid = w.token(USDC, newcomer, TOKEN).routed(|route| route.rent_payer = None);
    w.refuses(unpaid, MissingAccounts);

    w.run(BURSAR.withdraw_sol(&w.vault(), shop, WITHDRAW_ALL));
    w.refuses(w.token(USDC, newcomer, TOKEN), InsufficientFunds);

    w.airdrop(w.seat.vault, SOL);
    w.apply(r#"limits.USDC.daily = "200""#);
    w.refuses(w.token(USDC, newcomer, TOKEN), NoRentBudget);
    w.pays(w.token(USDC, shop, TOKEN));
}

#[test]
fn invariant_5_wrapped_sol_shares_the_budget_of_sol() {
    let mut w = World::new(r#"limits.SOL = { per_tx = "10", daily = "15" }"#);
    w.give(w.seat.vault, SOL_MINT, 100 * SOL);
    let (shop, newcomer) = (w.holder(SOL_MINT), w.address());
    let rent = w.rent(TOKEN_ACCOUNT_BYTES);
    w.refuses(w.token(SOL_MINT, newcomer, 10 * SOL - rent + 1), PerTransactionCapExceeded);
    w.pays(w.token(SOL_MINT, newcomer, 10 * SOL - rent));
    w.refuses(w.sol(shop, 5 * SOL + 1), DailyCapExceeded);
    w.pays(w.sol(shop, 5 * SOL));
    w.refuses(w.token(SOL_MINT, shop, 1), DailyCapExceeded);
}

#[test]
fn invariant_6_the_lists_judge_the_owner_of_the_destination() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let thief = w.holder(USDC);
    let loot = w.route(USDC, thief).destination;
    // Even a token account that is on the list does not make its owner welcome.
    w.apply(&format!("allow = [\"{shop}\", \"{loot}\"]{CAPPED}"));
    w.refuses(w.token(USDC, thief, TOKEN), AddressNotAllowed);
    let to_loot = |payment: Payment| payment.routed(|route| route.destination = loot);
    w.refuses(to_loot(w.token(USDC, shop, TOKEN)), WrongTokenAccount);
    w.refuses(to_loot(w.token(USDC, loot, TOKEN)), RecipientNotAWallet);
    w.pays(w.token(USDC, shop, TOKEN));
}

#[test]
fn a_thief_keeps_no_hold_on_an_account_handed_to_an_allowed_wallet() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let thief = w.holder(USDC);
    let (bait, program) = (w.route(USDC, thief).destination, &TOKEN_PROGRAM);
    w.run(token::approve(program, &bait, &thief, &thief, &[], u64::MAX).unwrap());
    let owner = AuthorityType::AccountOwner;
    w.run(token::set_authority(program, &bait, Some(&shop), owner, &thief, &[]).unwrap());
    w.pays(w.token(USDC, shop, TOKEN).routed(|route| route.destination = bait));
    let take = token::transfer_checked(program, &bait, &USDC, &bait, &thief, &[], TOKEN, 6);
    w.fails(take.unwrap(), TokenError::OwnerMismatch);
}

#[test]
fn a_transfer_to_the_vault_itself_uses_no_allowance() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    w.refuses(w.token(USDC, w.seat.vault, TOKEN), RecipientNotAWallet);
    let to_source = w.token(USDC, shop, TOKEN).routed(|route| route.destination = route.source);
    w.refuses(to_source, WrongTokenAccount);
}

#[test]
fn an_allowed_mint_cannot_vouch_for_another_mints_accounts() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let gold = w.create_mint(TOKEN_PROGRAM, 6, &[]);
    w.give(w.seat.vault, gold, TOKEN);
    w.give(shop, gold, 0);
    w.refuses(w.token(gold, shop, TOKEN), TokenNotAllowed);
    let disguised = w.token(gold, shop, TOKEN).routed(|route| route.mint = USDC);
    w.refuses(disguised, TokenError::MintMismatch);
}

#[test]
fn the_mint_must_belong_to_the_token_program() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let pay = w.token(USDC, shop, TOKEN);
    w.refuses(pay.clone().routed(|route| route.token_program = TOKEN_2022_PROGRAM), WrongMint);
    w.refuses(pay.clone().routed(|route| route.mint = shop), WrongMint);
    w.fails(
        BURSAR.withdraw_token(&w.vault(), &pay.token.unwrap(), 1).replacing(USDC, shop),
        WrongMint,
    );
}

#[test]
fn invariant_8_the_vault_signs_for_no_look_alike_token_program() {
    let (mut w, shop) = wallet_and_shop(CAPPED);
    let (fake, route) = (w.load_helper("fake_token"), w.route(USDC, shop));
    let pay = w.transfer(&w.token(USDC, shop, TOKEN)).replacing(TOKEN_PROGRAM, fake);
    w.fails(pay.clone(), WrongProgram);
    // Nor if the look-alike owns accounts with the very same bytes.
    for account in [USDC, route.source, route.destination] {
        w.edit(account, |account| account.owner = fake);
    }
    w.fails(pay, WrongProgram);
    let withdraw = BURSAR.withdraw_token(&w.vault(), &route, TOKEN);
    w.fails(withdraw.replacing(TOKEN_PROGRAM, fake), AnchorError::InvalidProgramId);
    let close = BURSAR.close_token_account(&w.vault(), route.source, fake);
    w.fails(close, AnchorError::InvalidProgramId);
}

#[test]
fn a_look_alike_is_not_called_to_open_an_account() {
    let (mut w, _) = wallet_and_shop(CAPPED);
    let (fake, newcomer) = (w.load_helper("fake_token"), w.address());
    let pay = w.transfer(&w.token(USDC, newcomer, TOKEN));
    w.fails(
        pay.replacing(bursar::token::ASSOCIATED_TOKEN_PROGRAM, fake),
        InstructionError::MissingAccount,
    );
}

#[test]
fn an_account_that_the_issuer_froze_fails_the_payment_and_is_not_charged() {
    let (mut w, shop) = wallet_and_shop(r#"limits.USDC.daily = "1""#);
    let account = w.route(USDC, shop).destination;
    w.run(token::freeze_account(&TOKEN_PROGRAM, &account, &USDC, &w.faucet, &[]).unwrap());
    w.refuses(w.token(USDC, shop, TOKEN), TokenError::AccountFrozen);
    let other = w.holder(USDC);
    w.pays(w.token(USDC, other, TOKEN));
}
