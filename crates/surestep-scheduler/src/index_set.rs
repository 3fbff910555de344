//! A set of indices that finds its next or its n-th member in logarithmic time.

use std::hint::select_unpredictable;

const WORD: usize = u64::BITS as usize;

/// A bit set with a Fenwick tree over the populations of its words.
#[derive(Clone, Debug, Default)]
pub(crate) struct IndexSet {
    words: Vec<Word>,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Word {
    bits: u64,
    /// For the word at `w`, the members in words `w & (w + 1)` to `w`.
    span_members: usize,
}

impl IndexSet {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Makes room for every index up to `index`.
    pub(crate) fn reserve(&mut self, index: usize) {
        for word in self.words.len()..=index / WORD {
            let span_members = self.members_before(word) - self.members_before(word & (word + 1));
            self.words.push(Word { bits: 0, span_members });
        }
    }

    /// Adds a reserved `index` if it is absent, and removes it if it is present. Returns whether that made the set
    /// start or stop being empty.
    #[inline]
    pub(crate) fn toggle(&mut self, index: usize) -> bool {
        let (mut word, bit) = (index / WORD, 1 << (index % WORD));
        self.words[word].bits ^= bit;
        let change = if self.words[word].bits & bit == 0 { -1 } else { 1 };
        while let Some(covering) = self.words.get_mut(word) {
            covering.span_members = covering.span_members.wrapping_add_signed(change);
            word |= word + 1;
        }
        let was_empty = self.len == 0;
        self.len = self.len.wrapping_add_signed(change);
        was_empty || self.len == 0
    }

    /// The first member at or after `start`, or else the first of all.
    #[inline]
    pub(crate) fn next_cyclic(&self, start: usize) -> Option<usize> {
        let word = start / WORD;
        let ahead = self.words.get(word).map_or(0, |word| word.bits >> (start % WORD));
        if ahead != 0 {
            return Some(start + ahead.trailing_zeros() as usize);
        }
        let behind = if word + 1 < self.words.len() { self.members_before(word + 1) } else { self.len };
        self.nth(if behind < self.len { behind } else { 0 })
    }

    /// The member that has `rank` others below it.
    #[inline]
    pub(crate) fn nth(&self, mut rank: usize) -> Option<usize> {
        let mut word = 0;
        let mut span = self.words.len().next_power_of_two() / 2;
        while span > 0 {
            let members = self.words.get(word + span - 1).map_or(usize::MAX, |last| last.span_members);
            (rank, word) =
                select_unpredictable(members <= rank, (rank.wrapping_sub(members), word + span), (rank, word));
            span /= 2;
        }
        let bits = (0..rank).fold(self.words.get(word)?.bits, |bits, _| bits & bits.wrapping_sub(1));
        (bits != 0).then(|| word * WORD + bits.trailing_zeros() as usize)
    }

    fn members_before(&self, mut word: usize) -> usize {
        let mut members = 0;
        while word > 0 {
            members += self.words[word - 1].span_members;
            word &= word - 1;
        }
        members
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::IndexSet;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_an_ordered_set(
            steps in prop::collection::vec((prop_oneof![0..4usize, 0..70usize, 0..900usize], 0..1000usize), 0..200),
        ) {
            let (mut set, mut plain) = (IndexSet::default(), BTreeSet::new());
            for (index, probe) in steps {
                let was_empty = plain.is_empty();
                if !plain.remove(&index) {
                    plain.insert(index);
                }
                set.reserve(index);
                prop_assert_eq!(set.toggle(index), was_empty != plain.is_empty());
                prop_assert_eq!(set.len(), plain.len());
                prop_assert_eq!(set.next_cyclic(probe), plain.range(probe..).next().or(plain.first()).copied());
                let rank = probe % (plain.len() + 1);
                prop_assert_eq!(set.nth(rank), plain.iter().nth(rank).copied());
            }
        }
    }
}
