//! Someone who has the agent's key and uses none of Bursar's checks.

use super::stage::Stage;
use super::transcript::Step;
use crate::system_error;
use bursar::WITHDRAW_ALL;
use bursar::error::BursarError;
use bursar_client::program::Payment;
use bursar_client::signer::Signer;
use bursar_client::tokens::Token;
use bursar_client::{Client, Error, IntentId, Pubkey, Result, Wallet};
use solana_instruction::{Instruction, error::InstructionError};
use solana_rpc_client_api::config::RpcSendTransactionConfig;
use solana_transaction::Transaction;
use solana_transaction_error::TransactionError;
use std::sync::Arc;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(50);

/// The stolen key, and the wallet that it spends from.
pub struct Thief<'a> {
    client: &'a Client,
    wallet: Wallet,
    key: Arc<dyn Signer>,
}

impl<'a> Thief<'a> {
    /// Takes the key of the agent of `vault` out of the keystore.
    pub async fn steal_key(stage: &'a Stage, vault: Pubkey) -> Result<Thief<'a>> {
        let client = &stage.client;
        let wallet = client.wallet(&vault.to_string(), None, &[]).await?;
        let keys = client.settings.keystore().unlock(&stage.passphrase()?)?;
        let key = keys.get(&wallet.agent()?.key).ok_or_else(|| system_error("the key is gone"))?;
        Ok(Thief { client, wallet, key })
    }

    /// An instruction that pays `sol` to `recipient`.
    pub fn payment(&self, sol: &str, recipient: Pubkey) -> Result<Instruction> {
        let (amount, intent_id) = (Token::sol().parse(sol)?, IntentId::random().0);
        let payment = Payment { recipient, amount, intent_id, ..Payment::default() };
        Ok(self.client.program.transfer(&self.wallet.vault, self.wallet.agent()?, &payment))
    }

    /// The owner's instruction to withdraw everything, with the stolen key in the owner's place.
    pub fn withdrawal(&self, recipient: Pubkey) -> Instruction {
        let (owner, vault) = (self.key.address(), self.wallet.vault.address);
        self.client.program.instruction(
            bursar::accounts::WithdrawSol { owner, vault, recipient },
            bursar::instruction::WithdrawSol { amount: WITHDRAW_ALL },
        )
    }

    /// Sends an instruction with no preflight, and reports what the chain recorded of it.
    pub async fn attempt(&self, action: &str, instruction: Instruction) -> Result<Step> {
        let rpc = &self.client.rpc;
        let mut transaction =
            Transaction::new_with_payer(&[instruction], Some(&self.key.address()));
        transaction.message.recent_blockhash = rpc.get_latest_blockhash().await?;
        transaction.signatures = vec![self.key.sign(&transaction.message_data()).await?];
        let unchecked = RpcSendTransactionConfig { skip_preflight: true, ..Default::default() };
        let signature = [rpc.send_transaction_with_config(&transaction, unchecked).await?];
        let recorded = async {
            loop {
                match rpc.get_signature_statuses(&signature).await?.value.pop().flatten() {
                    Some(status) => return Ok::<_, Error>(status),
                    None => tokio::time::sleep(POLL).await,
                }
            }
        };
        let recorded = tokio::time::timeout(self.client.settings.confirm_timeout, recorded).await;
        let recorded =
            recorded.map_err(|_| Error::chain("The thief's transaction was lost."))??;

        let refusal = match recorded.err {
            Some(TransactionError::InstructionError(_, InstructionError::Custom(code))) => {
                BursarError::from_code(code)
            }
            _ => None,
        };
        let cause = match (refusal, &recorded.err) {
            (Some(refusal), _) => format!("error {}: {refusal}", u32::from(refusal)),
            (None, Some(other)) => other.to_string(),
            (None, None) => "no error".into(),
        };
        Ok(Step {
            actor: "thief",
            action: action.into(),
            status: if recorded.err.is_some() { "refused" } else { "confirmed" }.into(),
            code: refusal.map(|refusal| refusal.name()),
            message: format!("Slot {} records {cause}.", recorded.slot),
            tx_id: Some(signature[0].to_string()),
        })
    }
}
