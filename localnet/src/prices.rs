//! Stand-ins for Pyth's price accounts.

use anchor_lang::{AccountDeserialize, AccountSerialize};
use bursar_client::known::{self, Cluster, KnownFeed, KnownToken, PYTH_RECEIVER};
use pyth_solana_receiver_sdk::price_update::{PriceFeedMessage, PriceUpdateV2, VerificationLevel};
use solana_clock::Clock;
use surfpool_core::surfnet::svm::SurfnetSvm;

use crate::{Error, Result, genesis};

const EXPONENT: i32 = -8;
const UNITS_PER_MICRO_USD: i64 = 100;
/// The confidence interval is one basis point of the price.
const CONFIDENCE_DIVISOR: u64 = 10_000;

/// What a token costs on a new network.
pub fn initial_micro_usd(token: &KnownToken) -> u64 {
    match token.symbol {
        "SOL" => 150_000_000,
        _ => 1_000_000,
    }
}

/// Publishes a price, which stands until the next is set.
pub fn set(svm: &mut SurfnetSvm, feed: &KnownFeed, micro_usd: u64) -> Result<()> {
    let price = i64::try_from(micro_usd)
        .ok()
        .and_then(|micro_usd| micro_usd.checked_mul(UNITS_PER_MICRO_USD))
        .filter(|price| *price > 0)
        .ok_or_else(|| Error::Refused("a price must be above 0 and below 92 billion USD".into()))?;
    let conf = price.unsigned_abs() / CONFIDENCE_DIVISOR;
    let clock = svm.inner.get_sysvar::<Clock>();
    let update = PriceUpdateV2 {
        write_authority: feed.account,
        verification_level: VerificationLevel::Full,
        price_message: PriceFeedMessage {
            feed_id: feed.id,
            price,
            conf,
            exponent: EXPONENT,
            publish_time: clock.unix_timestamp,
            prev_publish_time: clock.unix_timestamp - 1,
            ema_price: price,
            ema_conf: conf,
        },
        posted_slot: clock.slot,
    };
    genesis::put(svm, &feed.account, PYTH_RECEIVER, encode(&update)?)
}

/// Dates every known feed's price to the chain's clock.
pub fn refresh(svm: &mut SurfnetSvm) -> Result<()> {
    let clock = svm.inner.get_sysvar::<Clock>();
    for KnownToken { feed, .. } in known::tokens(Cluster::Local) {
        // An account that a cheatcode removed or spoiled stays that way.
        let Some(mut account) = svm.get_account(&feed.account)? else {
            continue;
        };
        let Ok(mut update) = PriceUpdateV2::try_deserialize(&mut &account.data[..]) else {
            continue;
        };
        update.price_message.publish_time = clock.unix_timestamp;
        update.price_message.prev_publish_time = clock.unix_timestamp - 1;
        update.posted_slot = clock.slot;
        account.data = encode(&update)?;
        // In memory only: a restart refreshes the saved price before anyone reads it.
        let written = svm.inner.svm.set_account(feed.account, account);
        written.map_err(Error::internal)?;
    }
    Ok(())
}

fn encode(update: &PriceUpdateV2) -> Result<Vec<u8>> {
    let mut data = vec![0; PriceUpdateV2::LEN];
    update.try_serialize(&mut &mut data[..]).map_err(Error::internal)?;
    Ok(data)
}
