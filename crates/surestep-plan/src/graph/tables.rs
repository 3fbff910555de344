//! Lays out a small operand for the lanes of the loop that reads it many times.
//!
//! In `((x[:, None] - c)**2).sum(axis=2)` the short last axis is written out, and the lanes go along the rows of `c`. Each
//! load from `c` would then have gaps, for every row of `x` again.

use surestep_ir::count;

use super::builder::Builder;
use super::reshape::Rearrangement;
use super::tensor::Tensor;

/// A copy that is read this many times costs next to nothing.
const FEWEST_READS: usize = 32;
/// The most elements in a copy.
const LARGEST_TABLE: usize = 64 << 10;

/// Changes no element.
struct Transposing {
    written_out: usize,
    lanes: usize,
}

impl Rearrangement for Transposing {
    fn as_view(&self, tensor: &Tensor) -> Option<Tensor> {
        (!tensor.follows(self.written_out) || !tensor.follows(self.lanes)).then(|| tensor.clone())
    }

    fn apply(&mut self, builder: &mut Builder, tensor: &Tensor) -> Option<Tensor> {
        let (own, value) = (tensor.clone().unbroadcast(), builder.value(tensor));
        let len = count(&own.shape);
        let has_gaps = value.order.last().is_some_and(|&fastest| own.operand.map[fastest].axis == self.written_out);
        if !has_gaps || !value.kind.is_given() || len > LARGEST_TABLE.min(count(&tensor.shape) / FEWEST_READS) {
            return Some(tensor.clone());
        }
        let copy = builder.copy(&own);
        let written_out = own.shape[..self.written_out].iter().filter(|&&extent| extent != 1).count();
        let value = builder.value_mut(&copy);
        value.order.sort_by_key(|&axis| axis != written_out);
        Some(copy.broadcast(&tensor.shape))
    }
}

impl Builder {
    /// The same tensor, for a reduction that writes out this axis.
    pub(super) fn with_small_tables_transposed(&mut self, tensor: &Tensor, written_out: usize) -> Tensor {
        let mut others = (0..tensor.shape.len()).filter(|&axis| axis != written_out && tensor.shape[axis] > 1);
        // With one other axis, an operand that has both is not broadcast.
        let (Some(lanes), Some(_)) = (others.next_back(), others.next_back()) else { return tensor.clone() };
        if !self.graph.target.has_vectors || tensor.shape[lanes] < crate::cost::LANES {
            return tensor.clone();
        }
        self.rearrange_operands(tensor, &mut Transposing { written_out, lanes }).unwrap_or_else(|| tensor.clone())
    }
}
