//! The instructions that the owner and the other roles sign.

use super::{AgentState, Program, Staging, TokenRoute, VaultState};
use crate::Pubkey;
use bursar::state::{Name, Request};
use bursar::{CreateVaultArgs, NewAgent, Role, accounts, instruction};
use solana_instruction::{AccountMeta, Instruction};
use solana_system_interface::program::ID as SYSTEM;

impl Program {
    /// Opens a vault whose first agent is `name`, with `key`, under a staged policy.
    pub fn create_vault(
        self,
        owner: Pubkey,
        payer: Pubkey,
        label: &Name,
        (name, key): (&Name, Pubkey),
        policy: &Staging,
    ) -> Instruction {
        let vault = self.vault_address(&owner, label);
        let agent = self.agent_address(&vault, name);
        let args =
            CreateVaultArgs { label: label.as_str().into(), agent: new_agent(name, key, policy) };
        let policy = policy.address;
        self.instruction(
            accounts::CreateVault { owner, payer, vault, agent, policy, system_program: SYSTEM },
            instruction::CreateVault { args },
        )
    }

    /// Adds the agent `name`, with `key`, under a staged policy.
    pub fn add_agent(
        self,
        vault: &VaultState,
        payer: Pubkey,
        (name, key): (&Name, Pubkey),
        policy: &Staging,
    ) -> Instruction {
        let accounts = accounts::AddAgent {
            owner: vault.owner,
            payer,
            vault: vault.address,
            agent: self.agent_address(&vault.address, name),
            policy: policy.address,
            system_program: SYSTEM,
        };
        let new_agent = new_agent(name, key, policy);
        self.instruction(accounts, instruction::AddAgent { revision: vault.revision, new_agent })
    }

    /// Puts a staged policy in force for `agent`, or with none as the shared one. With neither an
    /// agent nor a policy, it removes the shared policy.
    pub fn commit_policy(
        self,
        vault: &VaultState,
        agent: Option<&AgentState>,
        policy: Option<&Staging>,
        refund_to: Pubkey,
    ) -> Instruction {
        let accounts = accounts::CommitPolicy {
            owner: vault.owner,
            vault: vault.address,
            agent: agent.map(|agent| agent.address),
            new_policy: policy.map(|policy| policy.address),
            old_policy: agent.map_or(vault.shared_policy(), |agent| Some(agent.policy)),
            refund_to,
        };
        let hash = policy.map_or([0; 32], |policy| policy.hash);
        self.instruction(accounts, instruction::CommitPolicy { revision: vault.revision, hash })
    }

    /// Gives an agent a new key.
    pub fn rotate_agent(self, vault: &VaultState, agent: &AgentState, key: Pubkey) -> Instruction {
        let (owner, vault, agent) = (vault.owner, vault.address, agent.address);
        self.instruction(
            accounts::RotateAgent { owner, vault, agent },
            instruction::RotateAgent { key },
        )
    }

    /// Removes an agent, and sends its rent to the owner.
    pub fn remove_agent(self, vault: &VaultState, agent: &AgentState) -> Instruction {
        let (owner, policy) = (vault.owner, agent.policy);
        let (vault, agent) = (vault.address, agent.address);
        self.instruction(
            accounts::RemoveAgent { owner, vault, agent, policy, refund_to: owner },
            instruction::RemoveAgent {},
        )
    }

    /// Freezes one agent, or with none the vault.
    pub fn freeze(self, signer: Pubkey, vault: Pubkey, agent: Option<Pubkey>) -> Instruction {
        self.instruction(accounts::Freeze { signer, vault, agent }, instruction::Freeze {})
    }

    /// Unfreezes one agent, or with none the vault.
    pub fn unfreeze(self, vault: &VaultState, agent: Option<Pubkey>) -> Instruction {
        let (generation, freeze_count) = (vault.revision.generation, vault.freeze_count);
        self.instruction(
            accounts::Unfreeze { owner: vault.owner, vault: vault.address, agent },
            instruction::Unfreeze { generation, freeze_count },
        )
    }

    /// Takes out SOL, or with [`bursar::WITHDRAW_ALL`] all of it.
    pub fn withdraw_sol(self, vault: &VaultState, recipient: Pubkey, amount: u64) -> Instruction {
        self.instruction(
            accounts::WithdrawSol { owner: vault.owner, vault: vault.address, recipient },
            instruction::WithdrawSol { amount },
        )
    }

    /// Takes out a token to an account that exists, or with [`bursar::WITHDRAW_ALL`] all of it.
    pub fn withdraw_token(
        self,
        vault: &VaultState,
        route: &TokenRoute,
        amount: u64,
    ) -> Instruction {
        let accounts = accounts::WithdrawToken {
            owner: vault.owner,
            vault: vault.address,
            mint: route.mint,
            source: route.source,
            destination: route.destination,
            token_program: route.token_program,
            memo_program: route.memo_program(),
        };
        let mut withdraw = self.instruction(accounts, instruction::WithdrawToken { amount });
        withdraw.accounts.extend_from_slice(&route.hook_accounts);
        withdraw
    }

    /// Closes an empty token account of the vault's, and sends its lamports to the owner.
    pub fn close_token_account(
        self,
        vault: &VaultState,
        token_account: Pubkey,
        token_program: Pubkey,
    ) -> Instruction {
        let (owner, vault) = (vault.owner, vault.address);
        self.instruction(
            accounts::CloseTokenAccount {
                owner,
                vault,
                token_account,
                recipient: owner,
                token_program,
            },
            instruction::CloseTokenAccount {},
        )
    }

    /// Closes a vault that has no agents, and sends its SOL and rent to the owner.
    pub fn close_vault(self, vault: &VaultState) -> Instruction {
        let (owner, shared_policy) = (vault.owner, vault.shared_policy());
        self.instruction(
            accounts::CloseVault { owner, vault: vault.address, recipient: owner, shared_policy },
            instruction::CloseVault {},
        )
    }

    /// Gives a role to `key`, or with none takes it back. `agents` are all of the vault's.
    pub fn set_role(
        self,
        vault: &VaultState,
        agents: &[AgentState],
        role: Role,
        key: Option<Pubkey>,
    ) -> Instruction {
        let mut set = self.instruction(
            accounts::SetRole { owner: vault.owner, vault: vault.address },
            instruction::SetRole { revision: vault.revision, role, key: key.unwrap_or_default() },
        );
        set.accounts
            .extend(agents.iter().map(|agent| AccountMeta::new_readonly(agent.address, false)));
        set
    }

    /// The proposed owner takes over.
    pub fn accept_ownership(self, vault: &VaultState) -> Instruction {
        self.instruction(
            accounts::AcceptOwnership { next_owner: vault.next_owner, vault: vault.address },
            instruction::AcceptOwnership { revision: vault.revision },
        )
    }

    /// Says whether the vault's agents may open wallets, and how many in all.
    pub fn set_wallet_quota(
        self,
        vault: &VaultState,
        enabled: bool,
        max_wallets: u16,
    ) -> Instruction {
        self.instruction(
            accounts::SetWalletQuota { owner: vault.owner, vault: vault.address },
            instruction::SetWalletQuota { revision: vault.revision, enabled, max_wallets },
        )
    }

    /// The approver or the owner turns down a request.
    pub fn reject_request(self, signer: Pubkey, vault: Pubkey, request: Pubkey) -> Instruction {
        self.instruction(
            accounts::RejectRequest { signer, vault, request },
            instruction::RejectRequest {},
        )
    }

    /// Returns the rent of a request that no longer waits. It needs no signer.
    pub fn close_request(self, address: Pubkey, request: &Request) -> Instruction {
        let Request { vault, agent, payer, .. } = *request;
        self.instruction(
            accounts::CloseRequest { request: address, vault, agent, payer },
            instruction::CloseRequest {},
        )
    }
}

fn new_agent(name: &Name, key: Pubkey, policy: &Staging) -> NewAgent {
    NewAgent { name: name.as_str().into(), key, policy_hash: policy.hash }
}
