//! Reductions, views and foreign calls on the values of a builder.

use std::num::{NonZeroIsize, NonZeroUsize};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::{Expression, Number};
use crate::array::with_reductions;
use crate::{Axes, ForeignFunction, ForeignRef, Index, Reduction, View};

macro_rules! methods {
    ($($reduction:ident $name:ident $result:ty, $recipe:expr, $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        fn $name(self, axes: impl Into<Axes>) -> Expression<'b, $result> {
            self.into().reduce(Reduction::$reduction, axes.into()).cast()
        }
    )*};
}

/// What makes an [`Expression`] a lazy array. A view copies nothing, and a negative axis or index counts from the end.
/// [`Fold`](crate::Fold) states the order of a reduction.
pub trait Lazy<'b, T>: Into<Expression<'b, T>> {
    with_reductions!(methods);

    /// The axes in reverse order.
    #[track_caller]
    fn transpose(self) -> Expression<'b, T> {
        self.into().view(View::Transpose(None))
    }

    /// Every axis, in this order.
    #[track_caller]
    fn permute(self, axes: &[isize]) -> Expression<'b, T> {
        self.into().view(View::Transpose(Some(axes.into())))
    }

    /// One axis backward.
    #[track_caller]
    fn flip(self, axis: isize) -> Expression<'b, T> {
        self.into().view(View::Flip(Some(vec![axis])))
    }

    /// With a new axis of extent 1.
    #[track_caller]
    fn expand_dims(self, axis: isize) -> Expression<'b, T> {
        self.into().view(View::ExpandDims(vec![axis]))
    }

    /// Part of one axis. As in Python, the range is cut down to the axis.
    #[track_caller]
    fn slice(self, axis: isize, range: impl RangeBounds<isize>) -> Expression<'b, T> {
        self.slice_by(axis, range, NonZeroUsize::MIN)
    }

    /// Every `step`th element of a [`slice`](Self::slice).
    #[track_caller]
    fn slice_by(self, axis: isize, range: impl RangeBounds<isize>, step: NonZeroUsize) -> Expression<'b, T> {
        let after = |at: isize| if at == -1 { isize::MAX } else { at.saturating_add(1) };
        let start = match range.start_bound() {
            Bound::Included(&at) => Some(at),
            Bound::Excluded(&at) => Some(after(at)),
            Bound::Unbounded => None,
        };
        let stop = match range.end_bound() {
            Bound::Included(&at) => Some(after(at)),
            Bound::Excluded(&at) => Some(at),
            Bound::Unbounded => None,
        };
        let step = NonZeroIsize::try_from(step).unwrap_or(NonZeroIsize::MAX);
        self.into().view(View::Slice(axis, Index::Slice(start, stop, step)))
    }

    /// The same value, computed whole before anything reads it. That changes no bit and no verdict.
    #[track_caller]
    fn materialize(self) -> Expression<'b, T> {
        self.into().view(View::Materialize)
    }
}

impl<'b, T> Lazy<'b, T> for Expression<'b, T> {}

impl<'b, T> Expression<'b, T> {
    /// Applies a reduction that is chosen at run time.
    #[track_caller]
    pub fn reduce(self, reduction: Reduction, axes: Axes) -> Number<'b> {
        self.builder
            .make(&[self.cast()], |draft, operands, site| draft.reduce(reduction.name(), &axes, operands[0], site))
    }

    /// Applies a view that is chosen at run time.
    #[track_caller]
    pub fn view(self, view: View) -> Self {
        self.builder.make(&[self.cast()], |draft, operands, site| draft.view(&view, operands[0], site))
    }
}

impl<'b> Number<'b> {
    /// Calls `function` on this value and `others`, for this many `results`.
    #[track_caller]
    pub fn call_foreign(self, function: Arc<dyn ForeignFunction>, others: &[Self], results: usize) -> Vec<Self> {
        let (function, operands) = (ForeignRef { function, results }, [&[self], others].concat());
        let call: Self = self.builder.make(&operands, |draft, operands, site| draft.foreign(function, operands, site));
        let mut values = Vec::with_capacity(results);
        // Not a closure, so that each result has the caller's place.
        for position in 0..results {
            values.push(call.at(position));
        }
        values
    }
}
