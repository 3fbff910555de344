//! Random plans with their data, made by writing random formulas as text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::formulas::plain_formulas;
use super::{Case, Column, Elements, REAL};
use crate::nest::{Formula, Term, TermId};
use crate::{Function, Op, Parameter, Part, Plan, Program, Role, Storage};

const FLOAT64: &[Storage] = &[Storage::F64, Storage::F64, Storage::F64, Storage::F64, Storage::Bool];

/// Programs of up to `size` steps, deep or wide, that cast their inputs to float64 or bool.
pub fn programs(size: usize) -> impl Strategy<Value = Program> {
    cases(size, 0..=0).prop_map(|case| case.plan.program().clone())
}

/// [`typed_cases`] on float64 and bool.
pub fn cases(size: usize, lengths: RangeInclusive<usize>) -> impl Strategy<Value = Case> {
    typed_cases(FLOAT64, size, lengths)
}

/// [`typed_cases`] on every real type.
pub fn stored_cases(size: usize, lengths: RangeInclusive<usize>) -> impl Strategy<Value = Case> {
    typed_cases(REAL, size, lengths)
}

/// Plans of up to `size` steps on some of these real types, under every policy, with arrays of these lengths. Their
/// scalars are float64, int64 or bool.
pub fn typed_cases(
    storages: &[Storage],
    size: usize,
    lengths: RangeInclusive<usize>,
) -> impl Strategy<Value = Case> + use<> {
    (plain_formulas(storages, size), lengths, any::<u64>()).prop_map(|(formula, len, seed)| {
        let (text, parameters) = write(&formula, &mut fastrand::Rng::with_seed(seed));
        let program = Program::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut elements = Elements::new(seed, len);
        let columns = parameters.iter().map(|parameter| column(parameter, len, &mut elements)).collect();
        let plan = Plan::admit(&program, parameters.into_iter().collect(), formula.nonfinite.into());
        Case { plan: plan.unwrap_or_else(|error| panic!("{error}\n{text}")), columns }
    })
}

fn write(formula: &Formula, random: &mut fastrand::Rng) -> (String, Vec<Parameter>) {
    let mut is_used = vec![false; formula.terms().len()];
    for root in formula.stores.iter().map(|store| &store.term).chain(&formula.judged) {
        is_used[root.index()] = true;
    }
    for (id, term) in formula.numbered_terms().rev() {
        term.operands().iter().for_each(|operand| is_used[operand.index()] |= is_used[id.index()]);
    }

    let (mut text, mut inputs) = (String::new(), BTreeMap::new());
    let name = |term: TermId| format!("v{}", term.index());
    for (id, term) in formula.numbered_terms().filter(|(id, _)| is_used[id.index()]) {
        let (storage, operands) = (term.storage(), term.operands().iter().copied().map(name).collect::<Vec<_>>());
        let mut input = |name: String, role| {
            inputs.insert(name.clone(), Parameter { name: name.clone(), role, storage });
            format!("np.{storage}({name})")
        };
        let value = match *term {
            Term::Load(array, ..) => input(format!("x{array}"), Role::Input),
            Term::Scalar(scalar, _) => input(format!("s{scalar}"), Role::Scalar),
            Term::Constant(value) if value.is_nan() => format!("np.{storage}(np.nan)"),
            Term::Constant(value) if storage.is_float() => format!("np.{storage}({:?})", value.to_f64()),
            Term::Constant(value) => format!("np.{storage}({value})"),
            Term::Apply(operation, _) => match operation.function {
                // In text it makes an int8 of a bool, as NumPy's does.
                Function::Op(Op::Conj) => format!("np.{storage}(conj({}))", operands[0]),
                Function::Op(op) => format!("{op}({})", operands.join(", ")),
                _ => format!("{}.astype(np.{storage})", operands[0]),
            },
        };
        writeln!(text, "{} = {value}", name(id)).expect("a string has room");
    }

    let mut outputs = Vec::new();
    for store in &formula.stores {
        let (storage, mut target) = (store.storage, format!("y{}", store.array));
        let twin = inputs.values_mut().find(|input| input.role == Role::Input && input.storage == storage);
        match (twin, random.u8(..4)) {
            (Some(input), 0 | 1) => (input.role, target) = (Role::Update, input.name.clone()),
            _ => outputs.push(Parameter { name: target.clone(), role: Role::Output, storage }),
        }
        writeln!(text, "{target} = {}", name(store.term)).expect("a string has room");
    }
    (text, inputs.into_values().chain(outputs).collect())
}

fn column(&Parameter { role, storage, .. }: &Parameter, len: usize, elements: &mut Elements) -> Column {
    match (role, storage) {
        (Role::Scalar, _) => match elements.next(storage) {
            value if storage.is_integer() => Column::Integer(value.cast(Storage::I64).bits as i64),
            value => Column::Scalar(value.to_f64()),
        },
        (_, Storage::F64) => Column::F64((0..len).map(|_| elements.next(storage).to_f64()).collect()),
        (Role::Output | Role::Update, Storage::Bool) => {
            Column::Bool((0..len).map(|_| elements.next(storage).is_true()).collect())
        }
        _ => {
            let mut bytes = vec![0; len * storage.width()];
            for (position, element) in bytes.chunks_mut(storage.width()).enumerate() {
                elements.next(storage).write(element, Part::Real);
                // Any byte but zero is true.
                element[0] <<= if storage == Storage::Bool { position & 7 } else { 0 };
            }
            Column::Stored(storage, bytes)
        }
    }
}
