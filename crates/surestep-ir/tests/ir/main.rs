//! Programs as text, as Rust, as stored and as elaborated. Tests of their values are in the crates that run them.

mod builder;
mod elaboration;
mod malformed;
mod names;
mod old_versions;
mod round_trips;
mod statements;
mod tracing;

use surestep_ir::{AdmissionError, Elaborated, Given, Interface, Program, Rules, Storage, Wanted};

fn parse(text: &str) -> Program {
    Program::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn open(stored: &str) -> Result<Program, String> {
    serde_json::from_str(stored).map_err(|error| error.to_string())
}

/// Elaborates for these outputs, with a float64 array of this shape for each input.
fn elaborate(program: &Program, shape: &[usize], outputs: &[&str]) -> Result<Elaborated, AdmissionError> {
    let inputs = array_inputs(program, shape);
    let outputs: Vec<_> = outputs.iter().map(|name| Wanted { name, storage: None }).collect();
    program.elaborate(&Interface { inputs: &inputs, outputs: &outputs, adds_changed: false }, Rules::default())
}

fn array_inputs<'a>(program: &'a Program, shape: &'a [usize]) -> Vec<Given<'a>> {
    let names = program.slots().iter().filter(|slot| slot.is_input()).map(|slot| slot.name());
    names
        .map(|name| Given { name, storage: Storage::F64, shape, is_row_major: true, is_weak: false, value: None })
        .collect()
}

/// The type and the shape of `y`.
fn infer(program: &Program, shape: &[usize]) -> Result<(Storage, Vec<usize>), AdmissionError> {
    let y = elaborate(program, shape, &["y"])?.outputs.remove(0);
    Ok((y.storage, y.shape.to_vec()))
}
