use crate::layout::{Asset, Cap, MAX_COUNTERS, Scope};
use crate::{Denial, LIFETIME, Policy, Window};
use bytemuck::Zeroable;

/// Where one of a new policy's counters gets its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The old counter with this index has the same scope, measure and length.
    Kept(u8),
    /// The old counter with this index differed only in length, and the new policy drops it.
    Resized(u8),
    /// Nothing counted this before.
    Empty,
}

/// What gives a cap its identity across policies, in which indices mean different things.
struct Names<'a> {
    scopes: &'a [Scope],
    assets: &'a [Asset],
}

impl<'a> Names<'a> {
    fn of(policy: &Policy<'a>) -> Result<Self, Denial> {
        Ok(Names { scopes: policy.scopes()?, assets: policy.assets()? })
    }

    /// Whether our `cap` and their `other` count the same spends, over whatever length.
    fn counts_the_same(&self, cap: &Cap, theirs: &Names, other: &Cap) -> bool {
        let mint = |names: &Names, cap: &Cap| {
            names.assets.get(usize::from(cap.measure)).map(|asset| asset.mint).ok_or(cap.measure)
        };
        let scope = |names: &Names, cap: &Cap| {
            names.scopes.get(usize::from(cap.scope)).map(|scope| u128::from_le_bytes(scope.name))
        };
        cap.counts == other.counts
            && mint(self, cap) == mint(theirs, other)
            && scope(self, cap) == scope(theirs, other)
    }
}

/// The [`Origin`] of each counter of `new`, when it replaces `old`. Both must be valid.
pub fn origins(old: &Policy, new: &Policy) -> Result<[Origin; MAX_COUNTERS], Denial> {
    let (old_names, new_names) = (Names::of(old)?, Names::of(new)?);
    let (old_caps, new_caps) = (old.caps()?, new.caps()?);
    let mut origins = [Origin::Empty; MAX_COUNTERS];
    let mut taken = [false; MAX_COUNTERS];
    // Exact matches go first, so that only the windows which really vanish are resized.
    for exact in [true, false] {
        for (cap, origin) in new_caps.iter().zip(&mut origins) {
            if *origin != Origin::Empty {
                continue;
            }
            let donors = old_caps.iter().zip(&mut taken).enumerate().filter(|(_, (old, taken))| {
                // A lifetime total has no useful times to hand to a shorter window.
                let fits = if exact { old.length == cap.length } else { old.length != LIFETIME };
                fits && !**taken && old_names.counts_the_same(old, &new_names, cap)
            });
            let nearest = donors.min_by_key(|(_, (old, _))| { old.length }.abs_diff(cap.length));
            if let Some((index, (_, taken))) = nearest {
                *taken = true;
                let index = index as u8;
                *origin = if exact { Origin::Kept(index) } else { Origin::Resized(index) };
            }
        }
    }
    Ok(origins)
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
    // Which old counter lies at each place, as the swaps move them about.
    let mut holds: [u8; MAX_COUNTERS] = core::array::from_fn(|index| index as u8);
    for (place, origin) in origins.iter().enumerate() {
        if let Origin::Kept(index) | Origin::Resized(index) = origin {
            let from = holds.iter().position(|held| held == index);
            let from = from.ok_or(Denial::PolicyUnreadable)?;
            counters.swap(place, from);
            holds.swap(place, from);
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
