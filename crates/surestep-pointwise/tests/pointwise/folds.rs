//! The reference interpreter for nests combines a block in the order that `Fold` states.

use surestep_pointwise::ir::Fold;
use surestep_pointwise::nest::{Access, Effect, Formula, Locality, Memory, Nest, Step, Store, Stream, StreamId, Term};
use surestep_pointwise::{Nonfinite, Part, Scalar, Storage};

use crate::same;

/// Adding 1 to it changes nothing, but adding 2 does.
const LARGE: f64 = (1_u64 << 53) as f64;

struct Row<'a> {
    elements: &'a [f64],
    result: Option<f64>,
}

impl Memory for Row<'_> {
    fn load(&self, _: Access, _: usize, column: usize) -> Scalar {
        self.elements[column].into()
    }

    fn store(&mut self, _: Access, _: usize, _: usize, value: Scalar) {
        self.result = Some(value.to_f64());
    }
}

fn reduce(fold: Fold, elements: &[f64]) -> f64 {
    let (mut formula, storage) = (Formula::new(Nonfinite::Allow), Storage::F64);
    let term = formula.push(Term::Load(0, Part::Real, storage));
    formula.stores.push(Store { array: 0, term, storage });
    let streams = [1, 0].map(|step| Stream { storage, step: Step::Fixed(step), locality: Locality::Near }).into();
    let [load, store] = [0, 1].map(|stream| Access { stream: StreamId(stream), offset: 0 });
    let nest = Nest { formula, scalars: 0, streams, loads: vec![load], stores: vec![(store, Effect::ReduceRow(fold))] };
    let mut row = Row { elements, result: None };
    assert!(nest.interpret(&[], 1, elements.len(), &mut row));
    row.result.unwrap()
}

/// The sum of zeros with [`LARGE`] at one position and 1 at two others, less `LARGE`: 2 if the ones meet first, else 0.
fn ones_that_survive(large: usize, ones: [usize; 2]) -> f64 {
    let mut elements = [0.0; 40];
    (elements[large], elements[ones[0]], elements[ones[1]]) = (LARGE, 1.0, 1.0);
    reduce(Fold::Add, &elements) - LARGE
}

#[test]
fn a_chain_takes_every_sixteenth_element_in_ascending_order() {
    assert_eq!(ones_that_survive(0, [16, 32]), 0.0);
    assert_eq!(ones_that_survive(32, [0, 16]), 2.0);
    assert_eq!(ones_that_survive(8, [0, 16]), 2.0);
}

#[test]
fn chains_are_joined_by_halves() {
    for half in [8, 4, 2] {
        assert_eq!(ones_that_survive(0, [half / 2, half / 2 + half]), 2.0);
        assert_eq!(ones_that_survive(0, [half, half / 2]), 0.0);
    }
}

#[test]
fn nineteen_elements_written_out() {
    for (fold, combine) in [(Fold::Add, (|a, b| a + b) as fn(f64, f64) -> f64), (Fold::Multiply, |a, b| a * b)] {
        // No one set of numbers tells this order from all others.
        for seed in 1..50 {
            let x: Vec<f64> = (0..19).map(|i| f64::from(seed) / (f64::from(i) - 7.3)).collect();
            let four = |a, b, c, d| combine(combine(a, b), combine(c, d));
            let expected = four(
                four(combine(x[0], x[16]), x[8], x[4], x[12]),
                four(combine(x[2], x[18]), x[10], x[6], x[14]),
                four(combine(x[1], x[17]), x[9], x[5], x[13]),
                four(x[3], x[11], x[7], x[15]),
            );
            assert_eq!(reduce(fold, &x), expected, "{fold:?}");
        }
    }
}

#[test]
fn chains_start_at_the_identity() {
    assert!(same(reduce(Fold::Add, &[-0.0; 16]), 0.0));
    assert!(same(reduce(Fold::Multiply, &[-0.0]), -0.0));
    assert!(same(reduce(Fold::Minimum, &[f64::INFINITY]), f64::INFINITY));
}

#[test]
fn the_least_does_not_depend_on_the_order() {
    for (a, b, least) in [(0.0, -0.0, -0.0), (f64::NEG_INFINITY, f64::NAN, f64::NAN), (2.0, -3.0, -3.0)] {
        assert!(same(reduce(Fold::Minimum, &[a, b]), least) && same(reduce(Fold::Minimum, &[b, a]), least));
    }
}
