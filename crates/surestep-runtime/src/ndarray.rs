//! `ndarray` arrays and views, in and out without a copy.

use ::ndarray::{ArrayView, ArrayViewD, ArrayViewMutD, Axis, Dimension, IxDyn, ShapeBuilder};

use crate::layout::Layout;
use crate::{Array, StepError, Value, View, ViewMut};

/// How far before its first element a view with these axes begins.
fn reach_back(shape: &[usize], strides: &[isize]) -> usize {
    shape.iter().zip(strides).map(|(&extent, &stride)| extent.saturating_sub(1) * stride.min(0).unsigned_abs()).sum()
}

/// Takes a view with its axes in any order or direction. One with gaps is [`StepError::Gaps`].
impl<'a, D: Dimension> TryFrom<ArrayView<'a, f64, D>> for View<'a> {
    type Error = StepError;

    fn try_from(view: ArrayView<'a, f64, D>) -> Result<Self, StepError> {
        let numbers = view.to_slice_memory_order().ok_or(StepError::Gaps)?;
        Self::strided(numbers, reach_back(view.shape(), view.strides()), view.shape(), view.strides())
    }
}

/// Takes over the memory of an array in standard layout. Any other is put in row-major order first.
impl<D: Dimension> From<::ndarray::Array<f64, D>> for Array {
    fn from(array: ::ndarray::Array<f64, D>) -> Self {
        let array = if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() };
        let (shape, len) = (array.shape().into(), array.len());
        let (numbers, first) = array.into_raw_vec_and_offset();
        let first = first.unwrap_or(0);
        Self::adopted(shape, numbers, first..first + len)
    }
}

impl<D: Dimension> From<::ndarray::Array<f64, D>> for Value<'_> {
    fn from(array: ::ndarray::Array<f64, D>) -> Self {
        Self::Array(array.into())
    }
}

impl<'a> View<'a> {
    /// The same elements as an `ndarray` view.
    pub fn to_ndarray(&self) -> ArrayViewD<'a, f64> {
        let Layout { shape, strides, offset } = &self.layout;
        let forward: Vec<_> = strides.iter().map(|stride| stride.unsigned_abs()).collect();
        let view = match self.layout.len() {
            0 => ArrayViewD::from_shape(IxDyn(shape), &[]),
            _ => ArrayViewD::from_shape(
                IxDyn(shape).strides(IxDyn(&forward)),
                &self.numbers[offset - reach_back(shape, strides)..],
            ),
        };
        let mut view = view.expect("a view lies inside its numbers");
        (0..shape.len()).filter(|&axis| strides[axis] < 0).for_each(|axis| view.invert_axis(Axis(axis)));
        view
    }
}

impl ViewMut<'_> {
    /// The same elements as an `ndarray` view.
    pub fn to_ndarray(&mut self) -> ArrayViewMutD<'_, f64> {
        ArrayViewMutD::from_shape(IxDyn(self.shape), self.numbers).expect("a result has the elements of its shape")
    }
}
