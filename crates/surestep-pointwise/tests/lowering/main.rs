//! Formulas as primitives, against the interpreter and against Rust's own arithmetic.

mod cost;
mod machine;
mod operations;
mod passes;
mod plain;

use surestep_pointwise::nest::{Formula, Store, Term, TermId};
use surestep_pointwise::primitive::Features;
use surestep_pointwise::{Function, Nonfinite, Operation, Part, Storage};

/// A back end with every optional primitive, and one with none, for which each has its fallback.
const FEATURES: [Features; 2] =
    [Features { optional: |_, _| true, calls: true }, Features { optional: |_, _| false, calls: false }];

fn load(formula: &mut Formula, array: u32, storage: Storage) -> TermId {
    formula.push(Term::Load(array, Part::Real, storage))
}

/// `function` on the type of the last operand.
fn apply(formula: &mut Formula, function: impl Into<Function>, operands: &[TermId]) -> TermId {
    let operation = Operation::new(function, formula[operands[operands.len() - 1]].storage());
    formula.push(Term::Apply(operation, [0, 1, 2].map(|position| *operands.get(position).unwrap_or(&operands[0]))))
}

/// A formula that stores one value, and judges it unless the policy allows anything.
fn publish(policy: Nonfinite, build: impl FnOnce(&mut Formula) -> TermId) -> Formula {
    let mut formula = Formula::new(policy);
    let term = build(&mut formula);
    formula.stores.push(Store { array: 0, term, storage: formula[term].storage() });
    formula.judged.extend((policy != Nonfinite::Allow).then_some(term));
    formula
}
