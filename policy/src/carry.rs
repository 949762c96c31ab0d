use crate::layout::{Cap, MAX_COUNTERS};
use crate::{Denial, LIFETIME, Policy, Window};
use bytemuck::Zeroable;

/// Where one of a new policy's counters gets its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The old counter with this index has the same scope, measure and length.
    Kept(u8),
    /// The old counter with this index differed only in length, and the new policy drops it.
    /// Several new counters may have the same one.
    Resized(u8),
    /// Nothing counted this before.
    Empty,
}

/// Stands for a scope or an asset that the new policy lacks, and for a counter that is taken.
const GONE: u32 = u32::MAX;

/// Which spends a cap counts, over whatever length, as one number.
fn subject(scope: u8, measure: u8, counts: u8) -> u32 {
    u32::from_le_bytes([scope, measure, counts, 0])
}

/// The subject of one of `old`'s caps in the indices of `new`, where scopes go by name and assets
/// by mint.
fn subject_in(new: &Policy, old: &Policy, cap: &Cap) -> Option<u32> {
    let name = old.scopes().ok()?.get(usize::from(cap.scope))?.name;
    let scope = new.scopes().ok()?.iter().position(|scope| scope.name == name)?;
    let measure = match old.assets().ok()?.get(usize::from(cap.measure)) {
        Some(asset) => new.asset(&asset.mint).ok()??.0 as u8,
        None => cap.measure,
    };
    Some(subject(scope as u8, measure, cap.counts))
}

/// The [`Origin`] of each counter of `new`, when it replaces `old`. Both must be valid.
pub fn origins(old: &Policy, new: &Policy) -> Result<[Origin; MAX_COUNTERS], Denial> {
    let (old_caps, new_caps) = (old.caps()?, new.caps()?);
    let mut subjects = [GONE; MAX_COUNTERS];
    for (subject, cap) in subjects.iter_mut().zip(old_caps) {
        *subject = subject_in(new, old, cap).unwrap_or(GONE);
    }
    let mut origins = [Origin::Empty; MAX_COUNTERS];
    // Exact matches go first, so that only the windows which really vanish are resized.
    for (cap, origin) in new_caps.iter().zip(&mut origins) {
        if let Some(index) = twin_of(cap, old_caps, &subjects) {
            subjects[index] = GONE;
            *origin = Origin::Kept(index as u8);
        }
    }
    for (cap, origin) in new_caps.iter().zip(&mut origins) {
        if *origin == Origin::Empty
            && let Some(index) = donor_for(cap, old_caps, &subjects)
        {
            *origin = Origin::Resized(index as u8);
        }
    }
    Ok(origins)
}

#[inline(never)]
fn twin_of(cap: &Cap, old_caps: &[Cap], subjects: &[u32]) -> Option<usize> {
    let (wanted, length) = (subject(cap.scope, cap.measure, cap.counts), cap.length);
    old_caps.iter().zip(subjects).position(|(old, has)| old.length == length && *has == wanted)
}

/// The dropped window that forgets least: the shortest that is long enough, or else the longest.
#[inline(never)]
fn donor_for(cap: &Cap, old_caps: &[Cap], subjects: &[u32]) -> Option<usize> {
    let (wanted, length) = (subject(cap.scope, cap.measure, cap.counts), u64::from(cap.length));
    let (mut best, mut best_rank) = (None, u64::MAX);
    for (index, (old, has)) in old_caps.iter().zip(subjects).enumerate() {
        // A lifetime total has no useful times to hand to a shorter window.
        if *has == wanted && old.length != LIFETIME {
            let old = u64::from(old.length);
            let rank = if old >= length { old } else { !old };
            if rank < best_rank {
                (best, best_rank) = (Some(index), rank);
            }
        }
    }
    best
}

/// Rearranges the counters of `old` in place into those of `new`.
///
/// `counters` must have room for the larger of the two policies.
pub fn carry_over(old: &Policy, new: &Policy, counters: &mut [Window]) -> Result<(), Denial> {
    let origins = origins(old, new)?;
    let needed = old.counter_count().max(new.counter_count());
    if needed > counters.len().min(MAX_COUNTERS) {
        return Err(Denial::PolicyUnreadable);
    }
    // Which old counter lies at each place, and the reverse, as the swaps move them about.
    let mut holds: [u8; MAX_COUNTERS] = core::array::from_fn(|index| index as u8);
    let mut lies_at = holds;
    let donor = |origin: &Origin| match *origin {
        Origin::Kept(index) | Origin::Resized(index) => Some(usize::from(index)),
        Origin::Empty => None,
    };
    let mut is_placed = [false; MAX_COUNTERS];
    for (place, origin) in origins.iter().enumerate() {
        if let Some(index) = donor(origin).filter(|index| !is_placed[*index]) {
            let from = usize::from(lies_at[index]);
            counters.swap(place, from);
            holds.swap(place, from);
            (lies_at[index], is_placed[index]) = (place as u8, true);
            lies_at[usize::from(holds[from])] = from as u8;
        }
    }
    // One window may give way to several. The later ones get copies, now that no swap is left.
    for (place, origin) in origins.iter().enumerate() {
        if let Some(index) = donor(origin) {
            counters[place] = counters[usize::from(lies_at[index])];
        }
    }
    let caps = new.caps()?;
    for (place, (counter, origin)) in counters.iter_mut().zip(origins).enumerate() {
        match (origin, caps.get(place)) {
            (Origin::Kept(_), _) => {}
            (Origin::Resized(_), Some(cap)) => *counter = counter.resized(cap.length),
            _ => *counter = Window::zeroed(),
        }
    }
    Ok(())
}
