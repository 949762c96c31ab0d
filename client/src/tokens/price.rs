//! A token's price, read and judged as the program would.

use super::Token;
use crate::policy::{Amount, CompiledPolicy, Limits, PolicyDoc};
use crate::rpc::Accounts;
use crate::standing::price_fault;
use crate::text::format_amount;
use crate::{Client, Error, ErrorCode, Pubkey, Result, known};
use bursar::state::key;
use bursar_policy::layout::{Asset, Source};
use bursar_policy::{Oracle, Price, Quote, Timestamp, price_of};
use schemars::JsonSchema;
use serde::Serialize;

/// The price of one whole token, in dollars.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenPrice {
    /// Its symbol, or else its mint.
    pub token: String,
    /// The price.
    pub usd: String,
    /// The top of its confidence interval, at which USD caps count it.
    pub usd_for_limits: String,
}

struct Feeds<'a> {
    accounts: &'a Accounts,
    with_confidence: bool,
}

impl Oracle for Feeds<'_> {
    fn quote(&self, source: &Source) -> Option<Quote> {
        let account = self.accounts.get(&Pubkey::from(source.account.to_bytes()))?;
        let quote = bursar::oracle::read_quote(source, &account.owner, &account.data)?;
        Some(if self.with_confidence { quote } else { Quote { confidence: 0, ..quote } })
    }
}

impl Client {
    /// A token's price from the sources that one of `policies` pins, or else from its known feed.
    pub async fn price(&self, token: &Token, policies: &[&CompiledPolicy]) -> Result<TokenPrice> {
        let unavailable = |cause| {
            let message = format!("{} has no price: {cause}.", token.symbol);
            Error::new(ErrorCode::PriceUnavailable, message)
        };
        let by_default = self.compile(&self.pricing_known_tokens(), false).await?;
        let mut all = policies.iter().copied().chain([&by_default]);
        let priced = all.find_map(|policy| Some((policy.rules(), priced(policy, &token.mint)?)));
        let (rules, asset) = priced.ok_or_else(|| unavailable("no source is known for it"))?;
        let sources = rules.array::<Source>(&asset.sources)?.iter();
        let feeds = sources.filter(|source| source.kind != Source::PEG);
        let addresses: Vec<_> = feeds.map(|source| source.account.to_bytes().into()).collect();
        let snapshot = self.snapshot(&addresses).await?;
        let now = Timestamp::try_from(snapshot.clock.unix_timestamp).unwrap_or_default();
        let read = |with_confidence| {
            price_of(&rules, asset, now, &Feeds { accounts: &snapshot.accounts, with_confidence })
                .map(|price| format_amount(price.0, Price::DECIMALS))
                .map_err(|fault| unavailable(price_fault(fault)))
        };
        Ok(TokenPrice {
            token: token.symbol.clone(),
            usd_for_limits: read(true)?,
            usd: read(false)?,
        })
    }

    /// A policy that pins the default source of every known token, which only a USD rule does.
    fn pricing_known_tokens(&self) -> PolicyDoc {
        let any = Limits { per_tx: Some(Amount::from_units(1, 0)), ..Limits::default() };
        let symbols = known::tokens(self.cluster).iter().map(|token| token.symbol).chain(["USD"]);
        symbols.fold(PolicyDoc::default(), |doc, symbol| doc.with_limits(symbol, any.clone()))
    }
}

fn priced<'a>(policy: &'a CompiledPolicy, mint: &Pubkey) -> Option<&'a Asset> {
    let (_, asset) = policy.rules().asset(key(mint)).ok()??;
    (asset.sources.len > 0).then_some(asset)
}
