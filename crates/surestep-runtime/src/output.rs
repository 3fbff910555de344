//! What a step publishes.

use surestep_ir::{Storage, count};

/// A name whose last value a step publishes. `into()` makes one from a `&str`.
///
/// By default it has the type that NumPy would give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output<'a> {
    pub(crate) name: &'a str,
    pub(crate) narrowed: Option<Storage>,
    pub(crate) is_streamed: bool,
}

impl<'a> Output<'a> {
    /// The default.
    pub fn new(name: &'a str) -> Self {
        Self { name, narrowed: None, is_streamed: false }
    }

    /// Stores real numbers as a float type such as [`Storage::F32`], or complex ones as a complex type, after one
    /// rounding. One that overflows counts as nonfinite. Truth values stay as they are.
    pub fn narrowed(self, storage: Storage) -> Self {
        Self { narrowed: Some(storage), ..self }
    }

    /// Sends it to a [`Sink`](crate::Sink) of [`Step::stream`](crate::Step::stream), a window at a time.
    pub fn streamed(self) -> Self {
        Self { is_streamed: true, ..self }
    }
}

impl<'a> From<&'a str> for Output<'a> {
    fn from(name: &'a str) -> Self {
        Self::new(name)
    }
}

/// The shape and storage that an output has, for the inputs that a step last saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputForm<'a> {
    /// Its name, normalized as in program text.
    pub name: &'a str,
    /// The extent of each axis.
    pub shape: &'a [usize],
    /// How its elements are stored.
    pub storage: Storage,
}

impl OutputForm<'_> {
    /// The bytes in its elements.
    pub fn bytes(&self) -> u64 {
        (count(self.shape) as u64).saturating_mul(self.storage.width() as u64)
    }
}
