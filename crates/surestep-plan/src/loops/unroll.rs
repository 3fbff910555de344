//! A short block of a fold as one formula, so that its chains are values in registers.

use surestep_ir::{CHAINS, Fold, Function, Operation};
use surestep_pointwise::nest::{Effect, Formula, Store, Term, TermId};

use super::space::{Access, Purpose, Space};

/// Repeats `body` for each element along the folded axis, which is at most one block long. All its stores fold.
/// Gives a formula with plain stores, and its space, in which that axis has extent 1.
pub(super) fn unroll(body: &Formula, space: &Space) -> (Formula, Space) {
    let axis = space.folded_axis.expect("the stage folds");
    let first_store = space.accesses.iter().take_while(|access| access.purpose == Purpose::Load).count();
    let mut unroller = Unroller {
        body,
        space,
        axis,
        first_store,
        formula: Formula::new(body.nonfinite),
        shared_loads: vec![None; first_store],
        loads: vec![],
        prefetches: vec![],
    };
    let results = unroller.joined_chains(0, 1);
    let Unroller { mut formula, loads: mut accesses, prefetches, .. } = unroller;
    for (position, (combine, mut term)) in results.into_iter().enumerate() {
        // The chains of a sum start at +0. That matters only to the sign of a zero, so once is enough.
        if combine.function == Function::Combine(Fold::Add) && combine.storage.is_float() {
            let zero = formula.push(Term::Constant(Fold::Add.identity(combine.storage)));
            term = formula.push(Term::Apply(combine, [term, zero, term]));
        }
        formula.stores.push(Store { term, ..body.stores[position] });
        accesses
            .push(Access { purpose: Purpose::Store(Effect::Store), ..space.accesses[first_store + position].clone() });
    }
    accesses.extend(prefetches);
    let mut extents = space.extents.clone();
    extents[axis] = 1;
    (formula, Space { extents, accesses, folded_axis: None })
}

/// For each store, how it combines and what it has so far.
type Partials = Vec<(Operation, TermId)>;

struct Unroller<'a> {
    body: &'a Formula,
    space: &'a Space,
    axis: usize,
    /// The position of the first store among the accesses.
    first_store: usize,
    formula: Formula,
    /// For each load of the body that does not move along the axis, its term once it has one.
    shared_loads: Vec<Option<TermId>>,
    loads: Vec<Access>,
    prefetches: Vec<Access>,
}

impl Unroller<'_> {
    /// The chains `first`, `first + step` and so on, joined. Going depth first keeps few values alive.
    fn joined_chains(&mut self, first: usize, step: usize) -> Partials {
        let len = self.space.extents[self.axis];
        if step == CHAINS {
            let mut chain = self.element(first);
            for position in (first + CHAINS..len).step_by(CHAINS) {
                let next = self.element(position);
                chain = self.combine(chain, next);
            }
            return chain;
        }
        let lower = self.joined_chains(first, 2 * step);
        if first + step >= len {
            return lower;
        }
        let upper = self.joined_chains(first + step, 2 * step);
        self.combine(lower, upper)
    }

    fn combine(&mut self, mut partials: Partials, others: Partials) -> Partials {
        for ((combine, partial), (_, other)) in partials.iter_mut().zip(others) {
            *partial = self.formula.push(Term::Apply(*combine, [*partial, other, *partial]));
        }
        partials
    }

    /// Adds a copy of the body for one position along the axis.
    fn element(&mut self, position: usize) -> Partials {
        let (body, space, axis) = (self.body, self.space, self.axis);
        let moved = |access: &Access| {
            let mut moved = access.clone();
            moved.walk.start += position as isize * access.stride(axis);
            moved
        };
        let mut copies: Vec<TermId> = Vec::with_capacity(body.terms().len());
        for &term in body.terms() {
            copies.push(match term {
                Term::Load(load, part, storage) => self.shared_loads[load as usize].unwrap_or_else(|| {
                    let access = &space.accesses[load as usize];
                    self.loads.push(moved(access));
                    let copy = self.formula.push(Term::Load(self.loads.len() as u32 - 1, part, storage));
                    self.shared_loads[load as usize] = Some(copy).filter(|_| access.stride(axis) == 0);
                    copy
                }),
                Term::Apply(function, operands) => {
                    self.formula.push(Term::Apply(function, operands.map(|operand| copies[operand.index()])))
                }
                Term::Scalar(..) | Term::Constant(_) => self.formula.push(term),
            });
        }
        self.formula.judged.extend(body.judged.iter().map(|term| copies[term.index()]));
        self.formula.required.extend(body.required.iter().map(|term| copies[term.index()]));

        let (stored, prefetched) = space.accesses[self.first_store..].split_at(body.stores.len());
        self.prefetches.extend(prefetched.iter().map(moved));
        let mut partials = Partials::new();
        for (store, access) in body.stores.iter().zip(stored) {
            let Purpose::Store(Effect::ReduceRow(fold)) = access.purpose else { unreachable!("every store folds") };
            partials.push((Operation::new(Function::Combine(fold), store.storage), copies[store.term.index()]));
        }
        partials
    }
}
