//! Joins buffers that together make a rectangle, so that the search has fewer to place.
//!
//! Buffers with one lifetime are stacked, and a buffer that starts as another of its size ends takes over its offset.
//! Each join can make more possible. Joining may rule out every packing, so a failure afterwards proves nothing.

use fastrand::Rng;

use super::problem::align_up;
use crate::Buffer;

/// How eagerly to join.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    /// The chance that a buffer is left as it is.
    pub(super) aloof: f32,
    pub(super) stacks_first: bool,
    /// Whether to pick a successor at random when there are several.
    pub(super) guesses: bool,
}

#[derive(Clone, Copy)]
struct Group {
    start: u64,
    end: u64,
    size: u64,
    alignment: u64,
    /// The buffer that stands for it.
    leader: u32,
    /// Breaks ties at random.
    lot: u32,
}

/// A buffer that lies `above` bytes over another.
struct Join {
    follower: u32,
    leader: u32,
    above: u64,
}

pub(super) struct Glued {
    pub(super) buffers: Vec<Buffer>,
    leaders: Vec<u32>,
    joins: Vec<Join>,
}

impl Glued {
    pub(super) fn new(buffers: &[Buffer], grain: u64, recipe: Recipe, rng: &mut Rng) -> Self {
        let mut glued = Self { buffers: Vec::new(), leaders: Vec::new(), joins: Vec::new() };
        let mut groups = Vec::with_capacity(buffers.len());
        for (leader, buffer) in (0..).zip(buffers) {
            if buffer.pinned.is_some() || !buffer.gaps.is_empty() || rng.f32() < recipe.aloof {
                glued.buffers.push(buffer.clone());
                glued.leaders.push(leader);
            } else {
                let &Buffer { ref live, size, alignment, .. } = buffer;
                groups.push(Group { start: live.start, end: live.end, size, alignment, leader, lot: rng.u32(..) });
            }
        }
        if recipe.stacks_first {
            glued.stack(&mut groups, grain);
        }
        // Real nesting is shallow, and the limit keeps a spiral of joins from taking quadratic time.
        for round in 0..32 {
            let before = groups.len();
            glued.chain(&mut groups, recipe.guesses);
            if groups.len() == before && round > 0 {
                break;
            }
            glued.stack(&mut groups, grain);
        }
        for Group { start, end, size, alignment, leader, .. } in groups {
            glued.buffers.push(Buffer::new(start..end, size).aligned(alignment));
            glued.leaders.push(leader);
        }
        glued
    }

    /// The offsets of the original buffers, given those of the joined ones.
    pub(super) fn spread(&self, joined: &[u64]) -> Vec<u64> {
        let mut offsets = vec![0; self.leaders.len() + self.joins.len()];
        self.leaders.iter().zip(joined).for_each(|(&leader, &offset)| offsets[leader as usize] = offset);
        for join in self.joins.iter().rev() {
            offsets[join.follower as usize] = offsets[join.leader as usize] + join.above;
        }
        offsets
    }

    fn stack(&mut self, groups: &mut Vec<Group>, grain: u64) {
        // The most padded goes on top, where its padding costs nothing.
        groups.sort_unstable_by_key(|group| {
            (group.start, group.end, group.alignment, align_up(group.size, grain) - group.size, group.leader)
        });
        groups.dedup_by(|upper, lower| {
            let above = align_up(lower.size, grain);
            let joins = (lower.start, lower.end, lower.alignment) == (upper.start, upper.end, upper.alignment)
                && above.is_multiple_of(upper.alignment);
            if joins {
                self.joins.push(Join { follower: upper.leader, leader: lower.leader, above });
                lower.size = above + upper.size;
            }
            joins
        });
    }

    fn chain(&mut self, groups: &mut Vec<Group>, guesses: bool) {
        groups.sort_unstable_by_key(|group| (group.size, group.alignment, group.start, group.lot, group.leader));
        let mut ends = Vec::new();
        for alike in groups.chunk_by_mut(|one, next| (one.size, one.alignment) == (next.size, next.alignment)) {
            ends.clear();
            ends.extend(alike.iter().enumerate().map(|(position, group)| (group.end, position)));
            ends.sort_unstable();
            // Latest first, so that a successor already reaches to the end of its own chain.
            for ending in ends.chunk_by(|one, next| one.0 == next.0).rev() {
                let time = ending[0].0;
                let first = alike.partition_point(|group| group.start < time);
                let starting = first..alike.partition_point(|group| group.start <= time);
                if guesses || (ending.len() == 1 && starting.len() == 1) {
                    for (&(_, earlier), later) in ending.iter().zip(starting) {
                        self.joins.push(Join {
                            follower: alike[later].leader,
                            leader: alike[earlier].leader,
                            above: 0,
                        });
                        alike[earlier].end = std::mem::take(&mut alike[later].end);
                    }
                }
            }
        }
        groups.retain(|group| group.start < group.end);
    }
}
