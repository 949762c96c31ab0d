//! Every integration test, in one binary because each takes long to link.

mod audit;
mod bridge;
mod dapp;
mod program;
mod sending;
mod faults;
