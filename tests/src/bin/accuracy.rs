//! Prints each function's worst error as a Markdown table, and fails if one is over its bound.

use std::process::ExitCode;

use clap::Parser;
use surestep_tests::{BOUNDS, Worst, survey};

#[derive(Parser)]
struct Options {
    /// The functions to measure. All by default.
    functions: Vec<String>,
    /// Random points for each function, on top of the hard cases.
    #[arg(long, default_value_t = 10_000_000)]
    points: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    let Options { functions, points, seed } = Options::parse();
    let mut status = ExitCode::SUCCESS;
    println!("| Function | Bound (ulp) | Worst found | At |\n|---|---|---|---|");
    for (bound, op) in BOUNDS.iter().flat_map(|&(bound, ops)| ops.iter().map(move |&op| (bound, op))) {
        if functions.is_empty() || functions.iter().any(|name| name == op.name()) {
            let Worst { ulps, at } = survey(op, points, seed);
            let at: Vec<_> = at.iter().map(|operand| format!("{operand:?}")).collect();
            println!("| `{op}` | {bound} | {ulps:.2} | {} |", at.join(", "));
            if ulps > bound {
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
