use super::{Program, unless_zero};
use crate::policy::CompiledPolicy;
use crate::{Error, ErrorCode, Pubkey, Result};
use anchor_lang::AccountDeserialize;
use bursar::state::{ACCOUNT_VERSION, Agent, Fixed, Request, StoredPolicy, Vault};
use bursar_policy::Window;
use solana_account::Account;
use std::ops::Deref;

/// A vault's account as it was read. It derefs to the stored [`Vault`].
#[derive(Clone, Debug)]
pub struct VaultState {
    /// Its address, which is also where deposits go.
    pub address: Pubkey,
    /// Its lamports, the rent reserve included.
    pub lamports: u64,
    /// The counters of its shared policy.
    pub counters: Vec<Window>,
    stored: Vault,
}

/// An agent's account as it was read. It derefs to the stored [`Agent`].
#[derive(Clone, Debug)]
pub struct AgentState {
    /// Its address.
    pub address: Pubkey,
    /// The counters of its policy.
    pub counters: Vec<Window>,
    stored: Agent,
}

impl VaultState {
    /// Reads a vault's account.
    pub fn decode(program: Program, address: Pubkey, account: &Account) -> Result<Self> {
        let (stored, tail) = split::<Vault>(program, &address, account, "wallet")?;
        Ok(VaultState { address, lamports: account.lamports, counters: counters(tail)?, stored })
    }

    /// The lamports that can be spent or withdrawn.
    pub fn balance(&self) -> u64 {
        self.spendable(self.lamports)
    }

    /// The vault as it will be one revision on, for a second change in the same transaction.
    pub fn revised(mut self) -> Self {
        self.stored.revision.number = self.stored.revision.number.saturating_add(1);
        self
    }

    /// The address of its shared policy, if it has one.
    pub fn shared_policy(&self) -> Option<Pubkey> {
        unless_zero(self.stored.shared_policy)
    }
}

impl AgentState {
    /// Reads an agent's account.
    pub fn decode(program: Program, address: Pubkey, account: &Account) -> Result<Self> {
        let (stored, tail) = split::<Agent>(program, &address, account, "agent")?;
        Ok(AgentState { address, counters: counters(tail)?, stored })
    }
}

impl Deref for VaultState {
    type Target = Vault;
    fn deref(&self) -> &Vault {
        &self.stored
    }
}

impl Deref for AgentState {
    type Target = Agent;
    fn deref(&self) -> &Agent {
        &self.stored
    }
}

/// Reads the account of a policy that is in force.
pub fn decode_policy(
    program: Program,
    address: Pubkey,
    account: &Account,
) -> Result<CompiledPolicy> {
    let (_, bytes) = split::<StoredPolicy>(program, &address, account, "policy")?;
    CompiledPolicy::from_bytes(bytes.to_vec())
}

/// Reads an approval request's account.
pub fn decode_request(program: Program, address: Pubkey, account: &Account) -> Result<Request> {
    check_kind::<Request>(program, &address, account, "approval request")?;
    Request::try_deserialize(&mut account.data.as_slice())
        .map_err(|_| Error::chain(format!("The approval request {address} cannot be read.")))
}

fn check_kind<T: anchor_lang::Discriminator>(
    program: Program,
    address: &Pubkey,
    account: &Account,
    kind: &str,
) -> Result<()> {
    match account.data.strip_prefix(T::DISCRIMINATOR).filter(|_| account.owner == program.id) {
        Some([ACCOUNT_VERSION, ..]) => Ok(()),
        Some(_) => Err(Error::chain(format!(
            "The {kind} {address} has a newer format than this release reads. Upgrade Bursar."
        ))),
        None => Err(Error::new(ErrorCode::NotFound, format!("{address} is not a Bursar {kind}."))),
    }
}

fn split<'a, T: Fixed>(
    program: Program,
    address: &Pubkey,
    account: &'a Account,
    kind: &str,
) -> Result<(T, &'a [u8])> {
    check_kind::<T>(program, address, account, kind)?;
    T::read(&account.data).zip(account.data.get(T::TAIL..)).ok_or_else(truncated)
}

fn counters(tail: &[u8]) -> Result<Vec<Window>> {
    bytemuck::try_cast_slice(tail).map(<[Window]>::to_vec).map_err(|_| truncated())
}

fn truncated() -> Error {
    Error::chain("The node returned an account that is cut short.")
}
