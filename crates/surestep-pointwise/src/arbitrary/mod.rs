//! Random plans and data, for testing a back end against the interpreter. Needs the `proptest` feature.

mod cases;
mod complex;
mod elements;
mod formulas;
mod text;

pub use cases::{cases, programs, stored_cases, typed_cases};
pub use complex::{complex_cases, complex_programs};
pub use elements::{Elements, edges, numbers};
pub use formulas::formulas;
use proptest::test_runner::Config;
pub use text::texts;

use crate::{Argument, Parameter, Plan, Scalar, SliceMut, Storage};

/// Every type but the complex ones.
pub const REAL: &[Storage] = Storage::ALL.split_last_chunk::<2>().unwrap().0;

/// A plan and data for it.
#[derive(Clone)]
pub struct Case {
    /// The plan.
    pub plan: Plan,
    /// The data for each parameter.
    pub columns: Vec<Column>,
}

/// The data for one parameter. Any NaN equals any other.
#[derive(Clone, Debug)]
pub enum Column {
    /// A scalar that is a float or a truth value.
    Scalar(f64),
    /// A scalar that is an integer.
    Integer(i64),
    /// Numbers.
    F64(Vec<f64>),
    /// Truth values.
    Bool(Vec<bool>),
    /// Elements of any storage, as their bytes.
    Stored(Storage, Vec<u8>),
}

impl Column {
    /// This as an argument.
    pub fn argument(&mut self) -> Argument<'_> {
        match self {
            Self::Scalar(value) => (*value).into(),
            Self::Integer(value) => (*value).into(),
            Self::F64(items) => items.into(),
            Self::Bool(items) => items.into(),
            Self::Stored(storage, bytes) => Argument::Write(SliceMut::from_bytes(*storage, bytes)),
        }
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: &f64, b: &f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => same(a, b),
            (Self::F64(a), Self::F64(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Stored(storage, a), Self::Stored(other, b)) => {
                let same_part = |a, b, part| Scalar::read(*storage, a, part).is_same(Scalar::read(*storage, b, part));
                let mut pairs = a.chunks(storage.width()).zip(b.chunks(storage.width()));
                (storage, a.len()) == (other, b.len())
                    && pairs.all(|(a, b)| {
                        a == b || storage.part().is_float() && storage.parts().iter().all(|&part| same_part(a, b, part))
                    })
            }
            _ => false,
        }
    }
}

impl std::fmt::Debug for Case {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(formatter, "\n{}{:?}", self.plan.program(), self.plan.rules())?;
        let mut bound = self.plan.parameters().iter().zip(&self.columns);
        bound.try_for_each(|(Parameter { name, role, .. }, column)| writeln!(formatter, "{role:?} {name}: {column:?}"))
    }
}

/// A configuration that runs the same `cases` every time. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override it.
pub fn seeded(cases: u32) -> Config {
    let config = Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 10_000,
        ..Config::default()
    };
    proptest::test_runner::contextualize_config(config)
}
