//! Building with stock Rust and `sbpf-linker`. The settings are in `xtask/sbf`.

use std::{path::PathBuf, process::Command};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{
    process,
    sources::{self, SBF_DIR},
    tools::Tools,
    workspace::{Package, Workspace},
};

/// The libraries linked into every program.
const BUILTINS: [&str; 2] = ["sbf_builtins", "solana_compiler_builtins"];

/// The installed tools and the built builtins.
pub struct StockRust<'a> {
    workspace: &'a Workspace,
    tools: Tools,
    settings_hash: String,
    builtins: Vec<PathBuf>,
}

impl<'a> StockRust<'a> {
    /// Installs what is missing, and builds `std` and the builtins.
    pub fn prepare(workspace: &'a Workspace) -> Result<Self> {
        let mut compiler = Self {
            workspace,
            tools: Tools::install()?,
            settings_hash: sources::settings_hash(workspace)?,
            builtins: Vec::new(),
        };
        let messages = process::stdout(
            compiler
                .cargo("build", None)
                .args(["--locked", "--manifest-path"])
                .arg(workspace.root.join(SBF_DIR).join("builtins/Cargo.toml")),
        )?;
        for name in BUILTINS {
            compiler.builtins.push(artifact(&messages, name, "rlib")?);
        }
        Ok(compiler)
    }

    /// Builds `package`, and returns the path of its binary.
    pub fn build(&self, package: &Package, program_id: Option<&str>) -> Result<PathBuf> {
        let messages = process::stdout(
            self.cargo("rustc", program_id)
                .args(["--package", &package.name, "--lib", "--crate-type=cdylib", "--"])
                // rustc hides what a linker prints when it succeeds.
                .args(["-Dlinker-messages", "-Clink-arg=--arch=v3"])
                .args(self.builtins.iter().map(|rlib| format!("-Clink-arg={}", rlib.display()))),
        )?;
        artifact(&messages, &package.crate_name(), "so")
    }

    fn cargo(&self, subcommand: &str, program_id: Option<&str>) -> Command {
        let sbf = self.workspace.root.join(SBF_DIR);
        let mut cargo = super::cargo(self.workspace, subcommand, program_id);
        cargo
            .args(["--release", "--message-format=json-render-diagnostics"])
            .arg("--config")
            .arg(sbf.join("config.toml"))
            .arg("--target")
            .arg(sbf.join("bpfel-solana.json"))
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTC_BOOTSTRAP_SYNTHETIC_TARGET", "1")
            .env("RUSTC_WRAPPER", sbf.join("rustc-wrapper"))
            .env("CARGO_TARGET_BPFEL_SOLANA_LINKER", sbf.join("link"))
            // Cargo watches neither the scripts nor the builtins, but rebuilds when a flag changes.
            .env(
                "CARGO_TARGET_BPFEL_SOLANA_RUSTFLAGS",
                format!("--cfg=settings_{}", self.settings_hash),
            )
            .env("SBF_TOOLS", &self.tools.dir)
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", self.tools.library());
        cargo
    }
}

/// Finds the file that a build made for a crate, in Cargo's JSON messages.
fn artifact(messages: &str, crate_name: &str, extension: &str) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Artifact {
        target: Target,
        filenames: Vec<PathBuf>,
    }
    #[derive(Deserialize)]
    struct Target {
        name: String,
    }

    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter(|artifact| artifact.target.name == crate_name)
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|found| found == extension))
        .with_context(|| format!("Cargo built no .{extension} file for `{crate_name}`"))
}
