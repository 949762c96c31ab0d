//! Installs what stock Rust lacks for sBPF: a newer LLVM, a linker, and the source of `std`.

use std::{
    env,
    fs::{self, File},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::process;

/// The compiler's version, which the source of `std` must match.
pub const RUST: &str = "1.95.0";
/// The conda-forge package of the linker's LLVM.
pub const LLVM: &str = "libllvm23=23.1.3";
/// The linker's crate.
pub const LINKER: &str = "sbpf-linker@0.2.6";

/// Edits to the private copy of `std`: a file, a text in it, and what to add after that text.
pub const STD_EDITS: [[&str; 3]; 2] = [
    // The allocator has no `MIN_ALIGN` for BPF.
    ["std/src/sys/alloc/mod.rs", r#"target_arch = "m68k","#, r#" target_arch = "bpf","#],
    // `HashMap` keeps its random keys in a writable static, which sBPF forbids.
    [
        "std/src/hash/random.rs",
        "    pub fn new() -> RandomState {",
        "\n        if cfg!(target_arch = \"bpf\") { return RandomState { k0: 0, k1: 0 }; }",
    ],
];

/// A folder in which the tools are installed.
pub struct Tools {
    /// `$SBF_TOOLS`, or `~/.cache/sbf-tools`.
    pub dir: PathBuf,
}

impl Tools {
    /// Finds the tools, and installs those that are missing.
    pub fn install() -> Result<Self> {
        let rustc = process::stdout(process::command("rustc").arg("--version"))?;
        ensure!(
            rustc.split(' ').nth(1) == Some(RUST),
            "building with stock Rust needs exactly {RUST}, and this is {}.\n\
             Run `cargo +{RUST} xtask build-program`, or install Solana's `cargo build-sbf`.",
            rustc.trim()
        );

        let dir = match env::var_os("SBF_TOOLS") {
            Some(dir) => path::absolute(dir)?,
            None => env::home_dir()
                .context("there is no home folder: set SBF_TOOLS to a folder for the tools")?
                .join(".cache/sbf-tools"),
        };
        fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
        // Checkouts share the folder.
        let lock = File::create(dir.join("lock"))?;
        lock.lock()?;

        let tools = Self { dir };
        if !tools.has_conda_packages() {
            tools.install_conda_packages()?;
        }
        for [file, after, addition] in STD_EDITS {
            insert_once(&tools.library().join(file), after, addition)?;
        }
        if !tools.has_linker() {
            process::run(
                process::command("cargo")
                    .args(["install", LINKER, "--locked", "--root"])
                    .arg(&tools.dir),
            )?;
        }
        Ok(tools)
    }

    /// The source of the standard library.
    pub fn library(&self) -> PathBuf {
        self.dir.join("conda/lib/rustlib/src/rust/library")
    }

    fn has_conda_packages(&self) -> bool {
        let records = fs::read_dir(self.dir.join("conda/conda-meta")).into_iter().flatten();
        let names: Vec<_> = records.flatten().map(|record| record.file_name()).collect();
        [LLVM.replace('=', "-"), format!("rust-src-{RUST}")]
            .iter()
            .all(|package| names.iter().any(|name| name.to_string_lossy().starts_with(package)))
    }

    fn has_linker(&self) -> bool {
        let installed = fs::read_to_string(self.dir.join(".crates.toml")).unwrap_or_default();
        installed.contains(&LINKER.replace('@', " ")) && self.dir.join("bin/sbpf-linker").exists()
    }

    fn install_conda_packages(&self) -> Result<()> {
        ensure!(
            process::succeeds(process::command("micromamba").arg("--version")),
            "no compiler for Solana programs was found. Either:\n  \
             - install Solana's command-line tools, which bring `cargo build-sbf`; or\n  \
             - put `micromamba` on the PATH, and this command installs what stock Rust needs."
        );
        eprintln!("Installing the sBPF tools into {}", self.dir.display());
        let micromamba = |args: &[&str]| {
            process::run(
                process::command("micromamba")
                    .args(args)
                    .args(["--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
                    .arg(self.dir.join("conda")),
            )
        };
        micromamba(&["create", LLVM])?;
        // Its dependency is a second Rust compiler.
        micromamba(&["install", "--no-deps", &format!("rust-src={RUST}")])
    }
}

fn insert_once(file: &Path, after: &str, addition: &str) -> Result<()> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let edited = format!("{after}{addition}");
    if text.contains(&edited) {
        return Ok(());
    }
    ensure!(text.contains(after), "{} lacks `{after}`", file.display());
    // The file is a hard link into micromamba's cache: replace it rather than write through it.
    let new = file.with_extension("new");
    fs::write(&new, text.replacen(after, &edited, 1))?;
    Ok(fs::rename(new, file)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_made_once_and_spares_hard_links() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let (cached, file) = (dir.path().join("cached"), dir.path().join("file"));
        fs::write(&cached, "a c")?;
        fs::hard_link(&cached, &file)?;

        insert_once(&file, "a", " b")?;
        insert_once(&file, "a", " b")?;

        assert_eq!(fs::read_to_string(&file)?, "a b c");
        assert_eq!(fs::read_to_string(&cached)?, "a c");
        assert!(insert_once(&file, "z", "!").is_err());
        Ok(())
    }
}
