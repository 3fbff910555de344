//! The reference interpreter for loop nests. It follows the taint rule and the order of a fold to the letter.

use surestep_float::with_default_mode;
use surestep_ir::{CHAINS, Fold};

use super::{Access, Effect, Nest, Term};
use crate::formula::offends;
use crate::{Function, Operation, Scalar, Tracked};

/// The arrays behind the streams of one call of a [`Nest`].
pub trait Memory {
    /// The element at a row and column, which has the stream's type.
    fn load(&self, access: Access, row: usize, column: usize) -> Scalar;

    /// Stores an element of the stream's type.
    fn store(&mut self, access: Access, row: usize, column: usize, value: Scalar);
}

impl Nest {
    /// Runs it one element at a time, and tells whether all passed. This defines what a back end must do. Each scalar
    /// is given as its [bits](Scalar::bits).
    pub fn interpret(&self, scalars: &[u64], rows: usize, columns: usize, memory: &mut impl Memory) -> bool {
        with_default_mode(|| {
            let mut values = vec![Tracked::of(false.into()); self.formula.terms().len()];
            (0..rows).all(|row| self.interpret_row(scalars, row, columns, memory, &mut values))
        })
    }

    fn interpret_row(
        &self,
        scalars: &[u64],
        row: usize,
        columns: usize,
        memory: &mut impl Memory,
        values: &mut [Tracked],
    ) -> bool {
        let formula = &self.formula;
        let start = |&(access, effect): &(Access, Effect)| match effect {
            Effect::ReduceRow(fold) => [fold.identity(self.streams[access.stream.index()].storage); CHAINS],
            _ => [false.into(); CHAINS],
        };
        let mut chains: Vec<_> = self.stores.iter().map(start).collect();
        for column in 0..columns {
            formula.evaluate(values, |term| match term {
                Term::Load(array, ..) => memory.load(self.loads[array as usize], row, column),
                Term::Scalar(scalar, storage) => {
                    Scalar { storage, bits: scalars[scalar as usize] & storage.lane().ones() }
                }
                _ => unreachable!("only loads and scalars are read"),
            });
            if formula.judged.iter().any(|judged| offends(formula.nonfinite, values[judged.index()]))
                || formula.required.iter().any(|required| !values[required.index()].value.is_true())
            {
                return false;
            }
            for store in &formula.stores {
                let ((access, effect), value) = (self.stores[store.array as usize], values[store.term.index()].value);
                match effect {
                    Effect::Store => memory.store(access, row, column, value),
                    Effect::ReduceRow(fold) => {
                        let chain = &mut chains[store.array as usize][column % CHAINS];
                        *chain = combine(fold, *chain, value);
                    }
                    Effect::Accumulate(fold) => {
                        let so_far = memory.load(access, row, column);
                        memory.store(access, row, column, combine(fold, so_far, value));
                    }
                }
            }
        }
        for (&(access, effect), chains) in self.stores.iter().zip(chains) {
            if let Effect::ReduceRow(fold) = effect {
                memory.store(access, row, 0, join(fold, chains));
            }
        }
        true
    }
}

fn combine(fold: Fold, a: Scalar, b: Scalar) -> Scalar {
    Operation::new(Function::Combine(fold), a.storage).value_unguarded([a, b, a])
}

fn join(fold: Fold, mut chains: [Scalar; CHAINS]) -> Scalar {
    for half in [8, 4, 2, 1] {
        for chain in 0..half {
            chains[chain] = combine(fold, chains[chain], chains[chain + half]);
        }
    }
    chains[0]
}
