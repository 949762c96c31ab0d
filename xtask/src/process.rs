//! Running other programs.

use std::{
    env,
    ffi::OsStr,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// A command without the variables by which `cargo run` describes xtask itself. Build scripts
/// watch them, so passing them on would rebuild crates that are fresh.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// Whether the command exists and succeeds. Its output is discarded.
pub fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

/// Runs the command on this terminal, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    stdout(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs the command and returns what it printed. Its errors go to this terminal.
pub fn stdout(command: &mut Command) -> Result<String> {
    let name = name(command);
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run `{name}`"))?;
    ensure!(output.status.success(), "`{name}` failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// The program and its subcommand.
fn name(command: &Command) -> String {
    let mut name = command.get_program().to_owned();
    if let Some(subcommand) = command.get_args().next() {
        name.push(" ");
        name.push(subcommand);
    }
    name.to_string_lossy().into_owned()
}
