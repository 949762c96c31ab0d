//! How each MCP client is told to start a server.

use crate::system_error;
use bursar_client::text::quoted;
use bursar_client::{Error, Result};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;

/// The name under which a client lists the bridge.
const SERVER: &str = "bursar";

/// An MCP client.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Codex,
}

/// How to start the bridge, under the field names that all the clients use.
#[derive(Serialize)]
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<&'static str, String>,
}

impl Host {
    /// What to do with the setting.
    pub fn instruction(self) -> &'static str {
        match self {
            Host::ClaudeCode => "Run this in the project where the agent works:",
            Host::ClaudeDesktop => {
                "Merge this into claude_desktop_config.json (Settings, Developer, Edit Config), and \
                 restart Claude:"
            }
            Host::Cursor => "Merge this into ~/.cursor/mcp.json, or a project's .cursor/mcp.json:",
            Host::Codex => "Add this to ~/.codex/config.toml:",
        }
    }

    /// A shell command, JSON or TOML, as this client takes it.
    pub fn setting(self, launch: &Launch) -> Result<String> {
        let mut values =
            [&launch.command].into_iter().chain(&launch.args).chain(launch.env.values());
        if let Some(value) = values.find(|value| value.contains("${")) {
            return Err(Error::invalid(format!(
                "MCP clients read the `${{` in {} as a variable. Use a name without it.",
                quoted(value)
            )));
        }
        let mut server = json!(launch);
        match self {
            Host::ClaudeCode => shell_command(launch),
            Host::ClaudeDesktop => Ok(format!("{:#}", json!({ "mcpServers": { SERVER: server } }))),
            Host::Cursor => {
                server["type"] = "stdio".into();
                Ok(format!("{:#}", json!({ "mcpServers": { SERVER: server } })))
            }
            Host::Codex => {
                toml::to_string(&json!({ "mcp_servers": { SERVER: server } })).map_err(system_error)
            }
        }
    }
}

fn shell_command(Launch { command, args, env }: &Launch) -> Result<String> {
    let variables: Vec<_> = env.iter().map(|(name, value)| format!("{name}={value}")).collect();
    // `--env` takes any number of values, so another option must come between it and the name.
    let words = ["claude", "mcp", "add"]
        .into_iter()
        .chain(variables.iter().flat_map(|variable| ["--env", variable]))
        .chain(["--transport", "stdio", SERVER, "--", command])
        .chain(args.iter().map(String::as_str));
    shlex::try_join(words).map_err(system_error)
}
