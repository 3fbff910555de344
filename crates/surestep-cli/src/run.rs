//! `surestep run`: one step, from files to files.

use std::fmt::Debug;
use std::io::{self, Write};

use surestep::runtime::{State, Value};

use crate::failure::Failure;
use crate::job::{Args, Job, step_failure};
use crate::npy;
use crate::publish::Destinations;

/// How many elements a summary shows from each end of a long array.
const SHOWN: usize = 5;

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let job = Job::load(args)?;
    let destinations = Destinations::check(job.files.iter().map(|(_, path)| path.as_path()))?;
    let (program, mut step) = job.compile()?;
    let mut outputs = State::new();
    step.run_into(&job.inputs, &mut outputs).map_err(step_failure)?;

    let output = |name| outputs.get(name).expect("a step that passes publishes every output");
    if job.files.is_empty() {
        let name = program.last_assigned();
        writeln!(io::stdout(), "{name} = {}", summary(output(name)))?;
    }
    Ok(destinations.publish(|position, out| npy::write(out, output(&job.files[position].0)))?)
}

fn summary(value: &Value) -> String {
    let shape = value.shape();
    let Some(numbers) = value.numbers() else {
        let booleans = value.booleans().unwrap_or_default();
        let count = booleans.iter().filter(|&&truth| truth).count();
        let shown = elements(booleans, shape).replace("true", "True").replace("false", "False");
        return if shape.is_empty() { shown } else { format!("{shown}\nbool, shape {shape:?}, {count} true") };
    };
    let finite = || numbers.iter().copied().filter(|number| number.is_finite());
    let mut text = elements(numbers, shape);
    if !shape.is_empty() {
        text += &format!("\nfloat64, shape {shape:?}");
        if let (Some(low), Some(high)) = (finite().reduce(f64::min), finite().reduce(f64::max)) {
            text += &format!(", from {low:?} to {high:?}");
        }
        if let nonfinite @ 1.. = numbers.len() - finite().count() {
            text += &format!(", {nonfinite} nonfinite");
        }
    }
    text
}

fn elements<T: Debug>(elements: &[T], shape: &[usize]) -> String {
    let list = |elements: &[T]| elements.iter().map(|element| format!("{element:?}")).collect::<Vec<_>>().join(", ");
    match elements.len() {
        _ if shape.is_empty() => list(elements),
        len if len <= 2 * SHOWN => format!("[{}]", list(elements)),
        len => format!("[{}, ..., {}]", list(&elements[..SHOWN]), list(&elements[len - SHOWN..])),
    }
}
