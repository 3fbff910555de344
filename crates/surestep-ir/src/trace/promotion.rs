//! Which type a result has: the rules of NumPy 2 (NEP 50), with bfloat16 as `ml_dtypes` has it.

use crate::Storage::{self, *};

/// The kinds of type. A weak number takes the type of an array beside it unless its kind comes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Category {
    Bool,
    Integer,
    Float,
    Complex,
}

impl Category {
    pub(crate) fn of(storage: Storage) -> Self {
        match storage {
            Bool => Self::Bool,
            Complex64 | Complex128 => Self::Complex,
            F16 | Bf16 | F32 | F64 => Self::Float,
            _ => Self::Integer,
        }
    }
}

/// The smallest type that holds the values of both, or float64 where none does.
pub(crate) fn promote(a: Storage, b: Storage) -> Storage {
    let (low, high) = if Category::of(a) <= Category::of(b) { (a, b) } else { (b, a) };
    let wider = |a: Storage, b: Storage| if a.width() > b.width() { a } else { b };
    match (Category::of(low), Category::of(high)) {
        _ if a == b => a,
        (Category::Bool, _) => high,
        (_, Category::Integer) if a.is_signed() == b.is_signed() => wider(a, b),
        (_, Category::Integer) => {
            let (signed, unsigned) = if a.is_signed() { (a, b) } else { (b, a) };
            match unsigned {
                U8 => wider(signed, I16),
                U16 => wider(signed, I32),
                U32 => I64,
                _ => F64,
            }
        }
        (Category::Integer, Category::Float) => wider(smallest_float(low), high),
        (_, Category::Float) => wider(wider(a, b), F32),
        _ => complex_with(promote(low.part(), high.part())),
    }
}

/// The type for these arrays, and for weak numbers whose own types are `weak`.
pub(crate) fn result_type(strong: &[Storage], weak: impl Iterator<Item = Storage>) -> Storage {
    // Starting from the latest kind makes the order irrelevant: int8, uint8 and float16 give float16.
    let first = strong.iter().copied().max_by_key(|&storage| Category::of(storage)).unwrap_or(Bool);
    let strong = strong.iter().copied().fold(first, promote);
    match weak.max_by_key(|&storage| Category::of(storage)) {
        Some(weak) if weak.is_complex() && strong.is_float() => complex_with(strong),
        Some(weak) if Category::of(weak) > Category::of(strong) => weak,
        _ => strong,
    }
}

/// The type that a function such as `sqrt` gives for this one.
pub(crate) fn smallest_float(storage: Storage) -> Storage {
    match storage {
        Bool | I8 | U8 => F16,
        I16 | U16 => F32,
        I32 | U32 | I64 | U64 => F64,
        _ => storage,
    }
}

/// The type that `/` and `mean` give for this one.
pub(crate) fn inexact(storage: Storage) -> Storage {
    if Category::of(storage) < Category::Float { F64 } else { storage }
}

/// The type that a long computation on this one is done in, so that it is rounded only at the end.
pub(crate) fn working(storage: Storage) -> Storage {
    if matches!(storage, F16 | Bf16) { F32 } else { storage }
}

/// The complex type whose parts hold this float.
pub(crate) fn complex_with(float: Storage) -> Storage {
    if float == F64 { Complex128 } else { Complex64 }
}

/// NumPy's `same_kind` casting, which `+=` and `out=` allow: a value may be narrowed, but keeps its kind and its sign.
pub(crate) fn is_same_kind(from: Storage, to: Storage) -> bool {
    Category::of(from) <= Category::of(to) && !(from.is_signed() && to.is_unsigned())
}
