//! `surestep explain`: the kernels, memory and domain of a step.

use std::io::{self, Write};

use anyhow::anyhow;

use crate::failure::Failure;
use crate::job::{self, Job, step_failure};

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
    let job = Job::load(args.job)?;
    let explanation = job.compile()?.1.explain(&job.inputs).map_err(step_failure)?;
    let report = if args.json { serde_json::to_string(&explanation)? } else { explanation.to_string() };
    writeln!(io::stdout(), "{report}")?;
    explanation.refusal.map_or(Ok(()), |reason| Err(Failure::refused(anyhow!(reason))))
}
