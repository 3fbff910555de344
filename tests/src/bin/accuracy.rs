//! Prints each function's worst error as a Markdown table, and fails if one is over its bound.

use std::process::ExitCode;

use clap::Parser;
use surestep_tests::{BOUNDS, COMPLEX_BOUNDS, Format, Worst, survey, sweep, swept_expressions};

#[derive(Parser)]
struct Options {
    /// The functions to measure, such as `exp` or the complex `exp(z)`. All by default.
    functions: Vec<String>,
    /// Random points for each real function in each format, on top of the hard cases.
    #[arg(long, default_value_t = 10_000_000)]
    points: usize,
    /// Random points for each complex function in each format.
    #[arg(long, default_value_t = 200_000)]
    complex_points: usize,
    /// A float32 function of one argument is also tried on every input, or on those that are this far apart.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    stride: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    let Options { functions, points, complex_points, stride, seed } = Options::parse();
    let is_wanted = |name: &str| functions.is_empty() || functions.iter().any(|function| function == name);
    let mut status = ExitCode::SUCCESS;
    println!("| Function | Tried on | Bound (ulp) | Worst found | At |\n|---|---|---|---|---|");
    let mut report = |name: &str, inputs: &str, bound: f64, Worst { ulps, at }| {
        let at: Vec<_> = at.iter().map(|operand| format!("{operand:?}")).collect();
        println!("| `{name}` | {inputs} | {bound} | {ulps:.3} | {} |", at.join(", "));
        if ulps > bound {
            status = ExitCode::FAILURE;
        }
    };
    let swept = if stride == 1 { "every float32".into() } else { format!("one float32 in {stride}") };
    for &(bound, ops) in BOUNDS {
        for &op in ops.iter().filter(|op| is_wanted(op.name())) {
            for format in Format::BOTH {
                report(op.name(), format.name(), bound, survey(op, format, points, seed));
            }
            for expression in swept_expressions(op) {
                report(&expression, &swept, bound, sweep(&expression, stride));
            }
        }
    }
    for bound in COMPLEX_BOUNDS.iter().filter(|bound| is_wanted(bound.text)) {
        for (format, name) in Format::BOTH.into_iter().zip(["complex64", "complex128"]) {
            report(bound.text, name, bound.ulps, bound.survey(format, complex_points, seed));
        }
    }
    status
}
