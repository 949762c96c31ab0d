//! The mirror, history, verification and rebuilding, on the local network.

mod events;
mod harness;
mod history;
mod rebuild;
mod sync;
mod transactions;
