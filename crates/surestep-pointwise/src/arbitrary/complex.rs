//! Random complex programs.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::arbitrary::{Case, Column, numbers};
use crate::{Builder, Nonfinite, Number, Op, Parameter, Plan, Program, Role, Signature, Storage};

#[rustfmt::skip]
const OPERATIONS: &[Op] = &[
    Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Negate, Op::Square, Op::Reciprocal, Op::Power, Op::Equal,
    Op::NotEqual, Op::Where, Op::Where, Op::Conj, Op::Real, Op::Imag, Op::Abs, Op::Angle, Op::Exp, Op::Log, Op::Sqrt,
    Op::IsNan, Op::IsInf, Op::IsFinite, Op::Complex,
];

/// Programs of up to `size` steps that read the complex `z` and `w` and the real `x`, and assign `y` last.
pub fn complex_programs(size: usize) -> impl Strategy<Value = Program> {
    let target = prop::option::weighted(0.3, select(&["t", "z", "x"][..]));
    let step = (select(OPERATIONS), any::<[Index; 3]>(), -5..7, target);
    (numbers(), prop::collection::vec(step, 1..=size)).prop_map(|(literal, steps)| {
        let builder = Builder::new();
        let mut values = vec![builder.literal(literal), builder.read("x"), builder.read("w"), builder.read("z")];
        for (op, picks, exponent, target) in steps {
            let [a, b, c]: [Number<'_>; 3] = picks.map(|pick| *pick.get(&values));
            let operands = match op {
                Op::Power => [a, builder.literal(f64::from(exponent)), a],
                Op::Where if exponent < 0 => [builder.apply(Op::IsFinite, &[b]), b, c],
                Op::Where => [a.not_equal(0.0).as_number(), b, c],
                Op::Complex => [a.real(), b.imag(), a],
                _ => [a, b, c],
            };
            let mut value = builder.apply(op, &operands[..op.arity()]);
            if op.is_comparison() || op.is_classification() {
                value = value.astype(Storage::F64);
            }
            values.push(target.map_or(value, |name| {
                builder.assign(name, value);
                builder.read(name)
            }));
        }
        builder.assign("y", values[values.len() - 1]);
        builder.finish().expect("the steps keep to the types")
    })
}

/// [`complex_programs`] under every policy. `z` is a complex array, which is updated, and `w` is in parts.
pub fn complex_cases(size: usize) -> impl Strategy<Value = Case> {
    let policy = select(&[Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow][..]);
    let row = prop_oneof![3 => prop::array::uniform5(-4.0..4.0), 1 => prop::array::uniform5(numbers())];
    let (rows, len) =
        (prop::collection::vec(row, 1..12), prop_oneof![4 => 1..20_usize, 4 => 20..200_usize, 1 => 2040..2200_usize]);
    (complex_programs(size), policy, rows, len).prop_map(|(program, policy, rows, len)| {
        let signature = Signature::new()
            .with("z", Role::Update, Storage::Complex128)
            .input("w.real")
            .input("w.imag")
            .input("x")
            .with("y", Role::Output, Storage::Complex128);
        let plan = Plan::admit(&program, signature, policy.into()).expect("every input is bound");
        let mut fields = (0..5).cycle();
        let columns = plan.parameters().iter().map(|&Parameter { storage, .. }| {
            let own: Vec<_> = fields.by_ref().take(storage.width() / 8).collect();
            let numbers = rows.iter().cycle().take(len).flat_map(|row| own.iter().map(|&field| row[field]));
            Column::Stored(storage, numbers.flat_map(f64::to_ne_bytes).collect())
        });
        Case { columns: columns.collect(), plan }
    })
}
