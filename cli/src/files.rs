//! The JSON files that commands hand to each other.

use bursar_client::{Error, Result};
use serde::de::DeserializeOwned;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 4 << 20;

/// Reads a file, which the error calls `what`.
pub fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text))
        .map_err(|cause| Error::file(path, cause))?;
    // The parser's own report could quote a key file that was given by mistake.
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
        let (path, line, column) = (path.display(), cause.line(), cause.column());
        Error::invalid(format!("{path}:{line}:{column}: This is not {what}."))
    })
}

/// Replaces a file, or the one that it links to, whole or not at all.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let target = path.canonicalize().map_err(|cause| Error::file(path, cause))?;
    bursar_client::files::replace_file(&target, text.as_bytes())
}
