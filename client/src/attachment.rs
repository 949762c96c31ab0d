//! The wallets that the agents on this machine use.
//!
//! Anyone can make a vault that names our key as its agent, so only those attached on purpose count.

use crate::files::replace_file;
use crate::journal::WalletId;
use crate::program::{AgentState, VaultState};
use crate::text::{as_text, parse_address};
use crate::{Client, Error, ErrorCode, Pubkey, Result, Wallet};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;

/// One agent of one wallet whose key is on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    version: u32,
    /// The wallet.
    pub wallet: WalletId,
    /// Its label.
    pub label: String,
    /// Whether an agent opened it, and so chose that label.
    pub is_child: bool,
    /// The agent's account.
    #[serde(with = "as_text")]
    pub agent: Pubkey,
    /// The agent's name.
    pub agent_name: String,
}

impl Attachment {
    /// This agent of this vault.
    pub fn new(vault: &VaultState, agent: &AgentState) -> Attachment {
        Attachment {
            version: VERSION,
            wallet: WalletId::from(vault),
            label: vault.label.as_str().into(),
            is_child: vault.is_child != 0,
            agent: agent.address,
            agent_name: agent.name.as_str().into(),
        }
    }

    /// Whether `name`, a `WALLET` or `WALLET/AGENT`, fits it.
    pub fn is_named(&self, name: &str) -> bool {
        let (wallet, agent) = split_name(name);
        let is_wallet =
            parse_address(wallet).map_or(self.label == wallet, |at| at == self.wallet.vault);
        is_wallet && agent.is_none_or(|agent| agent == self.agent_name)
    }

    /// The one among `all` that `name` means or, with no name, the only one.
    pub fn pick<'a>(all: &'a [Attachment], name: Option<&str>) -> Result<&'a Attachment> {
        let mut fitting: Vec<_> =
            all.iter().filter(|it| name.is_none_or(|name| it.is_named(name))).collect();
        // An agent must not be able to shadow a wallet by opening another with the same label.
        if name.is_some() && fitting.iter().any(|it| !it.is_child) {
            fitting.retain(|it| !it.is_child);
        }
        let list = |some: &mut dyn Iterator<Item = &Attachment>| {
            let each =
                some.map(|it| format!("{}/{} ({})", it.label, it.agent_name, it.wallet.vault));
            each.collect::<Vec<_>>().join(", ")
        };
        match (fitting.as_slice(), name) {
            ([only], _) => Ok(only),
            ([], _) if all.is_empty() => Err(Error::new(
                ErrorCode::NotFound,
                "No wallet is attached on this machine. The owner runs `bursar create` here, or `bursar attach ADDRESS` for a wallet made elsewhere.",
            )),
            ([], name) => Err(Error::new(
                ErrorCode::NotFound,
                format!(
                    "No attached wallet is called {}. There are: {}.",
                    crate::text::quoted(name.unwrap_or_default()),
                    list(&mut all.iter())
                ),
            )),
            (several, _) => Err(Error::invalid(format!(
                "Name one of these wallets: {}.",
                list(&mut several.iter().copied())
            ))),
        }
    }
}

/// Splits `WALLET/AGENT`.
pub fn split_name(name: &str) -> (&str, Option<&str>) {
    let name = name.trim();
    name.split_once('/').map_or((name, None), |(wallet, agent)| (wallet, Some(agent)))
}

impl Client {
    /// Every attachment on this machine, by label.
    pub fn attachments(&self) -> Result<Vec<Attachment>> {
        let dir = self.attachments_dir();
        let entries = match std::fs::read_dir(&dir) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(|error| Error::file(&dir, error))?,
        };
        let mut all = Vec::new();
        for entry in entries {
            let path = entry.map_err(|error| Error::file(&dir, error))?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                all.push(read(&path)?);
            }
        }
        all.sort_by(|a, b| (&a.label, &a.agent_name).cmp(&(&b.label, &b.agent_name)));
        Ok(all)
    }

    /// Records that this machine acts as `agent`, and from now on journals all that it spends.
    pub async fn attach(&self, vault: &VaultState, agent: &AgentState) -> Result<Attachment> {
        let (attachment, path) =
            (Attachment::new(vault, agent), self.attachment_path(&agent.address));
        let bytes = serde_json::to_vec_pretty(&attachment);
        replace_file(&path, &bytes.map_err(|error| Error::file(&path, error))?)?;
        self.remember(vault);
        crate::audit::mark_writer(self.journal().await?, vault, agent.address, &agent.key).await?;
        Ok(attachment)
    }

    /// Attaches those of a wallet's chosen agents whose keys are among `keys`, and returns them.
    pub async fn attach_all<'a>(
        &self,
        wallet: &'a Wallet,
        keys: &[Pubkey],
    ) -> Result<Vec<&'a AgentState>> {
        let here: Vec<_> =
            wallet.chosen_agents().iter().filter(|it| keys.contains(&it.key)).collect();
        for agent in &here {
            self.attach(&wallet.vault, agent).await?;
        }
        Ok(here)
    }

    /// Forgets an agent that has been removed. Its key and its journal stay.
    pub fn detach(&self, agent: &Pubkey) -> Result<()> {
        let path = self.attachment_path(agent);
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(Error::file(&path, error))
            }
            _ => Ok(()),
        }
    }

    fn attachments_dir(&self) -> PathBuf {
        self.dir.join("wallets").join(self.program.id.to_string())
    }

    fn attachment_path(&self, agent: &Pubkey) -> PathBuf {
        self.attachments_dir().join(format!("{agent}.json"))
    }
}

fn read(path: &Path) -> Result<Attachment> {
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    match serde_json::from_slice::<Attachment>(&bytes) {
        Ok(attachment) if attachment.version == VERSION => Ok(attachment),
        Ok(_) => {
            Err(Error::file(path, "it has a newer format than this release reads. Upgrade Bursar."))
        }
        Err(error) => {
            Err(Error::file(path, format!("{error}. Delete it and run `bursar attach` again.")))
        }
    }
}
