//! The directory that a network is saved in.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read},
    path::{Path, PathBuf},
};

use url::Url;

use crate::{Error, Result};

const DATABASE: &str = "ledger.sqlite";
const SQLITE_MAGIC: [u8; 16] = *b"SQLite format 3\0";

/// Exclusive use of a state directory. The system frees it even if the process is killed.
pub struct StateDir {
    path: PathBuf,
    _lock: File,
}

impl StateDir {
    /// Creates the directory if need be, and takes it.
    pub fn lock(path: &Path) -> Result<Self> {
        let failed = |cause| unusable(path, cause);
        fs::create_dir_all(path).map_err(failed)?;
        let lock = File::create(path.join("lock")).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.canonicalize().map_err(failed)?, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::StateDirInUse(path.into())),
            Err(TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }

    /// Deletes the saved network, and no other file.
    pub fn reset(&self) -> Result<()> {
        for suffix in ["-wal", "-shm", ""] {
            if let Err(cause) = fs::remove_file(self.path.join(format!("{DATABASE}{suffix}")))
                && cause.kind() != io::ErrorKind::NotFound
            {
                return Err(unusable(&self.path, cause));
            }
        }
        Ok(())
    }

    /// The database as a URL, because Surfpool would not escape a `?` or `#` in a path.
    pub fn database_url(&self) -> Result<String> {
        let path = self.path.join(DATABASE);
        // Surfpool would retry such a file for half a minute.
        let mut magic = [0; SQLITE_MAGIC.len()];
        let read = File::open(&path).and_then(|mut file| file.read_exact(&mut magic));
        if read.is_ok() && magic != SQLITE_MAGIC {
            return Err(Error::Unreadable(format!("{} is not a database", path.display())));
        }
        Url::from_file_path(path)
            .map(String::from)
            .map_err(|()| unusable(&self.path, io::ErrorKind::InvalidFilename.into()))
    }
}

fn unusable(path: &Path, cause: io::Error) -> Error {
    Error::StateDir { path: path.into(), cause }
}
