//! Random complex programs.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::arbitrary::{Case, Column, numbers};
use crate::{Builder, Nonfinite, Number, Op, Plan, Program, Signature, SplitProgram};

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
            let value = builder.apply(op, &operands[..op.arity()]);
            values.push(target.map_or(value, |name| {
                builder.assign(name, value);
                builder.read(name)
            }));
        }
        builder.assign("y", values[values.len() - 1]);
        builder.finish().expect("the steps keep to the types")
    })
}

/// [`complex_programs`] under every policy, on a few elements.
pub fn complex_cases(size: usize) -> impl Strategy<Value = Case> {
    let policy = select(&[Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow][..]);
    let row = prop_oneof![3 => prop::array::uniform5(-4.0..4.0), 1 => prop::array::uniform5(numbers())];
    (complex_programs(size), policy, prop::collection::vec(row, 1..12)).prop_map(|(program, policy, rows)| {
        let split = program.split_complex(|name| name != "x").ok().flatten().expect("the steps take complex values");
        let outputs = if split.ends_complex("y") { SplitProgram::part_names("y").into() } else { vec!["y".into()] };
        let inputs = ["z.real", "z.imag", "w.real", "w.imag", "x"].into_iter().fold(Signature::new(), Signature::input);
        let signature = outputs.iter().fold(inputs, |signature, name| signature.output(name));
        let columns = (0..5 + outputs.len()).map(|at| Column::F64(rows.iter().map(|row| row[at % 5]).collect()));
        let plan = Plan::admit(split.program(), signature, policy.into()).expect("every input is bound");
        Case { plan, columns: columns.collect() }
    })
}
