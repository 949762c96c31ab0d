//! Payments while the network misbehaves and the sender is killed.

mod forks;
pub mod fuse;
mod kills;
mod storm;
mod weather;

use crate::sending::*;
use bursar_client::Status::*;
use bursar_client::{Client, Intent, Outcome, Pubkey, Settings};
use bursar_tests::network::*;
use bursar_tests::proxy::{Call, Proxy, Reply, SEND, STATUSES};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use std::time::Duration;
