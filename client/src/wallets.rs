//! Finding wallets and their agents on the chain.

use crate::attachment::split_name;
use crate::journal::WalletId;
use crate::program::{AgentState, VaultState, parse_name};
use crate::text::{parse_address, quoted};
use crate::{Client, Error, ErrorCode, Pubkey, Result};
use anchor_lang::Discriminator;
use bursar::state::{Agent, Vault};
use std::mem::offset_of;

/// A role by which a key's wallets can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// The wallets that it owns.
    Owner,
    /// Those that name it as approver.
    Approver,
    /// Those that name it as guardian.
    Guardian,
    /// Those that it has been offered.
    NextOwner,
}

impl Holder {
    /// The roles that an owner grants, which need no consent.
    pub const GRANTED: [Holder; 3] = [Holder::Approver, Holder::Guardian, Holder::NextOwner];
}

impl From<&VaultState> for WalletId {
    fn from(vault: &VaultState) -> WalletId {
        WalletId { vault: vault.address, generation: vault.revision.generation }
    }
}

/// A vault with all of its agents.
#[derive(Clone, Debug)]
pub struct Wallet {
    /// The vault.
    pub vault: VaultState,
    /// Its agents, by name.
    pub agents: Vec<AgentState>,
    /// The agent that `WALLET/AGENT` named, if one was named.
    pub named_agent: Option<AgentState>,
}

impl Wallet {
    /// The agent that was named, or else the only one.
    pub fn agent(&self) -> Result<&AgentState> {
        let label = self.vault.label.as_str();
        match (&self.named_agent, self.agents.as_slice()) {
            (Some(agent), _) | (None, [agent]) => Ok(agent),
            (None, []) => Err(Error::new(
                ErrorCode::NotFound,
                format!("{label} has no agent. Add one with `bursar agent add`."),
            )),
            (None, _) => Err(Error::invalid(format!(
                "{label} has several agents. Name one of: {}.",
                self.agent_names()
            ))),
        }
    }

    /// The agent that was named, or else all of them.
    pub fn chosen_agents(&self) -> &[AgentState] {
        self.named_agent.as_ref().map_or(&self.agents, std::slice::from_ref)
    }

    fn agent_names(&self) -> String {
        let each = self
            .agents
            .iter()
            .map(|agent| format!("{}/{}", self.vault.label.as_str(), agent.name.as_str()));
        each.collect::<Vec<_>>().join(", ")
    }
}

impl Client {
    /// Reads a vault.
    pub async fn vault(&self, address: Pubkey) -> Result<VaultState> {
        let account = self.rpc.account(address).await?.ok_or_else(|| no_wallet_at(&address))?;
        VaultState::decode(self.program, address, &account)
    }

    /// Reads a vault's agents, in the order of their names.
    pub async fn agents(&self, vault: &Pubkey) -> Result<Vec<AgentState>> {
        let of_vault = (8 + offset_of!(Agent, vault), vault.as_ref());
        let found = self.rpc.search(&self.program.id, Agent::DISCRIMINATOR, of_vault).await?;
        let each = found
            .iter()
            .map(|(address, account)| AgentState::decode(self.program, *address, account));
        let mut agents = each.collect::<Result<Vec<_>>>()?;
        agents.sort_by_key(|agent| agent.name.bytes);
        Ok(agents)
    }

    /// Every vault in which `key` holds one of `roles`, from the chain alone, by label.
    pub async fn vaults_of(&self, key: &Pubkey, roles: &[Holder]) -> Result<Vec<VaultState>> {
        let searches = roles.iter().map(|role| {
            let field = match role {
                Holder::Owner => offset_of!(Vault, owner),
                Holder::Approver => offset_of!(Vault, approver),
                Holder::Guardian => offset_of!(Vault, guardian),
                Holder::NextOwner => offset_of!(Vault, next_owner),
            };
            self.rpc.search(&self.program.id, Vault::DISCRIMINATOR, (8 + field, key.as_ref()))
        });
        let found = futures::future::try_join_all(searches).await?.concat();
        let each = found
            .iter()
            .map(|(address, account)| VaultState::decode(self.program, *address, account));
        Ok(by_label(each.collect::<Result<_>>()?))
    }

    /// The vaults at those of `addresses` that have one.
    pub async fn vaults_at(&self, addresses: &[Pubkey]) -> Result<Vec<VaultState>> {
        let accounts = self.rpc.accounts(addresses).await?;
        // What a closed vault leaves, if anything, is a plain account with late deposits.
        let ours = accounts.iter().filter(|(_, account)| account.owner == self.program.id);
        let each = ours.map(|(at, account)| VaultState::decode(self.program, *at, account));
        Ok(by_label(each.collect::<Result<_>>()?))
    }

    /// The vaults that are attached here, and those that `key` owns or holds one of `other_roles` in.
    pub async fn vaults_in_view(
        &self,
        key: Option<Pubkey>,
        other_roles: &[Holder],
    ) -> Result<Vec<VaultState>> {
        let attached: Vec<_> = self.attachments()?.iter().map(|it| it.wallet.vault).collect();
        let mut vaults = self.vaults_at(&attached).await?;
        if let Some(key) = key {
            vaults.extend(self.vaults_of(&key, &[&[Holder::Owner], other_roles].concat()).await?);
        }
        Ok(by_label(vaults))
    }

    /// The first of `wallet`, `wallet-2` and so on under which `owner` can make a wallet.
    pub async fn free_label(&self, owner: &Pubkey) -> Result<String> {
        let (mut label, mut number) = ("wallet".to_owned(), 1u64);
        while !self
            .vaults_at(&[self.program.vault_address(owner, &parse_name(&label)?)])
            .await?
            .is_empty()
        {
            number += 1;
            label = format!("wallet-{number}");
        }
        Ok(label)
    }

    /// The wallet that `name`, a `WALLET` or `WALLET/AGENT`, means.
    ///
    /// A label is looked for among the wallets that `key` owns, then those attached here, and last
    /// among child wallets and those in which `key` holds one of `other_roles`.
    pub async fn wallet(
        &self,
        name: &str,
        key: Option<Pubkey>,
        other_roles: &[Holder],
    ) -> Result<Wallet> {
        let (wallet, agent) = split_name(name);
        let vault = match parse_address(wallet) {
            Ok(address) => self.vault(address).await?,
            Err(_) => self.vault_labelled(wallet, key, other_roles).await?,
        };
        let mut wallet =
            Wallet { agents: self.agents(&vault.address).await?, vault, named_agent: None };
        if let Some(name) = agent {
            let named = wallet.agents.iter().find(|agent| agent.name.as_str() == name).cloned();
            wallet.named_agent = Some(named.ok_or_else(|| {
                Error::new(
                    ErrorCode::NotFound,
                    format!(
                        "There is no agent {}. There are: {}.",
                        quoted(name),
                        wallet.agent_names()
                    ),
                )
            })?);
        }
        Ok(wallet)
    }

    /// The open wallets that a vault's agents have opened, by label.
    pub async fn children(&self, parent: &Pubkey) -> Result<Vec<VaultState>> {
        let of_parent = (8 + offset_of!(Vault, creator), parent.as_ref());
        let found = self.rpc.search(&self.program.id, Vault::DISCRIMINATOR, of_parent).await?;
        let each = found.iter().map(|(at, account)| VaultState::decode(self.program, *at, account));
        let mut children = each.collect::<Result<Vec<_>>>()?;
        children.retain(|child| child.closed == 0);
        Ok(by_label(children))
    }

    async fn vault_labelled(
        &self,
        label: &str,
        key: Option<Pubkey>,
        other_roles: &[Holder],
    ) -> Result<VaultState> {
        let name = parse_name(label)?;
        let mut candidates = Vec::new();
        if let Some(key) = key {
            // The usual case needs no search, which some nodes are slow to serve.
            match self.vault(self.program.vault_address(&key, &name)).await {
                Ok(vault) if vault.owner == key => return Ok(vault),
                Err(error) if error.code != ErrorCode::NotFound => return Err(error),
                _ => {}
            }
            candidates = self.vaults_of(&key, &[Holder::Owner]).await?;
        }
        // An agent chooses a child's label and anyone can grant a role, so neither may outrank or
        // confuse a wallet that is owned or attached, and between them nothing is guessed.
        let chosen = |all: &[VaultState]| {
            only_labelled(all.iter().filter(|vault| vault.is_child == 0).cloned().collect(), label)
        };
        let mut found = chosen(&candidates)?;
        if found.is_none() {
            let attached = self.attachments()?.into_iter().filter(|it| it.label == label);
            let addresses: Vec<_> = attached.map(|it| it.wallet.vault).collect();
            candidates.extend(self.vaults_at(&addresses).await?);
            found = chosen(&candidates)?;
        }
        if found.is_none() {
            if let Some(key) = key {
                candidates.extend(self.vaults_of(&key, other_roles).await?);
            }
            found = only_labelled(by_label(candidates), label)?;
        }
        found.ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("There is no wallet called {label}. `bursar list` shows yours; any other needs its address."))
        })
    }
}

fn by_label(mut vaults: Vec<VaultState>) -> Vec<VaultState> {
    vaults.sort_by_key(|vault| (vault.label.bytes, vault.address));
    vaults.dedup_by_key(|vault| vault.address);
    vaults
}

fn only_labelled(mut vaults: Vec<VaultState>, label: &str) -> Result<Option<VaultState>> {
    vaults.retain(|vault| vault.label.as_str() == label);
    if vaults.len() > 1 {
        let addresses: Vec<_> = vaults.iter().map(|vault| vault.address.to_string()).collect();
        return Err(Error::invalid(format!(
            "Several wallets are called {label}. Use an address: {}.",
            addresses.join(", ")
        )));
    }
    Ok(vaults.pop())
}

pub(crate) fn no_wallet_at(address: &Pubkey) -> Error {
    Error::new(
        ErrorCode::NotFound,
        format!("There is no Bursar wallet at {address} on this cluster."),
    )
}
