//! The data of one run.

use crate::{Parameter, Plan, Refusal, Role, Storage};

/// The data for one [`Parameter`]. `into()` makes one from a number or a slice.
#[derive(Debug)]
pub enum Argument<'a> {
    /// For a [`Role::Scalar`].
    Scalar(f64),
    /// Numbers to read.
    F64(&'a [f64]),
    /// Truth values to read.
    Bool(&'a [bool]),
    /// Numbers to write or update.
    F64Mut(&'a mut [f64]),
    /// Truth values to write or update.
    BoolMut(&'a mut [bool]),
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
    #[error("`{name}` needs {expected}")]
    Kind {
        /// The parameter.
        name: String,
        /// The Rust type that it takes.
        expected: &'static str,
    },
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

impl Argument<'_> {
    /// The number of elements, unless it is a scalar.
    #[inline]
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Scalar(_) => None,
            Self::F64(items) => Some(items.len()),
            Self::Bool(items) => Some(items.len()),
            Self::F64Mut(items) => Some(items.len()),
            Self::BoolMut(items) => Some(items.len()),
        }
    }

    pub(crate) fn get(&self, index: usize) -> f64 {
        match self {
            Self::Scalar(value) => *value,
            Self::F64(items) => items[index],
            Self::Bool(items) => items[index].into(),
            Self::F64Mut(items) => items[index],
            Self::BoolMut(items) => items[index].into(),
        }
    }

    pub(crate) fn set(&mut self, index: usize, value: f64) {
        match self {
            Self::F64Mut(items) => items[index] = value,
            Self::BoolMut(items) => items[index] = value != 0.0,
            _ => unreachable!("written parameters were checked to be mutable"),
        }
    }

    #[inline]
    fn suits(&self, Parameter { role, storage, .. }: &Parameter) -> bool {
        match self {
            Self::Scalar(_) => *role == Role::Scalar,
            Self::F64(_) => (*role, *storage) == (Role::Input, Storage::F64),
            Self::Bool(_) => (*role, *storage) == (Role::Input, Storage::Bool),
            Self::F64Mut(_) => *role != Role::Scalar && *storage == Storage::F64,
            Self::BoolMut(_) => *role != Role::Scalar && *storage == Storage::Bool,
        }
    }
}

impl Plan {
    /// Checks the arguments against the parameters, and gives the number of elements. Without arrays, that is 1.
    ///
    /// # Errors
    /// [`RunError::Count`], [`RunError::Kind`] or [`RunError::Lengths`].
    #[inline]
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
            let Some(len) = argument.length() else { continue };
            let first = *first.get_or_insert((parameter, len));
            if first.1 != len {
                return Err(unequal(first, (parameter, len)));
            }
        }
        Ok(first.map_or(1, |(_, len)| len))
    }
}

#[cold]
fn wrong_kind(Parameter { name, role, storage }: &Parameter) -> RunError {
    let expected = match (role, storage) {
        (Role::Scalar, _) => "an `f64`",
        (Role::Input, Storage::F64) => "a `&[f64]`",
        (Role::Input, Storage::Bool) => "a `&[bool]`",
        (_, Storage::F64) => "a `&mut [f64]`",
        (_, Storage::Bool) => "a `&mut [bool]`",
    };
    RunError::Kind { name: name.clone(), expected }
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

macro_rules! conversions {
    ($($element:ident: $shared:ident $mutable:ident,)*) => {$(
        conversions!([] &'a [$element] => $shared);
        conversions!([] &'a Vec<$element> => $shared);
        conversions!([const N: usize] &'a [$element; N] => $shared);
        conversions!([] &'a mut [$element] => $mutable);
        conversions!([] &'a mut Vec<$element> => $mutable);
        conversions!([const N: usize] &'a mut [$element; N] => $mutable);
    )*};
    ([$($generics:tt)*] $source:ty => $variant:ident) => {
        impl<'a, $($generics)*> From<$source> for Argument<'a> {
            #[inline]
            fn from(items: $source) -> Self {
                Self::$variant(items)
            }
        }
    };
}

conversions! { f64: F64 F64Mut, bool: Bool BoolMut, }
