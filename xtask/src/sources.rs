//! The hash that ties a committed binary to its sources.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    compiler::PROFILE,
    tools::{LINKER, LLVM, RUST, STD_EDITS},
    workspace::{Package, Workspace},
};

/// The target, scripts and builtins with which stock Rust builds a program.
pub const SBF_DIR: &str = "xtask/sbf";

/// Hashes what determines the binary of `package`: the build's settings, the manifests and sources
/// of the members that it is made from, and the locked versions of its other dependencies.
pub fn hash(workspace: &Workspace, package: &Package) -> Result<String> {
    let lock =
        fs::read_to_string(workspace.root.join("Cargo.lock")).context("cannot read Cargo.lock")?;
    let lock: Lock = toml::from_str(&lock).context("cannot parse Cargo.lock")?;

    let mut inputs = Inputs::settings(workspace)?;
    for locked in lock.closure(workspace, &package.name)? {
        let version = format!("{} {}", locked.name, locked.version);
        // A Git dependency has no checksum, but its source names the commit.
        let origin = locked.checksum.as_ref().or(locked.source.as_ref());
        inputs.add(version, origin.cloned().unwrap_or_default());
        if locked.source.is_none() {
            let member = workspace.package(&locked.name)?;
            inputs.add_files(workspace, &member.manifest_path)?;
            inputs.add_files(workspace, &member.dir().join("build.rs"))?;
            inputs.add_files(workspace, &member.dir().join("src"))?;
        }
    }
    Ok(inputs.hash())
}

/// Hashes only the settings, which all programs share.
pub fn settings_hash(workspace: &Workspace) -> Result<String> {
    Ok(Inputs::settings(workspace)?.hash())
}

/// Named contents, sorted by name.
#[derive(Default)]
struct Inputs(BTreeMap<String, Vec<u8>>);

impl Inputs {
    fn settings(workspace: &Workspace) -> Result<Self> {
        let mut inputs = Self::default();
        inputs.add("tools", [RUST, LLVM, LINKER].join(" "));
        inputs.add("std edits", STD_EDITS.concat().join(" "));
        for (name, value) in PROFILE {
            inputs.add(name, value);
        }
        inputs.add_files(workspace, &workspace.root.join(SBF_DIR))?;
        Ok(inputs)
    }

    fn add(&mut self, name: impl Into<String>, contents: impl Into<Vec<u8>>) {
        self.0.insert(name.into(), contents.into());
    }

    /// Adds the file or the tree at `path`, if there is one, alike on every system.
    fn add_files(&mut self, workspace: &Workspace, path: &Path) -> Result<()> {
        if path.is_dir() {
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                // Editors and builds leave these behind.
                if !(name.starts_with('.') || name.ends_with('~') || name == "target") {
                    self.add_files(workspace, &entry.path())?;
                }
            }
        } else if path.exists() {
            let bytes =
                fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let contents = match String::from_utf8(bytes) {
                Ok(text) => text.replace("\r\n", "\n").into_bytes(),
                Err(binary) => binary.into_bytes(),
            };
            self.add(workspace.relative(path).to_string_lossy().replace('\\', "/"), contents);
        }
        Ok(())
    }

    fn hash(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, contents) in &self.0 {
            hasher.update(format!("{name}\0{}\0", contents.len()));
            hasher.update(contents);
        }
        hex::encode(hasher.finalize())
    }
}

#[derive(Deserialize)]
struct Lock {
    package: Vec<Locked>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Locked {
    name: String,
    version: String,
    source: Option<String>,
    checksum: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Lock {
    /// The member `name` and all that it depends on, leaving out dev-dependencies.
    fn closure(&self, workspace: &Workspace, name: &str) -> Result<BTreeSet<&Locked>> {
        let mut closure = BTreeSet::new();
        let mut pending = vec![self.find(name)?];
        while let Some(locked) = pending.pop() {
            if !closure.insert(locked) {
                continue;
            }
            for reference in &locked.dependencies {
                let dependency = self.find(reference)?;
                // The lock file lists dev-dependencies for members only.
                if locked.source.is_some()
                    || workspace.package(&locked.name)?.builds_with(&dependency.name)
                {
                    pending.push(dependency);
                }
            }
        }
        Ok(closure)
    }

    /// Resolves `name`, `name version` or `name version (source)`.
    fn find(&self, reference: &str) -> Result<&Locked> {
        let mut parts = reference.split(' ');
        let (name, version) = (parts.next(), parts.next());
        let source = parts.next().map(|source| source.trim_matches(['(', ')']));
        self.package
            .iter()
            .filter(|locked| name == Some(&locked.name))
            .filter(|locked| version.is_none_or(|version| version == locked.version))
            .find(|locked| {
                source.is_none_or(|source| {
                    locked.source.as_ref().is_some_and(|own| own.starts_with(source))
                })
            })
            .with_context(|| format!("Cargo.lock has no `{reference}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::BURSAR;

    #[test]
    fn committed_programs_match_their_sources() -> Result<()> {
        let workspace = Workspace::current()?;
        for program in workspace.programs()? {
            let committed = fs::read_to_string(&program.hash_file).unwrap_or_default();
            assert!(
                program.binary.exists() && committed.trim() == hash(&workspace, program.package)?,
                "{} was not built from these sources: run `cargo xtask build-program`",
                workspace.relative(&program.binary).display()
            );
        }
        Ok(())
    }

    const LOCK: &str = r#"package = [
        { name = "bursar", version = "0.0.0", dependencies = ["for-tests", "policy"] },
        { name = "policy", version = "0.0.0", dependencies = ["direct"] },
        { name = "direct", version = "1.0.0", source = "registry", dependencies = ["deep 2.0.0"] },
        { name = "deep", version = "1.9.0", source = "registry" },
        { name = "deep", version = "2.0.0", source = "registry" },
        { name = "for-tests", version = "3.0.0", source = "registry" },
    ]"#;

    const FILES: [(&str, &str); 8] = [
        ("Cargo.toml", "workspace.members = ['bursar', 'policy']\nworkspace.resolver = '3'"),
        ("Cargo.lock", LOCK),
        (
            "bursar/Cargo.toml",
            "package.name = 'bursar'\ndependencies.policy.path = '../policy'\ndev-dependencies.for-tests = '3'",
        ),
        ("bursar/src/lib.rs", "// program\n"),
        ("policy/Cargo.toml", "package.name = 'policy'\ndependencies.direct = '1'"),
        ("policy/src/lib.rs", "// rules\n"),
        ("policy/tests/rules.rs", "// test\n"),
        ("xtask/sbf/link", "# linker\n"),
    ];

    /// Whether replacing a text throughout a small workspace changes the program's hash.
    fn changes_hash(old: &str, new: &str) -> Result<bool> {
        let hash_with = |replacement| {
            let dir = tempfile::tempdir()?;
            for (path, contents) in FILES {
                let path = dir.path().join(path);
                fs::create_dir_all(path.parent().unwrap())?;
                fs::write(path, contents.replace(old, replacement))?;
            }
            let workspace = Workspace::at(dir.path())?;
            hash(&workspace, workspace.package(BURSAR)?)
        };
        Ok(hash_with(old)? != hash_with(new)?)
    }

    #[test]
    fn hash_follows_sources_settings_and_dependencies() -> Result<()> {
        assert!(changes_hash("// program", "// edited")?);
        assert!(changes_hash("// rules", "// edited")?);
        assert!(changes_hash("# linker", "# edited")?);
        assert!(changes_hash("2.0.0", "2.0.1")?);
        Ok(())
    }

    #[test]
    fn hash_ignores_line_endings_tests_and_unrelated_dependencies() -> Result<()> {
        assert!(!changes_hash("\n", "\r\n")?);
        assert!(!changes_hash("// test", "// edited")?);
        assert!(!changes_hash("1.9.0", "1.9.1")?);
        assert!(!changes_hash("3.0.0", "3.0.1")?);
        Ok(())
    }
}
