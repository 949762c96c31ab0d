//! Pieces of policy files that are too long to write out.

use super::World;
use bursar_client::Pubkey;
use bursar_policy::layout::{MAX_COUNTERS, MAX_LIST_ENTRIES};

/// Addresses as a TOML array.
pub fn list(addresses: &[Pubkey]) -> String {
    format!("{:?}", addresses.iter().map(Pubkey::to_string).collect::<Vec<_>>())
}

/// As many caps of 100 SOL as a policy can have, a second apart in length from `shortest` on.
pub fn most_windows(shortest: usize) -> String {
    // The fee top-up has the last counter.
    let window = |length| format!("{{ length = \"{length}s\", max = \"100\" }},");
    let windows: String = (shortest..).take(MAX_COUNTERS - 1).map(window).collect();
    format!("limits.SOL.windows = [{windows}]\n")
}

impl World {
    /// New addresses that hold nothing.
    pub fn addresses(&mut self, count: usize) -> Vec<Pubkey> {
        (0..count).map(|_| self.address()).collect()
    }

    /// Lists and lanes that come within a kilobyte of filling a policy beside [`most_windows`].
    /// Lane 1 allows `recipient`.
    pub fn longest_lists(&mut self, recipient: Pubkey) -> String {
        let mut file = format!("deny = {}\n", list(&self.addresses(MAX_LIST_ENTRIES)));
        for (lane, others) in [999, 999, 999, 999, 999, 10, 1, 1].into_iter().enumerate() {
            let allow = list(&[self.addresses(others), vec![recipient]].concat());
            file += &format!("[[lanes]]\nname = \"lane {lane}\"\nallow = {allow}\n");
        }
        file
    }
}
