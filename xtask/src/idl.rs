//! The program's Anchor IDL.

use std::{env, path::PathBuf};

use anchor_lang_idl::build::IdlBuilder;
use anyhow::Result;

use crate::{
    compiler::{PROGRAM_ID_VAR, set_program_id},
    process,
    workspace::{BURSAR, Workspace},
};

/// The address of the committed binary.
pub const DEFAULT_PROGRAM_ID: &str = "Bursar11111111111111111111111111111111111111";

/// Bursar's IDL as JSON, for `program_id` or the default address.
///
/// Anchor's builder hands this process's environment to Cargo, so it runs in a child of ours.
pub fn build(workspace: &Workspace, program_id: Option<&str>) -> Result<String> {
    let mut child = process::command(env::current_exe()?);
    child
        .arg("print-idl")
        .arg(workspace.package(BURSAR)?.dir())
        // It sets its own RUSTFLAGS, which would invalidate the ordinary build.
        .env("CARGO_TARGET_DIR", workspace.root.join("target/idl"))
        // With this set, it passes Cargo the literal text `+{toolchain}`.
        .env_remove("RUSTUP_TOOLCHAIN");
    set_program_id(&mut child, program_id);
    process::stdout(&mut child)
}

/// The child's half of [`build`].
pub fn print(program_dir: PathBuf) -> Result<()> {
    let mut idl =
        IdlBuilder::new().program_path(program_dir).cargo_args(vec!["--lib".into()]).build()?;
    // Anchor finds the address only where `declare_id!` is given a literal.
    idl.address = env::var(PROGRAM_ID_VAR).unwrap_or_else(|_| DEFAULT_PROGRAM_ID.into());
    println!("{}", serde_json::to_string_pretty(&idl)?);
    Ok(())
}
