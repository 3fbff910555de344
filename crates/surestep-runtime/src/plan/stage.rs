//! One loop over one shape.

use std::sync::Arc;

use surestep_native::Kernel;
use surestep_pointwise::{NodeId, Part, Storage};

use crate::function::Reduction;
use crate::fuse::Compiled;
use crate::layout::{Shape, Walk, count};

/// The most elements that a kernel is given at once where it cannot take whole arrays. A few such blocks fit in L1.
/// The order of every reduction depends on it.
pub(crate) const BLOCK: usize = 1024;
/// A rough time to read, write or fold one element.
const MOVE_NS: f64 = 0.1;
/// From this length, a row gets blocks of its own.
pub(crate) const LONG_ROW: usize = BLOCK / 2;
/// A reduction down columns adds up at least this many blocks before it stores a partial result.
const LEAST_LEAF_BLOCKS: usize = 64;
/// It adds up more where that keeps it to this many partial results, or else to [`FEWEST_LEAVES`] rows of them.
const MOST_PARTIALS: usize = 1 << 18;
const FEWEST_LEAVES: usize = 32;

/// How many blocks of `f64`s take one of this storage.
pub(crate) fn blocks_for(storage: Storage) -> usize {
    storage.width().div_ceil(8)
}

/// A shape as `[outer, extent, inner]`, with the middle axis reduced. An elementwise loop has only `outer`.
///
/// It is run in *units*, each of which reduces up to `leaf` steps of the middle axis to `inner` results.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Space {
    pub(crate) outer: usize,
    pub(crate) extent: usize,
    pub(crate) inner: usize,
    pub(crate) leaf: usize,
    pub(crate) leaves: usize,
}

impl Space {
    pub(crate) fn new(outer: usize, extent: usize, inner: usize) -> Self {
        let leaf = match inner {
            _ if extent * inner <= BLOCK => extent.max(1),
            1 if extent <= BLOCK * MOST_PARTIALS => BLOCK,
            _ => {
                let (rows, leaves) = ((BLOCK / inner).max(1), (MOST_PARTIALS / inner).max(FEWEST_LEAVES));
                rows * extent.div_ceil(rows * leaves).next_power_of_two().max(LEAST_LEAF_BLOCKS)
            }
        };
        Self { outer, extent, inner, leaf, leaves: extent.div_ceil(leaf).max(1) }
    }

    pub(crate) fn reducing(shape: &[usize], (first, end): (u8, u8), results: usize) -> Self {
        let (first, end) = (first.into(), end.into());
        if shape.contains(&0) {
            return Self::new(results, 0, 1);
        }
        Self::new(count(&shape[..first]), count(&shape[first..end]), count(&shape[end..]))
    }

    /// Whether a unit takes more than one block.
    pub(crate) fn has_large_units(self) -> bool {
        self.leaf * self.inner > BLOCK
    }

    /// The blocks that one reduction keeps while it works through a unit.
    pub(crate) fn levels(self) -> usize {
        match self.inner {
            _ if self.has_large_units() => self.leaf.div_ceil((BLOCK / self.inner).max(1)).ilog2() as usize + 1,
            1 => 0,
            _ => 1,
        }
    }

    pub(crate) fn len(self) -> usize {
        self.outer * self.extent * self.inner
    }

    pub(crate) fn units(self) -> usize {
        self.outer * self.leaves
    }

    /// The first element of a unit.
    #[inline]
    pub(crate) fn element_at(self, unit: usize) -> usize {
        if self.leaves == 1 {
            return unit * self.extent * self.inner;
        }
        (unit / self.leaves * self.extent + unit % self.leaves * self.leaf) * self.inner
    }
}

#[derive(Debug)]
pub(crate) struct Operand {
    pub(crate) buffer: usize,
    pub(crate) storage: Storage,
    pub(crate) part: Part,
    /// Where its first element lies.
    pub(crate) first: usize,
    /// `None` for a single value.
    pub(crate) walk: Option<Walk>,
    /// The window of the loop that it is read through, if it is not read where it lies.
    pub(crate) window: Option<usize>,
    /// Whether [`Stage::by_rows`] takes it as a scalar.
    pub(crate) is_level: bool,
}

/// Where a kernel writes one of its outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination {
    Buffer(usize),
    Block(Storage),
}

impl Destination {
    pub(crate) fn buffer(self) -> Option<usize> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }
}

/// Where a block goes that the kernel has made.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Drain {
    /// `divisor` turns the last sums of a mean into the mean.
    Fold { reduction: Reduction, buffer: usize, divisor: Option<f64> },
    /// Notes the first offending elements of the judged value with this number.
    Judge(usize),
    /// Into a streamed output, through one of the loop's outboxes.
    Emit { buffer: usize, outbox: usize },
}

impl Drain {
    /// The buffer that it writes, and whether by a reduction.
    pub(crate) fn written(&self) -> Option<(usize, bool)> {
        match *self {
            Self::Fold { buffer, .. } => Some((buffer, true)),
            Self::Emit { buffer, .. } => Some((buffer, false)),
            Self::Judge(_) => None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Stage {
    pub(crate) code: Option<Arc<Compiled>>,
    /// For a block within one long row, a kernel that takes each operand which is level along that row as a scalar.
    pub(crate) by_rows: Option<(usize, Arc<Kernel>)>,
    /// Whether it goes through an array that is too large for a core's cache.
    pub(crate) is_far: bool,
    pub(crate) shape: Shape,
    pub(crate) space: Space,
    pub(crate) reduces: bool,
    /// The units in each row of its loop.
    pub(crate) row_units: usize,
    pub(crate) operands: Vec<Operand>,
    pub(crate) results: Vec<Destination>,
    /// With the position of the kernel parameter that each reads.
    pub(crate) drains: Vec<(usize, Drain)>,
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) ending: &'static str,
}

impl Stage {
    /// The unit at which a row of its loop starts.
    #[inline]
    pub(crate) fn unit_at(&self, row: usize) -> usize {
        (row * self.row_units).min(self.space.units())
    }

    pub(crate) fn walks(&self) -> impl Iterator<Item = (&Operand, &Walk)> {
        self.operands.iter().filter_map(|operand| Some((operand, operand.walk.as_ref()?)))
    }

    /// Sets [`by_rows`](Self::by_rows), if that saves filling a block with one value.
    pub(super) fn find_level_operands(&mut self) {
        let is_drained = |position: usize| self.drains.iter().any(|drain| drain.0 == position);
        let row_of = |operand: &Operand| match (operand.walk.as_ref()?.axes[0], operand.storage, operand.window) {
            ((row @ LONG_ROW.., 0), Storage::F64, None) => Some(row),
            _ => None,
        };
        let rows =
            self.operands.iter().enumerate().filter_map(|(position, operand)| Some((position, row_of(operand)?)));
        let (positions, rows): (Vec<_>, Vec<_>) = rows.filter(|row| !is_drained(row.0)).unzip();
        let (Some(code), Some(row)) = (&self.code, rows.into_iter().min()) else { return };
        positions.iter().for_each(|&position| self.operands[position].is_level = true);
        self.by_rows = code.with_scalars(positions).map(|kernel| (row, kernel));
    }

    /// The blocks that one kernel call needs: for operands that may have to be gathered, and for results to drain.
    pub(crate) fn blocks(&self) -> usize {
        let gathered = self.walks().filter(|(operand, walk)| operand.window.is_none() && !walk.is_contiguous());
        let drained = self.results.iter().filter_map(|result| match *result {
            Destination::Block(storage) => Some(storage),
            Destination::Buffer(_) => None,
        });
        gathered.map(|(operand, _)| operand.storage).chain(drained).map(blocks_for).sum()
    }

    /// The blocks that hold unfinished reductions.
    pub(crate) fn accumulators(&self) -> usize {
        self.space.levels() * self.drains.len()
    }

    /// From one block to the next. The extra lines keep blocks from lying a whole number of pages apart.
    pub(crate) fn block_stride(&self) -> usize {
        self.space.len().min(BLOCK).next_multiple_of(8) + 24
    }

    /// Whether the kernel can be given whole arrays.
    pub(crate) fn is_direct(&self) -> bool {
        self.drains.is_empty() && self.blocks() == 0 && self.operands.iter().all(|operand| operand.window.is_none())
    }

    /// Each buffer that it writes, and whether a reduction does.
    pub(crate) fn written(&self) -> impl Iterator<Item = (usize, bool)> {
        let drained = self.drains.iter().filter_map(|drain| drain.1.written());
        self.results.iter().filter_map(|result| Some((result.buffer()?, false))).chain(drained)
    }

    pub(crate) fn buffers_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        let drained = self.drains.iter_mut().filter_map(|drain| match &mut drain.1 {
            Drain::Fold { buffer, .. } | Drain::Emit { buffer, .. } => Some(buffer),
            Drain::Judge(_) => None,
        });
        self.operands
            .iter_mut()
            .map(|operand| &mut operand.buffer)
            .chain(
                self.results
                    .iter_mut()
                    .filter_map(|result| if let Destination::Buffer(buffer) = result { Some(buffer) } else { None }),
            )
            .chain(drained)
    }

    /// A rough time on one thread.
    pub(crate) fn work_ns(&self) -> u64 {
        let moves = self.walks().count() + self.results.len() + self.drains.len();
        let arithmetic = self.code.as_ref().map_or(0.0, |code| code.kernel.ns_per_element());
        (self.space.len() as f64 * (arithmetic + moves as f64 * MOVE_NS)) as u64
    }
}
