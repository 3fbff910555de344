//! A million steps of changing programs, shapes, refusals and threads on one runtime. Memory must stay flat. Linux only.

use surestep_pointwise::Storage;
use surestep_runtime::{Array, Output, Program, Runtime, State, Step, StepError};

const ROUNDS: usize = 10;
const THREADS: usize = 4;
const STEPS: usize = 1_000_000;
const PROGRAMS: [&str; 5] = [
    "y = K*x + 1/x",
    "e = exp(x - max(x, axis=1, keepdims=True)); y = K*e/sum(e, axis=1, keepdims=True)",
    "y = x*minimum(1, K/sqrt(sum(x*x)))",
    "m = mean(log(x), axis=0); y = where(isfinite(m), transpose(m + K), 0)",
    "y = abs(sum(exp(1j*K*x), axis=0))",
];

fn resident_kilobytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok()).unwrap()
}

/// Gives how many were refused.
fn run_steps(runtime: &Runtime, random: &mut fastrand::Rng, count: usize) -> usize {
    let (mut state, mut step, mut refused) = (State::new(), None::<Step>, 0);
    for _ in 0..count {
        if step.is_none() || random.usize(..3) == 0 {
            let most = if random.usize(..200) == 0 { 400 } else { 20 };
            let shape = [random.usize(1..most), random.usize(1..most)];
            let mut x = vec![0.5; shape[0] * shape[1]];
            x[0] = [1.0, 2.0, 3.0, 0.0, f32::NAN][random.usize(..5)];
            state.set("x", Array::from_vec(x, &shape).unwrap());
        }
        if step.is_none() || random.usize(..10) == 0 {
            // New constants make new plans, so the store must keep evicting.
            let text = PROGRAMS[random.usize(..PROGRAMS.len())].replace('K', &random.u16(..).to_string());
            let output = Output::new("y").narrowed(if random.bool() { Storage::F32 } else { Storage::F64 });
            step = Some(runtime.compile(&Program::parse(&text).unwrap(), &state, &[output]).unwrap());
        }
        match step.as_mut().unwrap().run(&mut state) {
            Err(StepError::Refused(_)) => refused += 1,
            outcome => outcome.unwrap(),
        }
    }
    refused
}

fn main() {
    let (runtime, mut random) = (&Runtime::new(), fastrand::Rng::with_seed(1));
    let resident = (1..=ROUNDS).map(|round| {
        let refused: usize = std::thread::scope(|scope| {
            let threads = [(); THREADS].map(|()| random.fork());
            let count = STEPS / ROUNDS / THREADS;
            let threads = threads.map(|mut random| scope.spawn(move || run_steps(runtime, &mut random, count)));
            threads.map(|thread| thread.join().unwrap()).iter().sum()
        });
        let kilobytes = resident_kilobytes();
        println!("{} steps: {kilobytes} kB resident, {refused} more refused", round * STEPS / ROUNDS);
        kilobytes
    });
    let resident: Vec<_> = resident.collect();
    assert!(resident[ROUNDS - 1] * 10 <= resident[ROUNDS / 2 - 1] * 11, "memory grew by a tenth in the second half");
}
