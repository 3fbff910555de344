//! A program as one formula, if it is elementwise.

use surestep_ir::typed::{Kind, LabelId, TypedProgram, ValueId};
use surestep_ir::{Elaborated, Given, Interface, Wanted};

use super::ports::{self, Source};
use super::{Binding, Judged, Required};
use crate::formula::{Formula, Store, Term, TermId};
use crate::{
    AdmissionError, Function, Operation, Parameter, Part, Port, Program, Role, Rules, Scalar, Signature, Storage,
};

/// The shape that arrays are said to have. A slice with a literal bound takes only a piece of so many elements, so it
/// cannot pass for the whole.
const SHAPE: &[usize] = &[(1 << 31) - 1];

pub(super) fn translate(
    program: &Program,
    signature: Signature,
    rules: Rules,
) -> Result<(Binding, Formula), AdmissionError> {
    let parameters = signature.parameters();
    let sources = ports::sources(parameters)?;
    let written = || parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written());
    let inputs: Vec<_> = sources.iter().map(given).collect();
    let outputs = written().map(|(_, parameter)| wanted(parameter)).collect::<Result<Vec<_>, _>>()?;
    let Elaborated { program: typed, outputs: outcomes, .. } =
        program.elaborate(&Interface { inputs: &inputs, outputs: &outputs, ..Interface::default() }, rules)?;

    let mut translator =
        Translator { parameters, formula: Formula::new(rules.nonfinite), labels: Vec::new(), terms: Vec::new() };
    translator.add_values(&typed, &sources)?;

    let (mut published, mut judged) = (Vec::new(), Vec::new());
    for ((position, parameter), outcome) in written().zip(&outcomes) {
        for &part in parameter.storage.parts() {
            let value = outcome.parts[ports::split_name(parameter).1.unwrap_or(part) as usize];
            let term = translator.cast(translator.terms[value.index()], parameter.storage.part(), typed[value].label);
            translator.formula.stores.push(Store { array: position as u32, term, storage: parameter.storage });
            published.push(Port { parameter: position, part });
            judged.push(Judged { term, name: ports::name_of(parameter, part).into() });
        }
    }
    let Translator { mut formula, labels, terms, .. } = translator;
    judged.extend(
        typed.unread.iter().map(|unread| Judged { term: terms[unread.value.index()], name: unread.name.clone() }),
    );
    let required = typed.requirements.iter().map(|requirement| Required {
        holds: terms[requirement.holds.index()],
        subject: terms[requirement.subject.index()],
        fault: requirement.fault.clone(),
        varies: !typed[requirement.holds].shape.is_empty(),
    });
    let required: Vec<_> = required.collect();
    formula.required = required.iter().map(|required| required.holds).collect();
    Ok((Binding { program: program.clone(), signature, typed, labels, published, judged, required }, formula))
}

fn given<'a>(&Source { name, storage, is_scalar, .. }: &Source<'a>) -> Given<'a> {
    Given { name, storage, shape: if is_scalar { &[] } else { SHAPE }, is_weak: is_scalar, value: None }
}

fn wanted(parameter: &Parameter) -> Result<Wanted<'_>, AdmissionError> {
    match ports::split_name(parameter) {
        (name, None) => Ok(Wanted { name, storage: Some(parameter.storage) }),
        (name, _) if parameter.storage.is_float() => {
            Ok(Wanted { name, storage: Some(ports::complex_for(parameter.storage)) })
        }
        _ => Err(AdmissionError::NotStorable(parameter.name.clone())),
    }
}

struct Translator<'a> {
    parameters: &'a [Parameter],
    formula: Formula,
    /// For each term.
    labels: Vec<LabelId>,
    /// For each value so far.
    terms: Vec<TermId>,
}

impl Translator<'_> {
    fn add_values(&mut self, typed: &TypedProgram, sources: &[Source<'_>]) -> Result<(), AdmissionError> {
        for (id, value) in typed.numbered_values() {
            let term = match value.kind {
                _ if !value.shape.is_empty() && *value.shape != *SHAPE => return Err(not_elementwise(typed, id)),
                Kind::Input(position, part) => {
                    let Source { name, ports, .. } = sources[position];
                    let port = ports[part as usize].ok_or_else(|| AdmissionError::Unbound {
                        name: ports::part_name(name, part),
                        nearest: None,
                        place: typed.label_of(id).place.clone(),
                    })?;
                    let read = self.push(self.read(port), value.label);
                    self.cast(read, value.storage, value.label)
                }
                Kind::Constant(bits) => self.push(Term::Constant(Scalar { storage: value.storage, bits }), value.label),
                Kind::Apply(operation, operands) => {
                    self.push(Term::Apply(operation, operands.map(|operand| self.terms[operand.index()])), value.label)
                }
                Kind::Materialize(operand) => self.terms[operand.index()],
                // A single value that is spread over the elements, as in `zeros_like(x)`.
                Kind::View(_, operand) if typed[operand].shape.is_empty() => self.terms[operand.index()],
                _ => return Err(not_elementwise(typed, id)),
            };
            self.terms.push(term);
        }
        Ok(())
    }

    fn read(&self, Port { parameter: position, part }: Port) -> Term {
        let parameter = &self.parameters[position];
        if parameter.role != Role::Scalar {
            return Term::Load(position as u32, part, parameter.storage);
        }
        let scalar = if part == Part::Real { position } else { position + self.parameters.len() };
        Term::Scalar(scalar as u32, ports::passed_as(parameter).part())
    }

    fn push(&mut self, term: Term, label: LabelId) -> TermId {
        self.labels.push(label);
        self.formula.push(term)
    }

    fn cast(&mut self, term: TermId, to: Storage, label: LabelId) -> TermId {
        match self.formula[term].storage() {
            from if from == to => term,
            from => self.push(Term::Apply(Operation::new(Function::Cast(to), from), [term; 3]), label),
        }
    }
}

fn not_elementwise(typed: &TypedProgram, value: ValueId) -> AdmissionError {
    let label = typed.label_of(value);
    AdmissionError::NotElementwise { operation: label.name.to_string(), place: label.place.clone() }
}
