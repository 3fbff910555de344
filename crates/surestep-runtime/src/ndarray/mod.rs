//! `ndarray` arrays and views, in and out without a copy.

mod gapped;

use ::ndarray::{ArrayD, ArrayView, ArrayViewD, ArrayViewMutD, Axis, Dimension, IxDyn, ShapeBuilder, s};
use surestep_ir::{Element, Layout};

pub(crate) use gapped::Gapped;

use crate::value::Lender;
use crate::{Array, Value, View, ViewMut};

/// How far before its first element a view with these axes begins.
fn reach_back(shape: &[usize], strides: &[isize]) -> usize {
    shape.iter().zip(strides).map(|(&extent, &stride)| extent.saturating_sub(1) * stride.min(0).unsigned_abs()).sum()
}

/// Takes any view. If it skips elements, which someone else may be writing, a step copies it a window at a time.
impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Value<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        let (shape, strides) = (view.shape(), view.strides());
        match view.to_slice_memory_order() {
            Some(elements) => {
                View { elements, layout: Layout::strided(reach_back(shape, strides), shape, strides) }.into()
            }
            None => Self::borrowed(Layout::row_major(shape), T::STORAGE, Lender::Gapped(Gapped::new(&view).into())),
        }
    }
}

/// Takes over the memory of an array in any layout.
impl<T: Element, D: Dimension> From<::ndarray::Array<T, D>> for Array {
    fn from(array: ::ndarray::Array<T, D>) -> Self {
        let layout = Layout::strided(0, array.shape(), array.strides());
        let (elements, first) = array.into_raw_vec_and_offset();
        Self::adopted(elements, Layout { offset: first.unwrap_or(0), ..layout })
    }
}

impl<T: Element, D: Dimension> From<::ndarray::Array<T, D>> for Value<'_> {
    fn from(array: ::ndarray::Array<T, D>) -> Self {
        Self::Array(array.into())
    }
}

impl Array {
    /// Hands its memory over to an `ndarray` array in standard layout.
    ///
    /// That copies nothing for a step's results, unless they were placed in one of several NUMA domains.
    ///
    /// # Errors
    /// Gives itself back if its elements are not `T`s.
    #[expect(clippy::result_large_err, reason = "it gives itself back")]
    pub fn into_ndarray<T: Element>(self) -> Result<ArrayD<T>, Self> {
        let (elements, layout) = self.into_parts()?;
        Ok(match layout.as_range() {
            Some(used) => {
                let flat = ::ndarray::Array1::from_vec(elements).slice_move(s![used]);
                flat.into_shape_with_order(IxDyn(&layout.shape)).expect("the range has the elements of the shape")
            }
            None => View { elements: &elements, layout }.to_ndarray().as_standard_layout().into_owned(),
        })
    }
}

impl<'a, T: Element> View<'a, T> {
    /// The same elements as an `ndarray` view.
    pub fn to_ndarray(&self) -> ArrayViewD<'a, T> {
        let Layout { shape, strides, offset } = &self.layout;
        let forward: Vec<_> = strides.iter().map(|stride| stride.unsigned_abs()).collect();
        let view = match self.layout.len() {
            0 => ArrayViewD::from_shape(IxDyn(shape), &[]),
            _ => ArrayViewD::from_shape(
                IxDyn(shape).strides(IxDyn(&forward)),
                &self.elements[offset - reach_back(shape, strides)..],
            ),
        };
        let mut view = view.expect("a view lies inside its elements");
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
