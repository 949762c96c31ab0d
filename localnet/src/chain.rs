//! The loop that makes every change to the ledger, one at a time.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use surfpool_core::surfnet::locker::SurfnetSvmLocker;
use surfpool_types::{SerialVmMutationResult, SimnetCommand};

use crate::{Options, Result, ledger, server::Server, state_dir::StateDir};

/// The shortest that a slot lasts when a transaction waits. Any shorter, and blockhashes would
/// expire too soon under a stream of them.
const BUSY_SLOT: Duration = Duration::from_millis(50);

/// A ledger and the server in front of it.
pub struct Chain {
    // Dropped in this order, so the directory is released only once its database is closed.
    server: Server,
    locker: SurfnetSvmLocker,
    _state_dir: Option<StateDir>,
}

impl Chain {
    /// Loads the ledger and starts serving it. The server queues its changes on `commands`.
    pub fn open(options: &Options, commands: Sender<SimnetCommand>) -> Result<Self> {
        let state_dir = options.state_dir.as_deref().map(StateDir::lock).transpose()?;
        let port = options.port.unwrap_or(0);
        // Checked early, so that a start that is bound to fail does not cost the saved network.
        Server::check_port(port)?;
        if let Some(dir) = &state_dir
            && options.reset
        {
            dir.reset()?;
        }
        let database_url = state_dir.as_ref().map(StateDir::database_url).transpose()?;
        let svm = ledger::open(database_url.as_deref(), &options.programs)?;
        let locker = SurfnetSvmLocker::new(svm);
        Ok(Self {
            server: Server::start(port, locker.clone(), commands)?,
            locker,
            _state_dir: state_dir,
        })
    }

    /// Where the server listens.
    pub fn rpc_url(&self) -> String {
        format!("http://{}", self.server.address())
    }

    /// Carries out commands and produces blocks until told to stop.
    ///
    /// `inbox` is dropped before the server, which releases the requests still waiting on it.
    pub fn run(self, inbox: Receiver<SimnetCommand>) -> Result<()> {
        let mut slot_start = Instant::now();
        loop {
            // A burst of transactions shares a slot, so that it does not outlast its blockhash.
            let slot_end = if inbox.is_empty() && self.has_unconfirmed() {
                slot_start + BUSY_SLOT
            } else {
                slot_start + ledger::SLOT
            };
            let wants_block = match inbox.recv_deadline(slot_end) {
                Ok(SimnetCommand::Terminate(_)) | Err(RecvTimeoutError::Disconnected) => {
                    return self.locker.with_svm_writer(ledger::produce_block);
                }
                // A request that trips one of Surfpool's assertions fails alone.
                Ok(command) => {
                    catch_unwind(AssertUnwindSafe(|| self.execute(command))).unwrap_or(false)
                }
                Err(RecvTimeoutError::Timeout) => true,
            };
            if wants_block || slot_start.elapsed() >= ledger::SLOT {
                self.locker.with_svm_writer(ledger::produce_block)?;
                slot_start = Instant::now();
            }
        }
    }

    fn has_unconfirmed(&self) -> bool {
        self.locker.with_svm_reader(|svm| !svm.transactions_queued_for_confirmation.is_empty())
    }

    /// Returns whether the slot should end at once.
    fn execute(&self, command: SimnetCommand) -> bool {
        match command {
            SimnetCommand::ProcessTransaction(_, transaction, status, skip_preflight, _) => {
                // Surfpool lets a sender waive this, which no real cluster does.
                let sigverify = true;
                // The outcome, good or bad, goes to the sender through `status`.
                let _ = self.server.block_on(self.locker.process_transaction(
                    &None,
                    transaction,
                    status,
                    skip_preflight,
                    sigverify,
                ));
                false
            }
            // Two equal airdrops in one slot would be one transaction, so each ends its slot.
            SimnetCommand::ProcessSerialVmMutation(task) => {
                self.server.block_on(task.run()) == SerialVmMutationResult::ProduceBlock
            }
            // The rest steer Surfpool's own loop and clock.
            _ => false,
        }
    }
}
