//! Rust's numbers and ranges as NumPy's subscripts.

use std::num::NonZeroIsize;
use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use surestep_ir::Index;

const FORWARD: NonZeroIsize = NonZeroIsize::new(1).unwrap();

/// One entry of a [`Subscript`]: a position, a range such as `1..-1`, or any [`Index`]. Negative numbers count from the end.
pub trait Entry {
    /// What it means.
    fn index(self) -> Index;
}

/// One [`Entry`], or a tuple of up to six.
pub trait Subscript {
    /// Appends its entries.
    fn add_to(self, indices: &mut impl Extend<Index>);
}

impl Entry for Index {
    #[inline]
    fn index(self) -> Index {
        self
    }
}

impl Entry for RangeFull {
    #[inline]
    fn index(self) -> Index {
        Index::Slice(None, None, FORWARD)
    }
}

/// A number that is too large for any axis stays so.
#[inline]
fn position(number: impl TryInto<isize>) -> isize {
    number.try_into().unwrap_or(isize::MAX)
}

macro_rules! entries {
    ($($number:ty),*) => {$(
        entries!(@one $number, |at| Index::At(position(at)));
        entries!(@one Range<$number>, |range| Index::Slice(Some(position(range.start)), Some(position(range.end)), FORWARD));
        entries!(@one RangeFrom<$number>, |range| Index::Slice(Some(position(range.start)), None, FORWARD));
        entries!(@one RangeTo<$number>, |range| Index::Slice(None, Some(position(range.end)), FORWARD));
    )*};
    (@one $entry:ty, |$name:ident| $index:expr) => {
        impl Entry for $entry {
            #[inline]
            fn index(self) -> Index {
                let $name = self;
                $index
            }
        }
    };
}

entries!(i32, isize, usize);

impl<E: Entry> Subscript for E {
    #[inline]
    fn add_to(self, indices: &mut impl Extend<Index>) {
        indices.extend([self.index()]);
    }
}

impl Subscript for &[Index] {
    fn add_to(self, indices: &mut impl Extend<Index>) {
        indices.extend(self.iter().copied());
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Entry, $($rest: Entry),*> Subscript for ($first, $($rest),*) {
            #[inline]
            #[expect(non_snake_case, reason = "each value is named after its type")]
            fn add_to(self, indices: &mut impl Extend<Index>) {
                let ($first, $($rest),*) = self;
                indices.extend([$first.index(), $($rest.index()),*]);
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F);
