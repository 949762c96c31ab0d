//! `cargo xtask build-program`.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    compiler::Compiler,
    idl, sources,
    workspace::{BURSAR, Program, Workspace},
};

/// The command's arguments.
#[derive(clap::Args)]
pub struct Args {
    /// Build Bursar for this address into target/deploy, and leave the committed files alone
    #[arg(long, value_name = "ID", value_parser = parse_address, conflicts_with = "only")]
    program_id: Option<String>,
    /// Build one program: `bursar`, or a package in tests/programs
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Write only the binaries: no IDL and no source hashes
    #[arg(long)]
    skip_idl: bool,
    /// Use the compiler of the committed binaries even where `cargo build-sbf` is installed
    #[arg(long)]
    stock_rust: bool,
}

/// Builds what `args` ask for.
pub fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let programs = select(workspace, args.only.as_deref())?;
    let compiler = Compiler::find(workspace, args.stock_rust)?;

    if let Some(id) = args.program_id.as_deref() {
        let binary = workspace.root.join("target/deploy/bursar.so");
        let package = workspace.package(BURSAR)?;
        write(workspace, &binary, compiler.build(package, Some(id))?)?;
        if !args.skip_idl {
            write(workspace, &binary.with_extension("json"), idl::build(workspace, Some(id))?)?;
        }
        return Ok(());
    }

    for Program { package, binary, hash_file } in programs {
        // Taken first, so that an edit made during the build leaves the hash stale.
        let hash = sources::hash(workspace, package)?;
        write(workspace, &binary, compiler.build(package, None)?)?;
        if args.skip_idl {
            continue;
        }
        if package.name == BURSAR {
            write(workspace, &binary.with_extension("json"), idl::build(workspace, None)?)?;
        }
        write(workspace, &hash_file, hash + "\n")?;
    }
    Ok(())
}

fn select<'a>(workspace: &'a Workspace, only: Option<&str>) -> Result<Vec<Program<'a>>> {
    let mut programs = workspace.programs()?;
    if let Some(name) = only {
        let known: Vec<_> = programs.iter().map(|program| program.package.name.as_str()).collect();
        programs.retain(|program| program.package.crate_name() == name.replace('-', "_"));
        ensure!(
            !programs.is_empty(),
            "no program is named `{name}`; choose from: {}",
            known.join(", ")
        );
    }
    Ok(programs)
}

fn write(workspace: &Workspace, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let contents = contents.as_ref();
    let shown = workspace.relative(path).display();
    // Crates embed these files, and Cargo would rebuild them for a new timestamp alone.
    let verb = if fs::read(path).is_ok_and(|old| old == contents) {
        "unchanged"
    } else {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(path, contents))
            .with_context(|| format!("cannot write {shown}"))?;
        "wrote"
    };
    println!("{verb:>9} {shown} ({} bytes)", contents.len());
    Ok(())
}

fn parse_address(text: &str) -> Result<String, &'static str> {
    match bs58::decode(text).into_vec() {
        Ok(bytes) if bytes.len() == 32 => Ok(text.to_owned()),
        _ => Err("expected an address: 32 bytes in base58"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_id_must_be_an_address() {
        assert!(parse_address(idl::DEFAULT_PROGRAM_ID).is_ok());
        for bad in ["", "Bursar1111", "target/deploy/bursar-keypair.json"] {
            assert!(parse_address(bad).is_err(), "{bad}");
        }
    }
}
