//! Private files that survive a crash.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, Write},
    path::Path,
};

/// Takes the writers' lock for `path` until the result is dropped, making its folder if need be.
pub(super) fn lock(path: &Path) -> io::Result<File> {
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(folder_of(path))?;
    let file = private().create(true).truncate(false).open(path.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Replaces `path` in one step. The caller holds the lock.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // The name is fixed, so that what a crash left under an old passphrase is overwritten.
    let staged = path.with_added_extension("tmp");
    write(private().create(true).truncate(true), &staged, bytes)?;
    fs::rename(staged, path)?;
    #[cfg(unix)]
    File::open(folder_of(path))?.sync_all()?;
    Ok(())
}

/// Writes a file that must not exist yet.
pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write(private().create_new(true), path, bytes)
}

fn write(options: &OpenOptions, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = options.open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}
