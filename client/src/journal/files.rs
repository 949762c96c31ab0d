//! The small private files beside a journal.

use crate::{Error, Result};
use std::fs::DirBuilder;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// `path` with `suffix` added to its name.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn make_folder_of(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder_of(path)).map_err(|error| Error::file(path, error))
}

/// A file with mode 0600 whose content is on disk, ready to be renamed to `path`.
pub(super) fn staged(path: &Path, content: &[u8]) -> Result<NamedTempFile> {
    make_folder_of(path)?;
    let write = || {
        let mut file = NamedTempFile::new_in(folder_of(path))?;
        file.write_all(content)?;
        file.as_file().sync_all().map(|()| file)
    };
    write().map_err(|error| Error::file(path, error))
}
