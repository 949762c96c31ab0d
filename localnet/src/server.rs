//! The JSON-RPC server.

mod controls;
mod corrections;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
};

use crossbeam_channel::Sender;
use surfpool_core::{
    jsonrpc_core::MetaIoHandler,
    jsonrpc_http_server::{self as http, ServerBuilder},
    rpc::{
        RunloopContext, SurfpoolMiddleware,
        accounts_data::{AccountsData, SurfpoolAccountsDataRpc},
        accounts_scan::{AccountsScan, SurfpoolAccountsScanRpc},
        bank_data::{BankData, SurfpoolBankDataRpc},
        full::{Full, SurfpoolFullRpc},
        minimal::{Minimal, SurfpoolMinimalRpc},
        surfnet_cheatcodes::{SurfnetCheatcodes, SurfnetCheatcodesRpc},
    },
    surfnet::locker::SurfnetSvmLocker,
};
use surfpool_types::{RpcConfig, SimnetCommand};
use tokio::runtime::{self, Runtime};

use crate::{Error, Result};

type Methods = MetaIoHandler<Option<RunloopContext>, SurfpoolMiddleware>;

/// `sendTransaction` blocks its worker until the transaction has run, so cores are not the measure.
const WORKERS: usize = 8;

/// A server on loopback, which stops when dropped.
pub struct Server {
    // Dropped first: it cuts the open connections, which `http` would wait for.
    runtime: Runtime,
    http: http::Server,
}

impl Server {
    /// Serves the ledger on `port`, or on any free one if that is 0.
    pub fn start(
        port: u16,
        locker: SurfnetSvmLocker,
        commands: Sender<SimnetCommand>,
    ) -> Result<Self> {
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(WORKERS)
            .thread_name("localnet-rpc")
            .enable_all()
            .build()
            .map_err(Error::internal)?;
        // The builder's own `threads` option would share a busy port instead of failing.
        let http = ServerBuilder::new(methods(locker, commands))
            .event_loop_executor(runtime.handle().clone())
            .start_http(&(Ipv4Addr::LOCALHOST, port).into())
            .map_err(|cause| cannot_listen(port, cause))?;
        Ok(Self { runtime, http })
    }

    /// Fails as [`Self::start`] would if the port cannot be had.
    pub fn check_port(port: u16) -> Result<()> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .map(drop)
            .map_err(|cause| cannot_listen(port, cause))
    }

    /// The address in use.
    pub fn address(&self) -> SocketAddr {
        *self.http.address()
    }

    /// Runs one of Surfpool's futures, which need a multi-threaded runtime, on the calling thread.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }
}

/// Surfpool's admin methods are left out: they load native code from a path.
fn methods(locker: SurfnetSvmLocker, commands: Sender<SimnetCommand>) -> Methods {
    let (remote, (no_plugins, _)) = (None, crossbeam_channel::unbounded());
    let config = RpcConfig::default();
    let context = SurfpoolMiddleware::new(locker.clone(), &commands, &config, &remote, no_plugins);
    let cheatcodes = SurfnetCheatcodesRpc { registered_methods: Default::default() };

    let mut methods = MetaIoHandler::with_middleware(context);
    methods.extend_with(SurfpoolMinimalRpc.to_delegate());
    methods.extend_with(SurfpoolFullRpc.to_delegate());
    methods.extend_with(SurfpoolAccountsDataRpc.to_delegate());
    methods.extend_with(SurfpoolAccountsScanRpc.to_delegate());
    methods.extend_with(SurfpoolBankDataRpc.to_delegate());
    methods.extend_with(cheatcodes.to_delegate());
    corrections::register(&mut methods, locker);
    controls::register(&mut methods);
    methods
}

fn cannot_listen(port: u16, cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::AddrInUse => Error::PortInUse(port),
        _ => Error::Listen { port, cause },
    }
}
