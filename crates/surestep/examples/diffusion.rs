//! Nonlinear diffusion on an insulated plate: `u` changes by the Laplacian of `u^1.5`. Too long a time step makes a cell
//! negative and its root NaN. That step is refused, so the state is still good, and the time step is halved.

use std::error::Error;

use surestep::runtime::{Array, Program, Runtime, State, StepError};

const SIDE: usize = 96;
const END: f64 = 100.0;
const TEN_SWEEPS: &str = "
pressure = u*sqrt(u)
for _ in range(10):
    p = pad(pressure, 1, mode='edge')
    u += dt*(p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4*pressure)
    pressure = u*sqrt(u)
t += 10*dt
mass = sum(u)
peak = max(pressure)
";

fn main() -> Result<(), Box<dyn Error>> {
    let is_in_spot = |cell: usize| (cell / SIDE).abs_diff(40) < 8 && (cell % SIDE).abs_diff(60) < 8;
    let start: Vec<f64> = (0..SIDE * SIDE).map(|cell| if is_in_spot(cell) { 1.0 } else { 0.01 }).collect();
    let (mut state, mut dt) = (State::new(), 2.0);
    state.set("u", Array::from_vec(start.clone(), &[SIDE, SIDE])?);
    state.set("t", 0.0);
    state.set("dt", dt);
    let mut step = Runtime::new().compile(&Program::parse(TEN_SWEEPS)?, &state, &["u", "t", "mass", "peak"])?;

    while let Some(t) = state.number("t").filter(|&t| t < END) {
        match step.run(&mut state) {
            Err(StepError::Refused(refusal)) => {
                dt /= 2.0;
                let (cell, sweep) = (&refusal.origin_index, refusal.rounds.first().ok_or("it began outside the loop")?);
                println!("t = {t}: cell {cell:?} went negative in sweep {sweep}, so dt is now {dt}");
                state.set("dt", dt);
            }
            outcome => outcome?,
        }
    }
    let (mass, peak) = state.number("mass").zip(state.number("peak")).ok_or("no step passed")?;
    let drift = mass - start.iter().sum::<f64>();
    println!(
        "Reached t = {END} with dt = {dt}. The pressure is at most {peak:.3}, and the mass drifted by {drift:.1e}."
    );
    if dt < 2.0 && drift.abs() < 1e-9 { Ok(()) } else { Err("no step was refused, or mass was lost".into()) }
}

#[test]
fn conserves_mass() {
    main().unwrap();
}
