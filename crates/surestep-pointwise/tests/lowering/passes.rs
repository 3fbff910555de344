//! Whole random formulas.

use proptest::prelude::*;
use surestep_pointwise::arbitrary::{Elements, REAL, formulas, seeded};
use surestep_pointwise::nest::{Formula, Term};
use surestep_pointwise::{Scalar, Storage};

use crate::FEATURES;
use crate::machine::{Element, Machine};

fn element(formula: &Formula, elements: &mut Elements) -> Element {
    let mut element = Element::default();
    for term in formula.terms() {
        let (values, position) = match *term {
            Term::Load(array, ..) => (&mut element.loads, array as usize),
            Term::Scalar(scalar, _) => (&mut element.scalars, scalar as usize),
            _ => continue,
        };
        values.resize(values.len().max(position + 1), Scalar::from(false));
        values[position] = elements.next(term.storage());
    }
    element
}

fn check(formula: &Formula, seed: u64) {
    let machine = Machine::new(formula.clone(), FEATURES[seed as usize % 2]);
    for round in 0..4 {
        let mut elements = Elements::new(seed.wrapping_add(round), 2);
        (0..6).for_each(|_| machine.check(&element(formula, &mut elements)));
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn on_every_type(formula in formulas(REAL, 30), seed: u64) {
        check(&formula, seed);
    }

    #[test]
    fn on_floats(formula in formulas(&[Storage::F64, Storage::F32, Storage::F16, Storage::Bool], 20), seed: u64) {
        check(&formula, seed);
    }
}
