//! `surestep bench`: the time to compile, and the time of a whole step.

use std::time::{Duration, Instant};

use serde_json::json;
use surestep::runtime::State;

use crate::console;
use crate::failure::{Failure, step_failure};
use crate::inputs::Residence;
use crate::job::{Args, Job};

const MIN_SAMPLES: usize = 5;

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let job = Job::open(args, Residence::Memory)?;
    let inputs = job.state()?;
    let compile_ns = median_ns(Duration::from_millis(30), || job.compile(&job.parse_again()?, &inputs))?;

    let (mut step, mut outputs) = (job.compile(&job.program, &inputs)?, State::new());
    let mut run = || step.run_into(&inputs, &mut outputs).map_err(step_failure);
    // The first two runs make the two buffers of each output.
    run().and_then(|()| run())?;
    let step_ns = median_ns(Duration::from_millis(150), run)?;
    console::print(|out| writeln!(out, "{}", json!({"compile_ns": compile_ns, "step_ns": step_ns})))?;
    Ok(())
}

fn median_ns<T>(budget: Duration, mut work: impl FnMut() -> Result<T, Failure>) -> Result<u64, Failure> {
    let (mut samples, began) = (Vec::new(), Instant::now());
    while samples.len() < MIN_SAMPLES || began.elapsed() < budget {
        let start = Instant::now();
        let result = work()?;
        samples.push(start.elapsed().as_nanos() as u64);
        drop(result);
    }
    let middle = samples.len() / 2;
    Ok(*samples.select_nth_unstable(middle).1)
}
