//! What a [`SharedStep`](super::SharedStep) is called on.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::slice;

use surestep_ir::{Complex32, Complex64, Element, Layout, Storage, count};

use crate::deferred::recorder::Number;
use crate::{Array, StepError, Value, View};

/// One argument of a [`SharedStep`](super::SharedStep): a number, an array to read, or a place for an output.
///
/// Most callers pass a tuple of things that are [`AsArgument`], and never name this type.
#[derive(Debug)]
pub struct Argument<'a>(pub(super) Kind<'a>);

#[derive(Debug)]
pub(super) enum Kind<'a> {
    /// A weak number of this type, as the bytes that it has in memory.
    Number(Storage, [u64; 2]),
    Lent(Lent<'a>),
    /// An output of any type and shape.
    New(&'a mut Option<Array>),
}

/// Elements that the caller owns.
#[derive(Debug)]
pub(super) struct Lent<'a> {
    pub(super) first: *mut u8,
    pub(super) storage: Storage,
    pub(super) is_writable: bool,
    axes: Axes<'a>,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for shared or mutable references to plain numbers.
unsafe impl Send for Lent<'_> {}

#[derive(Debug)]
enum Axes<'a> {
    /// A slice of this length.
    Flat(usize),
    RowMajor(&'a [usize]),
    Strided(&'a [usize], &'a [isize]),
}

impl Lent<'_> {
    #[inline]
    pub(super) fn shape(&self) -> &[usize] {
        match &self.axes {
            Axes::Flat(len) => slice::from_ref(len),
            Axes::RowMajor(shape) | Axes::Strided(shape, _) => shape,
        }
    }

    /// None at all if it was given in row-major order.
    #[inline]
    pub(super) fn strides(&self) -> &[isize] {
        if let Axes::Strided(_, strides) = self.axes { strides } else { &[] }
    }

    #[inline]
    pub(super) fn is_flat(&self) -> bool {
        matches!(self.axes, Axes::Flat(_))
    }

    /// With the first element at position 0.
    pub(super) fn layout(&self) -> Layout {
        match self.axes {
            Axes::Strided(shape, strides) => Layout::strided(0, shape, strides),
            _ => Layout::row_major(self.shape()),
        }
    }
}

impl<'a> Argument<'a> {
    #[inline]
    fn lent(first: *const u8, storage: Storage, is_writable: bool, axes: Axes<'a>) -> Self {
        Self(Kind::Lent(Lent { first: first.cast_mut(), storage, is_writable, axes, borrow: PhantomData }))
    }

    /// Elements to read, in row-major order.
    ///
    /// # Errors
    /// [`StepError::Extent`] unless the shape has exactly that many elements.
    #[inline]
    pub fn shaped<T: Element>(elements: &'a [T], shape: &'a [usize]) -> Result<Self, StepError> {
        check_len(shape, elements.len())?;
        Ok(Self::lent(elements.as_ptr().cast(), T::STORAGE, false, Axes::RowMajor(shape)))
    }

    /// The same for elements that the step may write.
    ///
    /// # Errors
    /// As for [`shaped`](Self::shaped).
    #[inline]
    pub fn shaped_mut<T: Element>(elements: &'a mut [T], shape: &'a [usize]) -> Result<Self, StepError> {
        check_len(shape, elements.len())?;
        Ok(Self::lent(elements.as_mut_ptr().cast(), T::STORAGE, true, Axes::RowMajor(shape)))
    }

    /// An array of another library's, whose element `[i, j, ..]` is `i*strides[0] + j*strides[1] + ..` elements from
    /// `first`.
    ///
    /// # Safety
    /// There is a stride for each axis. The elements are aligned and lie in one allocation, and during `'a` nothing else
    /// writes them. If they are writable, nothing else reads them either, and no two are in one place. Other arguments
    /// of the same call count as something else, unless the step [writes aside](super::SharedStep::with_overlap).
    #[inline]
    pub unsafe fn from_raw_parts(
        first: *mut u8,
        storage: Storage,
        shape: &'a [usize],
        strides: &'a [isize],
        is_writable: bool,
    ) -> Self {
        Self::lent(first, storage, is_writable, Axes::Strided(shape, strides))
    }

    /// A plain number.
    #[inline]
    pub(crate) fn as_number(&self) -> Option<Number> {
        if let Kind::Number(storage, bits) = self.0 { Some(Number { bits, storage, is_weak: true }) } else { None }
    }

    /// The first of the caller's elements, their type, where they lie around it, and whether they are writable.
    pub(crate) fn as_lent(&self) -> Option<(*mut u8, Storage, Layout, bool)> {
        let Kind::Lent(lent) = &self.0 else { return None };
        Some((lent.first, lent.storage, lent.layout(), lent.is_writable))
    }

    /// `layout` is that of an array in the slice that begins at `start`.
    #[inline]
    fn in_layout(start: *const u8, storage: Storage, is_writable: bool, layout: &'a Layout) -> Self {
        let first = start.wrapping_add(layout.offset * storage.width());
        Self::lent(first, storage, is_writable, Axes::Strided(&layout.shape, &layout.strides))
    }

    #[inline]
    fn number(value: Value<'_>) -> Self {
        let bits = match value {
            Value::Number(number) => [number.to_bits(), 0],
            Value::Integer(integer) => [integer as u64, 0],
            Value::Boolean(truth) => [u64::from_ne_bytes([truth.into(), 0, 0, 0, 0, 0, 0, 0]), 0],
            Value::Complex(number) => [number.re.to_bits(), number.im.to_bits()],
            _ => unreachable!("it was made from a number"),
        };
        Self(Kind::Number(value.storage(), bits))
    }
}

#[inline]
fn check_len(shape: &[usize], len: usize) -> Result<(), StepError> {
    if count(shape) == len { Ok(()) } else { Err(StepError::Extent { shape: shape.into(), len }) }
}

/// Something that a [`SharedStep`](super::SharedStep) can be called on.
///
/// | Argument | Is |
/// |---|---|
/// | `0.5_f32`, `3_usize`, `true` and other plain numbers | An input that takes the type of the arrays that it meets |
/// | `&[T]`, `&Vec<T>`, `&[T; N]`, [`View`], `&`[`Array`], `ndarray` arrays by `&` and their views | An input |
/// | `&mut` of those, and `ndarray`'s mutable views | An output, which is also an input if the program reads it first. A slice that is only an output takes any shape with that many elements |
/// | `&mut f64` and its kin | The same, for one value without axes |
/// | `&mut Option<Array>` | An output of whatever type and shape the program gives it. An array that is there is recycled |
pub trait AsArgument {
    /// Lends it for one call.
    fn as_argument(&mut self) -> Argument<'_>;
}

impl AsArgument for Argument<'_> {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        Argument(match &mut self.0 {
            &mut Kind::Number(storage, bits) => Kind::Number(storage, bits),
            Kind::New(place) => Kind::New(place),
            Kind::Lent(lent) => Kind::Lent(Lent {
                axes: match lent.axes {
                    Axes::Flat(len) => Axes::Flat(len),
                    Axes::RowMajor(shape) => Axes::RowMajor(shape),
                    Axes::Strided(shape, strides) => Axes::Strided(shape, strides),
                },
                ..*lent
            }),
        })
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Argument<'_> {
            #[inline]
            fn from(number: $number) -> Self {
                Self::number(number.into())
            }
        }

        impl AsArgument for $number {
            #[inline]
            fn as_argument(&mut self) -> Argument<'_> {
                (*self).into()
            }
        }
    )*};
}

numbers!(f64, f32, bool, Complex64, Complex32, i8, i16, i32, i64, isize, u8, u16, u32);

/// One above `i64::MAX` is a uint64 without axes.
impl AsArgument for u64 {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        match i64::try_from(*self) {
            Ok(integer) => integer.into(),
            Err(_) => Argument::lent((&raw const *self).cast(), Storage::U64, false, Axes::RowMajor(&[])),
        }
    }
}

/// One above `i64::MAX` is a uint64 without axes.
impl AsArgument for usize {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        match i64::try_from(*self) {
            Ok(integer) => integer.into(),
            Err(_) => Argument::lent((&raw const *self).cast(), Storage::U64, false, Axes::RowMajor(&[])),
        }
    }
}

macro_rules! single_outputs {
    ($($element:ty),*) => {$(
        impl AsArgument for &mut $element {
            #[inline]
            fn as_argument(&mut self) -> Argument<'_> {
                Argument::lent((&raw mut **self).cast(), <$element>::STORAGE, true, Axes::RowMajor(&[]))
            }
        }
    )*};
}

single_outputs!(f64, f32, bool, Complex64, Complex32, i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty),*) => {$(
        impl<T: Element, $($generics)*> AsArgument for &$slice {
            #[inline]
            fn as_argument(&mut self) -> Argument<'_> {
                Argument::lent(self.as_ptr().cast(), T::STORAGE, false, Axes::Flat(self.len()))
            }
        }

        impl<T: Element, $($generics)*> AsArgument for &mut $slice {
            #[inline]
            fn as_argument(&mut self) -> Argument<'_> {
                Argument::lent(self.as_mut_ptr().cast(), T::STORAGE, true, Axes::Flat(self.len()))
            }
        }
    )*};
}

slices!([] [T], [] Vec<T>, [const N: usize] [T; N]);

impl<T: Element> AsArgument for View<'_, T> {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        Argument::in_layout(self.elements.as_ptr().cast(), T::STORAGE, false, &self.layout)
    }
}

impl<T: Element> AsArgument for &View<'_, T> {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        Argument::in_layout(self.elements.as_ptr().cast(), T::STORAGE, false, &self.layout)
    }
}

impl AsArgument for &Array {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        Argument::in_layout(self.read().bytes().as_ptr(), self.storage(), false, &self.layout)
    }
}

impl AsArgument for &mut Array {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        Argument::in_layout(self.write().as_mut_ptr(), self.storage(), true, &self.layout)
    }
}

impl<'a> From<&'a mut Option<Array>> for Argument<'a> {
    #[inline]
    fn from(place: &'a mut Option<Array>) -> Self {
        Self(Kind::New(place))
    }
}

impl AsArgument for &mut Option<Array> {
    #[inline]
    fn as_argument(&mut self) -> Argument<'_> {
        Argument(Kind::New(self))
    }
}

/// All the arguments of one call: a tuple of up to 16 that are [`AsArgument`], or a `&mut` slice of [`Argument`]s.
pub trait Arguments {
    /// Lends them to `call`.
    fn lend<R>(self, call: impl FnOnce(&mut [Argument<'_>]) -> R) -> R;
}

impl Arguments for &mut [Argument<'_>] {
    #[inline]
    fn lend<R>(self, call: impl FnOnce(&mut [Argument<'_>]) -> R) -> R {
        call(self)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: AsArgument, $($rest: AsArgument),*> Arguments for ($first, $($rest),*) {
            #[inline]
            #[expect(non_snake_case, reason = "each value is named after its type")]
            fn lend<R>(self, call: impl FnOnce(&mut [Argument<'_>]) -> R) -> R {
                let (mut $first, $(mut $rest),*) = self;
                call(&mut [$first.as_argument(), $($rest.as_argument()),*])
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);
