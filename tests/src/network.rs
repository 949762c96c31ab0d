//! A local network with wallets on it, used through the client library. A failed step panics.

use crate::proxy::Proxy;
use bursar_client::agent::Keyring;
use bursar_client::known::{self, Cluster, KnownToken};
use bursar_client::owner::NewAgent;
use bursar_client::policy::PolicyDoc;
use bursar_client::program::VaultState;
use bursar_client::signer::{Signer, local_owner};
use bursar_client::{Agent, Client, Intent, Outcome, Plan, Pubkey, Settings, Wallet};
use bursar_localnet::{Localnet, Options, control};
use serde_json::{Value, json};
use solana_account::Account;
use solana_keypair::Keypair;
use solana_rpc_client_api::request::RpcRequest;
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

/// The lamports in one SOL.
pub const SOL: u64 = 1_000_000_000;

/// A running network, and a home folder whose client talks straight to it.
pub struct Network {
    /// That client. Its notices go nowhere.
    pub client: Client,
    /// The funded owner of every wallet.
    pub owner: Keypair,
    localnet: Localnet,
    _home: TempDir,
}

/// A wallet with one agent, which is attached in its network's home.
#[derive(Clone)]
pub struct TestWallet {
    /// The vault's address.
    pub vault: Pubkey,
    /// The agent's key.
    pub key: Arc<Keypair>,
    /// The agent, on the network's own client.
    pub agent: Agent,
}

impl TestWallet {
    /// Sends an intent, with a journal that works.
    pub async fn send(&self, intent: &Intent) -> Outcome {
        self.agent.send(intent).await.unwrap()
    }

    /// The same agent on another client, as another process would have it.
    pub fn agent_on(&self, client: &Client) -> Agent {
        Agent::new(client.clone(), self.agent.attachment().clone(), self.keyring())
    }

    /// A keyring with the agent's key.
    pub fn keyring(&self) -> Arc<Keyring> {
        Keyring::of(self.key.clone())
    }
}

impl Network {
    /// Starts a network with only the usual programs.
    pub async fn start() -> Network {
        Network::with(Options::default()).await
    }

    /// Starts a network as `options` say.
    pub async fn with(options: Options) -> Network {
        let (localnet, home) = (Localnet::start(options).await.unwrap(), TempDir::new().unwrap());
        let settings = Settings {
            home: home.path().into(),
            rpc: Some(localnet.rpc_url().into()),
            // Generous, so that a busy machine changes no outcome.
            rpc_timeout: Duration::from_secs(60),
            confirm_timeout: Duration::from_secs(120),
            ..Settings::default()
        };
        let client = Client::connect(settings).await.unwrap();
        let network = Network { client, owner: local_owner(), localnet, _home: home };
        network.airdrop(network.owner.address(), 100 * SOL).await;
        network
    }

    /// The JSON-RPC endpoint.
    pub fn url(&self) -> &str {
        self.localnet.rpc_url()
    }

    /// The settings of its own client, to change and connect with.
    pub fn settings(&self) -> Settings {
        self.client.settings.clone()
    }

    /// A proxy before the network, and a client of the same home that talks through it.
    pub async fn proxied(&self, change: impl FnOnce(&mut Settings)) -> (Proxy, Client) {
        let proxy = Proxy::start(self.url()).await;
        let mut settings = Settings { rpc: Some(proxy.url()), ..self.settings() };
        change(&mut settings);
        (proxy, Client::connect(settings).await.unwrap())
    }

    /// Opens and attaches a wallet under `policy`, which is TOML, and gives it 100 SOL.
    pub async fn wallet(&self, label: &str, policy: &str) -> TestWallet {
        let (client, owner, key) = (&self.client, self.owner.address(), Arc::new(Keypair::new()));
        let policy = &PolicyDoc::from_toml(policy).unwrap();
        let agent = NewAgent { name: "main", key: key.address(), policy };
        let (plan, vault) = client.create(owner, owner, label, agent).await.unwrap();
        self.submit(plan).await;
        self.airdrop(vault, 100 * SOL).await;
        let wallet = self.read_wallet(vault).await;
        let attachment = client.attach(&wallet.vault, wallet.agent().unwrap()).await.unwrap();
        let agent = Agent::new(client.clone(), attachment, Keyring::of(key.clone()));
        TestWallet { vault, key, agent }
    }

    /// Replaces the policy of a wallet's only agent.
    pub async fn apply(&self, vault: Pubkey, policy: &str) {
        let (wallet, doc) = (self.read_wallet(vault).await, PolicyDoc::from_toml(policy).unwrap());
        let agent = Some(wallet.agent().unwrap());
        let application = self.client.apply(&wallet.vault, agent, &doc, self.owner.address()).await;
        self.submit(application.unwrap().plan).await;
    }

    /// Lands a plan that only the owner signs.
    pub async fn submit(&self, plan: Plan) {
        let receipt = self.client.submit(&plan, &[&self.owner]).await.unwrap();
        assert_eq!(receipt.pending, None);
    }

    /// A vault as it is now.
    pub async fn vault(&self, vault: Pubkey) -> VaultState {
        self.client.vault(vault).await.unwrap()
    }

    /// A vault and its agents as they are now.
    pub async fn read_wallet(&self, vault: Pubkey) -> Wallet {
        self.client.wallet(&vault.to_string(), None, &[]).await.unwrap()
    }

    /// Gives an address lamports.
    pub async fn airdrop(&self, to: Pubkey, lamports: u64) {
        self.client.rpc.request_airdrop(&to, lamports).await.unwrap();
    }

    /// Gives a wallet `units` of a token.
    pub async fn airdrop_token(&self, to: Pubkey, mint: Pubkey, units: u64) {
        control::airdrop_token(&self.client.rpc, to, mint, units).await.unwrap();
    }

    /// Moves the clock on. Two minutes expire every blockhash and finalize every transaction.
    pub async fn warp(&self, duration: Duration) {
        control::warp(&self.client.rpc, duration).await.unwrap();
    }

    /// Writes an account as it is given, or with none removes it.
    pub async fn set_account(&self, address: Pubkey, account: Option<Account>) {
        let Account { lamports, data, owner, .. } = account.unwrap_or_default();
        let update =
            json!({ "lamports": lamports, "data": hex::encode(data), "owner": owner.to_string() });
        let request = RpcRequest::Custom { method: "surfnet_setAccount" };
        self.client.rpc.send::<Value>(request, json!([address.to_string(), update])).await.unwrap();
    }

    /// What an address holds.
    pub async fn lamports(&self, address: Pubkey) -> u64 {
        self.client.rpc.account(address).await.unwrap().map_or(0, |account| account.lamports)
    }

    /// What all of a wallet's accounts hold of a token.
    pub async fn units(&self, wallet: Pubkey, mint: Pubkey) -> u64 {
        let holdings = self.client.holdings(&wallet).await.unwrap();
        holdings.iter().filter(|it| it.state.mint == mint).map(|it| it.state.amount).sum()
    }
}

/// One of the local network's tokens.
pub fn token(symbol: &str) -> &'static KnownToken {
    known::tokens(Cluster::Local).iter().find(|token| token.symbol == symbol).unwrap()
}

/// An address that has no account yet.
pub fn stranger() -> Pubkey {
    Keypair::new().address()
}

/// A payment of SOL with no idempotency key.
pub fn pay(to: Pubkey, amount: &str) -> Intent {
    Intent { to: to.to_string(), amount: amount.into(), ..Intent::default() }
}

/// A payment of SOL with an idempotency key.
pub fn keyed(key: &str, to: Pubkey, amount: &str) -> Intent {
    Intent { idempotency_key: Some(key.into()), ..pay(to, amount) }
}

/// A payment of a token, named by its symbol or its mint.
pub fn pay_token(to: Pubkey, amount: &str, token: impl ToString) -> Intent {
    Intent { token: Some(token.to_string()), ..pay(to, amount) }
}
