//! Rust's numbers, slices and vectors as values.

use surestep_ir::{Complex32, Complex64, Element, Layout, Scalar, Slice};

use super::Lender;
use crate::{Array, Value, View};

macro_rules! wrappers {
    ($($variant:ident $source:ty),*) => {$(
        impl From<$source> for Value<'_> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

wrappers!(Number f64, Boolean bool, Complex Complex64, Array Array);
wrappers!(Integer i8, Integer i16, Integer i32, Integer i64, Integer u8, Integer u16, Integer u32);

impl From<f32> for Value<'_> {
    fn from(value: f32) -> Self {
        // A plain conversion would flush a subnormal number in some floating-point modes.
        Self::Number(Scalar::from(value).to_f64())
    }
}

impl From<Complex32> for Value<'_> {
    fn from(Complex32 { re, im }: Complex32) -> Self {
        Self::Complex(Complex64::new(Scalar::from(re).to_f64(), Scalar::from(im).to_f64()))
    }
}

/// One above `i64::MAX` becomes a uint64 array without axes.
impl From<u64> for Value<'_> {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| Array::adopted(vec![value], Layout::default()).into(), Self::Integer)
    }
}

impl From<usize> for Value<'_> {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<isize> for Value<'_> {
    fn from(value: isize) -> Self {
        Self::Integer(value as i64)
    }
}

impl<'a, T: Element> From<View<'a, T>> for Value<'a> {
    fn from(View { elements, layout }: View<'a, T>) -> Self {
        Self::borrowed(layout, T::STORAGE, Lender::Memory(Slice::new(elements).into()))
    }
}

/// With one axis.
impl<'a, T: Element> From<&'a [T]> for Value<'a> {
    fn from(elements: &'a [T]) -> Self {
        View::from(elements).into()
    }
}

/// With one axis.
impl<T: Element> From<Vec<T>> for Value<'_> {
    fn from(elements: Vec<T>) -> Self {
        let layout = Layout::row_major(&[elements.len()]);
        Array::adopted(elements, layout).into()
    }
}
