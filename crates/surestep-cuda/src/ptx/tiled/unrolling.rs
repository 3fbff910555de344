//! How much of one thread's work on a cell is written out, and how much is a loop.
//!
//! Each index that is written out is a *slot*. Slots are a constant distance apart, so they share their addressing, and
//! their loads can all be in flight at once.

use surestep_plan::grid::Cell;
use surestep_plan::ir::{CHAINS, Shape, count, unravel};
use surestep_pointwise::primitive::Dataflow;

const MOST_SLOTS: usize = 32;
/// More would crowd the instruction cache, and take long to assemble.
const MOST_INSTRUCTIONS: usize = 2048;
/// About what a gather, a load or a store takes.
const OVERHEAD: usize = 8;

pub(super) struct Unrolling {
    /// For each axis, its slots in one round of its loop.
    pub(super) slots: Shape,
    /// About how many instructions they all take.
    pub(super) instructions: usize,
    /// No axis has a loop.
    pub(super) is_complete: bool,
}

impl Unrolling {
    pub(super) fn new(cell: &Cell, dataflow: Option<&Dataflow>) -> Self {
        let size = OVERHEAD + dataflow.map_or(0, |own| own.uniform.iter().filter(|&&is_uniform| !is_uniform).count());
        let indices: Shape = cell.axes.iter().map(|axis| axis.extent.div_ceil(axis.threads)).collect();
        let (mut slots, mut left) =
            (Shape::from_elem(1, indices.len()), (MOST_INSTRUCTIONS / size).clamp(1, MOST_SLOTS));
        if cell.stores.iter().any(|(_, fold)| fold.is_some()) {
            // Each slot must come to the same chain in every round.
            let chains = CHAINS / cell.axes[0].threads;
            slots[0] = indices[0].min((left / chains).max(1) * chains);
        } else {
            for (slots, &indices) in slots.iter_mut().zip(&indices) {
                *slots = indices.div_ceil(indices.div_ceil(left));
                left /= *slots;
            }
        }
        Self { instructions: size * count(&slots), is_complete: slots == indices, slots }
    }

    /// Each slot as its place along each axis, with the first moving fastest.
    pub(super) fn all(&self) -> impl Iterator<Item = Shape> {
        let reversed: Shape = self.slots.iter().rev().copied().collect();
        (0..count(&self.slots)).map(move |slot| unravel(slot, &reversed).into_iter().rev().collect())
    }
}
