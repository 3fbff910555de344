//! Plans, by the forms of the inputs that they are for.

use std::ops::{Index, IndexMut};

use hashbrown::HashTable;

/// A plan's place in a [`PlanCache`], until the next insertion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot(usize);

/// Past its limit it evicts at random. Sizes often come round in a cycle, and if that is longer than the cache, to evict
/// the least recently used would never hit.
#[derive(Debug)]
pub(crate) struct PlanCache<P> {
    entries: Vec<Entry<P>>,
    by_hash: HashTable<Slot>,
    weight: usize,
    random: fastrand::Rng,
}

#[derive(Debug)]
struct Entry<P> {
    hash: u64,
    weight: usize,
    plan: Box<P>,
}

impl<P> Default for PlanCache<P> {
    fn default() -> Self {
        Self { entries: vec![], by_hash: HashTable::new(), weight: 0, random: fastrand::Rng::with_seed(0) }
    }
}

impl<P> PlanCache<P> {
    #[inline]
    pub(crate) fn get_mut(&mut self, slot: Slot) -> Option<&mut P> {
        Some(&mut self.entries.get_mut(slot.0)?.plan)
    }

    #[inline]
    pub(crate) fn find(&mut self, hash: u64, mut suits: impl FnMut(&mut P) -> bool) -> Option<Slot> {
        let entries = &mut self.entries;
        self.by_hash.find(hash, |slot| entries[slot.0].hash == hash && suits(&mut entries[slot.0].plan)).copied()
    }

    /// Adds a plan, after evicting others until all together weigh at most `limit`.
    pub(crate) fn insert(&mut self, hash: u64, plan: P, weight: usize, limit: usize) -> Slot {
        while self.weight + weight > limit && !self.entries.is_empty() {
            self.evict();
        }
        let (slot, entries) = (Slot(self.entries.len()), &mut self.entries);
        entries.push(Entry { hash, weight, plan: Box::new(plan) });
        self.by_hash.insert_unique(hash, slot, |slot| entries[slot.0].hash);
        self.weight += weight;
        slot
    }

    fn evict(&mut self) {
        let (evicted, last) = (Slot(self.random.usize(..self.entries.len())), Slot(self.entries.len() - 1));
        if let Ok(found) = self.by_hash.find_entry(self.entries[evicted.0].hash, |&slot| slot == evicted) {
            found.remove();
        }
        if let Some(moved) = self.by_hash.find_mut(self.entries[last.0].hash, |&slot| slot == last) {
            *moved = evicted;
        }
        self.weight -= self.entries.swap_remove(evicted.0).weight;
    }
}

impl<P> Index<Slot> for PlanCache<P> {
    type Output = P;

    #[inline]
    fn index(&self, slot: Slot) -> &P {
        &self.entries[slot.0].plan
    }
}

impl<P> IndexMut<Slot> for PlanCache<P> {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut P {
        &mut self.entries[slot.0].plan
    }
}
