//! The chain's clock: wall time plus an offset that only grows. Both are saved with the ledger.

use std::time::{SystemTime, UNIX_EPOCH};

use surfpool_core::surfnet::svm::SurfnetSvm;

use crate::{Error, Result};

const OFFSET_MS: &str = "bursar_clock_offset_ms";
const LAST_MS: &str = "bursar_clock_last_ms";

/// Keeps the date within what calendar libraries can represent.
const MAX_WARP_YEARS: u64 = 1_000;
const YEAR_MS: u64 = 365 * 24 * 60 * 60 * 1_000;

/// The time for a new block, in Unix milliseconds. It is never before the last one.
pub fn tick(svm: &mut SurfnetSvm) -> Result<u64> {
    let wall = SystemTime::now().duration_since(UNIX_EPOCH);
    let wall = wall.map_or(0, |since| since.as_millis() as u64);
    let (offset, last) = (load(svm, OFFSET_MS)?, load(svm, LAST_MS)?);
    if wall + offset < last {
        // The system's clock was set back: run on from where the chain's was.
        save(svm, OFFSET_MS, last - wall)?;
        return Ok(last);
    }
    save(svm, LAST_MS, wall + offset)?;
    Ok(wall + offset)
}

/// Moves the clock forward, from the next block on.
pub fn advance(svm: &mut SurfnetSvm, ms: u64) -> Result<()> {
    let offset = load(svm, OFFSET_MS)?.saturating_add(ms);
    if offset > MAX_WARP_YEARS * YEAR_MS {
        return Err(Error::Refused(format!(
            "the clock cannot run more than {MAX_WARP_YEARS} years ahead"
        )));
    }
    save(svm, OFFSET_MS, offset)
}

fn load(svm: &SurfnetSvm, key: &str) -> Result<u64> {
    Ok(svm.slot_checkpoint.get(&key.into())?.unwrap_or(0))
}

fn save(svm: &mut SurfnetSvm, key: &str, value: u64) -> Result<()> {
    Ok(svm.slot_checkpoint.store(key.into(), value)?)
}
