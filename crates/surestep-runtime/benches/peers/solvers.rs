//! Time-stepping solvers, written with loops and assignments to slices.

use std::hint::black_box;
use std::time::Instant;

use surestep_runtime::{Array, Program, Runtime, State};

use crate::{matrix, nanoseconds, one_thread, ratio_in_turns};

const SWEEP: &str = "u[1:-1, 1:-1] = 0.25*(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])";

const DIFFUSION: [f64; 2] = [0.16, 0.08];
const FEED: f64 = 0.035;
const KILL: f64 = 0.06;
const DT: f64 = 0.5;

/// One step of the classical Runge-Kutta method on a periodic grid.
fn gray_scott_text() -> String {
    let laplacian =
        |x: &str| format!("(roll({x}, 1, 0) + roll({x}, -1, 0) + roll({x}, 1, 1) + roll({x}, -1, 1) - 4*{x})");
    let mut text = "p = u; q = v\n".to_owned();
    for (stage, advance) in [(1, DT / 2.0), (2, DT / 2.0), (3, DT), (4, 0.0)] {
        text += "r = p*q*q\n";
        text += &format!("du{stage} = {}*{} - r + {FEED}*(1 - p)\n", DIFFUSION[0], laplacian("p"));
        text += &format!("dv{stage} = {}*{} + r - {}*q\n", DIFFUSION[1], laplacian("q"), FEED + KILL);
        if stage < 4 {
            text += &format!("p = u + {advance}*du{stage}; q = v + {advance}*dv{stage}\n");
        }
    }
    for name in ["u", "v"] {
        text += &format!("{name} = {name} + {}*(d{name}1 + 2*d{name}2 + 2*d{name}3 + d{name}4)\n", DT / 6.0);
    }
    text
}

/// The concentrations `u` and `v`, or their slopes.
type Fields = [Vec<f64>; 2];

/// The same step as plain loops that the compiler vectorizes, with one pass for each stage and nothing allocated.
struct GrayScott {
    side: usize,
    state: Fields,
    /// The weighted sum of the slopes so far.
    slopes: Fields,
    /// Where a stage takes its slopes, and where the next will.
    trials: [Fields; 2],
}

/// For some cells of one field: themselves, and their neighbours above, below, to the left and to the right.
type Neighbours<'a> = [&'a [f64]; 5];

/// One stage for a run of cells. Each slice that it writes is an argument of its own, so none is taken to overlap another.
#[inline(never)]
fn advance<const STAGE: usize>(
    trial: [Neighbours<'_>; 2],
    state: [&[f64]; 2],
    u_sum: &mut [f64],
    v_sum: &mut [f64],
    u_next: &mut [f64],
    v_next: &mut [f64],
) {
    let len = u_sum.len();
    let (v_sum, u_next, v_next) = (&mut v_sum[..len], &mut u_next[..len], &mut v_next[..len]);
    let [[u, u_up, u_down, u_left, u_right], [v, v_up, v_down, v_left, v_right]] = trial;
    let (u, u_up, u_down, u_left, u_right) = (&u[..len], &u_up[..len], &u_down[..len], &u_left[..len], &u_right[..len]);
    let (v, v_up, v_down, v_left, v_right) = (&v[..len], &v_up[..len], &v_down[..len], &v_left[..len], &v_right[..len]);
    let (u_start, v_start) = (&state[0][..len], &state[1][..len]);
    let update = |start: f64, slope: f64, sum: &mut f64, next: &mut f64| match STAGE {
        0 => (*sum, *next) = (slope, start + DT / 2.0 * slope),
        1 => (*sum, *next) = (*sum + 2.0 * slope, start + DT / 2.0 * slope),
        2 => (*sum, *next) = (*sum + 2.0 * slope, start + DT * slope),
        _ => *next = start + DT / 6.0 * (*sum + slope),
    };
    for at in 0..len {
        let reaction = u[at] * v[at] * v[at];
        let u_laplacian = u_up[at] + u_down[at] + u_left[at] + u_right[at] - 4.0 * u[at];
        let v_laplacian = v_up[at] + v_down[at] + v_left[at] + v_right[at] - 4.0 * v[at];
        let du = DIFFUSION[0] * u_laplacian - reaction + FEED * (1.0 - u[at]);
        let dv = DIFFUSION[1] * v_laplacian + reaction - (FEED + KILL) * v[at];
        update(u_start[at], du, &mut u_sum[at], &mut u_next[at]);
        update(v_start[at], dv, &mut v_sum[at], &mut v_next[at]);
    }
}

fn stage<const STAGE: usize>(side: usize, state: &Fields, trial: &Fields, slopes: &mut Fields, next: &mut Fields) {
    let ([u_sum, v_sum], [u_next, v_next]) = (slopes, next);
    for row in 0..side {
        let [up, own, down] = [if row == 0 { side } else { row } - 1, row, if row + 1 == side { 0 } else { row + 1 }];
        // The first column, the middle ones and the last, each with the columns to its left and right.
        for (first, len, left, right) in [(0, 1, side - 1, 1), (1, side - 2, 0, 2), (side - 1, 1, side - 2, 0)] {
            let at = own * side + first;
            let starts = [at, up * side + first, down * side + first, own * side + left, own * side + right];
            let trial = [starts.map(|start| &trial[0][start..]), starts.map(|start| &trial[1][start..])];
            let (state, u_sum) = ([&state[0][at..], &state[1][at..]], &mut u_sum[at..at + len]);
            advance::<STAGE>(trial, state, u_sum, &mut v_sum[at..], &mut u_next[at..], &mut v_next[at..]);
        }
    }
}

impl GrayScott {
    fn new(side: usize) -> Self {
        let wave = |scale: f64| (0..side * side).map(|cell| scale * (1.5 + (cell as f64).sin())).collect();
        let state = [wave(0.4), wave(0.1)];
        Self { side, slopes: state.clone(), trials: [state.clone(), state.clone()], state }
    }

    /// Leaves the next state in the last of the `trials`.
    fn step(&mut self) {
        let Self { side, state, slopes, trials: [a, b] } = self;
        stage::<0>(*side, state, state, slopes, a);
        stage::<1>(*side, state, a, slopes, b);
        stage::<2>(*side, state, b, slopes, a);
        stage::<3>(*side, state, a, slopes, b);
    }
}

pub(crate) fn gray_scott() {
    let program = Program::parse(&gray_scott_text()).unwrap();
    for side in [64, 128, 256, 512, 1024] {
        let (mut plain, mut state) = (GrayScott::new(side), State::new());
        for (name, field) in ["u", "v"].into_iter().zip(&plain.state) {
            state.set(name, Array::from_vec(field.clone(), &[side, side]).unwrap());
        }
        let mut step = one_thread().compile(&program, &state, &["u", "v"]).unwrap();
        let mut next = State::new();
        step.run_into(&state, &mut next).unwrap();
        plain.step();
        assert!(["u", "v"].iter().zip(&plain.trials[1]).all(|(name, field)| next.numbers(name).unwrap() == field));

        let mut ours = 0.0;
        let time_plain = || nanoseconds(|| black_box(&mut plain).step());
        let ratio = ratio_in_turns(time_plain, || {
            ours = nanoseconds(|| step.run_into(&state, &mut next).unwrap());
            ours
        });
        println!("Gray-Scott with RK4, {side} x {side}: {:.1} us, {ratio:.2}x the speed of a Rust loop", ours / 1e3);
    }
}

fn sweeps(count: usize) -> String {
    format!("for _ in range({count}):\n    {SWEEP}")
}

pub(crate) fn compile_sweeps() {
    let mut state = State::new();
    state.set("u", matrix(256, 256));
    let time = |runtime: Runtime| {
        let start = Instant::now();
        black_box(runtime.compile(&Program::parse(&sweeps(1000)).unwrap(), &state, &["u"]).unwrap());
        start.elapsed().as_secs_f64() * 1e3
    };
    println!("1,000 sweeps of a stencil compile in {:.2} ms", time(one_thread()));
}

/// A cell goes bad halfway through a long loop, and its taint spreads to all.
pub(crate) fn refuse_long_loop() {
    let program = Program::parse(&format!("for k in range(100000):\n    {SWEEP} + 0*log(x[1:-1, 1:-1] - k)")).unwrap();
    let time = |least: f64| {
        let (mut state, mut x) = (State::new(), matrix(32, 32) + 1e6);
        x[[20, 9]] = least;
        state.set("x", x);
        state.set("u", matrix(32, 32));
        let (mut step, start) = (one_thread().compile(&program, &state, &["u"]).unwrap(), Instant::now());
        assert_eq!(step.run(&mut state).is_ok(), least > 1e5);
        start.elapsed().as_secs_f64()
    };
    println!("100,000 sweeps of 32 x 32 pass in {:.2} s, or are refused and traced in {:.2} s", time(1e6), time(5e4));
}

pub(crate) fn jacobi() {
    for side in [1024, 2800] {
        let time = |text: &str| {
            let mut state = State::new();
            state.set("u", matrix(side, side));
            let mut step = one_thread().compile(&Program::parse(text).unwrap(), &state, &["u"]).unwrap();
            nanoseconds(|| step.run(&mut state).unwrap())
        };
        let ratio = ratio_in_turns(|| 8.0 * time(SWEEP), || time(&sweeps(8)));
        println!("8 Jacobi sweeps in a loop, {side} x {side}: {ratio:.2}x the speed of running them one by one");
    }
}
