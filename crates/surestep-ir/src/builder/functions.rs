//! Typed forms of the commoner functions. [`Builder::call`] has them all, with all of their keywords.

use super::{Boolean, Builder, Expression, Number, Operand};
use crate::Axes;

/// Functions whose arguments are all positional, after the array if they are methods.
macro_rules! functions {
    (methods: $($name:ident($($parameter:ident),*) -> $result:ty: $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name(self $(, $parameter: impl Operand<'b>)*) -> $result {
            self.builder.call(stringify!($name), &[&self $(, &$parameter)*], &[]).cast()
        }
    )*};
    (makers: $($name:ident($($parameter:ident),*): $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name(&'b self $(, $parameter: impl Operand<'b>)*) -> Number<'b> {
            self.call(stringify!($name), &[$(&$parameter),*], &[])
        }
    )*};
    (reductions: $($method:ident $name:literal: $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(self, axes: impl Into<Axes>) -> Number<'b> {
            let axes = axes.into();
            self.builder.make(&[self.cast()], |draft, operands, site| draft.reduce($name, &axes, operands[0], site))
        }
    )*};
}

impl<'b> Builder {
    functions! { makers:
        zeros(shape, dtype): "An array of zeros, such as `zeros([n, 3], Storage::F32)`.",
        ones(shape, dtype): "An array of ones.",
        full(shape, value): "An array in which each element is `value`.",
        arange(stop): "The whole numbers from 0 up to `stop`, which is left out.",
        linspace(start, stop, count): "`count` evenly spaced numbers from `start` to `stop`.",
        eye(n): "The identity matrix.",
        array(items): "An array of a short list, such as `[1.0, -2.0, 1.0]`.",
        concatenate(arrays, axis): "The arrays one after another along an axis.",
        stack(arrays, axis): "The arrays side by side along a new axis.",
    }
}

impl<'b, T> Expression<'b, T> {
    functions! { methods:
        copy() -> Self: "The same values in an array of their own, which a store into this one does not change.",
        zeros_like() -> Self: "Zeros with this shape and type.",
        ones_like() -> Self: "Ones with this shape and type.",
        reshape(shape) -> Self: "The elements in row-major order, in another shape. One extent may be -1.",
        ravel() -> Self: "The elements in row-major order, along one axis.",
        squeeze(axis) -> Self: "Without an axis of extent 1.",
        swapaxes(first, second) -> Self: "With two axes exchanged.",
        moveaxis(source, destination) -> Self: "With an axis in another place.",
        broadcast_to(shape) -> Self: "Repeated to fill a shape.",
        repeat(count, axis) -> Self: "Each element `count` times along an axis.",
        tile(counts) -> Self: "The whole array several times along each axis.",
        roll(shift, axis) -> Self: "Moved along an axis. What leaves at one end comes back at the other.",
        pad(widths, mode) -> Self: "With a border. The mode is `\"constant\"`, `\"edge\"`, `\"wrap\"`, `\"reflect\"` or `\"symmetric\"`.",
        diff(order, axis) -> Self: "The differences of neighbours along an axis, taken `order` times.",
        sliding_window_view(window, axis) -> Self: "Each run of `window` neighbours along an axis, on a new last axis.",
        take(indices, axis) -> Self: "The elements at these positions along an axis.",
        take_along_axis(indices, axis) -> Self: "The same, with other positions for each row.",
        cumsum(axis) -> Number<'b>: "The running sums along an axis.",
        cumprod(axis) -> Number<'b>: "The running products along an axis.",
    }

    functions! { reductions:
        var "var": "The mean of the squared deviations from the mean.",
        std "std": "The square root of [`var`](Self::var).",
        argmin "argmin": "The position of the first least element along one axis, or among all.",
        argmax "argmax": "The position of the first greatest element along one axis, or among all.",
        count_nonzero "count_nonzero": "How many elements are true or nonzero.",
        norm "linalg.norm": "The Euclidean norm.",
        nansum "nansum": "The sum of the elements that are not NaN.",
        nanmean "nanmean": "The mean of the elements that are not NaN.",
        nanmin "nanmin": "The least element that is not NaN.",
        nanmax "nanmax": "The greatest element that is not NaN.",
        nanstd "nanstd": "The standard deviation of the elements that are not NaN.",
    }
}

impl<'b> Number<'b> {
    functions! { methods:
        matmul(other) -> Self: "`self @ other`: the product of matrices or vectors, or of batches of them.",
        dot(other) -> Self: "The sums of products along the last axis, and the last but one of `other`.",
        outer(other) -> Self: "The matrix of each element times each of `other`.",
        tensordot(other, axes) -> Self: "The sums of products along a number of axes, or along two lists of them.",
        logaddexp(other) -> Self: "`log(exp(self) + exp(other))`, without overflow.",
        fmin(other) -> Self: "The smaller operand, or the one that is not NaN.",
        fmax(other) -> Self: "The larger operand, or the one that is not NaN.",
        nan_to_num() -> Self: "With 0 for NaN, and the largest finite numbers for infinities.",
        isclose(other) -> Boolean<'b>: "Whether the two agree within NumPy's default tolerances.",
    }
}
