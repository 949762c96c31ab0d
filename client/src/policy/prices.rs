//! Price sources, between the file's form and the resolved one.

use super::assets::known_by_symbol;
use super::rules::{Pricing, Source, key, known_by_mint, pubkey};
use super::{Amount, Combine, Duration, Percent, PriceSource, Token};
use crate::known::{self, Cluster, DEFAULT_MAX_PRICE_AGE_SECS, KnownFeed};
use crate::text::parse_address;
use crate::{Error, Result};
use bursar_policy::layout::MAX_SOURCES;
use bursar_policy::{Key, Price};

const DEFAULT_MAX_CONFIDENCE: Percent = Percent(200);
const DEFAULT_MAX_AGE: Duration = Duration(DEFAULT_MAX_PRICE_AGE_SECS);

impl Pricing {
    /// A known token's Pyth feed, and no source for any other.
    pub fn by_default(mint: Key, cluster: Cluster) -> Pricing {
        let feed = known_by_mint(mint, cluster).map(|token| token.feed);
        let source = feed.map(|feed| pyth(feed, &PriceSource::default()));
        Pricing { sources: source.into_iter().collect(), is_median: false }
    }

    /// The token's own sources, if it lists any.
    pub fn of(token: &Token) -> Result<Option<Pricing>> {
        let Some(prices) = &token.prices else {
            return match token.combine {
                Some(_) => Err(Error::invalid("`combine` needs a list of `prices` to combine.")),
                None => Ok(None),
            };
        };
        if !(1..=MAX_SOURCES).contains(&prices.len()) {
            return Err(Error::invalid(format!(
                "A token can have 1 to {MAX_SOURCES} price sources, and this has {}.",
                prices.len()
            )));
        }
        let sources = prices.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        let is_median = token.combine == Some(Combine::Median) && sources.len() > 1;
        let before_last = &sources[..sources.len() - 1];
        if !is_median && before_last.iter().any(|source| matches!(source, Source::Peg(_))) {
            return Err(Error::invalid(
                "A peg is always usable, so the sources after it never would be. Put it last.",
            ));
        }
        Ok(Some(Pricing { sources, is_median }))
    }
}

fn resolve(source: &PriceSource) -> Result<Source> {
    use PriceSource as Written;
    match source {
        Written { pyth: Some(account), chainlink: None, peg: None, .. } => {
            Ok(pyth(feed(account, source.feed_id.as_deref())?, source))
        }
        Written { feed_id: Some(_), .. } | Written { max_confidence: Some(_), .. } => {
            Err(Error::invalid("`feed_id` and `max_confidence` belong to a `pyth` source alone."))
        }
        Written { chainlink: Some(account), pyth: None, peg: None, max_age, .. } => {
            let max_age = max_age.ok_or(Error::invalid(
                "Each Chainlink feed has its own heartbeat. Set `max_age` a little above this one's.",
            ))?;
            Ok(Source::Chainlink { account: key(account), max_age: max_age.0 })
        }
        Written { peg: Some(peg), pyth: None, chainlink: None, max_age: None, .. } => {
            match peg.to_units(Price::DECIMALS)? {
                0 => Err(Error::invalid("A peg of 0 would let any amount leave. Give a price.")),
                price => Ok(Source::Peg(Price(price))),
            }
        }
        _ => Err(Error::invalid(
            "A price source is exactly one of `pyth`, `chainlink` and `peg`, and a peg has no age.",
        )),
    }
}

fn pyth(feed: KnownFeed, source: &PriceSource) -> Source {
    Source::Pyth {
        account: key(&feed.account),
        feed_id: Key::new(feed.id),
        max_age: source.max_age.unwrap_or(DEFAULT_MAX_AGE).0,
        max_confidence_bps: source.max_confidence.unwrap_or(DEFAULT_MAX_CONFIDENCE).0,
    }
}

fn feed(account: &str, feed_id: Option<&str>) -> Result<KnownFeed> {
    let Some(feed_id) = feed_id else {
        // Pyth's accounts have the same addresses on every cluster.
        return known_by_symbol(account, Cluster::Mainnet).map(|token| token.feed).ok_or_else(
            || Error::invalid("`pyth` is a known symbol, or a price account with its `feed_id`."),
        );
    };
    let mut id = [0; 32];
    hex::decode_to_slice(feed_id.trim().trim_start_matches("0x"), &mut id)
        .map_err(|_| Error::invalid("A `feed_id` is 64 hexadecimal digits, in quotes."))?;
    Ok(KnownFeed { account: parse_address(account)?, id })
}

impl From<&Source> for PriceSource {
    fn from(source: &Source) -> Self {
        let none = PriceSource::default();
        match *source {
            Source::Peg(price) => {
                PriceSource { peg: Some(Amount::from_units(price.0, Price::DECIMALS)), ..none }
            }
            Source::Chainlink { account, max_age } => PriceSource {
                chainlink: Some(pubkey(account)),
                max_age: Some(Duration(max_age)),
                ..none
            },
            Source::Pyth { account, feed_id, max_age, max_confidence_bps } => {
                let feed = KnownFeed { account: pubkey(account), id: feed_id.to_bytes() };
                let known = known::tokens(Cluster::Mainnet).iter().find(|token| token.feed == feed);
                PriceSource {
                    pyth: Some(known.map_or(feed.account.to_string(), |token| token.symbol.into())),
                    feed_id: known.is_none().then(|| hex::encode(feed.id)),
                    max_age: Some(Duration(max_age)).filter(|age| *age != DEFAULT_MAX_AGE),
                    max_confidence: Some(Percent(max_confidence_bps))
                        .filter(|widest| *widest != DEFAULT_MAX_CONFIDENCE),
                    ..none
                }
            }
        }
    }
}
