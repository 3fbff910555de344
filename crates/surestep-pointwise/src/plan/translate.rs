//! A program as one formula, if it is elementwise.

use surestep_ir::{Elaborated, Given, Interface, Wanted};

use super::ports::{self, Source};
use super::unroll::{SHAPE, Unroller};
use super::{Binding, Judged};
use crate::formula::{Formula, Store, Term};
use crate::{AdmissionError, Parameter, Part, Place, Port, Program, Role, Rules, Signature};

pub(super) fn translate(
    program: &Program,
    signature: Signature,
    rules: Rules,
) -> Result<(Binding, Formula), AdmissionError> {
    let parameters = signature.parameters();
    let sources = ports::sources(parameters, program)?;
    let written = || parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written());
    let inputs: Vec<_> = sources.iter().map(given).collect();
    let outputs = written().map(|(_, parameter)| wanted(parameter, program)).collect::<Result<Vec<_>, _>>()?;
    let Elaborated { program: typed, outputs: outcomes, .. } =
        program.elaborate(&Interface { inputs: &inputs, outputs: &outputs, ..Interface::default() }, rules)?;

    let mut unroller = Unroller::new(rules.nonfinite);
    let terms = unroller.add(&typed, &|unroller, position, part, place| {
        let Source { name, ports, storage, .. } = sources[position];
        let port = ports[part as usize].ok_or_else(|| unbound(name, part, place))?;
        let term = unroller.push(read(parameters, port), place);
        Ok(unroller.cast(term, storage.part(), place))
    })?;

    let (mut published, mut judged) = (Vec::new(), Vec::new());
    for ((position, parameter), outcome) in written().zip(&outcomes) {
        for &part in parameter.storage.parts() {
            let value = outcome.parts[ports::split_name(parameter, program).1.unwrap_or(part) as usize];
            let term = unroller.cast(terms[value.index()], parameter.storage.part(), &outcome.place);
            unroller.formula.stores.push(Store { array: position as u32, term, storage: parameter.storage });
            published.push(Port { parameter: position, part });
            judged.push(Judged { term, name: ports::name_of(parameter, part).into() });
        }
    }
    let Unroller { mut formula, places, unread, required, .. } = unroller;
    judged.extend(unread);
    formula.required = required.iter().map(|required| required.holds).collect();
    Ok((Binding { program: program.clone(), signature, places, published, judged, required }, formula))
}

fn given<'a>(&Source { name, storage, is_scalar, .. }: &Source<'a>) -> Given<'a> {
    Given {
        name,
        storage,
        shape: if is_scalar { &[] } else { SHAPE },
        is_row_major: true,
        is_weak: is_scalar,
        value: None,
    }
}

fn wanted<'a>(parameter: &'a Parameter, program: &Program) -> Result<Wanted<'a>, AdmissionError> {
    match ports::split_name(parameter, program) {
        (name, None) => Ok(Wanted { name, storage: Some(parameter.storage) }),
        (name, _) if parameter.storage.is_float() => {
            Ok(Wanted { name, storage: Some(ports::complex_for(parameter.storage)) })
        }
        _ => Err(AdmissionError::NotStorable(parameter.name.clone())),
    }
}

fn read(parameters: &[Parameter], Port { parameter: position, part }: Port) -> Term {
    let parameter = &parameters[position];
    if parameter.role != Role::Scalar {
        return Term::Load(position as u32, part, parameter.storage);
    }
    let scalar = if part == Part::Real { position } else { position + parameters.len() };
    Term::Scalar(scalar as u32, ports::passed_as(parameter).part())
}

fn unbound(name: &str, part: Part, place: &Place) -> AdmissionError {
    AdmissionError::Unbound { name: ports::part_name(name, part), nearest: None, place: place.clone() }
}
