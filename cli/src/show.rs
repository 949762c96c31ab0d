//! Tables, times and wallets as people read them.

use bursar_client::Wallet;
use bursar_client::program::{AgentState, VaultState, unless_zero};
use bursar_client::tokens::Balance;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

/// Rows in aligned columns, under headings if there are any.
pub fn table<const N: usize>(
    headings: Option<[&str; N]>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING);
    table.add_rows(headings).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Names with their values, aligned.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    table(None, fields.into_iter().map(|(name, value)| [format!("{name}:"), value]))
}

/// A moment on this machine's wall clock.
pub fn time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%F %T %Z").to_string()
}

/// A number with its noun, such as `1 entry` or `2 entries`.
pub fn count(number: impl TryInto<u64>, one: &str, many: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {}", if number == 1 { one } else { many })
}

/// Balances on one line.
pub fn balances(balances: &[Balance]) -> String {
    let each = balances.iter().map(|balance| format!("{} {}", balance.amount, balance.token));
    each.collect::<Vec<_>>().join(", ")
}

/// `WALLET/AGENT`.
pub fn agent_name(vault: &VaultState, agent: &AgentState) -> String {
    format!("{}/{}", vault.label.as_str(), agent.name.as_str())
}

/// The wallet's label, with the agent's name if one was named.
pub fn name(wallet: &Wallet) -> String {
    let named = wallet.named_agent.as_ref().map(|agent| agent_name(&wallet.vault, agent));
    named.unwrap_or_else(|| wallet.vault.label.as_str().into())
}

/// What names a wallet in JSON, with the fields of the object `more`.
pub fn facts(vault: &VaultState, mut more: Value) -> Value {
    more["label"] = vault.label.as_str().into();
    more["address"] = vault.address.to_string().into();
    more
}

/// A wallet's roles and agents in JSON.
pub fn wallet_facts(Wallet { vault, agents, .. }: &Wallet) -> Value {
    let role = |key| unless_zero(key).map(|key| key.to_string());
    let agents = agents.iter().map(|agent| {
        json!({ "name": agent.name.as_str(), "key": agent.key.to_string(), "frozen": agent.frozen != 0 })
    });
    let wallet = json!({
        "owner": vault.owner.to_string(),
        "approver": vault.effective_approver().to_string(),
        "guardian": role(vault.guardian),
        "nextOwner": role(vault.next_owner),
        "frozen": vault.frozen != 0,
        "closed": vault.closed != 0,
        "agents": agents.collect::<Vec<_>>(),
    });
    facts(vault, wallet)
}

/// A wallet's roles and agents for people.
pub fn wallet(Wallet { vault, agents, .. }: &Wallet) -> String {
    let frozen = |flag| if flag != 0 { ", FROZEN" } else { "" };
    let role = |key, none: &str| unless_zero(key).map_or(none.into(), |key| key.to_string());
    let mut lines = vec![
        ("Wallet", format!("{} ({}){}", vault.label.as_str(), vault.address, frozen(vault.frozen))),
        ("Owner", vault.owner.to_string()),
        ("Approver", role(vault.approver, "the owner")),
        ("Guardian", role(vault.guardian, "none")),
    ];
    lines.extend(unless_zero(vault.next_owner).map(|key| ("Offered to", key.to_string())));
    lines.extend(agents.iter().map(|agent| {
        ("Agent", format!("{} (key {}){}", agent.name.as_str(), agent.key, frozen(agent.frozen)))
    }));
    fields(lines)
}
