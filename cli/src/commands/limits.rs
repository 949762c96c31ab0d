use crate::{Exit, context::Context, show};
use bursar_client::known::DEFAULT_MAX_PRICE_AGE_SECS;
use bursar_client::policy::{
    Combine, CompiledPolicy, Duration, Hours, ListEntry, OutsideHours, PolicyDoc, PriceSource,
};
use bursar_client::text::quoted;
use bursar_client::{Budget, Result, Standing};
use serde_json::json;

/// A longer list is only counted.
const SHORT_LIST: usize = 5;

/// Show a wallet's balances and rules, and what is left of each cap
#[derive(clap::Args)]
pub struct Args {
    /// The wallet, or one of its agents
    wallet: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (client, wallet) = (context.client().await?, context.wallet(&self.wallet).await?);
        let (vault, balances) = (&wallet.vault, client.balances_of(&wallet).await?);
        let (label, held) = (vault.label.as_str(), show::balances(&balances));
        let mut text = format!("{label} ({}) holds {held}.\n", vault.address);
        let mut agents = Vec::new();
        for agent in wallet.chosen_agents() {
            let standing = client.standing(vault.address, agent.address).await?;
            let (budgets, rules) = (standing.budgets(), rules(&standing)?);
            let is_frozen = vault.frozen != 0 || agent.frozen != 0;
            let state = if is_frozen { " is FROZEN and can pay nothing" } else { "" };
            let name = show::agent_name(vault, agent);
            text += &format!("\n{name}{state}\n{}\n{}\n", table(&budgets), rules.join("\n"));
            agents.push(json!({
                "name": agent.name.as_str(),
                "key": agent.key.to_string(),
                "frozen": is_frozen,
                "budgets": budgets,
                "rules": rules,
            }));
        }
        let facts = json!({ "frozen": vault.frozen != 0, "balances": balances, "agents": agents });
        context.ui.result(&show::facts(vault, facts), text)
    }
}

fn table(budgets: &[Budget]) -> String {
    let rows = budgets.iter().cloned().map(|budget| {
        let Budget { scope, unit, rule, limit, used, remaining, frees_at, .. } = budget;
        [scope, unit, rule, limit, used, remaining, frees_at.map(show::time).unwrap_or_default()]
    });
    show::table(Some(["SCOPE", "OF", "RULE", "LIMIT", "USED", "LEFT", "MORE FREES AT"]), rows)
}

/// The rules that are not caps, in sentences.
fn rules(standing: &Standing) -> Result<Vec<String>> {
    let own = standing.policy.to_doc(standing.cluster)?;
    let assets: Vec<_> = standing.mints().iter().map(|mint| standing.symbol(mint)).collect();
    let mut rules = vec![match assets.is_empty() {
        true => "Assets: none.".into(),
        false => format!("Assets: {}.", assets.join(", ")),
    }];
    rules.extend(rules_of(&own));
    rules.extend(prices(standing, &standing.policy));
    let (expires, max_waiting) = standing.policy.request_limits();
    rules
        .push(format!("Requests for approval: at most {max_waiting} waiting, each for {expires}."));
    if let Some(shared) = &standing.shared {
        let shared =
            [rules_of(&shared.to_doc(standing.cluster)?), prices(standing, shared)].concat();
        rules.extend(shared.iter().map(|rule| format!("Shared policy. {rule}")));
    }
    Ok(rules)
}

fn rules_of(doc: &PolicyDoc) -> Vec<String> {
    let zone = doc.timezone.as_deref().unwrap_or("UTC");
    let denied = (!doc.deny.is_empty()).then(|| format!(", but never {}", addresses(&doc.deny)));
    let recipients = recipients(doc.allow.as_deref(), doc.allowlist_only);
    let mut rules = vec![format!("Recipients: {recipients}{}.", denied.unwrap_or_default())];
    rules.extend(
        doc.hours.iter().map(|open| format!("Hours: {}.", hours(open, doc.outside_hours, zone))),
    );
    rules.extend(doc.not_before.iter().map(|start| format!("Valid from {start}.")));
    rules.extend(doc.not_after.iter().map(|end| format!("Valid until {end}.")));
    rules.extend(doc.lanes.iter().map(|lane| {
        let to = self::recipients(lane.allow.as_deref(), lane.allowlist_only);
        let when = lane.hours.as_ref().map(|open| hours(open, lane.outside_hours, zone));
        let name = quoted(&lane.name);
        format!("Lane {name}: {to}, {}.", when.unwrap_or("at any time".into()))
    }));
    rules
}

fn recipients(allow: Option<&[ListEntry]>, is_enforced: Option<bool>) -> String {
    match allow.filter(|_| is_enforced != Some(false)) {
        None => "anyone".into(),
        Some([]) => "no one".into(),
        Some(listed) => format!("only {}", addresses(listed)),
    }
}

fn addresses(list: &[ListEntry]) -> String {
    if list.len() > SHORT_LIST {
        return format!("{} listed addresses", list.len());
    }
    let each = list.iter().map(|ListEntry { address, name }| match name {
        Some(name) => format!("{} ({address})", quoted(name)),
        None => address.to_string(),
    });
    each.collect::<Vec<_>>().join(", ")
}

fn prices(standing: &Standing, policy: &CompiledPolicy) -> Vec<String> {
    let each = policy.prices().into_iter().map(|(mint, sources, combine)| {
        let sources: Vec<_> = sources.iter().map(price_source).collect();
        let sources = match combine {
            Combine::First => sources.join(", or else "),
            Combine::Median => format!("the median of {}", sources.join(", ")),
        };
        format!("Price of {}: {sources}.", standing.symbol(&mint))
    });
    each.collect()
}

fn price_source(source: &PriceSource) -> String {
    let max_age = source.max_age.unwrap_or(Duration(DEFAULT_MAX_PRICE_AGE_SECS));
    let pyth = source.pyth.iter().map(|feed| format!("Pyth {feed}"));
    let feeds = pyth.chain(source.chainlink.map(|feed| format!("Chainlink {feed}")));
    let peg = source.peg.iter().map(|peg| format!("a peg of {peg} USD"));
    feeds.map(|feed| format!("{feed} (up to {max_age} old)")).chain(peg).collect()
}

fn hours(open: &[Hours], outside: Option<OutsideHours>, zone: &str) -> String {
    let each = open.iter().map(|Hours { days, start, end }| {
        let days = days.as_ref().map(|days| Vec::from_iter(days.iter().map(ToString::to_string)));
        format!("{} {start}-{end}", days.map_or("daily".into(), |days| days.join(",")))
    });
    let open = match open {
        [] => "never".into(),
        _ => format!("{} ({zone})", each.collect::<Vec<_>>().join("; ")),
    };
    match outside {
        Some(OutsideHours::Ask) => format!("{open}, and otherwise with approval"),
        _ => open,
    }
}
