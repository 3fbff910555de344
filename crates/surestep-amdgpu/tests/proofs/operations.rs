//! A kernel for each operation alone, in each width of float, and kernels that compute in the types that arrays cannot
//! have.

use surestep_pointwise::{Function, Nonfinite, Op, Operation, Program, Role, Signature, Storage};

use super::*;

/// Whether each operand is an array, a scalar or a literal.
pub(crate) const SOURCES: &[&str] = &["aaa", "sss", "asl", "lsa", "sal"];
const LEN: usize = 128;

pub(crate) fn kernels(
    sources: &[&str],
    numbers: impl Strategy<Value = f64>,
) -> impl Iterator<Item = (String, Case, Kernel)> {
    let mut runner = TestRunner::new(arbitrary::seeded(1));
    let mut wanted = Vec::new();
    for &op in Op::ALL {
        for storage in [Storage::F64, Storage::F32, Storage::Bool] {
            wanted.extend(sources.iter().map(|&sources| (op, storage, sources.to_owned())));
        }
        for storage in [Storage::I8, Storage::U16, Storage::I32, Storage::U32, Storage::I64, Storage::U64] {
            wanted.push((op, storage, "aaa".into()));
        }
    }
    wanted.retain(|&(op, storage, _)| Operation::new(Function::Op(op), storage).is_defined());
    wanted.into_iter().map(move |(op, storage, sources)| {
        let case = case(op, storage, &sources, || numbers.new_tree(&mut runner).unwrap().current());
        let kernel = Kernel::compile(&case.plan, Options { max_elements_per_lane: 1, ..Options::default() }).unwrap();
        (format!("{op} of {sources} in {storage}"), case, kernel)
    })
}

fn case(op: Op, storage: Storage, sources: &str, mut number: impl FnMut() -> f64) -> Case {
    let float = if storage == Storage::F32 { storage } else { Storage::F64 };
    let (mut signature, mut columns, mut operands) = (Signature::new(), Vec::new(), Vec::new());
    for (source, name) in sources.chars().zip(["x", "y", "z"]).take(op.arity()) {
        let (role, column) = match source {
            'a' => (Role::Input, workloads::column(float, (0..LEN).map(|_| number()))),
            _ => (Role::Scalar, Column::Scalar(number())),
        };
        signature = signature.with(name, role, if role == Role::Input { float } else { Storage::F64 });
        columns.push(column);
        let operand = if source == 'l' { format!("{:?}", number()).to_lowercase() } else { name.into() };
        operands.push(match storage {
            Storage::Bool => format!("greater({operand}, 0.5)"),
            // A negative exponent would refuse the step.
            _ if storage.is_integer() && matches!(op, Op::Power | Op::LiteralPower) => {
                format!("{storage}(abs(20*{operand}))")
            }
            _ if storage.is_integer() => format!("{storage}(20*{operand})"),
            _ => format!("{storage}({operand})"),
        });
    }
    let result = format!("{op}({})", operands.join(", "));
    // The second term shows the low bits of an integer that float64 would round.
    let text = if storage.is_integer() {
        format!("r = {result}; out = r + 0.001*uint8(r)")
    } else {
        format!("out = {result}")
    };
    let is_bool = Operation::new(Function::Op(op), storage).result() == Storage::Bool;
    let output = if is_bool && storage.is_float() { Storage::Bool } else { float };
    columns.push(if output == Storage::Bool {
        Column::Bool(vec![false; LEN])
    } else {
        workloads::column(float, [0.0; LEN])
    });
    let plan = Plan::admit(
        &Program::parse(&text).unwrap(),
        signature.with("out", Role::Output, output),
        Nonfinite::Allow.into(),
    );
    Case { plan: plan.unwrap_or_else(|error| panic!("{text}: {error}")), columns }
}
