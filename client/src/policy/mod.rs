//! Policy files, and the bytes that they compile to.

mod compiled;

pub use compiled::CompiledPolicy;
