//! Finds a repeated lease identity.
//!
//! A hash table of millions of identities misses the cache on each. So each identity first marks one bit of a much
//! smaller table, and only the few that share a bit are compared.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;
use smallvec::{SmallVec, smallvec};

use crate::Lease;
use crate::positions::Positions;

/// At most about one lease in this many shares its bit by chance.
const BITS_PER_LEASE: usize = 16;

/// At most about one lease in this many is compared though it shared no bit.
const BITS_PER_SHARED: usize = 64;

/// Up to this many leases need no allocation.
const INLINE: usize = 128;

/// The first lease whose identity was seen before, as the indices of both.
pub(crate) fn first_repeat(leases: &[Lease]) -> Option<(usize, usize)> {
    if leases.len() < 2 {
        return None;
    }
    let hasher = DefaultHashBuilder::default();
    let hashes: SmallVec<[u32; INLINE]> = leases.iter().map(|lease| hasher.hash_one(&lease.identity) as u32).collect();
    let mut bits = Bits::new(leases.len() * BITS_PER_LEASE);
    let shared: SmallVec<[u32; 16]> = hashes.iter().copied().filter(|&hash| bits.set(hash)).collect();
    if shared.is_empty() {
        return None;
    }
    // Few hashes are left, so a table that stays in the cache will do for finding their leases.
    bits = Bits::new(shared.len() * BITS_PER_SHARED);
    shared.iter().for_each(|&hash| _ = bits.set(hash));
    let mut seen = Positions::for_keys(2 * shared.len() + leases.len() / BITS_PER_SHARED);
    let mut suspects = hashes.iter().enumerate().filter(|&(_, &hash)| bits.get(hash));
    suspects.find_map(|(second, _)| Some((seen.insert(&leases[second].identity, second).err()?, second)))
}

/// A power of two of bits, addressed by the low bits of a hash.
struct Bits(SmallVec<[u64; INLINE * BITS_PER_LEASE / 64]>);

impl Bits {
    fn new(at_least: usize) -> Self {
        Self(smallvec![0; at_least.div_ceil(64).next_power_of_two()])
    }

    fn locate(&self, hash: u32) -> (usize, u64) {
        ((hash / 64) as usize & (self.0.len() - 1), 1 << (hash % 64))
    }

    fn get(&self, hash: u32) -> bool {
        let (word, bit) = self.locate(hash);
        self.0[word] & bit != 0
    }

    /// Sets the bit, and tells whether it was set before.
    fn set(&mut self, hash: u32) -> bool {
        let (was_set, (word, bit)) = (self.get(hash), self.locate(hash));
        self.0[word] |= bit;
        was_set
    }
}
