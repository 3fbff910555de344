//! The parts of shared arrays that one tile touches, and the windows through which it reaches streamed ones.

use surestep_ir::{IndexMap, Shape, Strides};

use crate::arrays::{Arrays, Reference};
use crate::loops::Frame;
use crate::region::{self, Region, Span};
use crate::{BufferId, Transfer, Walk};

/// Two references to an array are one patch if they leave no more than this between them along each axis.
const WIDEST_GAP: usize = 32;
/// A reference looks for its patch among this many, so that very many slices of one array do not take quadratic time.
const PATCHES_SEARCHED: usize = 8;

/// A region of an input, an output or the arena that a tile touches.
pub(crate) struct Patch {
    pub(crate) buffer: BufferId,
    pub(crate) region: Region,
    pub(crate) is_written: bool,
    /// The largest part of its loop that any cell which touches it is.
    pub(crate) share: f64,
    /// The stages that touch it first and last, counted in the order that they run.
    pub(crate) first_stage: usize,
    pub(crate) last_stage: usize,
    /// Its copy in scratch space, if the array is streamed.
    pub(crate) window: Option<BufferId>,
}

#[derive(Default)]
pub(crate) struct Patches {
    pub(crate) all: Vec<Patch>,
    by_buffer: foldhash::HashMap<BufferId, Vec<usize>>,
}

impl Patches {
    /// Notes that a stage touches a region of a buffer, and gives the position of the patch that holds it.
    pub(crate) fn touch(
        &mut self,
        buffer: BufferId,
        region: Region,
        stage: usize,
        is_written: bool,
        share: f64,
    ) -> usize {
        let known = self.by_buffer.entry(buffer).or_default();
        for &position in known.iter().rev().take(PATCHES_SEARCHED) {
            let patch = &mut self.all[position];
            let join =
                |(&a, &b): (&Span, &Span)| a.hull(b).filter(|hull| hull.halo() <= a.halo() + b.halo() + WIDEST_GAP);
            if let Some(hull) = patch.region.iter().zip(&region).map(join).collect() {
                (patch.region, patch.last_stage, patch.share) = (hull, stage, patch.share.max(share));
                return position;
            }
        }
        known.push(self.all.len());
        self.all.push(Patch { buffer, region, is_written, share, first_stage: stage, last_stage: stage, window: None });
        self.all.len() - 1
    }
}

impl Patch {
    /// The copy of a part of its region between its window and its array, in as few runs as both layouts allow.
    pub(crate) fn transfer(&self, window: BufferId, part: &[Span], arrays: &Arrays, frame: &Frame<'_>) -> Transfer {
        let (array, shape) = (&arrays[self.buffer], region::shape(part, frame.lengths));
        let whole = IndexMap::identity(&array.layout.shape);
        let [mut streamed, mut copy] = [self.buffer, window].map(|buffer| {
            frame.walk(arrays, part, &Reference { buffer, map: whole.clone(), part: Default::default() })
        });
        let (mut run_bytes, mut outer) = (array.storage.width(), array.order.clone());
        outer.retain(|axis| shape[*axis] > 1);
        while let Some(&axis) = outer.last()
            && [&streamed, &copy].iter().all(|walk| walk.outer_strides[axis] == run_bytes as isize)
        {
            run_bytes *= shape[axis];
            outer.pop();
        }
        for Walk { outer_strides, .. } in [&mut streamed, &mut copy] {
            *outer_strides = outer.iter().map(|&axis| outer_strides[axis]).collect::<Strides>();
        }
        Transfer { runs: outer.iter().map(|&axis| shape[axis]).collect::<Shape>(), run_bytes, streamed, window: copy }
    }
}
