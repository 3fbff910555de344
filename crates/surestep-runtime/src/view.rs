//! Borrowed numbers with a shape and strides.

use crate::StepError;
use crate::layout::{Layout, count};

/// Numbers that someone else owns, in any order of axes and either direction.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub(crate) numbers: &'a [f64],
    pub(crate) layout: Layout,
}

impl<'a> View<'a> {
    /// `numbers` in row-major order.
    ///
    /// # Errors
    /// [`StepError::Extent`] unless the shape has exactly that many elements.
    pub fn new(numbers: &'a [f64], shape: &[usize]) -> Result<Self, StepError> {
        let fits = count(shape) == numbers.len();
        let misfit = || StepError::Extent { shape: shape.into(), len: numbers.len() };
        fits.then(|| Self { numbers, layout: Layout::row_major(shape) }).ok_or_else(misfit)
    }

    /// Element `[i, j, ..]` is `numbers[offset + i*strides[0] + j*strides[1] + ..]`.
    ///
    /// # Errors
    /// [`StepError::Extent`] if one would lie outside `numbers`, or there is not one stride for each axis.
    pub fn strided(numbers: &'a [f64], offset: usize, shape: &[usize], strides: &[isize]) -> Result<Self, StepError> {
        let reaches = shape.iter().zip(strides).map(|(&extent, &stride)| (extent as i128 - 1) * stride as i128);
        let end = |pick: fn(i128, i128) -> i128| {
            reaches.clone().fold(offset as i128, |at, by| at.saturating_add(pick(by, 0)))
        };
        let inside =
            end(i128::min) >= 0 && end(i128::max) < numbers.len() as i128 && count(shape) <= isize::MAX as usize / 8;
        match count(shape) {
            0 if shape.len() == strides.len() => Self::new(&[], shape),
            _ if shape.len() == strides.len() && inside => {
                let strides = shape.iter().zip(strides).map(|(&extent, &stride)| if extent == 1 { 0 } else { stride });
                Ok(Self { numbers, layout: Layout { shape: shape.into(), strides: strides.collect(), offset } })
            }
            _ => Err(StepError::Extent { shape: shape.into(), len: numbers.len() }),
        }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Its elements, if they lie together in row-major order.
    pub fn as_slice(&self) -> Option<&'a [f64]> {
        let Layout { shape, offset, .. } = &self.layout;
        self.numbers.get(*offset..offset + self.layout.len()).filter(|_| self.layout.walk(shape).is_contiguous())
    }

    /// Its elements in row-major order.
    pub fn iter(&self) -> impl Iterator<Item = f64> + use<'a> {
        let (numbers, walk) = (self.numbers, self.layout.walk(self.shape()));
        (0..self.layout.len()).map(move |element| numbers[walk.position(element)])
    }
}
