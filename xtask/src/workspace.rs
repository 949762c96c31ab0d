//! The workspace's packages, and which of them are on-chain programs.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::process;

/// The package of the Bursar program.
pub const BURSAR: &str = "bursar";

/// Where the programs that only tests use live.
const HELPERS: &str = "tests/programs";

/// What `cargo metadata` says about the workspace.
#[derive(Deserialize)]
pub struct Workspace {
    /// The checkout.
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    /// Where Cargo puts ordinary builds.
    #[serde(rename = "target_directory")]
    pub host_target: PathBuf,
    packages: Vec<Package>,
}

/// A member of the workspace.
#[derive(Deserialize)]
pub struct Package {
    /// Its name in Cargo.
    pub name: String,
    /// Its `Cargo.toml`.
    pub manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    kind: Option<String>,
}

/// A package that is built for the chain.
pub struct Program<'a> {
    /// Its package.
    pub package: &'a Package,
    /// Where its binary is committed.
    pub binary: PathBuf,
    /// Where the hash of that binary's sources is committed.
    pub hash_file: PathBuf,
}

impl Workspace {
    /// The workspace that xtask is run from.
    pub fn current() -> Result<Self> {
        Self::at(&env::current_dir()?)
    }

    /// The workspace that holds `dir`.
    pub fn at(dir: &Path) -> Result<Self> {
        let json = process::stdout(
            process::command("cargo")
                .args(["metadata", "--no-deps", "--format-version=1"])
                .current_dir(dir),
        )?;
        serde_json::from_str(&json).context("cannot read Cargo's metadata")
    }

    /// The member with this name.
    pub fn package(&self, name: &str) -> Result<&Package> {
        self.packages
            .iter()
            .find(|package| package.name == name)
            .with_context(|| format!("the workspace has no package `{name}`"))
    }

    /// Bursar, then the helper programs by name.
    pub fn programs(&self) -> Result<Vec<Program<'_>>> {
        let package = self.package(BURSAR)?;
        let artifacts = package.dir().join("artifacts");
        let mut programs = vec![Program {
            package,
            binary: artifacts.join("bursar.so"),
            hash_file: artifacts.join("sources.sha256"),
        }];
        for package in self.helpers()? {
            let stem = self.root.join(HELPERS).join("artifacts").join(package.crate_name());
            programs.push(Program {
                package,
                binary: stem.with_extension("so"),
                hash_file: stem.with_extension("sha256"),
            });
        }
        Ok(programs)
    }

    fn helpers(&self) -> Result<Vec<&Package>> {
        let folder = self.root.join(HELPERS);
        let mut helpers = Vec::new();
        if !folder.exists() {
            return Ok(helpers);
        }
        for entry in fs::read_dir(folder)? {
            let dir = entry?.path();
            let member = self.packages.iter().find(|package| package.dir() == dir);
            ensure!(
                member.is_some() || !dir.join("Cargo.toml").exists(),
                "{} is not a member of the workspace",
                dir.display()
            );
            helpers.extend(member);
        }
        helpers.sort_by_key(|package| &package.name);
        Ok(helpers)
    }

    /// `path` as seen from the checkout.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

impl Package {
    /// Its folder.
    pub fn dir(&self) -> &Path {
        self.manifest_path.parent().expect("a manifest is in a folder")
    }

    /// Its name in Rust, which its binary takes.
    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }

    /// Whether it needs `name` for more than its tests.
    pub fn builds_with(&self, name: &str) -> bool {
        self.dependencies
            .iter()
            .any(|dependency| dependency.name == name && dependency.kind.as_deref() != Some("dev"))
    }
}
