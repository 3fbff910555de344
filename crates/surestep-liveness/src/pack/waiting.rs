//! Ranked items, from which the best that lies within some sections can be taken.

use super::problem::Item;

/// An item, or the best that any of several items offers in each respect.
#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    end: u32,
    rank: u32,
}

const NONE: Entry = Entry { start: 0, end: u32::MAX, rank: u32::MAX };

/// A k-d tree over starts and ends. Node `n` has children `2n` and `2n + 1`, and the second half are the items.
pub(super) struct Waiting(Vec<Entry>);

impl Waiting {
    pub(super) fn new<'a>(ranked: impl Iterator<Item = &'a Item>) -> Self {
        let mut items: Vec<_> =
            (0..).zip(ranked).map(|(rank, &Item { start, end, .. })| Entry { start, end, rank }).collect();
        let leaves = items.len().next_power_of_two();
        for level in (1..=leaves.ilog2()).rev() {
            let half = 1 << (level - 1);
            for subtree in items.chunks_mut(2 * half).filter(|subtree| subtree.len() > half) {
                subtree.select_nth_unstable_by_key(half, |item| if level % 2 == 0 { item.start } else { item.end });
            }
        }
        let mut tree = Self(vec![NONE; 2 * leaves]);
        tree.0[leaves..][..items.len()].copy_from_slice(&items);
        (1..leaves).rev().for_each(|node| tree.update(node));
        tree
    }

    /// Removes the item of lowest rank within `start..end`, and gives that rank.
    pub(super) fn take_best_within(&mut self, start: u32, end: u32) -> Option<usize> {
        let mut wanted = Entry { start, end, rank: u32::MAX };
        let mut node = self.find(1, &mut wanted)?;
        self.0[node] = NONE;
        while node > 1 {
            node /= 2;
            self.update(node);
        }
        Some(wanted.rank as usize)
    }

    /// The best leaf under `node` that is better than `wanted`, whose rank it lowers.
    fn find(&self, node: usize, wanted: &mut Entry) -> Option<usize> {
        let Entry { start, end, rank } = self.0[node];
        if (start < wanted.start) | (end > wanted.end) | (rank >= wanted.rank) {
            return None;
        }
        if 2 * node >= self.0.len() {
            wanted.rank = rank;
            return Some(node);
        }
        let likelier = 2 * node + usize::from(self.0[2 * node].rank != rank);
        let found = self.find(likelier, wanted);
        self.find(likelier ^ 1, wanted).or(found)
    }

    fn update(&mut self, node: usize) {
        let (one, other) = (self.0[2 * node], self.0[2 * node + 1]);
        self.0[node] =
            Entry { start: one.start.max(other.start), end: one.end.min(other.end), rank: one.rank.min(other.rank) };
    }
}
