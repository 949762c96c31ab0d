//! The `bursar-mcp` program.

use bursar_client::Settings;
use bursar_client::settings::Flags;
use clap::Parser;
use std::process::ExitCode;

/// The MCP server through which an agent pays from a Bursar wallet.
#[derive(Parser)]
#[command(version, mut_arg("owner", |owner| owner.hide(true)))]
struct Cli {
    #[command(flatten)]
    args: bursar_mcp::Args,
    #[command(flatten)]
    flags: Flags,
}

fn main() -> ExitCode {
    let Cli { args, flags } = Cli::parse();
    match bursar_mcp::logging::start().and_then(|()| Settings::load(flags)) {
        Ok(settings) => serve(settings, args),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn serve(settings: Settings, args: bursar_mcp::Args) -> ExitCode {
    bursar_mcp::run(settings, args).await
}
