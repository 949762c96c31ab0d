//! Private files that survive a crash: of mode 0600, whole or not at all, and on disk on return.

use crate::{Error, Result};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::{Builder, NamedTempFile};

/// Makes a folder and its parents, private to the user.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| Error::file(path, error))
}

/// Replaces a file whole, so that processes need no lock, and makes its private folder if need be.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    create_private_dir(folder_of(path))?;
    replace_through(&Builder::new(), path, bytes).map_err(|error| Error::file(path, error))
}

/// As [`replace_file`], for a caller that holds the file's only lock. The staged file's name is
/// fixed, so that no secret that a crash left there outlives the next write.
pub(crate) fn replace_locked_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let staged = beside(path, ".tmp");
    match fs::remove_file(&staged) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file(&staged, error)),
        _ => {
            let name = staged.file_name().unwrap_or_default();
            replace_through(Builder::new().prefix(name).rand_bytes(0), path, bytes)
                .map_err(|error| Error::file(path, error))
        }
    }
}

/// Writes a file that must not exist yet, in a folder that must.
pub(crate) fn create_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let placed = stage(&Builder::new(), path, bytes)?.persist_noclobber(path);
    // Also after losing a race, since the caller may go on to rely on the winner's file.
    sync_folder_of(path)?;
    placed.map(drop).map_err(Into::into)
}

/// Opens the lock file at `path`, making it and its folder if need be.
pub(crate) fn lock_file(path: &Path) -> Result<File> {
    create_private_dir(folder_of(path))?;
    private_file().create(true).open(path).map_err(|error| Error::file(path, error))
}

/// Options for writing a file that, if they make it, has mode 0600.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// `path` with `suffix` added to its name.
pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn replace_through(staging: &Builder, path: &Path, bytes: &[u8]) -> io::Result<()> {
    stage(staging, path, bytes)?.persist(path)?;
    sync_folder_of(path)
}

/// A file of mode 0600 whose content is on disk, ready to be renamed to `path`.
fn stage(staging: &Builder, path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = staging.tempfile_in(folder_of(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all().map(|()| file)
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}
