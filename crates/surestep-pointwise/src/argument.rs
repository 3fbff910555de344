//! The data of one run.

use crate::plan::passed_as;
use crate::{Complex64, Element, Parameter, Part, Plan, Refusal, Role, Scalar, Slice, SliceMut, Storage, Unmet};

/// The data for one [`Parameter`]. `into()` makes one from a number or a slice.
#[derive(Debug)]
pub enum Argument<'a> {
    /// For a [`Role::Scalar`] of a float type, or of bool, where any number but zero is true.
    Scalar(f64),
    /// For one of an integer type.
    Integer(i64),
    /// For one of a complex type.
    Complex(Complex64),
    /// Elements to read.
    Read(Slice<'a>),
    /// Elements to write or update.
    Write(SliceMut<'a>),
}

/// Why a run published nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The nonfinite policy refused the step.
    #[error(transparent)]
    Refused(#[from] Box<Refusal>),
    /// The wrong number of arguments.
    #[error("the plan takes {expected} arguments, not {given}")]
    Count {
        /// How many parameters there are.
        expected: usize,
        /// How many arguments.
        given: usize,
    },
    /// An argument of the wrong kind for its parameter.
    #[error("`{name}` needs {}", wanted(*role, *storage))]
    Kind {
        /// The parameter.
        name: String,
        /// What it is for.
        role: Role,
        /// How it is stored.
        storage: Storage,
    },
    /// A value that NumPy raises an error for, such as a negative integer exponent.
    #[error(transparent)]
    Unmet(Box<Unmet>),
    /// Arrays of different lengths.
    #[error("`{first}` has {first_len} elements, but `{other}` has {other_len}")]
    Lengths {
        /// The first array.
        first: String,
        /// Its length.
        first_len: usize,
        /// The first array that differs.
        other: String,
        /// Its length.
        other_len: usize,
    },
    /// Memory that is shorter than the admitted state region.
    #[error("the region ends at byte {end}, but the memory has {len}")]
    ShortMemory {
        /// Where the region ends.
        end: u64,
        /// The bytes given.
        len: usize,
    },
    /// There was no memory for the staging copy of the outputs.
    #[error("cannot allocate {bytes} bytes to stage the outputs")]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
}

fn wanted(role: Role, storage: Storage) -> String {
    match role {
        Role::Scalar if storage.is_integer() => "an `i64`".to_owned(),
        Role::Scalar if storage.is_complex() => "a `Complex64`".to_owned(),
        Role::Scalar => "an `f64`".to_owned(),
        Role::Input => format!("a slice of {storage}"),
        Role::Output | Role::Update => format!("a mutable slice of {storage}"),
    }
}

impl Argument<'_> {
    /// Its elements, unless it is a scalar.
    #[inline]
    pub fn as_slice(&self) -> Option<Slice<'_>> {
        match self {
            Self::Scalar(_) | Self::Integer(_) | Self::Complex(_) => None,
            Self::Read(elements) => Some(*elements),
            Self::Write(elements) => Some(elements.as_slice()),
        }
    }

    /// One element, or one part of a complex one. A scalar is the same at every position.
    ///
    /// # Panics
    /// If a slice has no such element.
    #[inline]
    pub fn get(&self, position: usize, part: Part) -> Scalar {
        match self {
            Self::Scalar(value) => (*value).into(),
            Self::Integer(value) => (*value).into(),
            Self::Complex(value) => [value.re, value.im][part as usize].into(),
            Self::Read(elements) => elements.scalar(position, part),
            Self::Write(elements) => elements.as_slice().scalar(position, part),
        }
    }

    pub(crate) fn set(&mut self, position: usize, part: Part, value: Scalar) {
        let Self::Write(elements) = self else { unreachable!("written parameters were checked to be mutable") };
        elements.set_scalar(position, part, value);
    }

    #[inline]
    fn suits(&self, parameter @ &Parameter { role, storage, .. }: &Parameter) -> bool {
        match self {
            Self::Scalar(_) => role == Role::Scalar && passed_as(parameter) == Storage::F64,
            Self::Integer(_) => role == Role::Scalar && storage.is_integer(),
            Self::Complex(_) => role == Role::Scalar && storage.is_complex(),
            Self::Read(elements) => role == Role::Input && elements.storage() == storage,
            Self::Write(elements) => role != Role::Scalar && elements.as_slice().storage() == storage,
        }
    }
}

impl Plan {
    /// Checks the arguments against the parameters, and gives the number of elements. Without arrays, that is 1.
    ///
    /// # Errors
    /// [`RunError::Count`], [`RunError::Kind`] or [`RunError::Lengths`].
    #[inline(always)]
    pub fn check(&self, arguments: &[Argument<'_>]) -> Result<usize, RunError> {
        let parameters = self.parameters();
        if arguments.len() != parameters.len() {
            return Err(RunError::Count { expected: parameters.len(), given: arguments.len() });
        }
        let mut first = None;
        for (argument, parameter) in arguments.iter().zip(parameters) {
            if !argument.suits(parameter) {
                return Err(wrong_kind(parameter));
            }
            let Some(len) = argument.as_slice().map(Slice::len) else { continue };
            let first = *first.get_or_insert((parameter, len));
            if first.1 != len {
                return Err(unequal(first, (parameter, len)));
            }
        }
        Ok(first.map_or(1, |(_, len)| len))
    }
}

#[cold]
fn wrong_kind(&Parameter { ref name, role, storage }: &Parameter) -> RunError {
    RunError::Kind { name: name.clone(), role, storage }
}

#[cold]
fn unequal((first, first_len): (&Parameter, usize), (other, other_len): (&Parameter, usize)) -> RunError {
    RunError::Lengths { first: first.name.clone(), first_len, other: other.name.clone(), other_len }
}

impl From<f64> for Argument<'_> {
    fn from(value: f64) -> Self {
        Self::Scalar(value)
    }
}

impl From<i64> for Argument<'_> {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<Complex64> for Argument<'_> {
    fn from(value: Complex64) -> Self {
        Self::Complex(value)
    }
}

macro_rules! conversions {
    ($([$($generics:tt)*] $source:ty => $variant:ident $slice:ident,)*) => {$(
        impl<'a, T: Element, $($generics)*> From<$source> for Argument<'a> {
            #[inline]
            fn from(elements: $source) -> Self {
                Self::$variant($slice::new(elements))
            }
        }
    )*};
}

conversions! {
    [] &'a [T] => Read Slice,
    [] &'a Vec<T> => Read Slice,
    [const N: usize] &'a [T; N] => Read Slice,
    [] &'a mut [T] => Write SliceMut,
    [] &'a mut Vec<T> => Write SliceMut,
    [const N: usize] &'a mut [T; N] => Write SliceMut,
}
