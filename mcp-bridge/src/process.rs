//! The bridge as a process: its arguments, its transport, and a shutdown that loses no payment.

use crate::http::HttpArgs;
use crate::{Bridge, Options};
use bursar_client::agent::Keyring;
use bursar_client::keystore::Passphrase;
use bursar_client::{Error, Result, Settings};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use std::fmt::Display;
use std::io::Write;
use std::pin::pin;
use std::time::Duration;

const FAILED: i32 = 1;
const WRONG_USAGE: i32 = 2;
const NOT_FINAL: i32 = 3;
/// How long the answers to the last calls have to get out, after a signal.
const LAST_ANSWERS: Duration = Duration::from_millis(250);

/// The bridge's own command line.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "bridge")]
pub struct Args {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    http: HttpArgs,
}

/// Serves until the client hangs up or a signal comes, waits for what is in flight, and exits.
///
/// It ends the process itself, since a runtime that is reading stdin cannot be shut down.
pub async fn run(settings: Settings, Args { options, http }: Args) -> ! {
    let keyring = Keyring::new(&settings, passphrase);
    let bridge =
        Bridge::new(settings, keyring, options).unwrap_or_else(|error| fail(WRONG_USAGE, error));
    let http = http.server().unwrap_or_else(|error| fail(WRONG_USAGE, error));
    let stop = stop_signal().unwrap_or_else(|error| fail(FAILED, error));
    // It outlives a signal, so that the calls in flight are still answered.
    let mut serve = pin!(async {
        bridge.resume();
        match http {
            Some(http) => http.serve(bridge.clone()).await,
            None => serve_stdio(bridge.clone()).await,
        }
    });
    let (served, grace) = tokio::select! {
        biased;
        () = stop => (Ok(()), LAST_ANSWERS),
        served = &mut serve => (served, Duration::ZERO),
    };
    let is_idle = bridge.close().await;
    tokio::time::sleep(grace).await;
    match served {
        _ if !is_idle => fail(NOT_FINAL, "Work was still in flight. The next start follows it."),
        Err(error) => fail(FAILED, error),
        Ok(()) => exit(0),
    }
}

/// The file comes first: a client's setting names it, and may inherit the variable from a shell.
fn passphrase() -> Result<Passphrase> {
    match std::env::var_os("BURSAR_PASSPHRASE_FILE").filter(|path| !path.is_empty()) {
        Some(path) => Passphrase::from_file(path.as_ref()),
        None => Passphrase::from_env()?.ok_or_else(Passphrase::missing),
    }
}

async fn serve_stdio(bridge: Bridge) -> Result<()> {
    let broke = |error: &dyn Display| Error::invalid(format!("The MCP session broke: {error}."));
    match bridge.serve(rmcp::transport::stdio()).await {
        Ok(session) => session.waiting().await.map(drop).map_err(|error| broke(&error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(broke(&error)),
    }
}

/// Resolves when the process is asked to stop. It listens from this call on, not from its first poll.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt()), signal(SignalKind::terminate())]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()];
    let signals: std::io::Result<Vec<_>> = signals.into_iter().collect();
    let mut signals =
        signals.map_err(|error| Error::invalid(format!("Signals cannot be caught: {error}.")))?;
    Ok(async move {
        futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}

fn fail(code: i32, cause: impl Display) -> ! {
    writeln!(std::io::stderr(), "error: {cause}").ok();
    exit(code)
}

fn exit(code: i32) -> ! {
    crate::logging::flush();
    std::process::exit(code)
}
