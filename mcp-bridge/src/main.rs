//! The `bursar-mcp` program.

use bursar_client::Settings;
use bursar_client::settings::Flags;
use clap::Parser;
use std::process::ExitCode;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// The MCP server through which an agent pays from a Bursar wallet.
#[derive(Parser)]
#[command(version, mut_arg("owner", |owner| owner.hide(true)))]
struct Cli {
    #[command(flatten)]
    args: bursar_mcp::Args,
    #[command(flatten)]
    flags: Flags,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { args, flags } = Cli::parse();
    let level = std::env::var("BURSAR_LOG").ok().filter(|level| !level.is_empty());
    let level = level.and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    let stderr = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(false);
    // Other crates' logs can show the key in an RPC URL.
    let ours = Targets::new().with_target("bursar", level);
    tracing_subscriber::registry().with(stderr.log_internal_errors(false)).with(ours).init();
    match Settings::load(flags) {
        Ok(settings) => bursar_mcp::run(settings, args).await,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
