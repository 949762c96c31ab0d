use bytemuck::{Pod, Zeroable};
use core::cmp::Ordering;

/// A 32-byte address, compared as four words because a byte-wise comparison is a syscall on chain.
///
/// Lists in a policy are sorted in this type's order: by little-endian word, first word first.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Key([u64; 4]);

impl Key {
    /// The all-zero key, which stands for "none".
    pub const NONE: Key = Key([0; 4]);

    /// The mint of wrapped SOL. It also names SOL itself, so that the two share one budget.
    pub const SOL: Key = Key::new([
        6, 155, 136, 87, 254, 171, 129, 132, 251, 104, 127, 99, 70, 24, 192, 53, 218, 196, 57, 220,
        26, 235, 59, 85, 152, 160, 240, 0, 0, 0, 0, 1,
    ]);

    /// The key with these bytes.
    pub const fn new(bytes: [u8; 32]) -> Key {
        bytemuck::must_cast(bytes)
    }

    /// Views bytes as a key without copying them.
    #[inline(always)]
    pub const fn from_ref(bytes: &[u8; 32]) -> &Key {
        bytemuck::must_cast_ref(bytes)
    }

    /// The key's bytes.
    pub const fn to_bytes(self) -> [u8; 32] {
        bytemuck::must_cast(self)
    }

    /// Whether the key is in a strictly sorted list.
    #[inline(never)]
    pub(crate) fn is_in(&self, sorted: &[Key]) -> bool {
        // Bisecting on the first word alone is much cheaper, and it nearly always decides.
        let (mut rest, first) = (sorted, self.0[0]);
        while let (low, [middle, high @ ..]) = rest.split_at(rest.len() / 2) {
            let word = middle.0[0];
            if word == first {
                return middle == self || self.is_among(rest);
            }
            rest = if word < first { high } else { low };
        }
        false
    }

    #[cold]
    #[inline(never)]
    fn is_among(&self, sorted: &[Key]) -> bool {
        sorted.binary_search(self).is_ok()
    }
}

impl PartialEq for Key {
    #[inline(always)]
    fn eq(&self, other: &Key) -> bool {
        self.0[0] == other.0[0]
            && self.0[1] == other.0[1]
            && self.0[2] == other.0[2]
            && self.0[3] == other.0[3]
    }
}

impl Eq for Key {}

impl Ord for Key {
    #[inline(always)]
    fn cmp(&self, other: &Key) -> Ordering {
        let word = |index: usize| { self.0[index] }.cmp(&{ other.0[index] });
        word(0).then_with(|| word(1)).then_with(|| word(2)).then_with(|| word(3))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Key) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_share_a_first_word_are_told_apart() {
        let list = [[1, 0, 0, 0], [2, 0, 0, 1], [2, 0, 0, 3], [2, 5, 0, 0], [9, 0, 0, 0]].map(Key);
        assert!(list.is_sorted());
        assert!(list.iter().all(|key| key.is_in(&list)));
        for absent in [[0, 0, 0, 0], [2, 0, 0, 2], [2, 6, 0, 0], [9, 0, 0, 1], [10, 0, 0, 0]] {
            assert!(!Key(absent).is_in(&list));
        }
    }
}
