//! A wallet on a local network, driven by raw instructions, with a journal beside it.

use async_trait::async_trait;
use bursar::token::SOL_MINT;
use bursar_client::audit::{self, ChainEvent, Filter, Origin, Row, Synced};
use bursar_client::journal::{Action, Attempt, Journal, JournalKey, Record, WalletId};
use bursar_client::known::{self, Cluster, KnownToken};
use bursar_client::policy::{PolicyDoc, Target};
use bursar_client::program::{AgentState, Payment, Program, Staging, VaultState, parse_name};
use bursar_client::{IntentId, Pubkey, Status};
use bursar_localnet::{Localnet, Options};
use serde_json::{Value, json};
use solana_commitment_config::CommitmentConfig;
use solana_instruction::Instruction;
use solana_keypair::Keypair;
use solana_rpc_client::nonblocking::rpc_client::RpcClient;
use solana_rpc_client::rpc_client::RpcClientConfig;
use solana_rpc_client::rpc_sender::{RpcSender, RpcTransportStats};
use solana_rpc_client_api::{client_error, request::RpcRequest};
use solana_signer::Signer;
use solana_transaction::Transaction;
use std::path::PathBuf;

pub const PROGRAM: Program = Program::LOCAL;
pub const SOL: u64 = 1_000_000_000;
pub const CENT: u64 = SOL / 100;
const POLICY: &str = r#"
[limits.SOL]
per_tx = "1"
daily = "50"

[limits.USDC]
per_tx = "50"
daily = "200"
"#;

pub fn usdc() -> &'static KnownToken {
    known::tokens(Cluster::Local).iter().find(|token| token.symbol == "USDC").unwrap()
}

pub fn payment(intent_id: IntentId) -> Payment {
    let recipient = Pubkey::new_from_array([7; 32]);
    Payment { recipient, amount: CENT, intent_id: intent_id.0, ..Payment::default() }
}

pub struct World {
    pub rpc: RpcClient,
    pub owner: Keypair,
    pub key: Keypair,
    pub address: Pubkey,
    pub agent: Pubkey,
    pub journal: Journal,
    home: tempfile::TempDir,
    localnet: Localnet,
}

impl World {
    /// A funded wallet with one event, whose agent does not write to the journal yet.
    pub async fn new() -> World {
        let localnet = Localnet::start(Options::default()).await.unwrap();
        let url = localnet.rpc_url().into();
        let rpc = RpcClient::new_with_commitment(url, CommitmentConfig::confirmed());
        let (owner, key, home) = (Keypair::new(), Keypair::new(), tempfile::tempdir().unwrap());
        let address = PROGRAM.vault_address(&owner.pubkey(), &parse_name("test").unwrap());
        let agent = PROGRAM.agent_address(&address, &parse_name("main").unwrap());
        rpc.request_airdrop(&owner.pubkey(), 100 * SOL).await.unwrap();
        let journal_key = JournalKey::load_or_create(&home.path().join("key")).unwrap();
        let journal = Journal::open_sqlite(&home.path().join("db"), journal_key).await.unwrap();
        let world = World { rpc, owner, key, address, agent, journal, home, localnet };
        world.create().await;
        world
    }

    /// As [`World::new`], with the agent marked as a writer.
    pub async fn attached() -> World {
        let world = World::new().await;
        audit::mark_writer(&world.journal, &world.vault().await, world.agent, &world.key.pubkey())
            .await
            .unwrap();
        world
    }

    pub async fn create(&self) {
        self.send(&self.creation().await).await;
    }

    pub async fn creation(&self) -> [Instruction; 2] {
        let [label, name] = ["test", "main"].map(|name| parse_name(name).unwrap());
        let (owner, policy) = (self.owner.pubkey(), self.stage(POLICY).await);
        [
            PROGRAM.create_vault(owner, owner, &label, (&name, self.key.pubkey()), &policy),
            solana_system_interface::instruction::transfer(&owner, &self.address, 10 * SOL),
        ]
    }

    pub async fn stage(&self, policy: &str) -> Staging {
        let target = Target::new(Cluster::Local, jiff::Timestamp::now().as_second());
        let policy = PolicyDoc::from_toml(policy).unwrap().compile(&target).unwrap();
        let staging = PROGRAM.stage(self.address, self.owner.pubkey(), &policy, &[]);
        for write in &staging.writes {
            self.send(std::slice::from_ref(write)).await;
        }
        staging
    }

    pub async fn send(&self, instructions: &[Instruction]) -> String {
        self.send_with(instructions, &[]).await
    }

    /// The owner pays the fee, and whichever key an instruction names signs.
    pub async fn send_with(&self, instructions: &[Instruction], others: &[&Keypair]) -> String {
        let mut transaction = Transaction::new_with_payer(instructions, Some(&self.owner.pubkey()));
        let mut signers = [&[&self.owner, &self.key], others].concat();
        signers.retain(|key| transaction.message.signer_keys().contains(&&key.pubkey()));
        transaction.sign(&signers, self.rpc.get_latest_blockhash().await.unwrap());
        let signature = self.rpc.send_transaction(&transaction).await.unwrap();
        while !self.rpc.confirm_transaction(&signature).await.unwrap() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        signature.to_string()
    }

    pub async fn vault(&self) -> VaultState {
        self.vault_at(self.address).await
    }

    pub async fn vault_at(&self, address: Pubkey) -> VaultState {
        VaultState::decode(PROGRAM, address, &self.rpc.get_account(&address).await.unwrap())
            .unwrap()
    }

    pub async fn agent_at(&self, address: Pubkey) -> AgentState {
        AgentState::decode(PROGRAM, address, &self.rpc.get_account(&address).await.unwrap())
            .unwrap()
    }

    pub async fn wallet(&self) -> WalletId {
        WalletId { vault: self.address, generation: self.vault().await.revision.generation }
    }

    pub async fn transfer(&self, payment: &Payment) -> Instruction {
        PROGRAM.transfer(&self.vault().await, &self.agent_at(self.agent).await, payment)
    }

    /// Pays with the agent's key and tells no journal.
    pub async fn pay_raw(&self, payment: &Payment) -> String {
        self.send(&[self.transfer(payment).await]).await
    }

    /// Journals a SOL payment as pending.
    pub async fn intend(&self, payment: &Payment) -> Record {
        let (to, units) = (payment.recipient, payment.amount);
        let action = Action::Transfer { to, mint: SOL_MINT, units, decimals: 9, memo: None };
        let intent_id = IntentId(payment.intent_id);
        let record = Record::new(self.wallet().await, self.agent, intent_id, Status::Pending);
        let record = Record { action: Some(action), ..record };
        assert!(self.journal.append(&record).await.unwrap());
        record
    }

    /// Pays as a sender does, and returns the confirmed record.
    pub async fn pay(&self, intent_id: IntentId) -> Record {
        let (payment, vault_sequence) = (payment(intent_id), self.vault().await.sequence);
        let pending = self.intend(&payment).await;
        let signature = self.pay_raw(&payment).await;
        let attempt =
            Attempt { signature, transaction: None, last_valid_height: 9, vault_sequence };
        let confirmed = Record { attempt: Some(attempt), ..pending.next(Status::Confirmed) };
        assert!(self.journal.append(&confirmed).await.unwrap());
        confirmed
    }

    pub async fn sync(&self) -> Synced {
        audit::sync(&self.rpc, PROGRAM, &self.journal, &self.vault().await).await.unwrap()
    }

    pub async fn events(
        &self,
        rpc: &RpcClient,
        after: u64,
    ) -> bursar_client::Result<Vec<ChainEvent>> {
        audit::events_after(rpc, PROGRAM, &self.vault().await, after).await
    }

    pub async fn origins(&self) -> Vec<Origin> {
        let events = audit::mirrored(&self.journal, &self.vault().await, 0, 1000).await.unwrap();
        events.iter().map(|one| one.origin).collect()
    }

    pub async fn rows(&self, filter: Filter) -> Vec<Row> {
        audit::history(&self.journal, self.wallet().await, &filter).await.unwrap().rows
    }

    pub fn database(&self) -> PathBuf {
        self.home.path().join("db")
    }

    pub fn journal_key(&self) -> JournalKey {
        JournalKey::load_or_create(&self.home.path().join("key")).unwrap()
    }

    /// The same journal, as another process opens it.
    pub async fn reopen(&self) -> Journal {
        Journal::open_sqlite(&self.database(), self.journal_key()).await.unwrap()
    }

    /// Puts the vault's account back, as a fork does.
    pub async fn restore(&self, account: &solana_account::Account) {
        let update = json!({ "lamports": account.lamports, "data": hex::encode(&account.data) });
        let request = RpcRequest::Custom { method: "surfnet_setAccount" };
        self.rpc.send::<Value>(request, json!([self.address.to_string(), update])).await.unwrap();
    }

    /// A node whose every answer goes through `edit`.
    pub fn node(&self, edit: impl Fn(RpcRequest, &mut Value) + Send + Sync + 'static) -> RpcClient {
        let sender = Edited { rpc: RpcClient::new(self.localnet.rpc_url().into()), edit };
        RpcClient::new_sender(sender, RpcClientConfig::with_commitment(self.rpc.commitment()))
    }

    /// A node that has never heard of these transactions.
    pub fn node_without(&self, signatures: &[&String]) -> RpcClient {
        let hidden: Vec<_> = signatures.iter().map(|signature| json!(signature)).collect();
        self.node(move |request, answer| {
            if let (RpcRequest::GetSignaturesForAddress, Value::Array(listed)) = (request, answer) {
                listed.retain(|one| !hidden.contains(&one["signature"]));
            }
        })
    }

    /// A node on which every log has overflowed.
    pub fn node_without_logs(&self) -> RpcClient {
        self.node(|request, answer| {
            if request == RpcRequest::GetTransaction {
                answer["meta"]["logMessages"] = json!(["Log truncated"]);
            }
        })
    }
}

struct Edited<F> {
    rpc: RpcClient,
    edit: F,
}

#[async_trait]
impl<F: Fn(RpcRequest, &mut Value) + Send + Sync> RpcSender for Edited<F> {
    async fn send(&self, request: RpcRequest, params: Value) -> client_error::Result<Value> {
        let mut answer = self.rpc.send(request, params).await?;
        (self.edit)(request, &mut answer);
        Ok(answer)
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        RpcTransportStats::default()
    }

    fn url(&self) -> String {
        self.rpc.url()
    }
}
