//! Reductions and views on the values of a builder.

use std::num::NonZeroUsize;
use std::ops::{Bound, RangeBounds};

use surestep_pointwise::Expression;

use crate::Axes;
use crate::function::{Function, Reduction};
use crate::rearrange::Rearrangement;

macro_rules! reductions {
    ($($method:ident $reduction:ident $result:ty, $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        fn $method(self, axes: impl Into<Axes>) -> Expression<'b, $result> {
            call(self.into(), stringify!($method), Function::Reduce(Reduction::$reduction, axes.into()))
        }
    )*};
}

/// What makes an [`Expression`] a lazy array. A view copies nothing, and a negative axis or index counts
/// from the end.
pub trait Lazy<'b, T>: Into<Expression<'b, T>> {
    reductions! {
        sum Sum f64, "The sum, by pairs, in an order that depends on the shape alone.",
        prod Prod f64, "The product.",
        mean Mean f64, "The sum divided by the count.",
        min Min T, "The least element, or NaN if there is one.",
        max Max T, "The greatest element, or NaN if there is one.",
        any Any bool, "Whether some element is true or nonzero.",
        all All bool, "Whether every element is true or nonzero.",
    }

    /// The axes in reverse order.
    #[track_caller]
    fn transpose(self) -> Expression<'b, T> {
        call(self.into(), "transpose", Function::View(Rearrangement::Transpose(None)))
    }

    /// Every axis, in this order.
    #[track_caller]
    fn permute(self, axes: &[isize]) -> Expression<'b, T> {
        call(self.into(), "permute", Function::View(Rearrangement::Transpose(Some(axes.into()))))
    }

    /// One axis backward.
    #[track_caller]
    fn flip(self, axis: isize) -> Expression<'b, T> {
        call(self.into(), "flip", Function::View(Rearrangement::Flip(Some([axis][..].into()))))
    }

    /// With a new axis of extent 1.
    #[track_caller]
    fn expand_dims(self, axis: isize) -> Expression<'b, T> {
        call(self.into(), "expand_dims", Function::View(Rearrangement::ExpandDims([axis][..].into())))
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
        let range = (start, stop, step.get().try_into().unwrap_or(isize::MAX));
        call(self.into(), "slice", Function::View(Rearrangement::Slice(axis, range)))
    }

    /// The same value. No work before this point is fused with any after it, which changes no bit and no verdict.
    #[track_caller]
    fn materialize(self) -> Expression<'b, T> {
        call(self.into(), "materialize", Function::View(Rearrangement::Materialize))
    }
}

impl<'b, T> Lazy<'b, T> for Expression<'b, T> {}

#[track_caller]
fn call<'b, T, U>(operand: Expression<'b, T>, name: &str, function: Function) -> Expression<'b, U> {
    operand.call_outer(function.named(name, 1), &[]).remove(0)
}
