//! Rust values as the arguments and subscripts of a builder.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use super::{Builder, Expression, IntoExpression, Number};
use crate::node::Literal;
use crate::{Complex64, Index, Storage};

/// What can be an argument of a [call](Builder::call), or a [subscript](Expression::at).
///
/// | Rust | Python |
/// |---|---|
/// | An [`Expression`], an integer, `f64`, `bool` or [`Complex64`] | The value |
/// | `"edge"`, [`Storage::F32`] | `'edge'`, `np.float32` |
/// | `(a, b)` | A tuple |
/// | `[a, b]`, a slice or a `Vec` | A list |
/// | `1..n`, `1..`, `..n`, `..` | `1:n`, `1:`, `:n`, `:` |
/// | An [`Index`] | Any slice of literals, `None` or `...` |
/// | An `Option` | The value, or `None` |
pub trait Operand<'b> {
    /// The operand as a value in `builder`, though it may be no number.
    #[track_caller]
    fn to_value(&self, builder: &'b Builder) -> Number<'b>;
}

impl<'b, T> Operand<'b> for Expression<'b, T> {
    fn to_value(&self, _: &'b Builder) -> Number<'b> {
        self.cast()
    }
}

impl<'b, T: Operand<'b> + ?Sized> Operand<'b> for &T {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        (**self).to_value(builder)
    }
}

macro_rules! literals {
    ($($literal:ty),*) => {$(
        impl<'b> Operand<'b> for $literal {
            fn to_value(&self, builder: &'b Builder) -> Number<'b> {
                self.into_expression(builder).cast()
            }
        }
    )*};
}

literals!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f64, bool, Complex64);

impl<'b> Operand<'b> for str {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.constant(Literal::String(self.into()))
    }
}

impl<'b> Operand<'b> for Storage {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.constant(Literal::Type(*self))
    }
}

impl<'b> Operand<'b> for Index {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.make(&[], |draft, _, site| draft.index(*self, site))
    }
}

impl<'b, T: Operand<'b>> Operand<'b> for Option<T> {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        match self {
            Some(operand) => operand.to_value(builder),
            None => builder.constant(Literal::None),
        }
    }
}

impl<'b, T: Operand<'b>> Operand<'b> for [T] {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.make(&builder.values(self), |draft, items, site| draft.list(items, site))
    }
}

impl<'b, T: Operand<'b>, const N: usize> Operand<'b> for [T; N] {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        self[..].to_value(builder)
    }
}

impl<'b, T: Operand<'b>> Operand<'b> for Vec<T> {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        self[..].to_value(builder)
    }
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        impl<'b, $($item: Operand<'b>),*> Operand<'b> for ($($item,)*) {
            fn to_value(&self, builder: &'b Builder) -> Number<'b> {
                builder.make(&[$(self.$position.to_value(builder)),*], |draft, items, site| draft.tuple(items, site))
            }
        }
    )*};
}

tuples! { () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5) }

impl<'b, T: Operand<'b>> Operand<'b> for Range<T> {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.slice(Some(&self.start), Some(&self.end))
    }
}

impl<'b, T: Operand<'b>> Operand<'b> for RangeFrom<T> {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.slice(Some(&self.start), None)
    }
}

impl<'b, T: Operand<'b>> Operand<'b> for RangeTo<T> {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.slice(None, Some(&self.end))
    }
}

impl<'b> Operand<'b> for RangeFull {
    fn to_value(&self, builder: &'b Builder) -> Number<'b> {
        builder.slice(None, None)
    }
}

impl<'b> Builder {
    #[track_caller]
    pub(super) fn values<T: Operand<'b>>(&'b self, operands: impl IntoIterator<Item = T>) -> Vec<Number<'b>> {
        let mut values = vec![];
        // Not a closure, so that each has the caller's place.
        for operand in operands {
            values.push(operand.to_value(self));
        }
        values
    }

    #[track_caller]
    fn slice(&'b self, start: Option<&dyn Operand<'b>>, stop: Option<&dyn Operand<'b>>) -> Number<'b> {
        self.make(&self.values([start, stop, None]), |draft, parts, site| {
            draft.slice([parts[0], parts[1], parts[2]], site)
        })
    }
}
