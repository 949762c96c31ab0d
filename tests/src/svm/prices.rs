//! Price accounts, as their publishers write them.

use super::World;
use anchor_lang::AccountSerialize;
use bursar_client::Pubkey;
use bursar_client::known::{self, Cluster, PYTH_RECEIVER};
use pyth_solana_receiver_sdk::price_update::{PriceFeedMessage, PriceUpdateV2, VerificationLevel};

/// The program that owns Chainlink's feeds.
const CHAINLINK_STORE: Pubkey =
    Pubkey::from_str_const("HEvSKofvBgfaexv23kMabbYqxasxU3mQ4ibBMEmJWHny");

/// A Pyth price update.
#[derive(Clone, Copy, Debug)]
pub struct Pyth {
    /// Its account.
    pub account: Pubkey,
    /// The program that owns the account.
    pub receiver: Pubkey,
    /// Its feed.
    pub feed_id: [u8; 32],
    /// In hundred-millionths of a dollar.
    pub price: i64,
    /// In hundred-millionths of a dollar.
    pub confidence: u64,
    /// How many seconds ago it was published.
    pub age: i64,
    /// Whether a full quorum of guardians signed it.
    pub verified: bool,
}

impl Pyth {
    /// One dollar in the units of `price` and `confidence`.
    pub const DOLLAR: i64 = 100_000_000;

    /// A fresh and exact price in the feed of a known symbol.
    pub fn of(symbol: &str, dollars: i64) -> Pyth {
        let token = known::tokens(Cluster::Local).iter().find(|token| token.symbol == symbol);
        let feed = token.expect("a known symbol").feed;
        Pyth {
            account: feed.account,
            receiver: PYTH_RECEIVER,
            feed_id: feed.id,
            price: dollars * Pyth::DOLLAR,
            confidence: 0,
            age: 0,
            verified: true,
        }
    }
}

impl World {
    /// Writes a Pyth account.
    pub fn publish(&mut self, pyth: Pyth) {
        let publish_time = self.now() - pyth.age;
        let partial = VerificationLevel::Partial { num_signatures: 5 };
        let update = PriceUpdateV2 {
            write_authority: pyth.account,
            verification_level: if pyth.verified { VerificationLevel::Full } else { partial },
            price_message: PriceFeedMessage {
                feed_id: pyth.feed_id,
                price: pyth.price,
                conf: pyth.confidence,
                exponent: -8,
                publish_time,
                prev_publish_time: publish_time - 1,
                ema_price: pyth.price,
                ema_conf: pyth.confidence,
            },
            posted_slot: 1,
        };
        let mut data = vec![0; PriceUpdateV2::LEN];
        update.try_serialize(&mut &mut data[..]).expect("the update fits");
        self.put(pyth.account, pyth.receiver, data);
    }

    /// Writes a Chainlink feed with eight decimals, whose one round is `age` seconds old.
    pub fn publish_chainlink(&mut self, account: Pubkey, dollars: i64, age: i64) {
        let mut data = vec![0; 248];
        let mut write = |at: usize, bytes: &[u8]| data[at..][..bytes.len()].copy_from_slice(bytes);
        // The discriminator, the decimals, the latest round and the number of live rounds.
        write(0, &[96, 179, 69, 66, 128, 129, 73, 117]);
        write(138, &[8]);
        write(143, &[1]);
        write(148, &[1]);
        write(208, &((self.now() - age) as u32).to_le_bytes());
        write(216, &i128::from(dollars * Pyth::DOLLAR).to_le_bytes());
        self.put(account, CHAINLINK_STORE, data);
    }
}
