//! Random formulas on any real types.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use surestep_ir::Fold;

use super::Elements;
use crate::nest::{Formula, Store, Term, TermId};
use crate::{Function, Nonfinite, Op, Operation, Part, Scalar, Storage};

const TAME: &[Op] = &[Op::Add, Op::Subtract, Op::Multiply, Op::Negate, Op::Fma, Op::Minimum, Op::Divide];
const GUARDS: &[Op] =
    &[Op::Where, Op::Where, Op::And, Op::Or, Op::Not, Op::IsNan, Op::IsFinite, Op::Less, Op::Log, Op::Divide];
const MASKED: &[Op] = &[Op::Where, Op::Where, Op::Add, Op::Subtract, Op::Multiply, Op::Maximum, Op::Exp, Op::Less];
#[rustfmt::skip]
const INTEGERS: &[Op] = &[
    Op::Add, Op::Subtract, Op::Multiply, Op::FloorDivide, Op::Remainder, Op::Fmod, Op::Power, Op::Abs, Op::And, Op::Or,
    Op::Xor, Op::Not, Op::LeftShift, Op::RightShift, Op::Minimum, Op::Maximum, Op::Less, Op::Where,
];
/// What only planners and the library of functions apply.
#[rustfmt::skip]
const INTERNAL: &[Function] = &[
    Function::Combine(Fold::Add), Function::Combine(Fold::Multiply), Function::Combine(Fold::Minimum),
    Function::Deliberate, Function::Deliberate, Function::Poison, Function::Poison, Function::IsTainted,
    Function::WithTaint, Function::Untainted,
];

#[derive(Clone, Debug)]
enum Move {
    Read(Index),
    Constant(Index, u64),
    Infinity(Index, bool),
    Cast(Pick, Index),
    Apply(Function, [Pick; 3]),
    Store,
    Judge,
}

/// An operand is counted back from the newest value, or taken from anywhere, which keeps many values live.
type Pick = (bool, Index);

/// Formulas of up to `size` steps on these real types, deep or wide, under every policy.
///
/// Loads, scalars and stores are each numbered from 0, though some numbers may go unused. A number has one type.
pub fn formulas(storages: &[Storage], size: usize) -> impl Strategy<Value = Formula> + use<> {
    with_functions(storages, size, INTERNAL)
}

/// The same with only what program text can say.
pub(super) fn plain_formulas(storages: &[Storage], size: usize) -> impl Strategy<Value = Formula> + use<> {
    with_functions(storages, size, &[Function::Op(Op::Where)])
}

fn with_functions(
    storages: &[Storage],
    size: usize,
    extra: &'static [Function],
) -> impl Strategy<Value = Formula> + use<> {
    let policy = select(&[Nonfinite::Refuse, Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow][..]);
    let families = select(vec![Op::ALL, Op::ALL, TAME, GUARDS, MASKED, INTEGERS]);
    let types = prop::collection::vec(select(storages.to_vec()), 1..=4);
    let names = prop_oneof![1..4_usize, 4..40_usize];
    (policy, families, types, names).prop_flat_map(move |(policy, family, types, names)| {
        let op = prop_oneof![4 => select(family), 1 => select(TAME)].prop_map(Function::Op);
        let function = prop_oneof![12 => op, 1 => select(extra)];
        let infinity = any::<(Index, bool)>().prop_map(|(storage, is_low)| Move::Infinity(storage, is_low));
        let one = prop_oneof![
            8 => any::<Index>().prop_map(Move::Read),
            4 => any::<(Index, u64)>().prop_map(|(storage, seed)| Move::Constant(storage, seed)),
            if family == MASKED { 6 } else { 1 } => infinity,
            3 => any::<(Pick, Index)>().prop_map(|(operand, storage)| Move::Cast(operand, storage)),
            36 => (function, any::<[Pick; 3]>()).prop_map(|(function, operands)| Move::Apply(function, operands)),
            3 => Just(Move::Store),
            1 => Just(Move::Judge),
        ];
        let moves = |size| prop::collection::vec(one.clone(), 1..=size);
        prop_oneof![moves(size.min(12)), moves(size)].prop_map(move |moves| {
            let mut draft = Draft { formula: Formula::new(policy), values: Vec::new(), types: &types, names };
            let first = draft.read(0);
            draft.values.push(first);
            moves.iter().chain([&Move::Store]).for_each(|one| draft.make(one));
            draft.formula
        })
    })
}

struct Draft<'a> {
    formula: Formula,
    values: Vec<TermId>,
    types: &'a [Storage],
    /// How many arrays and scalars there may be.
    names: usize,
}

impl Draft<'_> {
    fn make(&mut self, one: &Move) {
        let (newest, policy) = (self.values[self.values.len() - 1], self.formula.nonfinite);
        let value = match *one {
            Move::Read(name) => self.read(name.index(self.names)),
            Move::Constant(storage, seed) => self.constant(Elements::new(seed, 1).next(*storage.get(self.types))),
            Move::Infinity(storage, is_low) => {
                let number = if is_low { f64::NEG_INFINITY } else { f64::INFINITY };
                self.constant(Scalar::from_f64(*storage.get(self.types), number))
            }
            Move::Cast(operand, storage) => self.cast(pick(&self.values, operand), *storage.get(self.types)),
            Move::Apply(function, picks) => self.apply(function, picks).unwrap_or(newest),
            Move::Store => {
                let (array, storage) = (self.formula.stores.len() as u32, self.formula[newest].storage());
                self.formula.stores.push(Store { array, term: newest, storage });
                // A planner leaves what it poisons to be judged later.
                let is_poisoned =
                    matches!(self.formula[newest], Term::Apply(last, _) if last.function == Function::Poison);
                return self.formula.judged.extend((policy != Nonfinite::Allow && !is_poisoned).then_some(newest));
            }
            Move::Judge => return self.formula.judged.extend((policy == Nonfinite::Refuse).then_some(newest)),
        };
        self.values.push(value);
    }

    fn read(&mut self, name: usize) -> TermId {
        let storage = self.types[name % self.types.len()];
        let is_scalar = name % 5 == 2;
        self.formula.push(if is_scalar {
            Term::Scalar(name as u32 / 5, storage)
        } else {
            Term::Load(name as u32, Part::Real, storage)
        })
    }

    fn constant(&mut self, value: Scalar) -> TermId {
        let term = self.formula.push(Term::Constant(value));
        if value.is_infinite() { self.unary(Function::Deliberate, term) } else { term }
    }

    fn unary(&mut self, function: Function, operand: TermId) -> TermId {
        self.formula.push(Term::Apply(Operation::new(function, self.formula[operand].storage()), [operand; 3]))
    }

    fn cast(&mut self, term: TermId, to: Storage) -> TermId {
        if self.formula[term].storage() == to { term } else { self.unary(Function::Cast(to), term) }
    }

    /// On the type of the last operand if it can, or else on any other.
    fn apply(&mut self, function: Function, picks: [Pick; 3]) -> Option<TermId> {
        let preferred = self.formula[pick(&self.values, picks[2])].storage();
        let candidates = [preferred].into_iter().chain(self.types.iter().copied());
        let operation = candidates.map(|storage| Operation::new(function, storage)).find(|op| op.is_defined())?;
        let mut operands = [TermId::default(); 3];
        for position in 0..3 {
            let storage = operation.operand_storage(position);
            operands[position] = match (function, position) {
                _ if position >= operation.arity() => operands[0],
                (Function::Op(Op::LiteralPower), 1) => {
                    self.constant(Scalar::from_f64(storage, *picks[1].1.get(&[5.0, 1.5, 0.25, -2.0, 7.5])))
                }
                _ => self.operand(storage, picks[position]),
            };
        }
        if matches!(function, Function::Op(Op::Power | Op::LiteralPower)) && operation.storage.is_signed() {
            // NumPy takes no negative exponent.
            let low_bits = self.constant(Scalar::from_integer(operation.storage, *picks[0].1.get(&[3, 127])));
            let and = Operation::new(Op::And, operation.storage);
            operands[1] = self.formula.push(Term::Apply(and, [operands[1], low_bits, operands[1]]));
        }
        Some(self.formula.push(Term::Apply(operation, operands)))
    }

    fn operand(&mut self, storage: Storage, choice: Pick) -> TermId {
        let term = pick(&self.values, choice);
        let own = self.formula[term].storage();
        if storage != Storage::Bool || own == Storage::Bool {
            return self.cast(term, storage);
        }
        let threshold = self.constant(Scalar::from_f64(own, if own.is_float() { 0.5 } else { 4.0 }));
        self.formula.push(Term::Apply(Operation::new(Op::Greater, own), [term, threshold, term]))
    }
}

fn pick(values: &[TermId], (is_recent, index): Pick) -> TermId {
    values[values.len() - 1 - index.index(if is_recent { values.len().min(2) } else { values.len() })]
}
