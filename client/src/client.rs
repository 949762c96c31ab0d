use crate::files::create_private_dir;
use crate::journal::{Journal, JournalKey};
use crate::known::Cluster;
use crate::notice::Notifier;
use crate::policy::CompiledPolicy;
use crate::program::Program;
use crate::rpc::{Endpoint, Rpc};
use crate::settings::Settings;
use crate::signer::{self, Signer};
use crate::text::parse_address;
use crate::{Error, Pubkey, Result, remembered};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use tokio::sync::OnceCell;

/// Where `bursar localnet` listens unless it is told otherwise.
pub const DEFAULT_LOCAL_PORT: u16 = 8899;

const START_ONE: &str = "Start one with `bursar localnet`, or set BURSAR_RPC.";

/// A connection to one cluster's Bursar program, with this machine's state for it. Clones share it.
#[derive(Clone)]
pub struct Client(Arc<Connection>);

/// What a [`Client`] derefs to.
pub struct Connection {
    /// The settings that it was made with.
    pub settings: Settings,
    /// The cluster's nodes.
    pub rpc: Rpc,
    /// Which cluster they serve.
    pub cluster: Cluster,
    /// The program.
    pub program: Program,
    /// Where notices go.
    pub notifier: Notifier,
    /// The folder for this cluster's journal and attached wallets.
    pub dir: PathBuf,
    pub(crate) private_rpc: Option<Rpc>,
    /// A policy's address includes its hash, so what was read once stays true.
    pub(crate) policies: Mutex<HashMap<Pubkey, CompiledPolicy>>,
    pub(crate) genesis_hash: String,
    journal: OnceCell<Journal>,
}

impl std::ops::Deref for Client {
    type Target = Connection;
    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl Client {
    /// Connects, with notices going where the settings say.
    pub async fn connect(settings: Settings) -> Result<Client> {
        let notifier = Notifier::from_settings(&settings.notices)?;
        Client::connect_with(settings, notifier, None).await
    }

    /// Connects with a notifier of the caller's, and perhaps a journal on another store.
    pub async fn connect_with(
        settings: Settings,
        notifier: Notifier,
        journal: Option<Journal>,
    ) -> Result<Client> {
        let rpc = dial(&settings)?;
        let genesis_hash = rpc.genesis_hash().await.map_err(|error| match settings.rpc {
            None => Error::chain(format!("No local network is running. {error} {START_ONE}")),
            Some(_) => error,
        })?;
        Client::on_cluster(settings, rpc, genesis_hash, notifier, journal)
    }

    /// For reading the journal while the node is down: a client of the cluster that these settings
    /// led to when the journal was last opened.
    pub fn offline(settings: Settings) -> Option<Client> {
        let genesis_hash = remembered::genesis_hash(&settings)?;
        let rpc = dial(&settings).ok()?;
        Client::on_cluster(settings, rpc, genesis_hash, Notifier::default(), None).ok()
    }

    fn on_cluster(
        settings: Settings,
        rpc: Rpc,
        genesis_hash: String,
        notifier: Notifier,
        journal: Option<Journal>,
    ) -> Result<Client> {
        let private_rpc = settings.send_rpc.as_ref().map(|url| {
            Rpc::new(vec![Endpoint::parse(url)?], settings.rpc_timeout).map(Rpc::send_only)
        });
        let private_rpc = private_rpc.transpose()?;
        let cluster = Cluster::from_genesis_hash(&genesis_hash);
        let program = match (&settings.program_id, cluster) {
            _ if settings.rpc.is_none() && cluster != Cluster::Local => {
                return Err(Error::chain(format!(
                    "The node on the default port is not Bursar's local network. {START_ONE}"
                )));
            }
            (Some(id), _) => Program { id: parse_address(id)? },
            (None, Cluster::Local) => Program::LOCAL,
            (None, _) => {
                return Err(Error::invalid(
                    "Off the local network, set BURSAR_PROGRAM_ID to the address at which you deployed Bursar.",
                ));
            }
        };
        let dir = settings.cluster_dir(match cluster {
            Cluster::Local => "local",
            Cluster::Devnet => "devnet",
            Cluster::Mainnet => "mainnet",
            Cluster::Other => &genesis_hash,
        });
        let (policies, journal) = (Mutex::default(), OnceCell::new_with(journal));
        Ok(Client(Arc::new(Connection {
            settings,
            rpc,
            cluster,
            program,
            notifier,
            dir,
            private_rpc,
            policies,
            genesis_hash,
            journal,
        })))
    }

    /// The journal, opened on first use. The owner's operations never need it.
    pub async fn journal(&self) -> Result<&Journal> {
        self.journal
            .get_or_try_init(|| async {
                self.remember_cluster();
                match &self.settings.database {
                    Some(url) => Journal::open_postgres(url, self.journal_key()?).await,
                    None => Journal::open_sqlite(&self.journal_path(), self.journal_key()?).await,
                }
            })
            .await
    }

    /// Anchors and closes the journal, if it was opened. Call it last.
    pub async fn close_journal(&self) {
        if let Some(journal) = self.journal.get() {
            journal.close().await;
        }
    }

    /// The SQLite journal's file.
    pub fn journal_path(&self) -> PathBuf {
        self.dir.join("journal.sqlite")
    }

    /// The key of the journal's hash chain: the fleet's, or else one made for this home.
    pub fn journal_key(&self) -> Result<JournalKey> {
        create_private_dir(&self.dir)?;
        match std::env::var("BURSAR_JOURNAL_KEY").map(zeroize::Zeroizing::new) {
            Ok(secret) if !secret.is_empty() => {
                Ok(JournalKey::from_secret(&secret)?.anchored_in(&self.dir.join("anchors")))
            }
            _ if self.settings.database.is_some() => Err(Error::invalid(
                "A PostgreSQL journal needs BURSAR_JOURNAL_KEY, the same on every machine that shares it.",
            )),
            _ => JournalKey::load_or_create(&self.dir.join("journal.key")),
        }
    }

    /// Whether [`Client::owner`] has a key to open.
    pub fn has_owner(&self) -> bool {
        self.settings.owner.is_some() || self.cluster == Cluster::Local
    }

    /// The owner's key, if one is set. On the local network it defaults to a throwaway key.
    pub async fn owner_if_set(&self) -> Result<Option<Arc<dyn Signer>>> {
        Ok(match &self.settings.owner {
            Some(spec) => Some(signer::open(spec).await?),
            None if self.cluster == Cluster::Local => Some(Arc::new(signer::local_owner())),
            None => None,
        })
    }

    /// The owner's key.
    pub async fn owner(&self) -> Result<Arc<dyn Signer>> {
        self.owner_if_set().await?.ok_or_else(|| {
            Error::invalid("This needs the owner's key. Set BURSAR_OWNER, or pass --owner.")
        })
    }

    /// Refuses the local network's throwaway key, whose secret is public, anywhere else.
    pub fn refuse_throwaway(&self, key: &Pubkey) -> Result<()> {
        if self.cluster != Cluster::Local && signer::is_throwaway(key) {
            return Err(Error::invalid(format!(
                "{key} is the local network's throwaway key. Everyone knows its secret, so use a key of your own on this cluster."
            )));
        }
        Ok(())
    }
}

fn dial(settings: &Settings) -> Result<Rpc> {
    let primary = settings.rpc.clone().unwrap_or_else(|| {
        let left_by_localnet = std::fs::read_to_string(settings.localnet_url_file());
        left_by_localnet.unwrap_or_else(|_| format!("http://127.0.0.1:{DEFAULT_LOCAL_PORT}"))
    });
    let urls = [&primary].into_iter().chain(&settings.rpc_fallbacks);
    Rpc::new(urls.map(|url| Endpoint::parse(url)).collect::<Result<_>>()?, settings.rpc_timeout)
}
