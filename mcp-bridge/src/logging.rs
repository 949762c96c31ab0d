//! Logs on standard error, from Bursar's own crates only: those of others can show an RPC URL's key.

#[cfg(feature = "otlp")]
mod otlp;

use bursar_client::{Error, Result};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Starts logging at the level that `BURSAR_LOG` names, or else of warnings and errors.
///
/// Call it outside a runtime, and [`flush`] before the process ends.
pub fn start() -> Result<()> {
    let level = match std::env::var("BURSAR_LOG").unwrap_or_default().trim() {
        "" => LevelFilter::WARN,
        level => level.parse().map_err(|_| {
            Error::invalid("BURSAR_LOG must be off, error, warn, info, debug or trace.")
        })?,
    };
    let console = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false)
        .with_filter(ours(level));
    let subscriber = tracing_subscriber::registry().with(console);
    #[cfg(feature = "otlp")]
    let subscriber =
        subscriber.with(otlp::layer()?.map(|it| it.with_filter(ours(LevelFilter::INFO))));
    tracing::subscriber::set_global_default(subscriber)
        .map_err(|_| Error::invalid("Logging has already been started."))
}

/// Ends the export of spans, if there is one, and sends the last of them.
pub fn flush() {
    #[cfg(feature = "otlp")]
    otlp::flush();
}

fn ours(level: LevelFilter) -> Targets {
    Targets::new().with_target("bursar", level)
}
