//! Sums of products over named axes, as `einsum` has them. Every other product is one of these.

use smallvec::SmallVec;

use super::matrices;
use crate::trace::promotion::{result_type, working};
use crate::trace::tensor::Tensor;
use crate::trace::{Result, Tracer};
use crate::{Coordinate, IndexMap, Shape, ShapeErrorKind, Storage, count};

/// With this many rows in each, matrices that share a right operand gain nothing by being multiplied as one.
const ENOUGH_ROWS: usize = 256;

/// The name of an axis. Axes with one name go in step.
pub(super) type Name = usize;
pub(super) type Names = SmallVec<[Name; 6]>;

/// An operand, with a name for each axis.
pub(super) struct Named<'t> {
    pub(super) tensor: Tensor<'t>,
    pub(super) names: Names,
}

impl<'t> Named<'t> {
    pub(super) fn new(tensor: Tensor<'t>, names: impl IntoIterator<Item = Name>) -> Self {
        Self { tensor, names: names.into_iter().collect() }
    }

    /// The map to it from axes with these names, which include those of all its axes whose extent is not 1.
    pub(super) fn map_from(&self, names: &[Name]) -> IndexMap {
        let coordinate = |(name, extent)| match names.iter().position(|own| own == name) {
            Some(axis) => Coordinate::range(0, 1, extent, axis),
            None => Coordinate::fixed(0),
        };
        self.names.iter().zip(self.tensor.shape()).map(coordinate).collect()
    }

    fn has(&self, name: &Name) -> bool {
        self.names.contains(name)
    }

    fn names_where(&self, keep: impl Fn(&Name) -> bool) -> Names {
        self.names.iter().copied().filter(keep).collect()
    }
}

/// The extent that goes with each name.
pub(super) struct Extents(Vec<(Name, usize)>);

impl Extents {
    /// An axis of extent 1 broadcasts against those of other operands.
    pub(super) fn of(tracer: &Tracer, operands: &[Named<'_>]) -> Result<Self> {
        let mut known: Vec<(Name, usize)> = vec![];
        for operand in operands {
            let shape = operand.tensor.shape();
            for (axis, (&name, &extent)) in operand.names.iter().zip(&shape).enumerate() {
                if let Some(first) = operand.names[..axis].iter().position(|&own| own == name)
                    && shape[first] != extent
                {
                    return Err(mismatch(tracer, operands, shape[first], extent));
                }
                match known.iter_mut().find(|(own, _)| *own == name) {
                    None => known.push((name, extent)),
                    Some((_, so_far @ 1)) => *so_far = extent,
                    Some(&mut (_, so_far)) if extent == 1 || extent == so_far => {}
                    Some(&mut (_, so_far)) => return Err(mismatch(tracer, operands, so_far, extent)),
                }
            }
        }
        Ok(Self(known))
    }

    pub(super) fn shape(&self, names: &[Name]) -> Shape {
        names.iter().map(|name| self.0.iter().find(|(own, _)| own == name).map_or(1, |&(_, extent)| extent)).collect()
    }

    /// The operand with these axes: transposed, broadcast along those that it lacks, and diagonal where it repeats one.
    fn arranged<'t>(&self, operand: &Named<'t>, names: &[Name]) -> Tensor<'t> {
        let (map, shape) = (operand.map_from(names), self.shape(names));
        operand.tensor.map(|part| part.view(&map, &shape))
    }

    /// The operand with each name once, and without its axes of extent 1.
    fn simplified<'t>(&self, operand: &Named<'t>) -> Named<'t> {
        let mut names = Names::new();
        for (name, extent) in operand.names.iter().zip(operand.tensor.shape()) {
            if extent != 1 && !names.contains(name) {
                names.push(*name);
            }
        }
        Named { tensor: self.arranged(operand, &names), names }
    }

    /// The product of two simplified operands, summed over the names that both have and that are not kept.
    fn multiply<'t>(&self, a: &Named<'t>, b: &Named<'t>, is_kept: impl Fn(&Name) -> bool) -> Named<'t> {
        let (mut batch, terms) =
            (a.names_where(|name| b.has(name) && is_kept(name)), a.names_where(|name| b.has(name) && !is_kept(name)));
        let (mut rows, columns) = (a.names_where(|name| !b.has(name)), b.names_where(|name| !a.has(name)));
        if self.shape(&rows).last().is_some_and(|&extent| extent >= ENOUGH_ROWS) {
            batch.extend(rows.drain(..rows.len() - 1));
        }
        let as_matrices = |operand, down: &[Name], across: &[Name]| {
            let mut shape = self.shape(&batch);
            shape.extend([down, across].map(|names| count(&self.shape(names))));
            self.arranged(operand, &[&batch, down, across].concat()).reshape(&shape)
        };
        let product = matrices::multiply(as_matrices(a, &rows, &terms), as_matrices(b, &terms, &columns));
        let names = [&batch[..], &rows, &columns].concat();
        Named::new(product.reshape(&self.shape(&names)), names)
    }
}

/// The error for two axes that must have the same extent.
pub(super) fn mismatch(tracer: &Tracer, operands: &[Named<'_>], one: usize, other: usize) -> crate::AdmissionError {
    let shapes: Vec<_> = operands.iter().map(|operand| operand.tensor.shape()).collect();
    tracer.shape_error(ShapeErrorKind::Unequal(one, other), &shapes.iter().map(|shape| &shape[..]).collect::<Vec<_>>())
}

/// The type that NumPy gives a product of these.
pub(super) fn product_type(operands: &[Named<'_>]) -> Storage {
    result_type(&operands.iter().map(|operand| operand.tensor.storage()).collect::<Vec<_>>(), [].into_iter())
}

/// The product of at least one operand as `storage`, summed over all the names that the `output` lacks.
///
/// The operands are multiplied from left to right, and a name is summed as soon as nothing later has it.
pub(super) fn contract<'t>(
    tracer: &'t Tracer,
    operands: &[Named<'t>],
    output: &[Name],
    storage: Storage,
) -> Result<Tensor<'t>> {
    let extents = Extents::of(tracer, operands)?;
    let operands: Vec<_> = operands.iter().map(|operand| extents.simplified(operand)).collect();
    let is_wanted_after =
        |position: usize, name: &Name| output.contains(name) || operands[position + 1..].iter().any(|it| it.has(name));
    let mut so_far: Option<Named<'t>> = None;
    for (position, operand) in operands.iter().enumerate() {
        // A product widens 16-bit floats itself.
        let tensor =
            if working(operand.tensor.storage()) == storage { operand.tensor } else { operand.tensor.cast(storage) };
        let is_used = |name: &Name| is_wanted_after(position, name) || so_far.as_ref().is_some_and(|it| it.has(name));
        let lone_axes: Shape = (0..operand.names.len()).filter(|&axis| !is_used(&operand.names[axis])).collect();
        let tensor = if lone_axes.is_empty() { tensor } else { tensor.map(|part| matrices::sum(part, &lone_axes)) };
        let own = Named { tensor, names: operand.names_where(is_used) };
        so_far = Some(match so_far {
            Some(earlier) => extents.multiply(&earlier, &own, |name| is_wanted_after(position, name)),
            None => own,
        });
    }
    let result = so_far.ok_or_else(|| tracer.expected("an operand"))?;
    Ok(extents.arranged(&result, output).cast(storage))
}
