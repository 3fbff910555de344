//! Which divisions the screen does with a reciprocal. That takes six simple steps, so it pays only while a formula
//! would otherwise wait for the divider.

use surestep_ir::primitive::is_rare_divisor;

use super::demand::Demand;
use crate::formula::{Formula, Term, TermId};
use crate::primitive::word::{Direct, Word};
use crate::{Function, Op, Storage};

/// The times here are for one vector, in tenths of a cycle of a recent core.
const SIMPLE: usize = 4;
const BY_RECIPROCAL: usize = 6 * SIMPLE;

/// How long an operation keeps the divider busy.
fn divider_time(op: Op, storage: Storage) -> usize {
    let (division, root) = if storage == Storage::F64 { (40, 75) } else { (25, 45) };
    match op {
        Op::Divide | Op::Reciprocal => division,
        Op::Sqrt => root,
        Op::Rsqrt => root + division,
        _ => 0,
    }
}

/// The divisions of a float32 or float64 that varies by one that does not, in order.
pub(super) fn by_reciprocal(formula: &Formula, demand: &Demand<'_>) -> Vec<TermId> {
    let mut varies = Vec::with_capacity(formula.terms().len());
    let (mut candidates, mut divider, mut others) = (Vec::new(), 0, SIMPLE * formula.stores.len());
    for (id, term) in formula.numbered_terms() {
        varies.push(matches!(term, Term::Load(..)) || term.operands().iter().any(|operand| varies[operand.index()]));
        if !varies[id.index()] || !demand.is_needed(id) {
            continue;
        }
        others += SIMPLE;
        let Term::Apply(operation, [dividend, divisor, _]) = *term else { continue };
        let (Function::Op(op), storage @ (Storage::F32 | Storage::F64)) = (operation.function, operation.storage)
        else {
            continue;
        };
        if is_long(op) {
            return Vec::new();
        }
        if op == Op::Divide && is_power_of_two(formula[divisor]) {
            continue;
        }
        divider += divider_time(op, storage);
        // An infinity is a rare dividend, and a guard would make the test for those longer.
        let is_plain = !formula.facts(dividend).can_be_deliberate && !demand.is_guarded(id);
        if op == Op::Divide && is_plain && !varies[divisor.index()] && !is_known_to_be_rare(formula[divisor]) {
            candidates.push((id, divider_time(op, storage)));
        }
    }
    let mut chosen = Vec::new();
    for (id, time) in candidates {
        if others + BY_RECIPROCAL < divider {
            (divider, others) = (divider - time, others + BY_RECIPROCAL);
            chosen.push(id);
        }
    }
    chosen
}

/// Whether it takes dozens of steps, which hide the divider.
fn is_long(op: Op) -> bool {
    use Op::*;
    matches!(op, Exp | Exp2 | Expm1 | Sigmoid | Log | Log2 | Log10 | Log1p | Power | LiteralPower | Erf | Erfc)
        || matches!(op, Sin | Cos | Tan | Arcsin | Arccos | Arctan | Arctan2 | Angle | Hypot | Cbrt)
        || matches!(op, Sinh | Cosh | Tanh | Arcsinh | Arccosh | Arctanh | Remainder | Fmod | FloorDivide)
}

/// Such a divisor becomes a plain factor.
fn is_power_of_two(divisor: Term) -> bool {
    matches!(divisor, Term::Constant(constant) if constant.to_f64().to_bits() << 12 == 0)
}

fn is_known_to_be_rare(divisor: Term) -> bool {
    let Term::Constant(constant) = divisor else { return false };
    is_rare_divisor(Word::constant(Direct, constant.storage.lane(), constant.bits)).value != 0
}
