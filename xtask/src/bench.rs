//! `cargo xtask bench`.

use anyhow::Result;

use crate::{process, workspace::Workspace};

/// The benchmark and the binaries that it drives.
const PACKAGES: [&str; 3] = ["bursar-cli", "bursar-mcp", "bursar-bench"];

/// The command's arguments.
#[derive(clap::Args)]
pub struct Args {
    /// Passed to `bursar-bench`; `--units` measures only compute units
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

/// Builds the benchmark and runs it.
pub fn run(workspace: &Workspace, Args { args }: &Args) -> Result<()> {
    // Compute units do not depend on the host's profile, so they need no release build.
    let (profile, folder) = if args.iter().any(|arg| arg == "--units") {
        ("dev", "debug")
    } else {
        ("release", "release")
    };
    process::run(
        process::command("cargo")
            .args(["build", "--profile", profile])
            .args(PACKAGES.iter().flat_map(|package| ["-p", package])),
    )?;
    let bench = workspace.host_target.join(folder).join("bursar-bench");
    process::run(process::command(bench).args(args))
}
