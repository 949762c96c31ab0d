//! The reference in `docs/cli.md` is the command line's own help, so it cannot drift.

use bursar_cli::Cli;
use clap::{Arg, Command, CommandFactory};
use std::fmt::Write;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli.md");
const MARK: &str =
    "<!-- Generated from the help: BURSAR_BLESS=1 cargo test --workspace --test manual -->\n";

#[test]
fn the_arguments_are_consistent() {
    Cli::command().debug_assert();
}

#[test]
#[cfg_attr(not(feature = "localnet"), ignore = "the manual describes the default build")]
fn the_manual_has_the_help_of_every_command() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (by_hand, _) = page.split_once(MARK).expect("the page has its mark");
    let expected = format!("{by_hand}{MARK}{}", reference());
    if std::env::var_os("BURSAR_BLESS").is_some() {
        return std::fs::write(PAGE, expected).unwrap();
    }
    let diff = similar::TextDiff::from_lines(&page, &expected);
    assert!(page == expected, "docs/cli.md is out of date. {MARK}{}", diff.unified_diff());
}

fn reference() -> String {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut text = String::from("\n### Settings\n\nEvery command takes these.\n");
    list(&mut text, root.get_arguments().filter(|arg| arg.is_global_set()));
    text += "\n### Signing\n\nEvery command with `[SIGNING]` takes these.\n";
    list(
        &mut text,
        root.find_subcommand("fund").unwrap().get_arguments().filter(|arg| is_signing(arg)),
    );
    root.get_subcommands().for_each(|command| describe(&mut text, "bursar", command));
    text
}

fn describe(text: &mut String, parent: &str, command: &Command) {
    if command.is_hide_set() {
        return;
    }
    let name = format!("{parent} {}", command.get_name());
    if !command.is_subcommand_required_set() {
        let mut usage = name.clone();
        command.get_positionals().for_each(|arg| write!(usage, " {arg}").unwrap());
        if command.get_arguments().any(is_signing) {
            usage += " [SIGNING]";
        }
        let about = command.get_long_about().or(command.get_about()).expect("it has help");
        let about = about
            .to_string()
            .split("\n\n")
            .map(|it| it.trim_end_matches('.'))
            .collect::<Vec<_>>()
            .join(". ");
        write!(text, "\n### `{usage}`\n\n{about}.\n").unwrap();
        let own = |arg: &&Arg| !arg.is_global_set() && !is_signing(arg) && arg.get_id() != "help";
        list(text, command.get_arguments().filter(own));
    }
    command.get_subcommands().for_each(|command| describe(text, &name, command));
}

fn list<'a>(text: &mut String, args: impl Iterator<Item = &'a Arg>) {
    for (number, arg) in args.filter(|arg| !arg.is_hide_set()).enumerate() {
        let gap = if number == 0 { "\n" } else { "" };
        write!(text, "{gap}- `{arg}`").unwrap();
        if let Some(variable) = arg.get_env() {
            write!(text, " or `{}`", variable.display()).unwrap();
        }
        write!(text, ": {}", arg.get_help().expect("it has help")).unwrap();
        if let (true, [default]) = (arg.get_action().takes_values(), arg.get_default_values()) {
            write!(text, " [default: {}]", default.display()).unwrap();
        }
        text.push('\n');
    }
}

fn is_signing(arg: &Arg) -> bool {
    arg.get_help_heading() == Some("Signing")
}
