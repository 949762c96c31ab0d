//! Reading the wallet in focus, and what its owner does to it.

use super::{BURSAR, Receipt, SOL, World};
use bursar::state::{FEE_FLOAT, Name};
use bursar::token::{TOKEN_2022_PROGRAM, TOKEN_PROGRAM};
use bursar::{COUNTERS_PER_STEP, Role};
use bursar_client::Pubkey;
use bursar_client::known::Cluster;
use bursar_client::policy::{CompiledPolicy, MintInfo, PolicyDoc, Target};
use bursar_client::program::{self, AgentState, DEFAULT_AGENT_NAME, Staging, VaultState};
use solana_instruction::Instruction;

/// One agent of one vault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    /// The vault's address.
    pub vault: Pubkey,
    /// The address of the agent's account.
    pub agent: Pubkey,
}

impl Seat {
    /// The first agent of the vault that `creator` makes under `label`.
    pub fn first(creator: Pubkey, label: &str) -> Seat {
        let vault = BURSAR.vault_address(&creator, &name(label));
        Seat { vault, agent: BURSAR.agent_address(&vault, &name(DEFAULT_AGENT_NAME)) }
    }
}

fn name(text: &str) -> Name {
    program::parse_name(text).expect("a valid name")
}

impl World {
    /// The vault as it is now.
    #[track_caller]
    pub fn vault(&self) -> VaultState {
        let address = self.seat.vault;
        VaultState::decode(BURSAR, address, &self.account(address)).expect("a vault")
    }

    /// The agent as it is now.
    #[track_caller]
    pub fn agent(&self) -> AgentState {
        let address = self.seat.agent;
        AgentState::decode(BURSAR, address, &self.account(address)).expect("an agent")
    }

    /// All of the vault's agents.
    pub fn agents(&self) -> Vec<AgentState> {
        let accounts = self.svm.get_program_accounts(&BURSAR.id).into_iter();
        let agents = accounts.flat_map(|(at, account)| AgentState::decode(BURSAR, at, &account));
        agents.filter(|agent| agent.vault == self.seat.vault).collect()
    }

    /// The policy at an address.
    #[track_caller]
    pub fn policy(&self, address: Pubkey) -> CompiledPolicy {
        program::decode_policy(BURSAR, address, &self.account(address)).expect("a policy")
    }

    /// Compiles an agent's policy file.
    #[track_caller]
    pub fn compile(&self, file: &str) -> CompiledPolicy {
        self.compile_as(file, false)
    }

    /// Compiles a policy file for an agent, or as the one that a vault's agents share.
    #[track_caller]
    pub fn compile_as(&self, file: &str, shared: bool) -> CompiledPolicy {
        let mut target = Target { shared, ..Target::new(Cluster::Local, self.now()) };
        for token_program in [TOKEN_PROGRAM, TOKEN_2022_PROGRAM] {
            for (mint, _) in self.svm.get_program_accounts(&token_program) {
                if let Some(decimals) = self.decimals(mint) {
                    target.mints.insert(mint, MintInfo { decimals, token_program });
                }
            }
        }
        PolicyDoc::from_toml(file).and_then(|doc| doc.compile(&target)).expect("a valid policy")
    }

    /// Puts all of a policy on chain for `vault`, at the faucet's expense.
    #[track_caller]
    pub fn stage(&mut self, vault: Pubkey, policy: &CompiledPolicy) -> Staging {
        let address = BURSAR.policy_address(&vault, &self.faucet, &policy.hash());
        let staging = BURSAR.stage(vault, self.faucet, policy, &self.account(address).data);
        self.run_all(staging.growth.iter().chain(&staging.writes).cloned());
        staging
    }

    /// Stages a policy, and returns the instruction that opens a wallet under it with a new key.
    #[track_caller]
    pub fn creation(&mut self, owner: Pubkey, label: &str, policy: &CompiledPolicy) -> Instruction {
        let staged = self.stage(Seat::first(owner, label).vault, policy);
        let agent = (&name(DEFAULT_AGENT_NAME), self.agent_key());
        BURSAR.create_vault(owner, self.faucet, &name(label), agent, &staged)
    }

    /// Opens a wallet that holds 1,000 SOL. The focus stays where it is.
    #[track_caller]
    pub fn open(&mut self, owner: Pubkey, label: &str, file: &str) -> Seat {
        let (seat, policy) = (Seat::first(owner, label), self.compile(file));
        let create = self.creation(owner, label, &policy);
        self.run(create);
        self.reserve(seat.vault, Some(seat.agent), COUNTERS_PER_STEP, &policy);
        self.airdrop(seat.vault, 1_000 * SOL);
        seat
    }

    /// Stages a policy, and returns the instruction that adds an agent under it with a new key.
    #[track_caller]
    pub fn addition(&mut self, agent: &str, policy: &CompiledPolicy) -> Instruction {
        let (staged, key) = (self.stage(self.seat.vault, policy), self.agent_key());
        BURSAR.add_agent(&self.vault(), self.faucet, (&name(agent), key), &staged)
    }

    /// Adds an agent. The focus stays where it is.
    #[track_caller]
    pub fn add_agent(&mut self, agent: &str, file: &str) -> Seat {
        let policy = self.compile(file);
        let add = self.addition(agent, &policy);
        self.run(add);
        let (vault, agent) =
            (self.seat.vault, BURSAR.agent_address(&self.seat.vault, &name(agent)));
        self.reserve(vault, Some(agent), COUNTERS_PER_STEP, &policy);
        Seat { vault, agent }
    }

    /// Stages the agent's or the shared policy and its counters, and returns the commit.
    #[track_caller]
    pub fn commit(&mut self, policy: &CompiledPolicy) -> Instruction {
        let (vault, staged) = (self.vault(), self.stage(self.seat.vault, policy));
        let agent = (!policy.rules().is_shared()).then(|| self.agent());
        let have = agent.as_ref().map_or(vault.counters.len(), |agent| agent.counters.len());
        self.reserve(vault.address, agent.as_ref().map(|agent| agent.address), have, policy);
        BURSAR.commit_policy(&vault, agent.as_ref(), Some(&staged), vault.owner)
    }

    /// Replaces the agent's policy.
    #[track_caller]
    pub fn apply(&mut self, file: &str) -> Receipt {
        let commit = self.commit(&self.compile(file));
        self.run(commit)
    }

    /// Replaces the policy that the vault's agents share.
    #[track_caller]
    pub fn apply_shared(&mut self, file: &str) -> Receipt {
        let commit = self.commit(&self.compile_as(file, true));
        self.run(commit)
    }

    /// Gives the agent a new key.
    #[track_caller]
    pub fn rotate(&mut self) -> Receipt {
        let key = self.agent_key();
        self.run(BURSAR.rotate_agent(&self.vault(), &self.agent(), key))
    }

    /// Gives a role to a new person.
    #[track_caller]
    pub fn appoint(&mut self, role: Role) -> Pubkey {
        let person = self.person();
        self.run(BURSAR.set_role(&self.vault(), &self.agents(), role, Some(person)));
        person
    }

    /// Hands the vault to a new owner.
    #[track_caller]
    pub fn hand_over(&mut self) -> Pubkey {
        let heir = self.appoint(Role::NextOwner);
        self.run(BURSAR.accept_ownership(&self.vault()));
        heir
    }

    /// The owner freezes the vault.
    #[track_caller]
    pub fn freeze(&mut self) -> Receipt {
        self.run(BURSAR.freeze(self.vault().owner, self.seat.vault, None))
    }

    /// The owner unfreezes the vault.
    #[track_caller]
    pub fn unfreeze(&mut self) -> Receipt {
        self.run(BURSAR.unfreeze(&self.vault(), None))
    }

    /// Removes every agent, and closes the vault in the next slot.
    #[track_caller]
    pub fn close(&mut self) -> Receipt {
        for agent in self.agents() {
            self.run(BURSAR.remove_agent(&self.vault(), &agent));
        }
        self.warp(0);
        self.run(BURSAR.close_vault(&self.vault()))
    }

    /// A new key whose fee float is full.
    fn agent_key(&mut self) -> Pubkey {
        let key = self.key();
        self.airdrop(key, FEE_FLOAT);
        key
    }

    #[track_caller]
    fn reserve(&mut self, vault: Pubkey, agent: Option<Pubkey>, have: usize, of: &CompiledPolicy) {
        self.run_all(BURSAR.reserve_counters(self.faucet, vault, agent, have, of));
    }

    #[track_caller]
    fn run_all(&mut self, instructions: impl IntoIterator<Item = Instruction>) {
        for instruction in instructions {
            self.run(instruction);
        }
    }
}
