//! A map from keys to list positions that costs no allocation while it is tiny, as most graphs are.

use std::hash::Hash;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use smallvec::SmallVec;

use crate::Rule;

const FEW: usize = 4;

#[derive(Clone, Debug)]
pub(crate) enum Positions<K> {
    Few(SmallVec<[(K, usize); FEW]>),
    Many(HashMap<K, usize>),
}

impl<K: Eq + Hash> Positions<K> {
    /// A map for at most `keys` keys.
    #[inline]
    pub(crate) fn for_keys(keys: usize) -> Self {
        if keys <= FEW { Self::Few(SmallVec::new()) } else { Self::Many(HashMap::with_capacity(keys)) }
    }

    #[inline]
    pub(crate) fn get(&self, key: &K) -> Option<usize> {
        match self {
            Self::Few(pairs) => pairs.iter().find(|(known, _)| known == key).map(|&(_, position)| position),
            Self::Many(map) => map.get(key).copied(),
        }
    }

    /// Records a new key, or gives the position that the key already has.
    #[inline]
    pub(crate) fn insert(&mut self, key: K, position: usize) -> Result<(), usize> {
        match self {
            Self::Few(pairs) => match pairs.iter().find(|(known, _)| *known == key) {
                Some(&(_, first)) => return Err(first),
                None => pairs.push((key, position)),
            },
            Self::Many(map) => match map.entry(key) {
                Entry::Occupied(first) => return Err(*first.get()),
                Entry::Vacant(place) => _ = place.insert(position),
            },
        }
        Ok(())
    }

    /// Records the value of a `field` that must be distinct within its list.
    #[inline]
    pub(crate) fn claim(&mut self, field: &'static str, key: K, position: usize) -> Result<(), Rule> {
        self.insert(key, position).map_err(|first| Rule::Duplicate { field, first })
    }
}
