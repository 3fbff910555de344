//! The passes of a step and the homes of its buffers, for one set of shapes.

mod memory;
mod pass;
mod planner;
mod stage;
mod window;

use foldhash::HashMap;
use surestep_pointwise::{NodeId, Nonfinite};

pub(crate) use memory::{Buffer, Home, Needs, admit};
pub(crate) use pass::{Call, Loop, Pass, Passed, Use, Work};
pub(crate) use stage::{BLOCK, Destination, Drain, LONG_ROW, Operand, Space, Stage, blocks_for};
pub(crate) use window::{Outbox, Room, Window};

use crate::fuse::Target;
use crate::graph::Graph;

/// The size of a cache line.
const LINE_BYTES: usize = 64;

#[derive(Debug)]
pub(crate) struct Schedule {
    pub(crate) graph: Graph,
    pub(crate) target: Target,
    pub(crate) passes: Vec<Pass>,
    /// One for each tensor, though not all are used. Then masks and partial reductions.
    pub(crate) buffers: Vec<Buffer>,
    /// In a careful schedule, the buffer that holds each computed tensor's mask.
    pub(crate) masks: Vec<Option<usize>>,
    /// In a careful schedule, how each result of a reduction is made, by the buffer of its mask.
    pub(crate) reductions: HashMap<usize, Reduced>,
    /// In a careful schedule, the values that the policy looks at.
    pub(crate) judged: Vec<NodeId>,
    /// The numbers in the arena proper, and then with the single values that follow it.
    pub(crate) arena_len: usize,
    pub(crate) stored_len: usize,
    /// How many of its fusion plans were found in the store, and how many were not.
    pub(crate) hits: usize,
    pub(crate) misses: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reduced {
    pub(crate) operand: usize,
    pub(crate) space: Space,
    /// The buffer with a mask for each partial result, if there are any.
    pub(crate) partial_masks: Option<usize>,
}

impl Schedule {
    /// Whether a run stops at the first sign of a nonfinite value.
    pub(crate) fn is_wary(&self) -> bool {
        !self.target.careful && self.target.nonfinite != Nonfinite::Allow
    }
}
