//! Steps that touch a few rows of a large table, beside a plain copy of those rows.

use std::hint::black_box;

use surestep_runtime::{Array, Program, State};

use crate::{nanoseconds, one_thread};

const ROWS: usize = 30_522;
const COLUMNS: usize = 384;

/// The time of a step on the table `x` and 16 row numbers `i`, and that of copying `copied` of those rows.
fn times(text: &str, output: &str, copied: usize) -> (f64, f64) {
    let table: Vec<_> = (0..ROWS * COLUMNS).map(|element| (element % 1013) as f32).collect();
    let (rows, mut copy): (Vec<i64>, _) = ((0..16).map(|row| row * 1907).collect(), vec![0.0; copied * COLUMNS]);
    let plain = nanoseconds(|| {
        for (to, &row) in black_box(&mut copy).chunks_mut(COLUMNS).zip(black_box(&rows)) {
            to.copy_from_slice(&table[row as usize * COLUMNS..][..COLUMNS]);
        }
    });
    let mut state = State::new();
    state.set("x", Array::from_vec(table, &[ROWS, COLUMNS]).unwrap());
    state.set("i", rows);
    let mut step = one_thread().compile(&Program::parse(text).unwrap(), &state, &[output]).unwrap();
    (nanoseconds(|| step.run(&mut state).unwrap()), plain)
}

fn report(text: &str, output: &str, copied: usize) {
    let (ours, plain) = times(text, output, copied);
    println!("{text}, {ROWS} x {COLUMNS} float32: {:.2} us, a copy of those rows {:.2} us", ours / 1e3, plain / 1e3);
}

pub(crate) fn look_up() {
    report("y = x[i]", "y", 16);
}

pub(crate) fn assign() {
    report("x[777] = 0.5*x[776]", "x", 1);
    report("x[i] += 1", "x", 16);
}
