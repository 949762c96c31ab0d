//! What can go wrong in running or controlling a local network.

use std::{io, path::PathBuf};

use anchor_lang::prelude::Pubkey;
use surfpool_core::{error::SurfpoolError, storage::StorageError};

/// The result of this crate's operations.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a local network could not be run or controlled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something else is listening on the port.
    #[error("port {0} is in use: stop what is listening there, or choose another with --port")]
    PortInUse(u16),
    /// The port could not be opened for another reason.
    #[error("cannot listen on port {port} ({cause}): choose another with --port")]
    Listen {
        /// The port asked for; 0 for any.
        port: u16,
        /// What the system said.
        cause: io::Error,
    },
    /// Another local network holds the state directory.
    #[error("a local network is already running in {}: use that one, or stop it first", .0.display())]
    StateDirInUse(PathBuf),
    /// The state directory could not be created, locked or cleared.
    #[error("cannot keep the local network in {}: {cause}", path.display())]
    StateDir {
        /// The directory.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The saved network could not be loaded.
    #[error("cannot load the saved local network ({0}): start afresh with --reset")]
    Unreadable(String),
    /// A program's file was rejected by the loader.
    #[error("cannot load program {id} ({reason}): give a .so file built for Solana")]
    BadProgram {
        /// The program's id.
        id: Pubkey,
        /// What the loader said.
        reason: String,
    },
    /// The endpoint answers, but is some other network.
    #[error("this works only on the network that `bursar localnet` runs")]
    NotLocal,
    /// The network turned a control request down, and changed nothing.
    #[error("{0}")]
    Refused(String),
    /// The endpoint gave no usable answer.
    #[error("no answer from the local network ({0}): is `bursar localnet` running?")]
    Unreachable(Box<solana_rpc_client_api::client_error::Error>),
    /// The network itself broke.
    #[error("the local network failed: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn internal(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<SurfpoolError> for Error {
    fn from(cause: SurfpoolError) -> Self {
        Self::internal(cause)
    }
}

impl From<StorageError> for Error {
    fn from(cause: StorageError) -> Self {
        Self::internal(cause)
    }
}
