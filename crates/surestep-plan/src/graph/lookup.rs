//! Gathers and scatters, as lookups with one index for each element.

use surestep_ir::typed::Repeats;
use surestep_ir::{Coordinate, Function, IndexMap, Op, Reduction, Scalar, Shape, Storage, Strides, count};

use super::builder::Builder;
use super::reshape::Rearrangement;
use super::tensor::{Tensor, squeezed, with_unit_axes};
use super::{Check, Kind, Lookup, Strided};
use crate::encoding::{Encoded, Operate};

/// One read of a streamed table takes about as long as moving this many bytes.
const READ_BYTES: usize = 4096;

/// Indices into some axes of an array.
pub(super) struct Indices<'a> {
    /// The shape of the array.
    pub(super) array: &'a [usize],
    pub(super) axes: &'a [usize],
    /// One for each of those axes, all of one shape.
    pub(super) indices: &'a [Tensor],
    /// See [`Lookup::counts_back`]. It is true if there are several.
    pub(super) counts_back: bool,
}

/// A gather that is moved before elementwise work.
struct Gathering<'a> {
    indices: &'a Indices<'a>,
    is_made: bool,
}

impl Indices<'_> {
    fn other_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.array.len()).filter(|axis| !self.axes.contains(axis))
    }

    /// The shape of what they select.
    fn selected(&self) -> Shape {
        self.indices[0].shape.iter().copied().chain(self.other_axes().map(|axis| self.array[axis])).collect()
    }

    /// Something with the shape of the indices, repeated for all that each selects.
    fn spread(&self, tensor: &Tensor) -> Tensor {
        tensor.view(self.selected(), &IndexMap::identity(&tensor.shape))
    }
}

impl Rearrangement for Gathering<'_> {
    fn as_view(&self, tensor: &Tensor) -> Option<Tensor> {
        let Indices { array, axes, indices, .. } = self.indices;
        let mut map: IndexMap = array.iter().map(|_| Coordinate::fixed(0)).collect();
        for (position, axis) in self.indices.other_axes().enumerate() {
            map[axis] = Coordinate::range(0, 1, array[axis], indices[0].shape.len() + position);
        }
        axes.iter().all(|&axis| !tensor.follows(axis)).then(|| tensor.view(self.indices.selected(), &map))
    }

    /// An operand that is broadcast may have no more elements than are chosen. It is then cheaper to store.
    fn looks_into(&self, len: usize) -> bool {
        count(&self.indices.selected()) < len
    }

    fn apply(&mut self, builder: &mut Builder, tensor: &Tensor) -> Option<Tensor> {
        self.is_made = true;
        builder.through_memory(tensor, |builder, plain| Some(builder.gather_plain(plain, self.indices)))
    }
}

impl Builder {
    pub(super) fn gather(&mut self, source: &Tensor, indices: &Indices<'_>) -> Tensor {
        let (shape, mut gathering) = (indices.selected(), Gathering { indices, is_made: false });
        if shape.contains(&0) || source.shape.contains(&0) {
            self.require_in_range(indices);
            return self.filled(Scalar::zero(self.storage(source)), &shape);
        }
        // Computing only the chosen elements saves storing all the others.
        let is_sparse = count(&shape) <= count(&source.shape) / 2;
        let moved = if is_sparse { self.rearrange_operands(source, &mut gathering) } else { None };
        let mut gathered = moved.or_else(|| gathering.apply(self, source)).expect("anything can be a table");
        if !gathering.is_made {
            self.require_in_range(indices);
        }
        for index in indices.indices {
            if self.can_be_tainted(index) {
                let flag = self.apply(Function::IsTainted, &[index]);
                gathered = self.apply(Function::WithTaint, &[&gathered, &indices.spread(&flag)]);
            }
        }
        gathered
    }

    fn gather_plain(&mut self, table: &Tensor, indices: &Indices<'_>) -> Tensor {
        let storage = self.storage(table);
        let is_counter = *self.owner_kind(table) == Kind::Counter;
        let reads = count(&indices.indices[0].shape).saturating_mul(READ_BYTES);
        // A source gives only whole elements.
        let is_slow = reads > self.value(table).len() * storage.width() || self.is_part_of_complex_input(table);
        let must_be_kept = is_counter || self.is_streamed(table) && is_slow;
        let table = if must_be_kept { self.set_aside(table) } else { table.clone() };
        let lookup = self.lookup(&table, indices);
        self.add(Kind::Gather(Box::new(lookup)), storage, &indices.selected())
    }

    pub(super) fn scatter(
        &mut self,
        repeats: Repeats,
        base: &Tensor,
        values: &Tensor,
        indices: &Indices<'_>,
    ) -> Tensor {
        if values.shape.contains(&0) || base.shape.contains(&0) {
            self.require_in_range(indices);
            return base.clone();
        }
        let encoding = self.encoding_of([base, values]);
        let (old, new) = (self.encode(encoding, base), self.encode(encoding, values));
        let data = self.scatter_plain(repeats, &old.data, &new.data, indices);
        // Truth values add by *or*.
        let flag = old.flag.zip(new.flag).map(|(old, new)| self.scatter_plain(repeats, &old, &new, indices));
        let mut result = self.decode(encoding, Encoded { data, flag });
        if repeats == Repeats::Add {
            let terms = count(&values.shape) + 1;
            let add = |builder: &mut Self, own: &[Tensor]| builder.scatter_plain(repeats, &own[0], &own[1], indices);
            result = self.with_overflow_taint(result, Reduction::Sum, &[base.clone(), values.clone()], terms, add);
        }
        result
    }

    fn scatter_plain(&mut self, repeats: Repeats, base: &Tensor, values: &Tensor, indices: &Indices<'_>) -> Tensor {
        let (space, values) = (&values.shape, self.addressable(values));
        // Values and indices that are views of the base would change on the way.
        let mut apart = |tensor: &Tensor| {
            let is_of_base = self.graph.owner(tensor.operand.value) == self.graph.owner(base.operand.value);
            if is_of_base { self.set_aside(tensor) } else { tensor.clone() }
        };
        let (values, own): (_, Vec<_>) = (apart(&values), indices.indices.iter().map(&mut apart).collect());
        let indices = Indices { indices: &own, ..*indices };
        // The copy comes last, so that all else that reads the base is before it.
        let mut lookup = self.lookup_at(Strided::row_major(base.operand.value, &base.shape), &indices);
        lookup.table.value = self.copy(base).operand.value;
        let (lookup, values) = (Box::new(lookup), values.operand_for(space));
        self.push(Kind::Scatter { lookup, space: squeezed(space), values, repeats }, self.storage(base), &base.shape)
    }

    fn lookup(&mut self, table: &Tensor, indices: &Indices<'_>) -> Lookup {
        let table = self.strided(table);
        self.lookup_at(table, indices)
    }

    /// `table` has a stride for each axis of the array.
    fn lookup_at(&mut self, table: Strided, indices: &Indices<'_>) -> Lookup {
        let (shape, mut offset) = (indices.selected(), table.offset);
        let (index, extent, stride) = if let (&[axis], [index]) = (indices.axes, indices.indices) {
            (self.untainted(index), indices.array[axis], table.strides[axis])
        } else {
            // Several indices become one, which counts from the lowest element that they can come to.
            let reach = |&axis: &usize| (indices.array[axis] as isize - 1) * table.strides[axis];
            let lowest: isize = indices.axes.iter().map(|axis| reach(axis).min(0)).sum();
            offset = offset.wrapping_add_signed(lowest);
            let extent = 1 + indices.axes.iter().map(|axis| reach(axis).unsigned_abs()).sum::<usize>();
            (self.flat_index(indices, &table.strides, -lowest), extent, 1)
        };
        let index = self.addressable(&index);
        let mut strides = Strides::from_elem(0, indices.indices[0].shape.len());
        strides.extend(indices.other_axes().map(|axis| table.strides[axis]));
        let kept = with_unit_axes(&shape);
        let strides =
            strides.into_iter().zip(kept.iter()).filter(|(_, own)| !own.is_fixed()).map(|(by, _)| by).collect();
        let (table, index) = (Strided { offset, strides, ..table }, indices.spread(&index).operand_for(&shape));
        Lookup { table, index, counts_back: indices.counts_back, extent, stride, is_checked: self.checks }
    }

    /// `start` plus each index times its stride, or a number past any extent where one of them is out of range.
    fn flat_index(&mut self, indices: &Indices<'_>, strides: &[isize], start: isize) -> Tensor {
        use surestep_ir::Fold::{Add, Multiply};
        let mut flat = self.parameter(start as i64);
        for (&axis, index) in indices.axes.iter().zip(indices.indices) {
            let (index, stride) =
                (self.counted_from_start(index, indices.array[axis]), self.parameter(strides[axis] as i64));
            let term = self.apply(Function::Combine(Multiply), &[&index, &stride]);
            flat = self.apply(Function::Combine(Add), &[&flat, &term]);
        }
        let (are_in_range, outside) = (self.are_in_range(indices), self.constant(i64::MAX));
        self.apply(Op::Where, &[&are_in_range, &flat, &outside])
    }

    fn counted_from_start(&mut self, index: &Tensor, extent: usize) -> Tensor {
        let (index, extent) = (self.untainted(index), self.parameter(extent as i64));
        let is_negative = self.apply_with(Op::Less, &index, 0);
        let from_end = self.apply(Function::Combine(surestep_ir::Fold::Add), &[&index, &extent]);
        self.apply(Op::Where, &[&is_negative, &from_end, &index])
    }

    fn are_in_range(&mut self, indices: &Indices<'_>) -> Tensor {
        let mut all = None;
        for (&axis, index) in indices.axes.iter().zip(indices.indices) {
            // Without its sign, a negative number is past any extent.
            let from_start = self.counted_from_start(index, indices.array[axis]);
            let (unsigned, extent) = (self.cast(&from_start, Storage::U64), self.parameter(indices.array[axis] as u64));
            let own = self.apply(Op::Less, &[&unsigned, &extent]);
            all = Some(all.map_or(own.clone(), |earlier| self.apply(Op::And, &[&earlier, &own])));
        }
        all.expect("there is an index")
    }

    /// For indices that no lookup checks.
    pub(super) fn require_in_range(&mut self, indices: &Indices<'_>) {
        if self.checks && !indices.indices[0].shape.contains(&0) {
            let holds = self.are_in_range(indices);
            self.publish(None, &[holds.unbroadcast()], Check::Truth);
        }
    }

    pub(super) fn untainted(&mut self, tensor: &Tensor) -> Tensor {
        if self.graph.follows_taint { self.operate(Function::Untainted, &[tensor]) } else { tensor.clone() }
    }
}
