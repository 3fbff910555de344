//! Nonlinear diffusion along a rod, `u' = (u^1.5)''`. Too long a step makes `u` negative and its root NaN. That step is
//! refused, so the state is still good, and the step size is halved.

use std::error::Error;

use surestep::runtime::{Foreign, Lazy, Runtime, State, StepError};

const CELLS: usize = 200;
const END: f64 = 200.0;

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::new();
    let start: Vec<_> = (0..CELLS).map(|cell| if cell.abs_diff(CELLS / 2) < 10 { 1.0 } else { 0.01 }).collect();
    let (mut state, mut dt) = (State::new(), 8.0);
    state.set("u", runtime.array(&start)?);
    state.set("pressure", runtime.array(&Vec::from_iter(start.iter().map(|u: &f64| u * u.sqrt())))?);
    state.set("t", 0.0);
    state.set("dt", dt);
    // The neighbours of each cell, with the ends insulated.
    let padded = Foreign::new(
        "pad",
        |shapes| Some(vec![vec![shapes[0].first()? + 2]]),
        |operands, results| {
            let cells = operands[0].as_slice().ok_or("the rod is not contiguous")?;
            let ends = cells.first().into_iter().chain(cells).chain(cells.last());
            results[0].numbers.iter_mut().zip(ends).for_each(|(to, from)| *to = *from);
            Ok(())
        },
    );

    let mut step = runtime.step(&state, |step| {
        let [u, pressure, t, dt] = ["u", "pressure", "t", "dt"].map(|name| step.read(name));
        let around = padded.call([pressure]);
        let u = u + dt * (around.slice(0, ..-2) - 2.0 * pressure + around.slice(0, 2..));
        step.assign("u", u);
        step.assign("pressure", u * u.sqrt());
        step.assign("mass", u.sum(..));
        step.assign("t", t + dt);
    })?;

    while let Some(t) = state.number("t").filter(|&t| t < END) {
        match step.run(&mut state) {
            Err(StepError::Refused(refusal)) => {
                dt /= 2.0;
                println!("t = {t}: cell {} went negative, so dt is now {dt}", refusal.element);
                state.set("dt", dt);
            }
            outcome => outcome?,
        }
    }
    let drift = state.number("mass").ok_or("no mass")? - start.iter().sum::<f64>();
    println!("Reached t = {END} with dt = {dt}. The mass drifted by {drift:.1e}.");
    if dt < 8.0 && drift.abs() < 1e-10 { Ok(()) } else { Err("no step was refused, or mass was lost".into()) }
}

#[test]
fn conserves_mass() {
    main().unwrap();
}
