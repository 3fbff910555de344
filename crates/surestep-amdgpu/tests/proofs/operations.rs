//! A kernel for each operation alone.

use surestep_pointwise::{Builder, Nonfinite, Op, Role, Signature, Storage, Type};

use super::*;

/// Whether each operand is an array, a scalar or a literal.
pub(crate) const SOURCES: &[&str] = &["aaa", "sss", "asl", "lsa", "sal"];
const LEN: usize = 128;

pub(crate) fn kernels(
    sources: &[&str],
    numbers: impl Strategy<Value = f64>,
) -> impl Iterator<Item = (String, Case, Kernel)> {
    let mut runner = TestRunner::new(arbitrary::seeded(1));
    Op::ALL.iter().flat_map(move |&op| sources.iter().map(move |sources| (op, sources))).map(move |(op, sources)| {
        let case = case(op, sources, || numbers.new_tree(&mut runner).unwrap().current());
        let kernel = Kernel::compile(&case.plan, Options { max_elements_per_lane: 1, ..Options::default() }).unwrap();
        (format!("{op} of {sources}"), case, kernel)
    })
}

fn case(op: Op, sources: &str, mut number: impl FnMut() -> f64) -> Case {
    let (builder, mut signature, mut columns) = (Builder::new(), Signature::new(), Vec::new());
    let mut operands = Vec::new();
    for (source, name) in sources.chars().zip(["x", "y", "z"]).take(op.arity()) {
        let (role, column) = match source {
            'a' => (Role::Input, Column::F64((0..LEN).map(|_| number()).collect())),
            _ => (Role::Scalar, Column::Scalar(number())),
        };
        signature = signature.with(name, role, Storage::F64);
        columns.push(column);
        let operand = if source == 'l' { builder.literal(number()) } else { builder.read(name) };
        operands.push(if matches!(op, Op::And | Op::Or | Op::Not) {
            operand.greater(0.5).as_number()
        } else {
            operand
        });
    }
    builder.assign("out", builder.apply(op, &operands));
    let (storage, column) = match op.result_type(&[Type::Number; 3]) {
        Type::Boolean => (Storage::Bool, Column::Bool(vec![false; LEN])),
        Type::Number => (Storage::F64, Column::F64(vec![0.0; LEN])),
    };
    columns.push(column);
    let signature = signature.with("out", Role::Output, storage);
    Case { plan: Plan::admit(&builder.finish().unwrap(), signature, Nonfinite::Allow.into()).unwrap(), columns }
}
