//! A box of indices with the accesses that go through it, and ways to rearrange its axes.

use surestep_ir::{BLOCK, CHAINS, Shape, Storage};
use surestep_pointwise::nest::{Effect, Locality, MAX_FIXED_STEP};

use crate::Walk;
use crate::cost::{LANES, VECTOR_BYTES};

/// Up to this many columns, all chains of a fold fit in the innermost cache. Wider rows go through one chain at a time.
pub(super) const WIDEST_INTERLEAVED: usize = 160;
const PAGE_BYTES: usize = 4096;
/// Only this many accesses are searched for neighbours, which keeps planning linear.
const MOST_COMPARED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Load,
    Store(Effect),
    Prefetch,
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    /// It has an outer stride for each axis of the space.
    pub(super) walk: Walk,
    pub(super) storage: Storage,
    pub(super) purpose: Purpose,
    pub(super) locality: Locality,
    /// How far the result of a fold moves from one block to the next.
    pub(super) block_stride: isize,
}

/// The loads come first, and then the stores, each in the order of the formula's.
#[derive(Clone, Debug)]
pub(super) struct Space {
    pub(super) extents: Shape,
    pub(super) accesses: Vec<Access>,
    /// An axis that stays as it is.
    pub(super) folded_axis: Option<usize>,
}

impl Access {
    /// In bytes.
    pub(super) fn stride(&self, axis: usize) -> isize {
        self.walk.outer_strides[axis]
    }

    /// In elements.
    pub(super) fn step(&self, axis: usize) -> isize {
        self.stride(axis) / self.storage.width() as isize
    }

    pub(super) fn is_folded(&self) -> bool {
        matches!(self.purpose, Purpose::Store(effect) if effect != Effect::Store)
    }
}

impl Space {
    /// The elements in a vector of the widest type that it loads or stores, but no more than there are chains.
    pub(super) fn lanes(&self) -> usize {
        let widest = self.accesses.iter().map(|access| access.storage.width()).max().unwrap_or(1);
        (VECTOR_BYTES / widest).min(CHAINS)
    }

    /// Adds an axis, with a stride for each access, and gives its position.
    pub(super) fn add_axis(&mut self, extent: usize, stride: impl Fn(&Access) -> isize) -> usize {
        for access in &mut self.accesses {
            let stride = stride(access);
            access.walk.outer_strides.push(stride);
        }
        self.extents.push(extent);
        self.extents.len() - 1
    }

    fn remove_axis(&mut self, axis: usize) {
        self.extents.remove(axis);
        for access in &mut self.accesses {
            access.walk.outer_strides.remove(axis);
        }
        self.folded_axis = self.folded_axis.map(|folded| folded - usize::from(folded > axis));
    }

    /// Cuts an axis into groups of `len`: the whole groups, with a new last axis that counts them, and then what is left.
    /// From one group to the next, an access moves by `stride`.
    pub(super) fn split(&self, axis: usize, len: usize, stride: impl Fn(&Access) -> isize) -> Vec<Self> {
        let (groups, rest, mut pieces) = (self.extents[axis] / len, self.extents[axis] % len, Vec::new());
        for (first, groups, len) in [(0, groups, len), (groups, 1, rest)] {
            if groups * len > 0 {
                let mut piece = self.clone();
                for access in &mut piece.accesses {
                    access.walk.start += first as isize * stride(access);
                }
                piece.extents[axis] = len;
                piece.add_axis(groups, &stride);
                pieces.push(piece);
            }
        }
        pieces
    }

    /// Whether every access takes `outer` as just more of `inner`.
    pub(super) fn continues(&self, outer: usize, inner: usize) -> bool {
        let extent = self.extents[inner] as isize;
        self.accesses.iter().all(|access| access.stride(inner).checked_mul(extent) == Some(access.stride(outer)))
    }

    /// Leaves as few axes as the strides allow.
    pub(super) fn merge_axes(&mut self) {
        for axis in (0..self.extents.len()).rev() {
            if self.extents[axis] == 1 && Some(axis) != self.folded_axis {
                self.remove_axis(axis);
            }
        }
        loop {
            let axes = || (0..self.extents.len()).filter(|&axis| Some(axis) != self.folded_axis);
            let mut pairs = axes().flat_map(|outer| axes().map(move |inner| (outer, inner)));
            let Some((outer, inner)) = pairs.find(|&(outer, inner)| outer != inner && self.continues(outer, inner))
            else {
                return;
            };
            self.extents[inner] *= self.extents[outer];
            self.remove_axis(outer);
        }
    }

    /// Another axis along which an access that is strided along `lanes` is contiguous, so that it can be loaded in squares.
    pub(super) fn transposed_axis(&self, lanes: usize) -> Option<usize> {
        let is_strided = |access: &&Access| access.step(lanes).abs() > MAX_FIXED_STEP.into();
        let strided = self.accesses.iter().filter(is_strided).filter(|access| access.purpose != Purpose::Prefetch);
        let suits = |&axis: &usize| {
            self.extents[axis] >= self.lanes()
                && strided.clone().all(|access| access.purpose == Purpose::Load && access.step(axis) == 1)
        };
        let is_wanted = strided.clone().next().is_some() && !self.accesses.iter().any(Access::is_folded);
        (0..self.extents.len()).filter(|_| is_wanted).find(suits)
    }

    /// For each element, the work of starting and joining the chains of its folds.
    fn joining_cost(&self, lanes: usize) -> f64 {
        let Some(axis) = self.folded_axis else { return 0.0 };
        let folds = self.accesses.iter().filter(|access| access.is_folded()).count();
        let per_result = if axis == lanes { 2 * LANES } else { 4 * CHAINS / self.lanes() };
        (folds * per_result) as f64 / self.extents[axis].min(BLOCK) as f64
    }

    /// Whether a fold across rows can take a row for each of its chains as one long row.
    pub(super) fn joins_rows(&self, lanes: usize) -> bool {
        let Some(axis) = self.folded_axis.filter(|&axis| axis != lanes) else { return false };
        let columns = self.extents[lanes];
        let mut elementwise = self.accesses.iter().filter(|access| !access.is_folded());
        columns <= WIDEST_INTERLEAVED
            && elementwise.all(|access| access.stride(axis) == columns as isize * access.stride(lanes))
    }

    /// How many accesses lie within one step of this one. They share whole vectors of records.
    fn fields_beside(&self, access: &Access, lanes: usize) -> usize {
        let is_beside = |other: &&Access| {
            (other.walk.buffer, other.purpose) == (access.walk.buffer, access.purpose)
                && other.walk.start.abs_diff(access.walk.start) < access.stride(lanes).unsigned_abs()
        };
        self.accesses.iter().take(MOST_COMPARED).filter(is_beside).count().max(1)
    }

    /// The instructions for one vector of an access.
    fn access_cost(&self, access: &Access, lanes: usize, is_transposed: bool) -> usize {
        let step = access.step(lanes).unsigned_abs();
        let (is_fixed, vector) = (step <= MAX_FIXED_STEP as usize, self.lanes());
        // Each lane is then in a page of its own.
        let far_apart = if access.stride(lanes).unsigned_abs() >= PAGE_BYTES { 2 } else { 1 };
        match access.purpose {
            Purpose::Prefetch => 0,
            _ if access.is_folded() && Some(lanes) == self.folded_axis => 1,
            // Chains in memory are loaded and stored.
            _ if access.is_folded() => 3,
            _ if step <= 1 => 1,
            Purpose::Load if is_fixed => {
                (2 * step.min(vector) / self.fields_beside(access, lanes)).max(1 + step.min(4))
            }
            Purpose::Load if is_transposed => 4,
            Purpose::Load => 3 * vector * far_apart,
            Purpose::Store(_) if is_fixed && self.fields_beside(access, lanes) >= step => 1 + step.min(vector),
            Purpose::Store(_) => 4 * vector * far_apart,
        }
    }

    /// The axis to put the lanes along, for a formula of this cost. `None` if there is no axis.
    pub(super) fn best_lane_axis(&self, cost: u32) -> Option<usize> {
        let per_element = |lanes: usize| {
            let is_transposed = self.transposed_axis(lanes).is_some();
            let accesses: usize =
                self.accesses.iter().map(|access| self.access_cost(access, lanes, is_transposed)).sum();
            let extent = self.extents[lanes] * if self.joins_rows(lanes) { CHAINS } else { 1 };
            // A short row takes one or two vectors that are partly filled.
            let iterations =
                if extent < self.lanes() { extent.count_ones().min(2) as usize } else { extent.div_ceil(self.lanes()) }
                    as f64;
            let starting_a_row = (8 + 2 * self.accesses.len()) as f64;
            (iterations * (f64::from(cost) + accesses as f64) + starting_a_row) / extent as f64
                + self.joining_cost(lanes)
        };
        (0..self.extents.len())
            .map(|axis| (per_element(axis), axis))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|best| best.1)
    }
}
