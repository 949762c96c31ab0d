//! A network with a client, and short ways to read and write it.

use std::{path::Path, time::Duration};

use anchor_lang::{AccountDeserialize, prelude::Pubkey};
use bursar_client::known::{self, Cluster, KnownToken};
use bursar_localnet::{Localnet, Options};
use pyth_solana_receiver_sdk::price_update::{PriceFeedMessage, PriceUpdateV2, VerificationLevel};
use solana_commitment_config::CommitmentConfig;
use solana_keypair::Keypair;
use solana_rpc_client::nonblocking::rpc_client::RpcClient;
use solana_rpc_client_api::{client_error, config::RpcSendTransactionConfig};
use solana_signature::Signature;
use solana_signer::Signer;
use solana_system_interface::instruction::transfer;
use solana_transaction::Transaction;
use solana_transaction_error::TransactionResult;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;

pub const SOL: u64 = 1_000_000_000;
pub const DAY: Duration = Duration::from_secs(86_400);

pub fn token(symbol: &str) -> &'static KnownToken {
    let mut tokens = known::tokens(Cluster::Local).iter();
    tokens.find(|token| token.symbol == symbol).unwrap()
}

pub fn saved_in(dir: &Path) -> Options {
    Options { state_dir: Some(dir.into()), ..Options::default() }
}

pub struct Net {
    pub rpc: RpcClient,
    pub localnet: Localnet,
}

impl Net {
    pub async fn new() -> Self {
        Self::with(Options::default()).await
    }

    pub async fn with(options: Options) -> Self {
        let localnet = Localnet::start(options).await.unwrap();
        let url = localnet.rpc_url().into();
        let rpc = RpcClient::new_with_commitment(url, CommitmentConfig::confirmed());
        Self { rpc, localnet }
    }

    pub fn port(&self) -> Option<u16> {
        url::Url::parse(self.localnet.rpc_url()).unwrap().port()
    }

    pub async fn funded(&self) -> Keypair {
        let key = Keypair::new();
        let airdrop = self.rpc.request_airdrop(&key.pubkey(), 10 * SOL).await;
        airdrop.unwrap();
        key
    }

    pub async fn payment(&self, from: &Keypair, to: Pubkey, lamports: u64) -> Transaction {
        let instructions = [transfer(&from.pubkey(), &to, lamports)];
        let blockhash = self.rpc.get_latest_blockhash().await.unwrap();
        Transaction::new_signed_with_payer(&instructions, Some(&from.pubkey()), &[from], blockhash)
    }

    pub async fn send_raw(&self, transaction: &Transaction) -> client_error::Result<Signature> {
        let config = RpcSendTransactionConfig { skip_preflight: true, ..Default::default() };
        let sent = self.rpc.send_transaction_with_config(transaction, config);
        sent.await
    }

    /// Sends without preflight, and waits for the confirmed outcome.
    pub async fn land(&self, transaction: &Transaction) -> TransactionResult<()> {
        let signature = self.send_raw(transaction).await.unwrap();
        for _ in 0..500 {
            if let Some(outcome) = self.rpc.get_signature_status(&signature).await.unwrap() {
                return outcome;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("{signature} was never confirmed");
    }

    pub async fn now(&self) -> i64 {
        let clock = Pubkey::from_str_const("SysvarC1ock11111111111111111111111111111111");
        let data = self.rpc.get_account_data(&clock).await.unwrap();
        i64::from_le_bytes(data[32..].try_into().unwrap())
    }

    pub async fn price(&self, token: &KnownToken) -> PriceFeedMessage {
        let account = self.rpc.get_account(&token.feed.account).await.unwrap();
        let update = PriceUpdateV2::try_deserialize(&mut &account.data[..]).unwrap();
        assert_eq!(account.owner, known::PYTH_RECEIVER);
        assert_eq!(update.verification_level, VerificationLevel::Full);
        assert_eq!(update.price_message.feed_id, token.feed.id);
        update.price_message
    }

    pub async fn units(&self, wallet: Pubkey, token: &KnownToken) -> u64 {
        let (mint, program) = (&token.mint, &token.token_program);
        let account = get_associated_token_address_with_program_id(&wallet, mint, program);
        let balance = self.rpc.get_token_account_balance(&account).await.unwrap();
        assert_eq!(balance.decimals, token.decimals);
        balance.amount.parse().unwrap()
    }
}
