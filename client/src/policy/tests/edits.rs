//! The flags of `bursar policy`.

use super::*;

fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn one(number: u32) -> Vec<String> {
    vec![address(number).to_string()]
}

#[track_caller]
fn assert_edits(before: &str, edit: PolicyEdit, after: &str) {
    let mut doc = PolicyDoc::from_toml(before).unwrap();
    doc.edit(&edit, CLUSTER).unwrap();
    assert_eq!(doc.compile(&target()).unwrap().to_doc(CLUSTER), compile(after).to_doc(CLUSTER));
}

#[test]
fn caps_are_set_and_removed_however_the_asset_is_spelt() {
    let edit = PolicyEdit {
        max_tx: some("none"),
        weekly: some("7"),
        token: Some(Probe::of(1, "USDC").mint.to_string()),
        token_max: some("2.5"),
        ..PolicyEdit::default()
    };
    assert_edits(
        "limits.sol = { per_tx = 1, daily = 2 }\nlimits.usdc.daily = 9",
        edit,
        "limits.SOL = { daily = 2, weekly = 7 }\nlimits.USDC = { per_tx = 2.5, daily = 9 }",
    );
}

#[test]
fn a_token_with_no_flags_of_its_own_takes_the_general_ones() {
    let edit = PolicyEdit { token: some("usdc"), monthly: some("30"), ..PolicyEdit::default() };
    assert_edits("", edit, "limits.USDC.monthly = 30");
}

#[test]
fn removing_a_cap_never_allows_a_new_asset() {
    let edit = PolicyEdit { daily: some("none"), ..PolicyEdit::default() };
    assert_edits("limits.USD.daily = 5", edit, "limits.USD.daily = 5");
}

#[test]
fn removing_the_last_allowed_address_leaves_no_one() {
    let edit = PolicyEdit { disallow: one(100), ..PolicyEdit::default() };
    let file = |list: &str| format!("allow = {list}\n[[lanes]]\nname = 'a'\nallow = {list}");
    assert_edits(&file(&addresses(100..101)), edit, &file("[]"));
}

#[test]
fn enforcing_an_absent_list_makes_an_empty_one() {
    let only = |on| PolicyEdit { allowlist_only: Some(on), ..PolicyEdit::default() };
    assert_edits("", only(true), "allow = []");
    assert_edits("allow = []", only(false), "allow = []\nallowlist_only = false");
    assert_edits("allow = []\nallowlist_only = false", only(true), "allow = []");
}

#[test]
fn lists_take_commas_and_repeats() {
    let allow = vec![format!("{}, {1},{1},", address(100), address(101))];
    let edit = PolicyEdit { allow, deny: one(103), undeny: one(102), ..PolicyEdit::default() };
    let after = format!("allow = {}\ndeny = {}", addresses(100..102), addresses(103..104));
    assert_edits(&format!("deny = {}", addresses(102..103)), edit, &after);
}

#[test]
fn a_removed_token_goes_from_the_lanes_too() {
    let edit = PolicyEdit { token_remove: vec!["usdc".into()], ..PolicyEdit::default() };
    let lane = "[[lanes]]\nname = 'a'\nlimits.SOL.daily = 1\n";
    assert_edits(&format!("limits.USDC.daily = 1\n{lane}limits.USDC.daily = 1"), edit, lane);
}

#[test]
fn a_wrong_edit_names_its_cause_and_changes_nothing() {
    let file = "limits.SOL.daily = 1\n[[lanes]]\nname = 'a'\nlimits.USDC.daily = 1";
    let base = || PolicyEdit { deny: one(105), ..PolicyEdit::default() };
    for (edit, cause) in [
        (PolicyEdit { daily: some("2"), weekly: some("1,000"), ..base() }, "separator"),
        (PolicyEdit { token_max: some("1"), ..base() }, "need --token"),
        (PolicyEdit { token: some("USDC"), ..base() }, "needs a cap"),
        (PolicyEdit { token_remove: vec!["USDT".into()], ..base() }, "no limit"),
        (PolicyEdit { token_remove: vec!["USDC".into()], ..base() }, "only asset of the lane"),
        (PolicyEdit { daily: some("2"), disallow: one(100), ..base() }, "--deny"),
        (PolicyEdit { undeny: one(100), ..base() }, "not on the deny list"),
        (PolicyEdit { undeny: one(105), ..base() }, "both added and removed"),
        (PolicyEdit { allow: vec![String::new()], ..base() }, "not a Solana address"),
    ] {
        let mut doc = PolicyDoc::from_toml(file).unwrap();
        let message = doc.edit(&edit, CLUSTER).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
        assert_eq!(Ok(doc), PolicyDoc::from_toml(file));
    }
}
