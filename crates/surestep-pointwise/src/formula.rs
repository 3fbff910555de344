//! What is computed for one element, with no names, shapes or addresses. Plans and loop nests both lower through it.

use crate::{Facts, Function, Nonfinite, Operation, Part, Scalar, Storage, Tracked};

/// A term's position in its [`Formula`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);

impl TermId {
    /// The position.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One value in a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An element of the array with this position, which is stored so, or one part of a complex one.
    Load(u32, Part, Storage),
    /// The scalar with this position and real type, which is the same for all elements.
    Scalar(u32, Storage),
    /// A constant.
    Constant(Scalar),
    /// A [defined](Operation::is_defined) operation on terms of its types. Operands past the arity repeat the first.
    Apply(Operation, [TermId; 3]),
}

impl Term {
    /// The terms that it uses.
    pub fn operands(&self) -> &[TermId] {
        match self {
            Self::Apply(operation, operands) => &operands[..operation.arity()],
            _ => &[],
        }
    }

    /// The type of its value, which is real.
    pub fn storage(&self) -> Storage {
        match *self {
            Self::Load(_, _, storage) => storage.part(),
            Self::Scalar(_, storage) | Self::Constant(Scalar { storage, .. }) => storage,
            Self::Apply(operation, _) => operation.result(),
        }
    }
}

/// A value that leaves a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    /// The position of the array that takes it.
    pub array: u32,
    /// The value, which has the type of the storage or of its parts.
    pub term: TermId,
    /// How it is stored.
    pub storage: Storage,
}

/// Straight-line operations on one element of each array, with the values that are stored and those that are judged.
///
/// An element *fails* if one of the judged values offends against the policy, or a required one is false.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    terms: Vec<Term>,
    facts: Vec<Facts>,
    /// What is stored.
    pub stores: Vec<Store>,
    /// What offends if it is NaN or infinite, or under [`Nonfinite::Refuse`] if it is tainted. Under
    /// [`Nonfinite::Allow`], leave it empty.
    pub judged: Vec<TermId>,
    /// Truth values that must be true under every policy. Their taint does not matter.
    pub required: Vec<TermId>,
    /// Taint counts only under [`Nonfinite::Refuse`]. Under the others, [`Function::IsTainted`] is false and
    /// [`Function::Poison`] changes nothing.
    pub nonfinite: Nonfinite,
}

impl Formula {
    /// A formula with no terms yet.
    pub fn new(nonfinite: Nonfinite) -> Self {
        Self { terms: vec![], facts: vec![], stores: vec![], judged: vec![], required: vec![], nonfinite }
    }

    /// Appends a term, whose operands are earlier terms of this formula.
    pub fn push(&mut self, term: Term) -> TermId {
        self.facts.push(match term {
            Term::Load(_, _, storage) | Term::Scalar(_, storage) => Facts::of_load(storage),
            Term::Constant(value) => Facts::of_constant(value),
            Term::Apply(operation, operands) => {
                debug_assert!(operation.is_defined(), "{operation:?}");
                debug_assert!(
                    (0..operation.arity()).all(|at| self[operands[at]].storage() == operation.operand_storage(at)),
                    "{operation:?} on {:?}",
                    operands.map(|operand| self[operand])
                );
                operation.facts(operands.map(|operand| self.facts(operand)))
            }
        });
        self.terms.push(term);
        TermId(self.terms.len() as u32 - 1)
    }

    /// Its values, each after those that it uses.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// What a term may be.
    pub fn facts(&self, term: TermId) -> Facts {
        self.facts[term.index()]
    }

    pub(crate) fn numbered_terms(&self) -> impl DoubleEndedIterator<Item = (TermId, &Term)> {
        self.terms.iter().enumerate().map(|(index, term)| (TermId(index as u32), term))
    }

    /// Fills `values` with every term for one element, by the letter of the taint rule. `read` gives the loads and
    /// scalars. It needs the default floating-point mode.
    pub(crate) fn evaluate(&self, values: &mut [Tracked], read: impl Fn(Term) -> Scalar) {
        for (id, &term) in self.numbered_terms() {
            values[id.index()] = match term {
                Term::Load(..) | Term::Scalar(..) => Tracked::of(read(term)),
                Term::Constant(value) => Tracked::of(value),
                Term::Apply(operation, ids) => {
                    let (operands, counts) = (ids.map(|id| values[id.index()]), self.nonfinite == Nonfinite::Refuse);
                    let shows_taint = || !operands[0].value.is_finite() && !self.facts(ids[0]).can_be_deliberate;
                    match operation.function {
                        Function::IsTainted if !counts => Tracked::of(false.into()),
                        Function::Poison if !counts || shows_taint() => operands[0],
                        _ => operation.evaluate_unguarded(operands),
                    }
                }
            };
        }
    }
}

impl std::ops::Index<TermId> for Formula {
    type Output = Term;

    fn index(&self, term: TermId) -> &Term {
        &self.terms[term.index()]
    }
}

/// Whether a judged value fails its element.
pub(crate) fn offends(policy: Nonfinite, judged: Tracked) -> bool {
    !judged.value.is_finite() || policy == Nonfinite::Refuse && judged.is_tainted
}
