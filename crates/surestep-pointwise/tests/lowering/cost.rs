//! What the first pass costs, and that common data stays in it.

use surestep_pointwise::nest::{Formula, Term, TermId};
use surestep_pointwise::primitive::{Definition, Pass, Primitive, Width};
use surestep_pointwise::{Function, Nonfinite, Op, Scalar, Storage};

use crate::machine::{Element, Machine};
use crate::{FEATURES, apply, load, publish};

/// The primitives that the first pass has for each element, with the widths of their operands.
fn work(formula: &Formula) -> Vec<(Primitive, Width)> {
    let dataflow = formula.lower(Pass::Screen, FEATURES[0]).unwrap();
    let varying = dataflow.values().filter(|(id, _)| !dataflow.uniform[id.index()]);
    let applied = varying.filter_map(|(id, definition)| match *definition {
        Definition::Apply(primitive, _) => Some((primitive, dataflow.operand_width(id))),
        _ => None,
    });
    applied.collect()
}

fn constant(formula: &mut Formula, value: impl Into<Scalar>) -> TermId {
    formula.push(Term::Constant(value.into()))
}

#[test]
fn a_weighted_sum_of_bytes_needs_no_check_and_only_16_bits() {
    let grey = |formula: &mut Formula| {
        let terms = [(0, 77_i64), (1, 150), (2, 29)].map(|(array, weight)| {
            let (channel, weight) = (load(formula, array, Storage::U8), constant(formula, weight));
            let wide = apply(formula, Function::Cast(Storage::I64), &[channel]);
            apply(formula, Op::Multiply, &[wide, weight])
        });
        let sum = terms.into_iter().reduce(|sum, term| apply(formula, Op::Add, &[sum, term])).unwrap();
        let count = constant(formula, 8_i64);
        let shifted = apply(formula, Op::RightShift, &[sum, count]);
        apply(formula, Function::Cast(Storage::U8), &[shifted])
    };
    let checked = work(&publish(Nonfinite::Refuse, grey));
    assert_eq!(checked, work(&publish(Nonfinite::Allow, grey)));
    assert!(checked.len() == 10 && checked.iter().all(|&(_, width)| width <= Width::Bits16), "{checked:?}");
}

#[test]
fn an_invariant_divisor_is_a_multiplier() {
    for storage in [Storage::U8, Storage::I16, Storage::I32, Storage::U32, Storage::I64, Storage::U64] {
        for divisor in [Term::Constant(Scalar::from_integer(storage, 7)), Term::Scalar(0, storage)] {
            let work = work(&publish(Nonfinite::Refuse, |formula| {
                let operands = [load(formula, 0, storage), formula.push(divisor)];
                apply(formula, Op::FloorDivide, &operands)
            }));
            let count = |test: fn(Primitive) -> bool| work.iter().filter(|(primitive, _)| test(*primitive)).count();
            assert_eq!(count(|primitive| matches!(primitive, Primitive::MultiplyHigh(_))), 1, "{work:?}");
            assert_eq!(count(|primitive| primitive == Primitive::Divide), 0, "{work:?}");
        }
    }
}

#[test]
fn an_overflow_that_is_not_chosen_stays_in_the_first_pass() {
    let distance = publish(Nonfinite::Refuse, |formula| {
        let [a, b] = [0, 1].map(|array| load(formula, array, Storage::I8));
        let is_greater = apply(formula, Op::Greater, &[a, b]);
        let [above, below] = [[a, b], [b, a]].map(|operands| apply(formula, Op::Subtract, &operands));
        apply(formula, Op::Where, &[is_greater, below, above])
    });
    let machine = Machine::new(distance, FEATURES[0]);
    let run = |a: i8, b: i8| machine.run(Pass::Screen, &Element { loads: vec![a.into(), b.into()], scalars: vec![] });
    assert_eq!(
        [run(64, -64), run(-64, 64), run(65, -64)],
        [Some(vec![i8::MIN.into()]), Some(vec![i8::MIN.into()]), None]
    );
}

#[test]
fn masked_scores_stay_in_the_first_pass() {
    let weights = |is_masked: bool| {
        let mut formula = publish(Nonfinite::Refuse, |formula| {
            let (keep, score) = (load(formula, 0, Storage::Bool), load(formula, 1, Storage::F32));
            let low = constant(formula, if is_masked { f32::NEG_INFINITY } else { -1e9 });
            let (low, greatest) =
                (apply(formula, Function::Deliberate, &[low]), formula.push(Term::Scalar(0, Storage::F32)));
            let greatest = if is_masked { apply(formula, Function::Deliberate, &[greatest]) } else { greatest };
            let scores = apply(formula, Op::Where, &[keep, score, low]);
            let shifted = apply(formula, Op::Subtract, &[scores, greatest]);
            let weight = apply(formula, Op::Exp, &[shifted]);
            apply(formula, Function::Poison, &[weight])
        });
        formula.judged.clear();
        formula
    };
    let machine = Machine::new(weights(true), FEATURES[0]);
    let run = |keep: bool, score: f32, greatest: f32| {
        machine.run(Pass::Screen, &Element { loads: vec![keep.into(), score.into()], scalars: vec![greatest.into()] })
    };
    assert_eq!(run(true, 2.0, 2.0), Some(vec![1_f32.into()]));
    assert_eq!(run(false, 5.0, 2.0), Some(vec![0_f32.into()]));
    // An infinity in the input, an overflow, and a row in which nothing is kept.
    assert_eq!(run(true, f32::NEG_INFINITY, 2.0), None);
    assert_eq!(run(true, -3e38, 3e38), None);
    assert_eq!(run(false, 5.0, f32::NEG_INFINITY), None);
    assert!(work(&weights(true)).len() <= work(&weights(false)).len() + 3);
}

#[test]
fn a_formula_that_waits_for_the_divider_takes_a_reciprocal_with_the_same_bits() {
    for policy in [Nonfinite::Refuse, Nonfinite::Allow] {
        let formula = publish(policy, |formula| {
            let operands = [load(formula, 0, Storage::F64), formula.push(Term::Scalar(0, Storage::F64))];
            let quotient = apply(formula, Op::Divide, &operands);
            apply(formula, Op::Reciprocal, &[quotient])
        });
        assert_eq!(work(&formula).iter().filter(|(primitive, _)| *primitive == Primitive::Divide).count(), 1);
        let machine = Machine::new(formula, FEATURES[0]);
        let element = |a: f64, b: f64| Element { loads: vec![a.into()], scalars: vec![b.into()] };
        assert_eq!(machine.run(Pass::Screen, &element(0.7, 0.3)), Some(vec![(1.0_f64 / (0.7 / 0.3)).into()]));
        let values = [0.0, -0.0, 5e-324, 3e-308, 0.3, -0.3, 1.0, 1e300, f64::MAX, f64::INFINITY, f64::NAN];
        for a in values {
            values.iter().for_each(|&b| machine.check(&element(a, b)));
        }
    }
}
