//! Concatenation and assignment to a slice, as pieces that the loop of their user is cut into.

use surestep_ir::{Coordinate, IndexMap, MAX_RANK, Shape, count};

use super::builder::Builder;
use super::tensor::{Tensor, slice};
use super::{Kind, Operand, Piece};
use crate::bounds::{self, Bounds};

/// After this many assignments in a row, a small one is better made in place.
const LONGEST_CHAIN: usize = 8;
/// A slice is small if the array is this many times its size.
const SMALL_SLICE: usize = 4;
/// Longer steps pick too little of an array to be worth a pass over all of it.
const LARGEST_GROUP: isize = 4;
/// A view looks through no join with more pieces, which keeps planning linear.
const MOST_SEARCHED: usize = 64;

impl Builder {
    /// A view of a tensor. If it is a minor part of a join and lies in one piece, it is a view of that piece. The shifted
    /// views of a stencil stay with the join, so that only one value has to be stored for them all.
    pub(super) fn view(&self, tensor: &Tensor, (shape, map): (Shape, IndexMap)) -> Tensor {
        let mut view = tensor.view(shape, &map);
        for _ in 0..LONGEST_CHAIN {
            let Kind::Join(pieces) = &self.value(&view).kind else { break };
            if count(&view.shape) > self.value(&view).len() / 2 {
                break;
            }
            let all = bounds::whole(&view.shape);
            let holds_all =
                |piece: &&Piece| bounds::preimage(&view.operand.map, &piece.bounds, &all) == Some(all.clone());
            let Some(Piece { operand, .. }) = pieces.iter().take(MOST_SEARCHED).find(holds_all) else { break };
            view.operand = Operand { value: operand.value, map: operand.map.after(&view.operand.map) };
        }
        view
    }

    /// The parts one after another along an axis, in this shape.
    pub(super) fn concatenate(&mut self, shape: &[usize], axis: usize, parts: &[Tensor]) -> Tensor {
        let (mut pieces, mut start) = (Vec::with_capacity(parts.len()), 0);
        for part in parts.iter().filter(|part| part.shape[axis] > 0) {
            let (mut bounds, mut map) = (bounds::whole(shape), IndexMap::identity(shape));
            bounds[axis] = start..start + part.shape[axis];
            map[axis].start = start.wrapping_neg();
            start = bounds[axis].end;
            pieces.push((bounds, part.view(shape.into(), &map)));
        }
        self.join(shape, pieces)
    }

    /// `x[i + j]` at `[i, j]`, as slices side by side.
    pub(super) fn stack_windows(&mut self, tensor: &Tensor, axis: usize, shape: &[usize]) -> Tensor {
        let (&len, outer) = shape.split_last().expect("windows have an axis of their own");
        let column_shape: Shape = outer.iter().copied().chain([1]).collect();
        let column =
            |start| self.view(tensor, slice(&tensor.shape, axis, start, 1, shape[axis])).with_shape(&column_shape);
        let columns: Vec<_> = (0..len).map(column).collect();
        self.concatenate(shape, outer.len(), &columns)
    }

    /// `base`, with `value` at the elements that `map` gives.
    pub(super) fn update(&mut self, base: &Tensor, map: &IndexMap, value: &Tensor) -> Tensor {
        let is_small = SMALL_SLICE.saturating_mul(count(&value.shape)) <= count(&base.shape);
        match as_piece(&base.shape, map, value) {
            Some((bounds, piece)) if !(is_small && self.is_better_changed_in_place(base)) => {
                let others = bounds::around(&base.shape, &bounds).into_iter().map(|other| (other, base.clone()));
                let pieces = std::iter::once((bounds, piece)).chain(others).collect();
                self.join(&base.shape, pieces)
            }
            _ => self.write(Some(base), &base.shape, &[vec![(map.clone(), value.clone())]]),
        }
    }

    /// Whether it is in memory that this graph may change, or is the end of a long chain of small assignments.
    fn is_better_changed_in_place(&self, base: &Tensor) -> bool {
        let mut id = self.decoded.get(&base.operand.value).map_or(base, |(_, encoded)| &encoded.data).operand.value;
        if self.graph.can_be_overwritten(id) {
            return true;
        }
        for _ in 0..LONGEST_CHAIN {
            let Kind::Join(pieces) = &self.graph[id].kind else { return false };
            // An assignment to most of the array takes a pass in any case, and those that follow can share it.
            if SMALL_SLICE.saturating_mul(bounds::volume(&pieces[0].bounds)) > self.graph[id].len() {
                return false;
            }
            id = pieces[pieces.len() - 1].operand.value;
        }
        true
    }

    /// Each piece is a box of `shape`, and a tensor of that shape which is read only within the box.
    fn join(&mut self, shape: &[usize], mut pieces: Vec<(Bounds, Tensor)>) -> Tensor {
        if pieces.len() == 1 {
            return pieces.remove(0).1;
        }
        let storage = self.storage(&pieces[0].1);
        let piece = |(bounds, tensor): (Bounds, Tensor)| Piece {
            bounds: bounds.into_iter().zip(shape).filter(|(_, extent)| **extent != 1).map(|(range, _)| range).collect(),
            operand: tensor.operand_for(shape),
        };
        self.add(Kind::Join(pieces.into_iter().map(piece).collect()), storage, shape)
    }
}

/// For a map into `shape` that has short steps, that shape with each such axis cut into groups of a step, and the map into
/// that. `1::2` of 10 elements is `[:, 1]` of 5 pairs.
pub(super) fn grouped(shape: &[usize], map: &IndexMap) -> Option<(Shape, IndexMap)> {
    let (mut extents, mut coordinates) = (Shape::new(), Vec::new());
    for (&extent, &coordinate) in shape.iter().zip(map.iter()) {
        let Coordinate { start, step, axis } = coordinate;
        if step.abs() <= 1 {
            extents.push(extent);
            coordinates.push(coordinate);
            continue;
        }
        let len = step.unsigned_abs();
        if step.abs() > LARGEST_GROUP || !extent.is_multiple_of(len) {
            return None;
        }
        extents.extend([extent / len, len]);
        coordinates
            .extend([Coordinate { start: start / len, step: step.signum(), axis }, Coordinate::fixed(start % len)]);
    }
    (extents.len() > shape.len() && extents.len() <= MAX_RANK).then(|| (extents, coordinates.into_iter().collect()))
}

/// The box of `shape` that `map` fills with `value`, and the value as seen from there. `None` if it leaves gaps.
fn as_piece(shape: &[usize], map: &IndexMap, value: &Tensor) -> Option<(Bounds, Tensor)> {
    let mut inverse: IndexMap = value.shape.iter().map(|_| Coordinate::fixed(0)).collect();
    let mut bounds = Bounds::new();
    for (own_axis, &Coordinate { start, step, axis }) in map.iter().enumerate() {
        if step == 0 {
            bounds.push(start..start + 1);
            continue;
        }
        if step.abs() != 1 || !inverse[axis].is_fixed() {
            return None;
        }
        let len = value.shape[axis];
        bounds.push(if step > 0 { start..start + len } else { start + 1 - len..start + 1 });
        inverse[axis] = Coordinate { start: if step > 0 { start.wrapping_neg() } else { start }, step, axis: own_axis };
    }
    Some((bounds, value.view(shape.into(), &inverse)))
}
