//! Prints each function's worst error as a Markdown table, and fails if one is over its bound.

use std::process::ExitCode;

use clap::Parser;
use surestep_tests::{BOUNDS, COMPLEX_BOUNDS, Worst, survey};

#[derive(Parser)]
struct Options {
    /// The functions to measure, such as `exp` or the complex `exp(z)`. All by default.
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
    let mut report = |name: &str, bound: f64, measure: &dyn Fn() -> Worst| {
        if functions.is_empty() || functions.iter().any(|function| function == name) {
            let Worst { ulps, at } = measure();
            let at: Vec<_> = at.iter().map(|operand| format!("{operand:?}")).collect();
            println!("| `{name}` | {bound} | {ulps:.2} | {} |", at.join(", "));
            if ulps > bound {
                status = ExitCode::FAILURE;
            }
        }
    };
    for (bound, op) in BOUNDS.iter().flat_map(|&(bound, ops)| ops.iter().map(move |&op| (bound, op))) {
        report(op.name(), bound, &|| survey(op, points, seed));
    }
    for bound in COMPLEX_BOUNDS {
        report(bound.text, bound.ulps, &|| bound.survey(points, seed));
    }
    status
}
