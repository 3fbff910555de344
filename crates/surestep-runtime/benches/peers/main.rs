//! Steps on one thread, beside eager `ndarray`, plain Rust loops and copies.
//!
//! Names on the command line choose among the [`ROWS`]. So that the plain loops use all of this CPU, run it as
//!
//! ```text
//! RUSTFLAGS="-C target-cpu=native" cargo bench -p surestep-runtime --bench peers -- gray-scott statistics
//! ```

mod embedding;
mod interfaces;
mod solvers;
mod sparse;
mod statistics;
mod traffic;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use ndarray::{Array1, Array2, Axis};
use surestep_cpu::Topology;
use surestep_runtime::{Program, Runtime, State};

const ROWS: &[(&str, fn())] = &[
    ("first-results", time_first_results),
    ("ndarray", time_workloads),
    ("hidden-nans", time_hidden_nans),
    ("masked-softmax", time_masked_softmax),
    ("traffic", traffic::run),
    ("fixed-cost", time_fixed_cost),
    ("interfaces", interfaces::run),
    ("shared", embedding::shared),
    ("deferred", embedding::deferred),
    ("gray-scott", solvers::gray_scott),
    ("compile-sweeps", solvers::compile_sweeps),
    ("jacobi", solvers::jacobi),
    ("long-refusal", solvers::refuse_long_loop),
    ("statistics", statistics::run),
    ("look-up", sparse::look_up),
    ("assign", sparse::assign),
];

type Matrix = Array2<f64>;
type Workload = (&'static str, &'static str, &'static [&'static str], fn(&Matrix, &Matrix));

const WORKLOADS: [Workload; 5] = [
    ("softmax", "e = exp(x - max(x, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True)", &["y"], |x, _| {
        let mut e = x - &x.fold_axis(Axis(1), f64::MIN, |a, b| a.max(*b)).insert_axis(Axis(1));
        e.mapv_inplace(f64::exp);
        e /= &e.sum_axis(Axis(1)).insert_axis(Axis(1));
        black_box(e);
    }),
    (
        "layer norm",
        "d = x - mean(x, axis=1, keepdims=True); y = d/sqrt(mean(d*d, axis=1, keepdims=True) + 1e-5)",
        &["y"],
        |x, _| {
            let mean = |x: &Matrix| (x.sum_axis(Axis(1)) / x.ncols() as f64).insert_axis(Axis(1));
            let d = x - &mean(x);
            let deviation = (mean(&(&d * &d)) + 1e-5).sqrt();
            black_box(d / deviation);
        },
    ),
    (
        "clipped AdamW",
        "g = x*minimum(1, 1/sqrt(sum(x*x))); m = 0.9*w + 0.1*g; v = 0.99*w + 0.01*g*g; y = 0.999*w - 0.01*m/(sqrt(v) + 1e-8)",
        &["m", "v", "y"],
        |x, w| {
            let g = x * (1.0 / (x * x).sum().sqrt()).min(1.0);
            let (m, v) = (w * 0.9 + &g * 0.1, w * 0.99 + &g * 0.01 * &g);
            black_box((w * 0.999 - &m * 0.01 / (v.sqrt() + 1e-8), m, v));
        },
    ),
    ("pairwise distances", "y = sqrt(sum((expand_dims(p, 1) - q)**2, axis=2))", &["y"], |x, _| {
        let points = |count| {
            x.as_slice().and_then(|all| ndarray::ArrayView2::from_shape((count, 3), &all[..3 * count]).ok()).unwrap()
        };
        let difference = &points(x.nrows()).insert_axis(Axis(1)) - &points(x.ncols());
        black_box(difference.mapv_into(|d| d * d).sum_axis(Axis(2)).mapv_into(f64::sqrt));
    }),
    ("column statistics", "m = mean(x, axis=0); y = sqrt(mean((x - m)**2, axis=0))", &["m", "y"], |x, _| {
        let m = x.mean_axis(Axis(0)).unwrap();
        black_box(((x - &m).mapv_into(|d| d * d).mean_axis(Axis(0)).unwrap().sqrt(), m));
    }),
];

/// The median over batches that are long enough for the clock.
fn nanoseconds(mut work: impl FnMut()) -> f64 {
    let mut time = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| work());
        start.elapsed().as_secs_f64() * 1e9 / f64::from(calls)
    };
    time(2);
    let (calls, began, mut samples) = (1 + (2e4 / time(1)) as u32, Instant::now(), vec![]);
    while samples.len() < 5 || began.elapsed() < Duration::from_millis(80) {
        samples.push(time(calls));
    }
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of several ratios, each from one timing of both, so that a busy moment falls on both.
fn ratio_in_turns(mut above: impl FnMut() -> f64, mut below: impl FnMut() -> f64) -> f64 {
    let mut ratios: Vec<_> = (0..5).map(|_| above() / below()).collect();
    ratios.sort_by(f64::total_cmp);
    ratios[ratios.len() / 2]
}

fn one_thread() -> Runtime {
    Runtime::new().with_topology(Topology::discover().with_threads(NonZeroUsize::MIN))
}

fn step_ns(text: &str, outputs: &[&str], inputs: &[(&str, &Matrix)]) -> f64 {
    let mut state = State::new();
    inputs.iter().for_each(|&(name, matrix)| drop(state.set(name, matrix.clone())));
    let mut step = one_thread().compile(&Program::parse(text).unwrap(), &state, outputs).unwrap();
    nanoseconds(|| step.run(&mut state).unwrap())
}

fn matrix(rows: usize, columns: usize) -> Matrix {
    Matrix::from_shape_fn((rows, columns), |(row, column)| 1.5 + ((row * columns + column) as f64).sin())
}

/// Each is the first of its program in this process, and the first of all also sets up the encoder.
fn time_first_results() {
    let (runtime, mut state) = (one_thread(), State::new());
    for (name, rows, columns) in [("x", 256, 128), ("w", 256, 128), ("p", 150, 3), ("q", 150, 3)] {
        state.set(name, matrix(rows, columns));
    }
    for (name, text, outputs, _) in WORKLOADS {
        let start = Instant::now();
        runtime.compile(&Program::parse(text).unwrap(), &state, outputs).unwrap().run(&mut state).unwrap();
        println!("{name}: {} us from text to the first result", start.elapsed().as_micros());
    }
}

fn time_hidden_nans() {
    for text in ["y = where(x > 0, log(x), 0)", "y = sum(where(x > 0, sqrt(x), 0), axis=1)"] {
        for side in [160, 2800] {
            let clean = matrix(side, side);
            let half_negative = &clean - 1.5;
            let time = |x| step_ns(text, &["y"], &[("x", x)]);
            let ratio = ratio_in_turns(|| time(&half_negative), || time(&clean));
            println!("{text}, {side} x {side}: {ratio:.2}x the time when half are hidden NaNs");
        }
    }
}

/// Half of the scores are masked, with `-inf` or with a finite number that serves as well.
fn time_masked_softmax() {
    for side in [160, 2800] {
        let x = matrix(side, side);
        let time = |fill: &str| {
            let text = format!("s = where(x > 1.5, x, {fill}); e = exp(s - max(s, axis=1, keepdims=True))");
            step_ns(&format!("{text}; y = e/sum(e, axis=1, keepdims=True)"), &["y"], &[("x", &x)])
        };
        let ratio = ratio_in_turns(|| time("-inf"), || time("-50.0"));
        println!("masked softmax, {side} x {side}: {ratio:.2}x the time with -inf as with -50");
    }
}

fn time_workloads() {
    for (rows, columns) in [(64, 128), (2048, 1024)] {
        let (x, p, q) = (matrix(rows, columns), matrix(rows, 3), matrix(columns, 3));
        let w = &x * 0.5;
        for (name, text, outputs, eager) in WORKLOADS {
            let ours = step_ns(text, outputs, &[("x", &x), ("w", &w), ("p", &p), ("q", &q)]);
            println!(
                "{name}, {rows} x {columns}: {:.1} us, {:.2}x ndarray",
                ours / 1e3,
                nanoseconds(|| eager(&x, &w)) / ours
            );
        }
    }
}

fn time_fixed_cost() {
    let (x, flat) = (matrix(1, 8), Array1::from_iter(matrix(1, 8)));
    let ours = step_ns("y = (x*w + x)*(x - w) + (x*2 + 1)*(w - 3) + x", &["y"], &[("x", &x), ("w", &x)]);
    let eager = nanoseconds(|| {
        let (x, w) = black_box((&flat, &flat));
        black_box((x * w + x) * (x - w) + (x * 2.0 + 1.0) * (w - 3.0) + x);
    });
    println!("10 operations on 8 elements: {ours:.0} ns, ndarray {eager:.0} ns");
}

fn main() {
    // Cargo adds `--bench`.
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<_> = ROWS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("`{unknown}` is not one of {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, run) in ROWS {
        if chosen.is_empty() || chosen.iter().any(|own| own == name) {
            run();
        }
    }
}
