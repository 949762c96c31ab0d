//! The two ways to compile a program to sBPF v3.

mod platform_tools;
mod stock_rust;

use std::{fs, process::Command};

use anyhow::{Context, Result};

use self::stock_rust::StockRust;
use crate::{
    elf, process,
    workspace::{Package, Workspace},
};

/// The variable from which the program takes its address when it is compiled.
pub const PROGRAM_ID_VAR: &str = "BURSAR_BUILD_PROGRAM_ID";

/// The programs' release profile, kept apart from that of the host binaries.
pub const PROFILE: [(&str, &str); 3] = [
    ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
    ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "3"),
    ("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "true"),
];

/// A compiler that is ready to use.
pub enum Compiler<'a> {
    /// Solana's own, through `cargo build-sbf`.
    PlatformTools(&'a Workspace),
    /// Stock Rust with `sbpf-linker`.
    StockRust(StockRust<'a>),
}

impl<'a> Compiler<'a> {
    /// Solana's compiler where it is installed, unless `stock_rust` is set.
    pub fn find(workspace: &'a Workspace, stock_rust: bool) -> Result<Self> {
        if !stock_rust && platform_tools::installed() {
            Ok(Self::PlatformTools(workspace))
        } else {
            StockRust::prepare(workspace).map(Self::StockRust)
        }
    }

    /// Builds one package, alone so that no other's features reach it, and returns its checked ELF.
    pub fn build(&self, package: &Package, program_id: Option<&str>) -> Result<Vec<u8>> {
        let path = match self {
            Self::PlatformTools(workspace) => platform_tools::build(workspace, package, program_id),
            Self::StockRust(compiler) => compiler.build(package, program_id),
        }?;
        let binary = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        elf::check(&binary)
            .with_context(|| format!("{} is not a usable program", path.display()))?;
        Ok(binary)
    }
}

/// Sets the address that `command` compiles in. One left in the user's shell never counts.
pub fn set_program_id(command: &mut Command, program_id: Option<&str>) {
    match program_id {
        Some(id) => command.env(PROGRAM_ID_VAR, id),
        None => command.env_remove(PROGRAM_ID_VAR),
    };
}

/// A Cargo command with the settings that both compilers share.
fn cargo(workspace: &Workspace, subcommand: &str, program_id: Option<&str>) -> Command {
    let mut cargo = process::command("cargo");
    cargo
        .arg(subcommand)
        .current_dir(&workspace.root)
        .env("CARGO_TARGET_DIR", workspace.root.join("target/sbf"))
        .envs(PROFILE)
        .env("CARGO_INCREMENTAL", "0")
        // Flags meant for the host would replace the target's.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    set_program_id(&mut cargo, program_id);
    cargo
}
