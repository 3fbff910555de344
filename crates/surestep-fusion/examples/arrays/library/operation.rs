//! The library's operations, and what each computes by itself.

use surestep_fusion::Operation;

use super::kernel::Instruction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Add,
    /// The factor is a scalar operand, so that one plan serves every factor.
    Scale,
    Exp,
    Log,
    /// Keeps the axis, with extent 1.
    Sum {
        axis: usize,
    },
    /// Reverses the axes.
    Transpose,
}

impl Operation for Op {
    type Element = ();
    type Scalar = f64;
    type Payload = ();
    type Recipe = Vec<Instruction>;
}

impl Op {
    /// What it does to one element, if it is pointwise. The second argument is an input, a scalar or unused.
    pub(crate) fn pointwise(self) -> Option<fn(f64, f64) -> f64> {
        match self {
            Self::Add => Some(|x, y| x + y),
            Self::Scale => Some(|x, factor| x * factor),
            Self::Exp => Some(|x, _| x.exp()),
            Self::Log => Some(|x, _| x.ln()),
            Self::Sum { .. } | Self::Transpose => None,
        }
    }

    /// `None` if the inputs do not suit it.
    pub(crate) fn result_shape(self, inputs: &[&[usize]]) -> Option<Vec<usize>> {
        let mut shape = inputs.iter().max_by_key(|shape| shape.len())?.to_vec();
        for input in inputs {
            for (to, &from) in shape.iter_mut().rev().zip(input.iter().rev()) {
                *to = if *to == 1 { from } else { (from == 1 || from == *to).then_some(*to)? };
            }
        }
        match self {
            Self::Sum { axis } => *shape.get_mut(axis)? = 1,
            Self::Transpose => shape.reverse(),
            _ => {}
        }
        Some(shape)
    }

    /// Runs it unfused.
    pub(crate) fn evaluate(self, inputs: &[&Buffer], scalars: &[f64], shape: &[usize]) -> Buffer {
        Buffer::new(shape, |index| {
            let mut at = coordinates(shape, index);
            if let Some(function) = self.pointwise() {
                let second = inputs.get(1).map(|input| input.at(&at)).or(scalars.first().copied());
                function(inputs[0].at(&at), second.unwrap_or_default())
            } else if let Self::Sum { axis } = self {
                (0..inputs[0].shape[axis]).fold(0.0, |sum, step| {
                    at[axis] = step;
                    sum + inputs[0].at(&at)
                })
            } else {
                at.reverse();
                inputs[0].at(&at)
            }
        })
    }
}

/// Values in row-major order.
#[derive(Clone)]
pub(crate) struct Buffer {
    pub(crate) shape: Vec<usize>,
    pub(crate) values: Vec<f64>,
}

impl Buffer {
    pub(crate) fn new(shape: &[usize], value: impl FnMut(usize) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: (0..shape.iter().product()).map(value).collect() }
    }

    /// The value at these coordinates of a shape that this buffer broadcasts to.
    pub(crate) fn at(&self, coordinates: &[usize]) -> f64 {
        let axes = self.shape.iter().zip(&coordinates[coordinates.len() - self.shape.len()..]);
        self.values[axes.fold(0, |index, (&extent, &step)| if extent == 1 { index } else { index * extent + step })]
    }
}

pub(crate) fn coordinates(shape: &[usize], mut index: usize) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, extent) in coordinates.iter_mut().zip(shape).rev() {
        (*coordinate, index) = (index % extent, index / extent);
    }
    coordinates
}
