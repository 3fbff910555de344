//! Whole random formulas.

use proptest::prelude::*;
use surestep_pointwise::arbitrary::{Elements, REAL, formulas, seeded};
use surestep_pointwise::nest::{Formula, Term};
use surestep_pointwise::{Function, Nonfinite, Op, Scalar, Storage};

use crate::machine::{Element, Machine};
use crate::operations::{integers, operations};
use crate::{FEATURES, apply, load, publish};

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

/// The operands whose bits are set in `deliberate` may be deliberate infinities. The result goes on to `user`.
fn on_infinities(function: Function, arity: usize, deliberate: usize, user: Function) -> Formula {
    let mut formula = publish(Nonfinite::Refuse, |formula| {
        let operands = [0, 1, 2].map(|position| {
            let term = load(formula, position % 2, Storage::F32);
            if deliberate >> position & 1 == 1 { apply(formula, Function::Deliberate, &[term]) } else { term }
        });
        let result = apply(formula, function, &operands[..arity]);
        apply(formula, user, &[result])
    });
    if user == Function::Poison {
        formula.judged.clear();
    }
    formula
}

#[test]
fn every_operation_on_deliberate_infinities() {
    let values = [0.0, -1.0, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN].map(Scalar::from);
    let gives_floats = operations(Storage::F32).filter(|operation| operation.result().is_float());
    for operation in gives_floats.filter(|op| ![Op::Where.into(), Op::LiteralPower.into()].contains(&op.function)) {
        let arity = operation.arity();
        for user in [Function::Poison, Function::IsTainted, Op::Exp.into(), Op::Signbit.into(), Op::Negate.into()] {
            for deliberate in 1..1 << arity {
                let machine = Machine::new(on_infinities(operation.function, arity, deliberate, user), FEATURES[0]);
                for (a, b) in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
                    machine.check(&Element { loads: vec![a, b], scalars: vec![] });
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn on_every_type(formula in formulas(REAL, 30), seed: u64) {
        check(&formula, seed);
    }

    #[test]
    fn on_integers(formula in formulas(&integers().collect::<Vec<_>>(), 16), seed: u64) {
        check(&formula, seed);
    }

    #[test]
    fn on_floats(formula in formulas(&[Storage::F64, Storage::F32, Storage::F16, Storage::Bool], 20), seed: u64) {
        check(&formula, seed);
    }
}
