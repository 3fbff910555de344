//! Whether a step passes, and what its refusal must say.

use surestep_ir::typed::{Requirement, TypedProgram};
use surestep_ir::{Nonfinite, Place, Scalar};

use super::{Cell, Naive, Oracle, Source};

/// An index out of range, or a requirement that is not met.
#[derive(Debug, PartialEq)]
pub(crate) struct Breach {
    pub(crate) value: Box<str>,
    pub(crate) fault: Box<str>,
    pub(crate) position: Box<[usize]>,
    pub(crate) rounds: Box<[usize]>,
    pub(crate) place: Place,
}

/// An element that the policy refuses.
pub(super) struct Offence {
    name: String,
    element: usize,
    index: Vec<usize>,
    cell: Cell,
}

/// What a refusal must say.
#[derive(Debug)]
pub(crate) struct Verdict {
    pub(crate) name: String,
    pub(crate) element: usize,
    pub(crate) index: Vec<usize>,
    /// `None` for a deliberate infinity.
    pub(crate) source: Option<Source>,
    pub(crate) allowed_by: Nonfinite,
}

pub(super) fn unread<'a>(program: &'a TypedProgram, values: &'a [Naive]) -> impl Iterator<Item = (&'a str, &'a Naive)> {
    program.unread.iter().map(|unread| (&*unread.name, &values[unread.value.index()]))
}

/// The lowest element that offends in any array, and the first array in which it does.
pub(super) fn lowest<'a>(
    judged: impl Iterator<Item = (&'a str, &'a Naive)>,
    offends: fn(Cell) -> bool,
) -> Option<Offence> {
    let offence = |(name, array): (&str, &Naive)| {
        let element = array.cells.iter().position(|&cell| offends(cell))?;
        Some(Offence { name: name.to_owned(), element, index: array.index_of(element), cell: array.cells[element] })
    };
    judged.filter_map(offence).min_by_key(|offence| offence.element)
}

impl Oracle {
    pub(super) fn breach(&self, value: Scalar, fault: String, position: Vec<usize>) -> Breach {
        Breach {
            value: value.to_string().into(),
            fault: fault.into(),
            position: position.into(),
            rounds: self.label.rounds_within(&self.rounds).into(),
            place: self.label.place.clone(),
        }
    }

    pub(super) fn require(&self, requirement: &Requirement, values: &[Naive]) -> Result<(), Breach> {
        let holds = &values[requirement.holds.index()];
        let Some(element) = holds.cells.iter().position(|cell| !cell.value.is_true()) else { return Ok(()) };
        let position = holds.index_of(element);
        let subject = values[requirement.subject.index()].broadcast_at(&position);
        Err(self.breach(subject.value, requirement.fault.to_string(), position))
    }

    /// `None` if the program whose `values` it has worked out passes. `published` has each part of each output.
    pub(crate) fn verdict(
        &mut self,
        program: &TypedProgram,
        values: &[Naive],
        published: &[(&str, &Naive)],
        policy: Nonfinite,
    ) -> Option<Verdict> {
        let nonfinite = lowest(published.iter().copied(), |cell| !cell.value.is_finite());
        let allowed_by = if nonfinite.is_some() { Nonfinite::Allow } else { Nonfinite::Outputs };
        let Offence { name, element, index, cell } = match policy {
            Nonfinite::Allow => return None,
            Nonfinite::Outputs => nonfinite?,
            Nonfinite::Refuse => {
                let judged = published.iter().copied().chain(unread(program, values));
                lowest(judged, |cell| cell.is_tainted() || !cell.value.is_finite()).or(self.unread_in_loop.take())?
            }
        };
        let source = cell.source.map(|source| self.sources[source as usize].clone());
        Some(Verdict { name, element, index, source, allowed_by })
    }
}
