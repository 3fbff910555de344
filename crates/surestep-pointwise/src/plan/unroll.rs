//! The values of an elementwise program as terms, with every round of its loops written out.

use foldhash::HashMap;
use surestep_ir::typed::{Kind, Label, Loop, TypedProgram};

use super::{Judged, Required};
use crate::formula::{Formula, Term, TermId};
use crate::{
    AdmissionError, Function, MAX_OPERATIONS, Nonfinite, Operation, Part, Place, ProgramErrorKind, Scalar, Storage,
};

/// The shape that arrays are said to have. It is more than any memory holds, so a slice that takes all of such an array
/// takes all of a real one.
pub(super) const SHAPE: &[usize] = &[if usize::BITS == 64 { 1_u64 << 48 } else { 1 << 30 } as usize];

/// Gives the term for a part of the input at a position.
type Inputs<'a> = dyn Fn(&mut Unroller, usize, Part, &Place) -> Result<TermId, AdmissionError> + 'a;

pub(super) struct Unroller {
    pub(super) formula: Formula,
    /// For each term.
    pub(super) places: Vec<Place>,
    pub(super) unread: Vec<Judged>,
    pub(super) required: Vec<Required>,
    /// The values in all the rounds so far.
    repeated: usize,
}

impl Unroller {
    pub(super) fn new(policy: Nonfinite) -> Self {
        Self { formula: Formula::new(policy), places: vec![], unread: vec![], required: vec![], repeated: 0 }
    }

    /// Gives the term for each value.
    pub(super) fn add(&mut self, typed: &TypedProgram, inputs: &Inputs<'_>) -> Result<Vec<TermId>, AdmissionError> {
        if let Some(measure) = typed.first_measure {
            return Err(not_elementwise(&typed[measure]));
        }
        let mut terms: Vec<TermId> = Vec::with_capacity(typed.values().len());
        let mut results = HashMap::default();
        for (id, value) in typed.numbered_values() {
            let label = typed.label_of(id);
            let term = match value.kind {
                _ if !value.shape.is_empty() && *value.shape != *SHAPE => return Err(not_elementwise(label)),
                Kind::Input(position, part) => inputs(self, position, part, &label.place)?,
                Kind::Constant(bits) | Kind::Parameter(bits) => {
                    self.push(Term::Constant(Scalar { storage: value.storage, bits }), &label.place)
                }
                Kind::Apply(operation, operands) => {
                    self.push(Term::Apply(operation, operands.map(|operand| terms[operand.index()])), &label.place)
                }
                Kind::Materialize(operand) => terms[operand.index()],
                // A single value that is spread over the elements, as in `zeros_like(x)`.
                Kind::View(_, operand) if typed[operand].shape.is_empty() => terms[operand.index()],
                Kind::Loop(ref repeat, ref operands) => {
                    let starts = operands.iter().map(|operand| terms[operand.index()]).collect();
                    results.insert(id, self.add_loop(repeat, starts, &label.place)?);
                    TermId::default()
                }
                Kind::Result(position, whole) => results[&whole][position],
                _ => return Err(not_elementwise(label)),
            };
            terms.push(term);
        }
        let unread = typed.unread.iter();
        self.unread
            .extend(unread.map(|unread| Judged { term: terms[unread.value.index()], name: unread.name.clone() }));
        self.required.extend(typed.requirements.iter().map(|requirement| Required {
            holds: terms[requirement.holds.index()],
            subject: terms[requirement.subject.index()],
            fault: requirement.fault.clone(),
            varies: !typed[requirement.holds].shape.is_empty(),
        }));
        Ok(terms)
    }

    /// Gives what the body's inputs are after the last round.
    fn add_loop(
        &mut self,
        repeat: &Loop,
        mut inputs: Vec<TermId>,
        place: &Place,
    ) -> Result<Vec<TermId>, AdmissionError> {
        self.repeated = self.repeated.saturating_add(repeat.count.saturating_mul(repeat.body.values().len()));
        if self.repeated > MAX_OPERATIONS {
            return Err(AdmissionError::Expansion { kind: ProgramErrorKind::TooManyOperations, place: place.clone() });
        }
        for _ in 0..repeat.count {
            let terms = self.add(&repeat.body, &|_, position, _, _| Ok(inputs[position]))?;
            for (input, next) in inputs.iter_mut().zip(&repeat.carried) {
                *input = terms[next.index()];
            }
        }
        Ok(inputs)
    }

    pub(super) fn push(&mut self, term: Term, place: &Place) -> TermId {
        self.places.push(place.clone());
        self.formula.push(term)
    }

    pub(super) fn cast(&mut self, term: TermId, to: Storage, place: &Place) -> TermId {
        match self.formula[term].storage() {
            from if from == to => term,
            from => self.push(Term::Apply(Operation::new(Function::Cast(to), from), [term; 3]), place),
        }
    }
}

fn not_elementwise(label: &Label) -> AdmissionError {
    AdmissionError::NotElementwise { operation: label.name.to_string(), place: label.place.clone() }
}
