//! The methods that [`crate::control`] calls.

use anchor_lang::prelude::Pubkey;
use bursar_client::known::KnownFeed;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use surfpool_core::{
    jsonrpc_core::{self as jsonrpc, Params},
    rpc::RunloopContext,
    surfnet::locker::SurfnetSvmLocker,
};
use surfpool_types::{SerialVmMutationResult, SerialVmMutationTask, SimnetCommand};
use tokio::sync::oneshot;

use super::Methods;
use crate::{
    Error, Result,
    control::{AIRDROP_TOKEN, SET_PRICE, WARP},
    faucet, ledger, prices,
};

/// Adds the control methods.
pub fn register(methods: &mut Methods) {
    add(methods, WARP, |locker, (ms,)| async move {
        locker.with_svm_writer(|svm| ledger::warp(svm, ms))
    });
    add(methods, SET_PRICE, |locker, (account, id, micro_usd)| {
        let account = Pubkey::new_from_array(account);
        async move {
            locker.with_svm_writer(|svm| prices::set(svm, &KnownFeed { account, id }, micro_usd))
        }
    });
    add(methods, AIRDROP_TOKEN, |locker, (wallet, mint, units)| {
        let [wallet, mint] = [wallet, mint].map(Pubkey::new_from_array);
        async move { faucet::airdrop(&locker, wallet, mint, units).await }
    });
}

/// Adds a method that runs in the chain's loop, so nothing else changes the ledger meanwhile.
fn add<Args, Work, Reply>(
    methods: &mut Methods,
    name: &str,
    method: fn(SurfnetSvmLocker, Args) -> Work,
) where
    Args: DeserializeOwned + Send + 'static,
    Work: Future<Output = Result<Reply>> + Send + 'static,
    Reply: Serialize + Send + 'static,
{
    let handler = move |params: Params, context: Option<RunloopContext>| async move {
        let context = context.ok_or_else(jsonrpc::Error::internal_error)?;
        let work = method(context.svm_locker, params.parse()?);
        let (reply, outcome) = oneshot::channel();
        let task = SerialVmMutationTask::new(move || {
            Box::pin(async move {
                let _ = reply.send(work.await);
                SerialVmMutationResult::NoBlock
            })
        });
        // If the loop has ended, the task is dropped and so is `reply`.
        let command = SimnetCommand::ProcessSerialVmMutation(task);
        let _ = context.simnet_commands_tx.send(command);
        match outcome.await {
            Ok(Ok(reply)) => Ok(json!(reply)),
            Ok(Err(Error::Refused(why))) => Err(jsonrpc::Error::invalid_params(why)),
            Ok(Err(Error::Internal(message))) => {
                Err(jsonrpc::Error { message, ..jsonrpc::Error::internal_error() })
            }
            Ok(Err(_)) | Err(_) => Err(jsonrpc::Error::internal_error()),
        }
    };
    methods.add_method_with_meta(name, handler);
}
