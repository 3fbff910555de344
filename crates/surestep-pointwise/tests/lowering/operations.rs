//! Each operation alone, with its operands in every form that has an expansion of its own.

use surestep_pointwise::arbitrary::{Elements, REAL, edges};
use surestep_pointwise::nest::{Formula, Term, TermId};
use surestep_pointwise::primitive::Features;
use surestep_pointwise::{Function, Nonfinite, Op, Operation, Scalar, Storage};

use crate::machine::{Element, Machine};
use crate::{FEATURES, apply, load, publish};

/// Every value of an 8-bit type, or else the edges and some others.
pub(crate) fn samples(storage: Storage) -> Vec<Scalar> {
    if storage.is_integer() && storage.width() == 1 {
        return (0..256).map(|bits| Scalar { storage, bits }).collect();
    }
    let mut elements = Elements::new(1, 1);
    edges(storage).into_iter().chain((0..60).map(|_| elements.special(storage))).collect()
}

pub(crate) fn operations(storage: Storage) -> impl Iterator<Item = Operation> {
    let functions = Op::ALL.iter().map(|&op| op.into()).chain(REAL.iter().map(|&to| Function::Cast(to)));
    functions.map(move |function| Operation::new(function, storage)).filter(|operation| operation.is_defined())
}

/// Checks the value under `allow`, and the verdict under `refuse`.
fn check(features: Features, build: impl Fn(&mut Formula) -> TermId, elements: impl Iterator<Item = Element>) {
    let machines = [Nonfinite::Allow, Nonfinite::Refuse].map(|policy| Machine::new(publish(policy, &build), features));
    elements.for_each(|element| machines.iter().for_each(|machine| machine.check(&element)));
}

/// `count` random choices of three values.
fn triples(values: &[Scalar], count: usize) -> impl Iterator<Item = Element> {
    let mut random = fastrand::Rng::with_seed(2);
    (0..count).map(move |position| {
        let loads =
            vec![values[position % values.len()], *random.choice(values).unwrap(), *random.choice(values).unwrap()];
        Element { scalars: loads.clone(), loads }
    })
}

fn on_arrays(operation: Operation) -> impl Fn(&mut Formula) -> TermId {
    move |formula| {
        let operands = [0, 1, 2].map(|position| {
            let term = load(formula, position as u32, operation.storage);
            apply(formula, Function::Cast(operation.operand_storage(position)), &[term])
        });
        apply(formula, operation.function, &operands[..operation.arity()])
    }
}

pub(crate) fn integers() -> impl Iterator<Item = Storage> {
    REAL.iter().copied().filter(|storage| storage.is_integer())
}

#[test]
fn every_operation_on_arrays() {
    for &storage in REAL {
        let values = samples(storage);
        // A literal power needs a constant exponent.
        for operation in operations(storage).filter(|operation| operation.function != Op::LiteralPower.into()) {
            let count = if operation.arity() == 1 || storage.is_float() { values.len() } else { 1500 };
            FEATURES.iter().for_each(|&features| check(features, on_arrays(operation), triples(&values, count)));
        }
    }
}

#[test]
fn every_pair_of_bytes() {
    use Op::*;
    for storage in [Storage::I8, Storage::U8] {
        let values = samples(storage);
        let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| vec![a, b, a]));
        for op in [Add, Subtract, Multiply, FloorDivide, LeftShift, RightShift] {
            let build = on_arrays(Operation::new(op, storage));
            let policy = if matches!(op, Add | Subtract | Multiply) { Nonfinite::Refuse } else { Nonfinite::Allow };
            let machines = FEATURES.map(|features| Machine::new(publish(policy, &build), features));
            for loads in pairs() {
                let element = Element { loads, scalars: vec![] };
                machines.iter().for_each(|machine| machine.check(&element));
            }
        }
    }
}

#[test]
fn an_integer_operand_that_is_constant() {
    use Op::*;
    for storage in integers() {
        let values = edges(storage);
        let others =
            [3, 7, 10, 100, 641, 1000, 1_000_000_007, -7, -10].map(|other| Scalar::from_integer(storage, other));
        for (position, &constant) in values.iter().chain(&others).enumerate() {
            for op in [Add, Subtract, Multiply, FloorDivide, Remainder, Power, And, LeftShift, RightShift, Minimum] {
                let build = |formula: &mut Formula| {
                    let mut operands = [load(formula, 0, storage), formula.push(Term::Constant(constant))];
                    operands.rotate_left(usize::from(position % 4 == 3 && op != FloorDivide));
                    apply(formula, op, &operands)
                };
                let elements = triples(&values, values.len()).skip(position % 3).step_by(3);
                check(FEATURES[position % 2], build, elements);
            }
        }
    }
}

#[test]
fn a_divisor_or_a_factor_that_is_a_scalar() {
    let on_host = Features { calls: true, ..FEATURES[1] };
    for storage in integers() {
        for op in [Op::FloorDivide, Op::Remainder, Op::Fmod, Op::Multiply] {
            let build = |formula: &mut Formula| {
                let operands = [load(formula, 0, storage), formula.push(Term::Scalar(1, storage))];
                apply(formula, op, &operands)
            };
            for features in [FEATURES[0], FEATURES[1], on_host] {
                check(features, build, triples(&samples(storage), 1500));
            }
        }
    }
}

#[test]
fn integers_that_were_widened() {
    for (first, second) in integers().flat_map(|a| integers().map(move |b| (a, b))) {
        let (lefts, rights) = (edges(first), edges(second));
        for storage in integers().filter(|storage| storage.width() > first.width().min(second.width())).step_by(2) {
            for (position, operation) in operations(storage).enumerate() {
                let build = |formula: &mut Formula| {
                    let operands = [(0, first), (1, second), (0, first)].map(|(array, own)| {
                        let term = load(formula, array, own);
                        apply(formula, Function::Cast(storage), &[term])
                    });
                    match operation.function {
                        Function::Op(Op::Where) => operands[0],
                        function => apply(formula, function, &operands[..operation.arity()]),
                    }
                };
                let pairs =
                    triples(&lefts, lefts.len()).zip(triples(&rights, lefts.len())).skip(position % 4).step_by(4);
                let elements = pairs.map(|(a, b)| Element { loads: vec![a.loads[0], b.loads[1]], scalars: vec![] });
                check(FEATURES[(position + storage.width() / 4) % 2], build, elements);
            }
        }
    }
}
