//! One loop over one shape.

use std::sync::Arc;

use surestep_native::Kernel;
use surestep_pointwise::{NodeId, Storage};

use crate::function::Reduction;
use crate::layout::{Shape, Walk, count};

/// The most elements that a kernel is given at once where it cannot take whole arrays. A few such blocks fit in L1.
/// The order of every reduction depends on it.
pub(crate) const BLOCK: usize = 1024;
/// A reduction down columns adds up to `2^(LEVELS - 1)` blocks before it stores a partial result.
pub(crate) const LEVELS: usize = 7;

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
            1 => BLOCK,
            _ => (BLOCK / inner).max(1) << (LEVELS - 1),
        };
        Self { outer, extent, inner, leaf, leaves: extent.div_ceil(leaf).max(1) }
    }

    pub(crate) fn reducing(shape: &[usize], axis: Option<usize>, results: usize) -> Self {
        match axis {
            _ if shape.contains(&0) => Self::new(results, 0, 1),
            Some(axis) => Self::new(count(&shape[..axis]), shape[axis], count(&shape[axis + 1..])),
            None => Self::new(1, count(shape), 1),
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
    /// Where its first element lies.
    pub(crate) first: usize,
    /// `None` for a single value.
    pub(crate) walk: Option<Walk>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sink {
    /// `divisor` turns the last sums of a mean into the mean.
    Fold { reduction: Reduction, buffer: usize, divisor: Option<f64> },
    /// Notes the first offending elements of the judged value with this number.
    Judge(usize),
}

#[derive(Debug)]
pub(crate) struct Stage {
    pub(crate) kernel: Option<Arc<Kernel>>,
    pub(crate) shape: Shape,
    pub(crate) space: Space,
    pub(crate) reduces: bool,
    pub(crate) operands: Vec<Operand>,
    /// The buffer of each kernel output. One without goes to a block.
    pub(crate) results: Vec<Option<usize>>,
    /// With the position of the kernel parameter that each reads.
    pub(crate) sinks: Vec<(usize, Sink)>,
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) ending: &'static str,
}

impl Stage {
    pub(crate) fn walks(&self) -> impl Iterator<Item = (&Operand, &Walk)> {
        self.operands.iter().filter_map(|operand| Some((operand, operand.walk.as_ref()?)))
    }

    /// How many of its operands of this storage may have to be gathered.
    pub(crate) fn gathered(&self, storage: Storage) -> usize {
        self.walks().filter(|(operand, walk)| operand.storage == storage && !walk.is_contiguous()).count()
    }

    /// The blocks of numbers that one kernel call needs.
    pub(crate) fn blocks(&self) -> usize {
        self.gathered(Storage::F64) + self.results.iter().filter(|result| result.is_none()).count()
    }

    /// The blocks of numbers that hold unfinished reductions.
    pub(crate) fn accumulators(&self) -> usize {
        if self.space.inner > 1 { LEVELS * self.sinks.len() } else { 0 }
    }

    /// From one block to the next. The extra lines keep blocks from lying a whole number of pages apart.
    pub(crate) fn block_stride(&self) -> usize {
        self.space.len().min(BLOCK).next_multiple_of(8) + 24
    }

    /// Whether the kernel can be given whole arrays.
    pub(crate) fn is_direct(&self) -> bool {
        self.sinks.is_empty() && self.blocks() + self.gathered(Storage::Bool) == 0
    }

    /// Each buffer that it writes, and whether a reduction does.
    pub(crate) fn written(&self) -> impl Iterator<Item = (usize, bool)> {
        let folded = self
            .sinks
            .iter()
            .filter_map(|sink| if let Sink::Fold { buffer, .. } = sink.1 { Some((buffer, true)) } else { None });
        self.results.iter().flatten().map(|&buffer| (buffer, false)).chain(folded)
    }

    pub(crate) fn buffers_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        let folded = self
            .sinks
            .iter_mut()
            .filter_map(|sink| if let Sink::Fold { buffer, .. } = &mut sink.1 { Some(buffer) } else { None });
        self.operands
            .iter_mut()
            .map(|operand| &mut operand.buffer)
            .chain(self.results.iter_mut().flatten())
            .chain(folded)
    }

    /// A rough time on one thread.
    pub(crate) fn work_ns(&self) -> u64 {
        (self.space.len() as u64 / 16)
            .saturating_mul((self.operands.len() + self.results.len() + self.nodes.len()) as u64)
    }
}
