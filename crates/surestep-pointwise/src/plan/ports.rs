//! Parameters as the names of a program. Two real parameters may be the parts of one complex name.

use crate::{AdmissionError, Parameter, Part, Port, Program, Role, Storage};

const SUFFIXES: [&str; 2] = [".real", ".imag"];

/// A name that is given a value.
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) storage: Storage,
    pub(super) is_scalar: bool,
    /// For each part.
    pub(super) ports: [Option<Port>; 2],
}

/// The name in the program, and the part of it that a parameter such as `z.real` stands for.
pub(super) fn split_name<'a>(parameter: &'a Parameter, program: &Program) -> (&'a str, Option<Part>) {
    for part in Part::BOTH {
        match parameter.name.strip_suffix(SUFFIXES[part as usize]) {
            Some(name) if !parameter.storage.is_complex() && program.slot(&parameter.name).is_none() => {
                return (name, Some(part));
            }
            _ => {}
        }
    }
    (&parameter.name, None)
}

/// What messages call one part of a parameter.
pub(super) fn name_of(parameter: &Parameter, part: Part) -> String {
    if parameter.storage.is_complex() { part_name(&parameter.name, part) } else { parameter.name.clone() }
}

pub(super) fn part_name(name: &str, part: Part) -> String {
    format!("{name}{}", SUFFIXES[part as usize])
}

/// The complex type that has parts of this real type, or else the widest.
pub(super) fn complex_for(part: Storage) -> Storage {
    if part == Storage::F32 { Storage::Complex64 } else { Storage::Complex128 }
}

/// The type in which a parameter's argument comes.
#[inline]
pub(crate) fn passed_as(parameter: &Parameter) -> Storage {
    match parameter.storage {
        storage if parameter.role != Role::Scalar => storage,
        storage if storage.is_complex() => Storage::Complex128,
        storage if storage.is_integer() => Storage::I64,
        _ => Storage::F64,
    }
}

pub(super) fn sources<'a>(parameters: &'a [Parameter], program: &Program) -> Result<Vec<Source<'a>>, AdmissionError> {
    let mut sources: Vec<Source<'_>> = Vec::new();
    let mut in_parts = foldhash::HashMap::default();
    for (position, parameter) in parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_read()) {
        let (port, is_scalar) = (|part| Some(Port { parameter: position, part }), parameter.role == Role::Scalar);
        let (name, Some(part)) = split_name(parameter, program) else {
            let storage = if parameter.storage == Storage::Bool { Storage::Bool } else { passed_as(parameter) };
            sources.push(Source { name: &parameter.name, storage, is_scalar, ports: Part::BOTH.map(port) });
            continue;
        };
        let storage = complex_for(passed_as(parameter));
        let index = *in_parts.entry(name).or_insert(sources.len());
        if index == sources.len() {
            sources.push(Source { name, storage, is_scalar, ports: [None; 2] });
        }
        let source = &mut sources[index];
        if source.ports[part as usize].is_some() {
            return Err(AdmissionError::Repeated(parameter.name.clone()));
        }
        source.ports[part as usize] = port(Part::Real);
        source.is_scalar &= is_scalar;
        if source.storage != storage {
            source.storage = Storage::Complex128;
        }
    }
    Ok(sources)
}
