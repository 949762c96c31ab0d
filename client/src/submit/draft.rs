//! From instructions to a signed transaction: blockhash, simulation, compute budget, signatures.

use super::Failure;
use crate::signer::Signer;
use crate::{Client, Error, ErrorCode, Pubkey, Result};
use solana_compute_budget_interface::ComputeBudgetInstruction;
use solana_hash::Hash;
use solana_instruction::{AccountMeta, Instruction};
use solana_message::Message;
use solana_rpc_client_api::config::RpcSimulateTransactionConfig;
use solana_transaction::Transaction;
use std::time::{Duration, Instant};

/// The most bytes in a transaction.
const PACKET_BYTES: u64 = 1_232;
/// The most compute units that a transaction may ask for.
const MAX_UNITS: u32 = 1_400_000;
/// The most instructions that are packed together, which leaves room in the runtime's trace of 64
/// for the calls that they make.
const MAX_INSTRUCTIONS: usize = 20;
/// A simulation older than this is run again before its transaction is sent.
const SIMULATION_LIFE: Duration = Duration::from_secs(10);
/// A blockhash older than this is not given to a new transaction.
const TERMS_LIFE: Duration = Duration::from_secs(2);
/// The fee for one signature, in lamports.
const SIGNATURE_FEE: u64 = 5_000;

/// What the cluster asks of a transaction now.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub blockhash: Hash,
    pub last_valid_height: u64,
    /// The going priority fee, in millionths of a lamport for a compute unit.
    pub unit_price: u64,
    read_at: Instant,
}

impl Terms {
    /// Whether it is worth reading them again before they are used.
    pub fn is_stale(&self) -> bool {
        self.read_at.elapsed() > TERMS_LIFE
    }
}

/// A transaction that has passed its simulation and only lacks its signatures.
pub(crate) struct Draft {
    pub message: Message,
    /// The compute units that the simulation took.
    pub units: u64,
    simulated_at: Instant,
}

impl Client {
    /// Reads a blockhash and the priority fee for writing to `accounts`, in one round trip.
    pub(crate) async fn terms(&self, accounts: &[Pubkey]) -> Result<Terms> {
        let (blockhash, fees) = tokio::join!(
            self.rpc.get_latest_blockhash_with_commitment(self.rpc.commitment()),
            self.rpc.get_recent_prioritization_fees(accounts),
        );
        let (blockhash, last_valid_height) = blockhash?;
        // A node that does not serve fees is no reason not to pay: the transaction is sent without.
        let mut fees: Vec<_> =
            fees.unwrap_or_default().iter().map(|fee| fee.prioritization_fee).collect();
        fees.sort_unstable();
        let unit_price = fees.get(fees.len() * 3 / 4).copied().unwrap_or(0);
        Ok(Terms { blockhash, last_valid_height, unit_price, read_at: Instant::now() })
    }

    /// The most that a transaction with this many signatures costs its fee payer.
    pub(crate) fn max_fee(&self, signatures: u64) -> u64 {
        self.settings.max_priority_fee.saturating_add(signatures * SIGNATURE_FEE)
    }

    /// Simulates instructions, and gives them a tight compute limit and a capped priority fee.
    #[tracing::instrument(name = "simulate", skip_all)]
    pub(crate) async fn draft(
        &self,
        payer: Pubkey,
        instructions: &[Instruction],
        terms: &Terms,
    ) -> Result<Draft, Failure> {
        if !fits(payer, instructions) {
            return Err(Error::invalid(
                "This does not fit in one transaction. Shorten the memo or the reason.",
            )
            .into());
        }
        let units = self
            .simulate(message(payer, instructions, (MAX_UNITS, 0), &terms.blockhash), true)
            .await?;
        // The margin covers a window moving to its next slot, and a few more steps of a bump search.
        let limit = units.saturating_add(units / 10).saturating_add(1_000).min(MAX_UNITS.into());
        let affordable = self.settings.max_priority_fee.saturating_mul(1_000_000) / limit;
        let budget = (limit as u32, terms.unit_price.min(affordable));
        Ok(Draft {
            message: message(payer, instructions, budget, &terms.blockhash),
            units,
            simulated_at: Instant::now(),
        })
    }

    /// Gathers a draft's signatures. If that was slow, it makes sure that the draft still passes.
    #[tracing::instrument(name = "sign", skip_all)]
    pub(crate) async fn sign(
        &self,
        draft: &Draft,
        signers: &[&dyn Signer],
    ) -> Result<Transaction, Failure> {
        let mut transaction = Transaction::new_unsigned(draft.message.clone());
        let bytes = transaction.message_data();
        // The fee payer signs last, so that nobody else ever holds a transaction that could land.
        for (signature, key) in
            transaction.signatures.iter_mut().zip(&draft.message.account_keys).rev()
        {
            self.refuse_throwaway(key)?;
            let signer = signers.iter().find(|signer| signer.address() == *key).ok_or_else(|| {
                Error::new(ErrorCode::Unauthorized, format!("This needs the signature of {key}. Pass its key with --owner or --signer."))
            })?;
            *signature = signer.sign(&bytes).await?;
        }
        if draft.simulated_at.elapsed() > SIMULATION_LIFE {
            self.simulate(draft.message.clone(), false).await?;
        }
        Ok(transaction)
    }

    /// Runs a message on a node, unsigned so that the node cannot send it. Returns its units.
    pub(super) async fn simulate(
        &self,
        message: Message,
        replace_recent_blockhash: bool,
    ) -> Result<u64, Failure> {
        let config = RpcSimulateTransactionConfig {
            replace_recent_blockhash,
            commitment: Some(self.rpc.commitment()),
            min_context_slot: self.rpc.required_slot(),
            ..Default::default()
        };
        let transaction = Transaction::new_unsigned(message);
        let result = self
            .rpc
            .simulate_transaction_with_config(&transaction, config)
            .await
            .map_err(Error::from)?
            .value;
        match result.err {
            Some(error) => Err(Failure::of(
                self.program,
                &transaction.message,
                error.into(),
                &result.logs.unwrap_or_default(),
            )),
            None => Ok(result.units_consumed.unwrap_or(MAX_UNITS.into())),
        }
    }
}

/// Whether instructions fit in one transaction beside a compute budget.
pub(super) fn fits(payer: Pubkey, instructions: &[Instruction]) -> bool {
    let size = || {
        let message = message(payer, instructions, (0, 0), &Hash::default());
        bincode::serialized_size(&Transaction::new_unsigned(message))
    };
    // Compiling a message with more than 256 accounts panics, and far fewer already cannot fit.
    let accounts: usize = instructions.iter().map(|instruction| instruction.accounts.len()).sum();
    instructions.len() <= MAX_INSTRUCTIONS
        && accounts < 200
        && size().is_ok_and(|size| size <= PACKET_BYTES)
}

/// The budget goes last, which leaves first place to the instruction that advances a nonce.
pub(super) fn message(
    payer: Pubkey,
    instructions: &[Instruction],
    (units, price): (u32, u64),
    blockhash: &Hash,
) -> Message {
    let mut limit = ComputeBudgetInstruction::set_compute_unit_limit(units);
    // An unused random account keeps two equal operations from being one transaction.
    limit.accounts.push(AccountMeta::new_readonly(Pubkey::new_from_array(rand::random()), false));
    let budget = [limit, ComputeBudgetInstruction::set_compute_unit_price(price)];
    Message::new_with_blockhash(&[instructions, &budget].concat(), Some(&payer), blockhash)
}

/// A compute limit for a transaction that cannot be simulated yet.
pub(super) const UNSIMULATED_BUDGET: (u32, u64) = (MAX_UNITS, 0);
