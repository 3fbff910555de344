//! Steps that do little but move data, beside a copy that moves as many bytes.

use std::hint::black_box;

use surestep_cpu::{Buffer, Machine};
use surestep_runtime::{Program, State, View};

use crate::{nanoseconds, one_thread, ratio_in_turns};

/// A name, the text, and the shapes of `x` and `w`.
type Case = (&'static str, &'static str, &'static [usize], &'static [usize]);

const LAPLACIAN: &str = "y = x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4*x[1:-1, 1:-1]";
const BIHARMONIC: &str = "l = x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4*x[1:-1, 1:-1]
    y = l[2:, 1:-1] + l[:-2, 1:-1] + l[1:-1, 2:] + l[1:-1, :-2] - 4*l[1:-1, 1:-1]";
const FLUX: &str = "f = (w[:, :-1] + w[:, 1:])*(x[:, 1:] - x[:, :-1]); g = (w[:-1] + w[1:])*(x[1:] - x[:-1])
    y = f[1:-1, 1:] - f[1:-1, :-1] + g[1:, 1:-1] - g[:-1, 1:-1]";
const SEVEN_POINTS: &str = "y = (x[2:, 1:-1, 1:-1] + x[:-2, 1:-1, 1:-1] + x[1:-1, 2:, 1:-1] + x[1:-1, :-2, 1:-1]
    + x[1:-1, 1:-1, 2:] + x[1:-1, 1:-1, :-2] - 6*x[1:-1, 1:-1, 1:-1])";

const SQUARE: &[usize] = &[2800, 2800];
const CASES: [Case; 15] = [
    ("contiguous", "y = x + 1", SQUARE, &[]),
    ("five points", LAPLACIAN, SQUARE, &[]),
    ("seven points", SEVEN_POINTS, &[200, 200, 200], &[]),
    ("flux divergence", FLUX, SQUARE, SQUARE),
    ("biharmonic", BIHARMONIC, SQUARE, &[]),
    ("a row", "y = x + w", SQUARE, &[2800]),
    ("a column", "y = x + w", SQUARE, &[2800, 1]),
    ("a row of 100", "y = x + w", &[78_400, 100], &[100]),
    ("a row of 10", "y = x + w", &[784_000, 10], &[10]),
    ("a row of 3", "y = x + w", &[2_600_000, 3], &[3]),
    ("a column beside 3", "y = x + w", &[2_600_000, 3], &[2_600_000, 1]),
    ("reversed", "y = flip(x) + 1", SQUARE, &[]),
    ("transposed", "y = x.T + 1", SQUARE, &[]),
    ("transposed, odd sides", "y = x.T + 1", &[2801, 2803], &[]),
    ("one of two transposed", "y = x + w.T", SQUARE, SQUARE),
];

/// On huge pages, as NumPy's large arrays and a step's own are.
fn numbers(len: usize) -> Buffer<f64> {
    let mut buffer = Buffer::zeroed(Machine::global().default_pool(), len).unwrap();
    for (index, number) in buffer.iter_mut().enumerate() {
        *number = 0.5 + (index % 1013) as f64;
    }
    buffer
}

pub(crate) fn run() {
    for (name, text, x_shape, w_shape) in CASES {
        let (x, w) = (numbers(x_shape.iter().product()), numbers(w_shape.iter().product()));
        let mut state = State::new();
        state.set("x", View::new(&x[..], x_shape).unwrap());
        state.set("w", View::new(&w[..], w_shape).unwrap());
        let mut step = one_thread().compile(&Program::parse(text).unwrap(), &state, &["y"]).unwrap();
        step.run(&mut state).unwrap();

        // A copy moves each of its bytes twice.
        let copied = (x.len() + w.len() + state.numbers("y").unwrap().len()) / 2;
        let (from, mut to) = (numbers(copied), numbers(copied));
        let ratio = ratio_in_turns(
            || nanoseconds(|| step.run(&mut state).unwrap()),
            || nanoseconds(|| black_box(&mut to[..]).copy_from_slice(&from)),
        );
        println!("{name}: {ratio:.2}x the time of a copy");
    }
}
