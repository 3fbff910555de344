//! Time-stepping solvers, written with loops and assignments to slices.

use std::hint::black_box;
use std::time::Instant;

use surestep_runtime::{Array, Runtime, State, parse};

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

/// The same step as plain loops, with one pass for each stage and nothing allocated.
struct GrayScott {
    side: usize,
    state: Fields,
    /// The weighted sum of the slopes so far.
    slopes: Fields,
    /// Where a stage takes its slopes, and where the next will.
    trials: [Fields; 2],
    row: Fields,
}

/// The slopes along one row.
fn row_slopes([u, v]: &Fields, side: usize, row: usize, [du, dv]: &mut Fields) {
    let rows = [(row + side - 1) % side, row, (row + 1) % side];
    let ([u_up, u, u_down], [v_up, v, v_down]) =
        (rows.map(|at| &u[at * side..][..side]), rows.map(|at| &v[at * side..][..side]));
    let (du, dv) = (&mut du[..side], &mut dv[..side]);
    let mut cell = |left: usize, at: usize, right: usize| {
        let reaction = u[at] * v[at] * v[at];
        du[at] =
            DIFFUSION[0] * (u_up[at] + u_down[at] + u[left] + u[right] - 4.0 * u[at]) - reaction + FEED * (1.0 - u[at]);
        dv[at] = DIFFUSION[1] * (v_up[at] + v_down[at] + v[left] + v[right] - 4.0 * v[at]) + reaction
            - (FEED + KILL) * v[at];
    };
    cell(side - 1, 0, 1);
    for at in 1..side - 1 {
        cell(at - 1, at, at + 1);
    }
    cell(side - 2, side - 1, 0);
}

impl GrayScott {
    fn new(side: usize) -> Self {
        let wave = |scale: f64| (0..side * side).map(|cell| scale * (1.5 + (cell as f64).sin())).collect();
        let state = [wave(0.4), wave(0.1)];
        Self {
            side,
            slopes: state.clone(),
            trials: [state.clone(), state.clone()],
            row: [vec![0.0; side], vec![0.0; side]],
            state,
        }
    }

    fn step(&mut self) {
        let Self { side, state, slopes, trials: [trial, next], row } = self;
        for (stage, advance) in [DT / 2.0, DT / 2.0, DT, DT / 6.0].into_iter().enumerate() {
            for at in 0..*side {
                row_slopes(if stage == 0 { state } else { trial }, *side, at, row);
                for field in 0..2 {
                    let cells = at * *side..(at + 1) * *side;
                    let own = state[field][cells.clone()].iter_mut().zip(&mut slopes[field][cells.clone()]);
                    let all = own.zip(&row[field]).zip(&mut next[field][cells]);
                    match stage {
                        0 => all.for_each(|(((x, sum), slope), next)| (*sum, *next) = (*slope, *x + advance * slope)),
                        3 => all.for_each(|(((x, sum), slope), _)| *x += advance * (*sum + slope)),
                        _ => all.for_each(|(((x, sum), slope), next)| {
                            (*sum, *next) = (*sum + 2.0 * slope, *x + advance * slope)
                        }),
                    }
                }
            }
            std::mem::swap(trial, next);
        }
    }
}

pub(crate) fn gray_scott() {
    let program = parse(&gray_scott_text()).unwrap();
    for side in [64, 128, 256, 512, 1024] {
        let (mut plain, mut state) = (GrayScott::new(side), State::new());
        for (name, field) in ["u", "v"].into_iter().zip(&plain.state) {
            state.set(name, Array::from_vec(field.clone(), &[side, side]).unwrap());
        }
        let mut step = one_thread().compile(&program, &state, &["u", "v"]).unwrap();
        // Each timing starts from the same fields, since `v` would otherwise die away to subnormal numbers.
        let (start, mut next) = (plain.state.clone(), State::new());
        step.run_into(&state, &mut next).unwrap();
        plain.step();
        assert!(next.numbers("u").unwrap() == plain.state[0] && next.numbers("v").unwrap() == plain.state[1]);

        let mut ours = 0.0;
        let time_plain = || {
            plain.state.clone_from(&start);
            nanoseconds(|| black_box(&mut plain).step())
        };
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
        black_box(runtime.compile(&parse(&sweeps(1000)).unwrap(), &state, &["u"]).unwrap());
        start.elapsed().as_secs_f64() * 1e3
    };
    println!("1,000 sweeps of a stencil compile in {:.2} ms", time(one_thread()));
}

/// A cell goes bad halfway through a long loop, and its taint spreads to all.
pub(crate) fn refuse_long_loop() {
    let program = parse(&format!("for k in range(100000):\n    {SWEEP} + 0*log(x[1:-1, 1:-1] - k)")).unwrap();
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
            let mut step = one_thread().compile(&parse(text).unwrap(), &state, &["u"]).unwrap();
            nanoseconds(|| step.run(&mut state).unwrap())
        };
        let ratio = ratio_in_turns(|| 8.0 * time(SWEEP), || time(&sweeps(8)));
        println!("8 Jacobi sweeps in a loop, {side} x {side}: {ratio:.2}x the speed of running them one by one");
    }
}
