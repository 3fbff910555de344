//! Follows the taint of one element back to where it began, by the rule as the language states it.

use std::collections::BTreeSet;

use surestep_ir::typed::{Kind, TypedProgram, ValueId};
use surestep_ir::{IndexMap, Part, Scalar, Shape, Tracked, ravel, unravel};
use surestep_pointwise::Origin;

use super::Inquiry;
use crate::StepError;

/// Where a taint began.
pub(super) struct Cause {
    pub(super) source: ValueId,
    /// The element of `source`, or the cell that it is assigned to.
    pub(super) index: Shape,
    pub(super) origin: Origin,
    pub(super) value: Scalar,
}

/// One element of one value.
pub(super) type Cell = (ValueId, Shape);

/// One element of each value in the elementwise work behind some value.
type Cone = foldhash::HashMap<ValueId, Tracked>;

/// Whether each of its elements is one of an operand, at a place that depends on no data.
pub(super) fn is_move(kind: &Kind) -> bool {
    use Kind::{Join, Materialize, Reshape, Update, View, Windows};
    matches!(kind, View(..) | Reshape(_) | Windows(..) | Materialize(_) | Join(..) | Update(..))
}

/// The parts of a call's operands. Those that are searched come first, since their taint surely reaches its results.
fn suspects(kind: &Kind) -> Vec<ValueId> {
    let Kind::Call(call, parts) = kind else { return vec![] };
    let mut operands: Vec<_> = call.operands_in(parts).collect();
    operands.sort_by_key(|(operand, _)| !operand.is_searched);
    operands.into_iter().flat_map(|(_, parts)| parts).copied().collect()
}

/// The element that a [move](is_move) takes this one from.
fn moved_from(program: &TypedProgram, value: ValueId, index: &Shape) -> Option<Cell> {
    let mut index = index.clone();
    match program[value].kind {
        Kind::View(ref map, operand) => Some((operand, map.source_index(&index))),
        Kind::Reshape(operand) => {
            Some((operand, unravel(ravel(&index, &program[value].shape), &program[operand].shape)))
        }
        Kind::Windows(axis, operand) => {
            index[axis] += index.pop()?;
            Some((operand, index))
        }
        Kind::Materialize(operand) => Some((operand, index)),
        Kind::Join(axis, ref operands) => {
            for &operand in operands {
                match index[axis].checked_sub(program[operand].shape[axis]) {
                    Some(rest) => index[axis] = rest,
                    None => return Some((operand, index)),
                }
            }
            None
        }
        Kind::Update(ref map, [base, patch]) => {
            Some(index_in_view(map, &program[patch].shape, &index).map_or((base, index), |inner| (patch, inner)))
        }
        _ => None,
    }
}

/// The index at which a view of this shape has its source's element `index`, if it has that.
fn index_in_view(map: &IndexMap, shape: &[usize], index: &Shape) -> Option<Shape> {
    let mut inner = Shape::from_elem(0, shape.len());
    for (coordinate, &position) in map.iter().zip(index).filter(|(coordinate, _)| !coordinate.is_fixed()) {
        inner[coordinate.axis] =
            usize::try_from((position as isize - coordinate.start as isize) / coordinate.step).ok()?;
    }
    let is_inside = inner.iter().zip(shape).all(|(position, extent)| position < extent);
    (is_inside && map.source_index(&inner) == *index).then_some(inner)
}

impl Inquiry<'_> {
    pub(super) fn trace(&mut self, root: ValueId, root_index: Shape) -> Result<Cause, StepError> {
        let (mut value, mut index) = (root, root_index.clone());
        // If `value` is what a slice assignment stores, the cell that its element goes to.
        let mut assigned = None;
        let mut skips = 0;
        loop {
            while let Some((operand, inner)) = moved_from(&self.program, value, &index) {
                let is_stored = matches!(self.program[value].kind, Kind::Update(_, [base, _]) if base != operand);
                // A store through a view of a view is a chain of them, and the outermost is the one that the user knows.
                assigned = is_stored.then(|| assigned.unwrap_or(index));
                (value, index) = (operand, inner);
            }
            let cone = self.evaluate(value, &index)?;
            if let Tracked { value: found, is_tainted: false } = cone[&value] {
                let cause = Cause { source: value, index: root_index, origin: Origin::Infinity, value: found };
                return if found.is_infinite() { Ok(cause) } else { Err(StepError::Irreproducible) };
            }
            let tainting_operand = |&id: &ValueId| match self.program[id].kind {
                Kind::Apply(operation, operands) => operation
                    .tainting_operand(operands.map(|operand| cone[&operand]))
                    .map(|position| operands[position]),
                _ => None,
            };
            let source = std::iter::successors(Some(value), tainting_operand).last().unwrap_or(value);
            let mut own_index = self.broadcast_index(source, &index);
            if let Some(earlier) = self.tainted_operand(source, &mut own_index, &mut skips)? {
                ((value, index), assigned) = (earlier, None);
                continue;
            }
            let is_computed_for_the_cell = matches!(self.program[source].kind, Kind::Apply(..))
                && self.program[source].shape == self.program[value].shape;
            let index = assigned.filter(|_| is_computed_for_the_cell).unwrap_or(own_index.clone());
            let found = match self.program[source].kind {
                Kind::Scan { .. } => self.elements(&[(source, own_index)])?[0].value,
                _ => cone[&source].value,
            };
            return Ok(Cause { source, index, origin: self.origin(source, &cone), value: found });
        }
    }

    fn origin(&self, source: ValueId, cone: &Cone) -> Origin {
        let name = &self.program.label_of(source).name;
        match self.program[source].kind {
            Kind::Input(position, part) => {
                let port = &self.binding.inputs[position];
                let suffix = if part == Part::Imaginary {
                    ".imag"
                } else if port.form.storage.is_complex() {
                    ".real"
                } else {
                    ""
                };
                Origin::Input(format!("{}{suffix}", port.key.name))
            }
            Kind::Constant(_) | Kind::Parameter(_) => Origin::Literal,
            Kind::Apply(operation, operands) => {
                Origin::of(operation, &operands.map(|operand| cone[&operand].value)[..operation.arity()])
            }
            _ if self.program[source].storage.is_float() => Origin::Outer(name.to_string()),
            _ => Origin::OuterOverflow(name.to_string(), self.program[source].storage),
        }
    }

    /// The index in an operand of what its user has at `index`.
    pub(super) fn broadcast_index(&self, operand: ValueId, index: &[usize]) -> Shape {
        IndexMap::broadcast(&self.program[operand].shape, index.len()).source_index(index)
    }

    fn evaluate(&mut self, root: ValueId, index: &[usize]) -> Result<Cone, StepError> {
        let (mut waiting, mut computed, mut cone) = (BTreeSet::from([root]), vec![], Cone::default());
        let (mut leaves, mut wanted) = (vec![], vec![]);
        while let Some(id) = waiting.pop_last() {
            if let Kind::Apply(operation, operands) = self.program[id].kind {
                waiting.extend(operands);
                computed.push((id, operation, operands));
                continue;
            }
            let mut cell = (id, self.broadcast_index(id, index));
            while let Some(earlier) = moved_from(&self.program, cell.0, &cell.1) {
                cell = earlier;
            }
            if let Some(value) = self.read(&cell)? {
                cone.insert(id, Tracked::of(value));
            } else {
                leaves.push(id);
                wanted.push(cell);
            }
        }
        cone.extend(leaves.into_iter().zip(self.elements(&wanted)?));
        for (id, operation, operands) in computed.into_iter().rev() {
            cone.insert(id, operation.evaluate(operands.map(|operand| cone[&operand])));
        }
        Ok(cone)
    }

    /// An element that takes no probe to know.
    fn read(&self, (value, index): &Cell) -> Result<Option<Scalar>, StepError> {
        Ok(Some(match self.program[*value].kind {
            Kind::Constant(bits) | Kind::Parameter(bits) => Scalar { storage: self.program[*value].storage, bits },
            Kind::Count => (index[0] as i64).into(),
            Kind::Input(position, part) => {
                let port = &self.binding.inputs[position];
                let read = self.inputs[position].get(&port.form.layout, ravel(index, &port.form.layout.shape), part);
                read.map_err(|source| StepError::Io { name: port.key.name.clone(), source })?
            }
            _ => return Ok(None),
        }))
    }

    /// The first tainted element that this one of a value that is not elementwise comes from. If there is none, the
    /// taint began in this value, and `index` becomes the element where it did.
    fn tainted_operand(
        &mut self,
        value: ValueId,
        index: &mut Shape,
        skips: &mut usize,
    ) -> Result<Option<Cell>, StepError> {
        let mut block = Shape::from_elem(1, index.len());
        match self.program[value].kind.clone() {
            kind if is_move(&kind) => Ok(Some((value, index.clone()))),
            Kind::Reduce(_, axes, operand) => {
                for &axis in &axes {
                    block[axis] = self.program[operand].shape[axis];
                }
                Ok(self.first_tainted(operand, index, &block)?.map(|index| (operand, index)))
            }
            Kind::Scan { axis, operand, .. } => {
                let mut start = index.clone();
                (start[axis], block[axis]) = (0, index[axis] + 1);
                if let Some(index) = self.first_tainted(operand, &start, &block)? {
                    return Ok(Some((operand, index)));
                }
                *index = self.first_tainted(value, &start, &block)?.ok_or(StepError::Irreproducible)?;
                Ok(None)
            }
            Kind::Product(operands) => {
                // The row of the first, and then the column of the second.
                for (operand, axis) in operands.into_iter().zip([index.len() - 1, index.len() - 2]) {
                    let (mut start, mut block) = (index.clone(), block.clone());
                    (start[axis], block[axis]) = (0, self.program[operand].shape[axis]);
                    if let Some(index) = self.first_tainted(operand, &start, &block)? {
                        return Ok(Some((operand, index)));
                    }
                }
                Ok(None)
            }
            Kind::Gather(axes, operands) => self.behind_gather(&axes, &operands, index).map(Some),
            Kind::Scatter(repeats, axes, operands) => self.behind_scatter(repeats, &axes, &operands, index),
            Kind::Result(position, maker) if matches!(self.program[maker].kind, Kind::Loop(..)) => {
                self.behind_loop(maker, position, index, skips).map(Some)
            }
            Kind::Result(_, call) => {
                for operand in suspects(&self.program[call].kind) {
                    if let Some(index) = self.first_tainted_of_all(operand)? {
                        return Ok(Some((operand, index)));
                    }
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }
}
