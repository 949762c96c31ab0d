//! The program's Anchor IDL.

use std::{env, path::PathBuf};

use anchor_lang_idl::{
    build::IdlBuilder,
    types::{
        Idl, IdlDefinedFields, IdlInstructionAccountItem, IdlSerialization, IdlType, IdlTypeDef,
        IdlTypeDefTy,
    },
};
use anyhow::{Context, Result};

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
    add_stored_revision(&mut idl)?;
    drop_misread_seeds(&mut idl);
    println!("{}", serde_json::to_string_pretty(&idl)?);
    Ok(())
}

/// `Revision` is both a Borsh argument and a zero-copy field. An IDL type can be only one of those,
/// and `declare_program!` does not compile unless the accounts have a twin of their own.
fn add_stored_revision(idl: &mut Idl) -> Result<()> {
    let defined = |name: &str| IdlType::Defined { name: name.into(), generics: Vec::new() };
    let revision = idl.types.iter().find(|def| def.name == "Revision");
    let stored = IdlTypeDef {
        name: "StoredRevision".into(),
        serialization: IdlSerialization::Bytemuck,
        ..revision.context("the IDL has no `Revision`")?.clone()
    };
    for def in idl.types.iter_mut().filter(|def| def.serialization == stored.serialization) {
        if let IdlTypeDefTy::Struct { fields: Some(IdlDefinedFields::Named(fields)) } = &mut def.ty
        {
            for field in fields.iter_mut().filter(|field| field.ty == defined("Revision")) {
                field.ty = defined(&stored.name);
            }
        }
    }
    idl.types.push(stored);
    Ok(())
}

/// Anchor takes a seed such as `vault.load()?.field` for the vault's address, from which clients
/// would derive a wrong account.
fn drop_misread_seeds(idl: &mut Idl) {
    const SEEDED_BY_FIELDS: [&str; 2] = ["request", "child_agent"];
    for item in idl.instructions.iter_mut().flat_map(|instruction| &mut instruction.accounts) {
        if let IdlInstructionAccountItem::Single(account) = item
            && SEEDED_BY_FIELDS.contains(&account.name.as_str())
        {
            account.pda = None;
        }
    }
}
