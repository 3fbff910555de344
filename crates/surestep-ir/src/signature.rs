//! How a program's names meet the caller's data.

use crate::{Part, Storage};

/// What a parameter is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// One number for all elements. It can change from run to run.
    Scalar,
    /// An array that is only read.
    Input,
    /// An array that receives the name's last value.
    Output,
    /// An array that gives the name its first value and receives its last.
    Update,
}

impl Role {
    /// Whether the program can read it.
    #[inline]
    pub fn is_read(self) -> bool {
        self != Self::Output
    }

    /// Whether a run writes it.
    #[inline]
    pub fn is_written(self) -> bool {
        matches!(self, Self::Output | Self::Update)
    }
}

/// One entry of a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// The name in the program.
    pub name: String,
    /// What it is for.
    pub role: Role,
    /// How it is stored. A scalar is weak, like a Python number, so only its kind counts: float, integer, complex or
    /// bool.
    pub storage: Storage,
}

/// Where one number of each element is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    /// The position of a [`Parameter`].
    pub parameter: usize,
    /// Which of its numbers.
    pub part: Part,
}

/// The parameters of a program, in the order that a run takes its arguments.
///
/// A name may be both an input and an output, with an array for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature(Vec<Parameter>);

impl Signature {
    /// No parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`Role::Scalar`].
    pub fn scalar(self, name: &str) -> Self {
        self.with(name, Role::Scalar, Storage::F64)
    }

    /// Adds a [`Role::Input`] of `f64`.
    pub fn input(self, name: &str) -> Self {
        self.with(name, Role::Input, Storage::F64)
    }

    /// Adds a [`Role::Output`] of `f64`.
    pub fn output(self, name: &str) -> Self {
        self.with(name, Role::Output, Storage::F64)
    }

    /// Adds a [`Role::Update`] of `f64`.
    pub fn update(self, name: &str) -> Self {
        self.with(name, Role::Update, Storage::F64)
    }

    /// The parameters, in order.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.0
    }

    /// Adds any parameter.
    pub fn with(mut self, name: &str, role: Role, storage: Storage) -> Self {
        self.0.push(Parameter { name: name.to_owned(), role, storage });
        self
    }
}

impl FromIterator<Parameter> for Signature {
    fn from_iter<I: IntoIterator<Item = Parameter>>(parameters: I) -> Self {
        Self(parameters.into_iter().collect())
    }
}
