//! Each operation on each type, so that every primitive is run at every width.

use fastrand::Rng;
use surestep_pointwise::nest::{Nest, TermId};
use surestep_pointwise::{Function, Nonfinite, Op, Operation, Storage};

use super::arrays::special;
use super::compare::Comparison;
use super::draft::Draft;
use super::random::storages;

/// Every operation and cast on one type, but for the power whose exponent must be a constant.
pub(crate) fn operations(storage: Storage) -> impl Iterator<Item = Operation> {
    let casts = storages().into_iter().filter(move |&to| to != storage).map(Function::Cast);
    let functions = Op::ALL.iter().filter(|&&op| op != Op::LiteralPower).map(|&op| op.into()).chain(casts);
    functions.map(move |function| Operation::new(function, storage)).filter(|operation| operation.is_defined())
}

/// Applies it to arrays, of which `last` may replace the last.
fn alone(operation: Operation, policy: Nonfinite, last: impl FnOnce(&mut Draft, Storage) -> TermId) -> Nest {
    let (mut draft, arrays) = (Draft::new(policy), operation.arity() - 1);
    let mut operands: Vec<_> = (0..arrays).map(|position| draft.input(operation.operand_storage(position))).collect();
    operands.push(last(&mut draft, operation.operand_storage(arrays)));
    let result = draft.apply(operation.function, operation.storage, &operands);
    draft.output(result);
    draft.nest
}

#[test]
fn each_gives_the_same_bits() {
    let random = &mut Rng::with_seed(1);
    for operation in storages().into_iter().flat_map(operations) {
        let mut nests = vec![alone(operation, Nonfinite::Allow, Draft::input)];
        // A constant is another kind of operand, and may be given other primitives.
        for _ in 0..if operation.arity() > 1 && operation.storage != Storage::Bool { 4 } else { 0 } {
            nests.push(alone(operation, Nonfinite::Allow, |draft, storage| draft.constant(special(random, storage))));
        }
        for nest in &nests {
            let mut comparison = Comparison::new(nest);
            for (columns, specials) in [(3, 6), (270, 0), (270, 1500)] {
                assert!(comparison.check(random, 1, columns, specials));
            }
        }
    }
}

/// The lanes that do not count hold zeros or scraps, which must raise no alarm in the last pass.
#[test]
fn each_gives_the_same_verdict() {
    let random = &mut Rng::with_seed(2);
    for operation in storages().into_iter().flat_map(operations) {
        let nest = alone(operation, Nonfinite::Refuse, Draft::input);
        let mut comparison = Comparison::new(&nest);
        for columns in [1, 2, 5, 133] {
            for specials in [0, 1, 1, 2, 2, 3] {
                comparison.check(random, 1, columns, specials);
            }
        }
    }
}
