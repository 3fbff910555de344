//! Follows a taint back through arrays of indices, which are known to be in range.

use surestep_ir::typed::{Repeats, ValueId};
use surestep_ir::{Coordinate, Function, IndexMap, Op, Shape, count};

use super::Inquiry;
use super::trace::Cell;
use crate::StepError;

impl Inquiry<'_> {
    /// A tainted index of this element of a gather, or else the element that it takes.
    pub(super) fn behind_gather(
        &mut self,
        axes: &[usize],
        operands: &[ValueId],
        index: &[usize],
    ) -> Result<Cell, StepError> {
        let (source, indices) = (operands[0], &operands[1..]);
        let (outer, inner) = index.split_at(self.program[indices[0]].shape.len());
        let wanted: Vec<Cell> = indices.iter().map(|&indices| (indices, outer.into())).collect();
        let chosen = self.elements(&wanted)?;
        if let Some(position) = chosen.iter().position(|index| index.is_tainted) {
            return Ok(wanted[position].clone());
        }
        let (mut source_index, mut inner) = (Shape::new(), inner.iter());
        for (axis, &extent) in self.program[source].shape.iter().enumerate() {
            source_index.push(match axes.iter().position(|&own| own == axis) {
                Some(position) => (chosen[position].value.bits as i64).rem_euclid(extent as i64) as usize,
                None => *inner.next().expect("a gather keeps its source's other axes"),
            });
        }
        Ok((source, source_index))
    }

    /// The first tainted element that this one of a scatter is made of. `None` if it is only their sum that is tainted.
    pub(super) fn behind_scatter(
        &mut self,
        repeats: Repeats,
        axes: &[usize],
        operands: &[ValueId],
        index: &Shape,
    ) -> Result<Option<Cell>, StepError> {
        let (base, values, indices) = (operands[0], operands[1], &operands[2..]);
        let outer = self.program[indices[0]].shape.clone();
        if count(&outer) == 0 {
            return Ok(Some((base, index.clone())));
        }
        let hits = self.hits(base, axes, indices, index);
        let inner: Shape = (0..index.len()).filter(|axis| !axes.contains(axis)).map(|axis| index[axis]).collect();
        let in_values = |outer: Shape| (values, outer.into_iter().chain(inner.clone()).collect());

        if repeats == Repeats::Replace {
            let backward = self.program.reversed(hits);
            let Some(from_end) = self.first_true(backward)? else { return Ok(Some((base, index.clone()))) };
            return Ok(Some(in_values(outer.iter().zip(from_end).map(|(extent, back)| extent - 1 - back).collect())));
        }
        if self.elements(&[(base, index.clone())])?[0].is_tainted {
            return Ok(Some((base, index.clone())));
        }
        let fixed = inner.iter().map(|&position| Coordinate::fixed(position));
        let terms =
            self.program.view(values, IndexMap::identity(&outer).iter().copied().chain(fixed).collect(), &outer);
        let taints = self.program.is_tainted(terms);
        let tainted_hits = self.program.apply(Op::And, &[hits, taints]);
        Ok(self.first_true(tainted_hits)?.map(in_values))
    }

    /// Which elements of `indices` lead to the element of `base` at `index`.
    fn hits(&mut self, base: ValueId, axes: &[usize], indices: &[ValueId], index: &[usize]) -> ValueId {
        let mut all = self.program.constant(true, base);
        for (&axis, &indices) in axes.iter().zip(indices) {
            let (position, extent) = (index[axis] as i64, self.program[base].shape[axis] as i64);
            let indices = self.program.apply(Function::Untainted, &[indices]);
            let spellings =
                [position, position - extent].map(|spelling| self.program.compare(indices, Op::Equal, spelling));
            let either = self.program.apply(Op::Or, &spellings);
            all = self.program.apply(Op::And, &[all, either]);
        }
        all
    }
}
