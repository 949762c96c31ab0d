//! The demo's network and home, and the real programs that it runs on them.

use crate::commands::localnet::failure;
use crate::system_error;
use bursar_client::keystore::Passphrase;
use bursar_client::{Client, Error, IntentId, Outcome, Result, Settings};
use bursar_localnet::{Localnet, Options};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use std::fmt::Display;
use std::path::Path;
use std::process::Stdio;
use tokio::process::Command;

/// A running local network, with a home that knows of nothing else.
pub struct Stage {
    /// For reading the chain, and for the thief.
    pub client: Client,
    passphrase: String,
    localnet: Localnet,
}

/// An MCP client with the bridge as its child process.
pub struct Session(RunningService<RoleClient, ()>);

impl Stage {
    /// Starts a network for the empty folder `home`.
    pub async fn set(home: &Path) -> Result<Stage> {
        let localnet = Localnet::start(Options::default()).await.map_err(failure)?;
        let rpc = Some(localnet.rpc_url().into());
        let client = Client::connect(Settings { home: home.into(), rpc, ..Settings::default() });
        Ok(Stage { client: client.await?, passphrase: IntentId::random().into(), localnet })
    }

    /// The passphrase of the agent's keystore.
    pub fn passphrase(&self) -> Result<Passphrase> {
        Passphrase::new(self.passphrase.clone())
    }

    /// Runs `bursar` with the words of `line`, and returns what it printed with `--json`.
    pub async fn run(&self, line: &str) -> Result<Value> {
        let mut command = self.bursar()?;
        command.args(line.split(' ')).args(["--json", "--yes"]).stdin(Stdio::null());
        let output = command.output().await.map_err(system_error)?;
        let printed = serde_json::from_slice(&output.stdout).ok();
        printed.filter(|_| output.status.success()).ok_or_else(|| {
            let said = [output.stdout, output.stderr].concat();
            Error::chain(format!("`bursar {line}` failed: {}", String::from_utf8_lossy(&said)))
        })
    }

    /// Starts the bridge on stdio, as an agent's host would.
    pub async fn bridge(&self) -> Result<Session> {
        let mut command = self.bursar()?;
        command.args(["mcp", "--enable", "transfer"]);
        let transport = TokioChildProcess::new(command).map_err(system_error)?;
        ().serve(transport).await.map(Session).map_err(broken)
    }

    fn bursar(&self) -> Result<Command> {
        let home = &self.client.settings.home;
        let mut command = Command::new(std::env::current_exe().map_err(system_error)?);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"BURSAR_") {
                command.env_remove(name);
            }
        }
        command.env("BURSAR_HOME", home).env("BURSAR_RPC", self.localnet.rpc_url());
        command.env("BURSAR_PASSPHRASE", &self.passphrase).current_dir(home).kill_on_drop(true);
        Ok(command)
    }
}

impl Session {
    /// Calls a tool that answers with an outcome.
    pub async fn call(&self, tool: &'static str, arguments: Value) -> Result<Outcome> {
        let call = CallToolRequestParams::new(tool).with_arguments(rmcp::model::object(arguments));
        let answer = self.0.call_tool(call).await.map_err(broken)?.structured_content;
        let answer = answer.unwrap_or_default();
        serde_json::from_value(answer.clone()).map_err(|_| broken(answer))
    }

    /// Hangs up, which ends the bridge.
    pub async fn close(self) -> Result<()> {
        self.0.cancel().await.map(drop).map_err(broken)
    }
}

fn broken(cause: impl Display) -> Error {
    Error::chain(format!("The bridge did not answer as it should: {cause}"))
}
