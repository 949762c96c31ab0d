//! Real mints and price accounts, as `solana account --output json` writes them.

use super::*;
use base64::prelude::{BASE64_STANDARD, Engine};

/// Loads one account from the folder that `BURSAR_MAINNET_ACCOUNTS` names.
fn load(w: &mut World, name: &str) -> Pubkey {
    let folder = std::env::var("BURSAR_MAINNET_ACCOUNTS").expect("BURSAR_MAINNET_ACCOUNTS is set");
    let file = std::fs::read(format!("{folder}/{name}.json")).expect("the dump can be read");
    let dump: serde_json::Value = serde_json::from_slice(&file).unwrap();
    let text = |pointer| dump.pointer(pointer).and_then(|value| value.as_str()).unwrap();
    let address = text("/pubkey").parse().unwrap();
    let data = BASE64_STANDARD.decode(text("/account/data/0")).unwrap();
    w.put(address, text("/account/owner").parse().unwrap(), data);
    address
}

#[test]
#[ignore = "needs dumps of mainnet accounts in BURSAR_MAINNET_ACCOUNTS"]
fn mainnet_stablecoins_are_paid_and_withdrawn() {
    for symbol in ["USDC", "USDT", "PYUSD"] {
        let mut w = World::new(CAPPED);
        let mint = load(&mut w, &format!("{}_mint", symbol.to_lowercase()));
        w.apply(&format!("limits.SOL.daily = \"1\"\nlimits.{symbol}.daily = \"50\""));
        w.give(w.seat.vault, mint, 100 * TOKEN);
        let (shop, newcomer) = (w.holder(mint), w.address());
        w.pays(w.token(mint, shop, 30 * TOKEN));
        w.refuses(w.token(mint, newcomer, 20 * TOKEN + 1), DailyCapExceeded);
        w.pays(w.token(mint, newcomer, 20 * TOKEN));
        let rent = w.lamports(w.route(mint, newcomer).destination);
        assert_eq!(w.vault().balance(), 1_000 * SOL - rent, "{symbol}");

        let route = w.route(mint, shop);
        w.run(BURSAR.withdraw_token(&w.vault(), &route, WITHDRAW_ALL));
        w.run(BURSAR.close_token_account(&w.vault(), route.source, route.token_program));
        assert_eq!((w.tokens_in(route.destination), w.lamports(route.source)), (80 * TOKEN, 0));
    }
}

#[test]
#[ignore = "needs dumps of mainnet accounts in BURSAR_MAINNET_ACCOUNTS"]
fn mainnet_pyth_accounts_price_a_payment_until_they_are_stale() {
    // When each was published, and its price plus confidence in millionths of a dollar.
    let dumps =
        [("SOL", SOL, 1_735_984_087, 215_882_716), ("USDC", TOKEN, 1_753_427_908, 1_000_851)];
    for (symbol, one, published, value) in dumps {
        let (mut w, shop) = wallet_and_shop(CAPPED);
        let account = load(&mut w, &format!("pyth_{}_usd", symbol.to_lowercase()));
        let id: String = Pyth::of(symbol, 0).feed_id.map(|byte| format!("{byte:02x}")).concat();
        let source =
            format!(r#"tokens.{symbol}.prices = [{{ pyth = "{account}", feed_id = "{id}" }}]"#);
        w.apply(&format!("{CAPPED}limits.USD.daily = \"500\"\n{source}"));
        let payment = if symbol == "SOL" { w.sol(shop, one) } else { w.token(USDC, shop, one) };
        w.set_time(published + 150);
        assert_eq!(w.pays(payment.clone()).event().effect.micro_usd, value);
        w.warp(1);
        w.refuses(payment, PriceUnavailable);
    }
}
