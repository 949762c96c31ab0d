//! What every command is given: the settings, the terminal, and a connection made on first use.

use crate::ui::Ui;
use bursar_client::agent::{Keyring, Roster};
use bursar_client::files::create_private_dir;
use bursar_client::keystore::Passphrase;
use bursar_client::notice::{Channel, Notifier};
use bursar_client::{Client, Holder, Pubkey, Result, Settings, Wallet, signer};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::OnceCell;

/// How long the process stays to deliver its notices.
const FLUSH: Duration = Duration::from_secs(10);

/// The surroundings of one command.
pub struct Context {
    /// The settings.
    pub settings: Settings,
    /// The terminal.
    pub ui: Ui,
    client: OnceCell<Client>,
}

impl Context {
    /// A context that has not connected yet.
    pub fn new(settings: Settings, ui: Ui) -> Context {
        Context { settings, ui, client: OnceCell::new() }
    }

    /// The connection.
    pub async fn client(&self) -> Result<&Client> {
        self.client.get_or_try_init(|| Client::connect(self.settings.clone())).await
    }

    /// Connects with `console` in the place of the usual console for notices.
    pub async fn client_with_console(&self, console: impl Channel) -> Result<&Client> {
        let mut settings = self.settings.clone();
        settings.notices.console = false;
        let notifier = Notifier::from_settings(&settings.notices)?.with(console);
        self.client.get_or_try_init(|| Client::connect_with(settings, notifier, None)).await
    }

    /// The connection or, if that failed, what this machine remembers of its cluster.
    pub async fn client_even_offline(&self) -> Option<&Client> {
        let offline = || async { Client::offline(self.settings.clone()).ok_or(()) };
        self.client.get_or_try_init(offline).await.ok()
    }

    /// The agents' keys. The passphrase is asked for when one is first used.
    pub fn keyring(&self) -> Arc<Keyring> {
        let ui = self.ui;
        Keyring::new(&self.settings, move || ui.passphrase())
    }

    /// The agents that are attached on this machine.
    pub async fn roster(&self) -> Result<Roster> {
        Ok(Roster::new(self.client().await?.clone(), self.keyring(), Vec::new()))
    }

    /// The address of the key that `spec` names, or else the owner's if one is set.
    pub async fn address_of(&self, spec: Option<&str>) -> Result<Option<Pubkey>> {
        let key = match spec {
            Some(spec) => Some(signer::open(spec).await?),
            None => self.client().await?.owner_if_set().await?,
        };
        Ok(key.map(|key| key.address()))
    }

    /// A wallet to read, for which no key need sign.
    pub async fn wallet(&self, name: &str) -> Result<Wallet> {
        self.wallet_of(name, None).await
    }

    /// As [`Context::wallet`], with labels meaning what they do to the key that `spec` names.
    pub async fn wallet_of(&self, name: &str, spec: Option<&str>) -> Result<Wallet> {
        self.client().await?.wallet(name, self.address_of(spec).await?, &Holder::GRANTED).await
    }

    /// Adds a key to the keystore, which is made if there is none.
    pub fn new_key(&self) -> Result<Pubkey> {
        let passphrase = self.passphrase_to_write()?;
        self.settings.keystore().generate_key(&passphrase)
    }

    /// The passphrase of a keystore that may not exist yet. This makes the home for it.
    pub fn passphrase_to_write(&self) -> Result<Passphrase> {
        create_private_dir(&self.settings.home)?;
        match self.settings.keystore().exists() {
            true => self.ui.passphrase(),
            false => self.ui.first_passphrase(),
        }
    }

    /// Delivers the notices that are left, and closes the journal.
    pub async fn close(&self) {
        let Some(client) = self.client.get() else { return };
        if !client.notifier.flush(FLUSH).await {
            self.ui.warn("Some notices were not delivered in time.");
        }
        client.close_journal().await;
    }
}
