//! Building with Solana's compiler, through `cargo build-sbf`.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::Stdio,
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    process,
    workspace::{Package, Workspace},
};

/// Messages that mean a broken program, though the build that prints them succeeds.
const FATAL: [&str; 4] = [
    "exceeded max offset",
    "overflows the maximum allowed frame space",
    "overwrites values in the frame",
    "undefined and not known syscalls",
];

/// Whether `cargo build-sbf` is installed.
pub fn installed() -> bool {
    process::succeeds(process::command("cargo").args(["build-sbf", "--version"]))
}

/// Builds `package`, and returns the path of its binary.
pub fn build(
    workspace: &Workspace,
    package: &Package,
    program_id: Option<&str>,
) -> Result<PathBuf> {
    let out = workspace.root.join("target/sbf/out");
    let mut child = super::cargo(workspace, "build-sbf", program_id)
        .args(["--arch", "v3", "--manifest-path"])
        .arg(&package.manifest_path)
        .arg("--sbf-out-dir")
        .arg(&out)
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run `cargo build-sbf`")?;

    let mut fatal = None;
    for line in BufReader::new(child.stderr.take().expect("stderr is piped")).lines() {
        let line = line?;
        eprintln!("{line}");
        if FATAL.iter().any(|message| line.contains(message)) {
            fatal.get_or_insert(line);
        }
    }
    let status = child.wait()?;
    ensure!(status.success(), "`cargo build-sbf` failed ({status})");
    if let Some(line) = fatal {
        bail!("`{}` would fail on chain: {line}", package.name);
    }
    Ok(out.join(package.crate_name()).with_extension("so"))
}
