//! Every integration test, in one binary because each takes long to link.

mod program;
mod sending;
