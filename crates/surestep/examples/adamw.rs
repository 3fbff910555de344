//! Fits a million weights with AdamW, and survives a NaN in the data.

use std::error::Error;
use std::time::Instant;

use surestep::runtime::{Program, Runtime, State, StepError};

const WEIGHTS: usize = 1_000_000;
const ADAMW: &str = "
t += 1
g = tanh(p - target)
m = b1*m + (1 - b1)*g
v = b2*v + (1 - b2)*g*g
p = p*(1 - lr*wd) - lr*(m/(1 - b1**t))/(sqrt(v/(1 - b2**t)) + eps)
";

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::new();
    let target: Vec<f64> = (0..WEIGHTS).map(|index| (index as f64).sin()).collect();
    let mut state = State::new();
    state.set("target", runtime.array(&target)?);
    for name in ["p", "m", "v"] {
        state.set(name, runtime.array(&vec![0.0; WEIGHTS])?);
    }
    for (name, value) in [("t", 0.0), ("b1", 0.9), ("b2", 0.999), ("lr", 0.05), ("wd", 1e-4), ("eps", 1e-8)] {
        state.set(name, value);
    }
    let mut step = runtime.compile(&Program::parse(ADAMW)?, &state, &["p", "m", "v", "t"])?;

    let mut poisoned = target.clone();
    poisoned[654_321] = f64::NAN;
    let clean = state.set("target", runtime.array(&poisoned)?).ok_or("no target")?;
    let Err(StepError::Refused(refusal)) = step.run(&mut state) else { return Err("a NaN got through".into()) };
    println!("Refused: {refusal}\n");
    state.set("target", clean);

    let start = Instant::now();
    (0..200).try_for_each(|_| step.run(&mut state))?;
    let weights = state.numbers("p").ok_or("no weights")?;
    let error = weights.iter().zip(&target).map(|(p, target)| (p - target).abs()).fold(0.0, f64::max);
    println!("200 steps on clean data took {:.0?}. The largest error is {error:.1e}.", start.elapsed());
    if error < 1e-2 { Ok(()) } else { Err("the weights did not converge".into()) }
}

#[test]
fn converges() {
    main().unwrap();
}
