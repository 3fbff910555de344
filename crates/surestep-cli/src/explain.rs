//! `surestep explain`: the kernels, memory and domain of a step.

use anyhow::anyhow;

use crate::console;
use crate::failure::{Failure, step_failure};
use crate::inputs::Residence;
use crate::job::{self, Job};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    job: job::Args,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let job = Job::open(args.job, Residence::Files)?;
    let inputs = job.state()?;
    let explanation = job.compile(&job.program, &inputs)?.explain(&inputs).map_err(step_failure)?;
    let report = if args.json { serde_json::to_string(&explanation)? } else { explanation.to_string() };
    console::print(|out| writeln!(out, "{report}"))?;
    explanation.refusal.map_or(Ok(()), |reason| Err(Failure::refused(anyhow!(reason))))
}
