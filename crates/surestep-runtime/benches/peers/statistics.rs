//! Statistics of each column of a tall table with gaps, beside plain loops over its rows.

use std::hint::black_box;

use surestep_runtime::{Program, State, View};

use crate::{nanoseconds, one_thread, ratio_in_turns};

const ROWS: usize = 1_000_000;
const COLUMNS: usize = 16;
const BINS: usize = 256;

type Row = [f64; COLUMNS];

/// The mean of `term` over the numbers in each column that are not NaN.
fn mean_of(rows: &[Row], term: impl Fn(usize, f64) -> f64) -> Row {
    let (mut sums, mut counts) = ([0.0; COLUMNS], [0.0; COLUMNS]);
    for row in rows {
        for column in 0..COLUMNS {
            let is_gap = row[column].is_nan();
            sums[column] += if is_gap { 0.0 } else { term(column, row[column]) };
            counts[column] += if is_gap { 0.0 } else { 1.0 };
        }
    }
    std::array::from_fn(|column| sums[column] / counts[column])
}

fn nanstd(rows: &[Row]) -> Row {
    let means = mean_of(rows, |_, x| x);
    mean_of(rows, |column, x| (x - means[column]) * (x - means[column])).map(f64::sqrt)
}

fn nanargmax(rows: &[Row]) -> Row {
    let (mut greatest, mut positions) = ([f64::NEG_INFINITY; COLUMNS], [0; COLUMNS]);
    for (position, row) in rows.iter().enumerate() {
        for column in 0..COLUMNS {
            let is_greater = row[column] > greatest[column];
            greatest[column] = if is_greater { row[column] } else { greatest[column] };
            positions[column] = if is_greater { position } else { positions[column] };
        }
    }
    positions.map(|position| position as f64)
}

fn bincount(bins: &[i64], weights: &[f64]) -> Vec<f64> {
    let mut totals = vec![0.0; BINS];
    for (&bin, weight) in bins.iter().zip(weights) {
        totals[bin as usize] += weight;
    }
    totals
}

pub(crate) fn run() {
    let mut random = fastrand::Rng::with_seed(1);
    let weights: Vec<_> = (0..ROWS * COLUMNS).map(|_| random.f64()).collect();
    let table: Vec<_> = weights.iter().map(|&x| if random.u8(..20) == 0 { f64::NAN } else { x }).collect();
    let bins: Vec<_> = weights.iter().map(|_| random.i64(0..BINS as i64)).collect();
    let mut state = State::new();
    state.set("x", View::new(&table, &[ROWS, COLUMNS]).unwrap());
    state.set("w", View::new(&weights, &[ROWS, COLUMNS]).unwrap());
    state.set("b", View::new(&bins, &[ROWS, COLUMNS]).unwrap());

    let rows = table.as_chunks().0;
    let cases: [(&str, &dyn Fn() -> Vec<f64>); 4] = [
        ("nanmean(x, axis=0)", &|| mean_of(black_box(rows), |_, x| x).to_vec()),
        ("nanstd(x, axis=0)", &|| nanstd(black_box(rows)).to_vec()),
        ("nanargmax(x, axis=0)", &|| nanargmax(black_box(rows)).to_vec()),
        ("bincount(b.ravel(), weights=w.ravel(), minlength=256)", &|| bincount(black_box(&bins), &weights)),
    ];
    for (text, plain) in cases {
        let program = Program::parse(&format!("y = {text}.astype(float64)")).unwrap();
        let mut step = one_thread().compile(&program, &state, &["y"]).unwrap();
        step.run(&mut state).unwrap();
        assert!(
            state.numbers("y").unwrap().iter().zip(plain()).all(|(ours, plain)| (ours - plain).abs() <= 1e-9 * plain)
        );

        let mut ours = 0.0;
        let time_ours = || {
            ours = nanoseconds(|| step.run(&mut state).unwrap());
            ours
        };
        let ratio = ratio_in_turns(|| nanoseconds(|| drop(black_box(plain()))), time_ours);
        println!("{text}, 1M x 16: {:.1} ms, {ratio:.2}x the speed of a Rust loop", ours / 1e6);
    }
}
