//! Trains a small network with AdamW and global-norm clipping. One batch holds a NaN, and is skipped whole.

use std::error::Error;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Axis, s};
use surestep::pointwise::{Builder, Number};
use surestep::runtime::{Foreign, Lazy, Runtime, State, StepError};

const HIDDEN: usize = 32;
const BATCH: usize = 64;
const PARAMETERS: [(&str, usize, usize); 3] = [("w1", 2, HIDDEN), ("b1", 1, HIDDEN), ("w2", HIDDEN, 1)];

fn matmul() -> Foreign {
    let shapes = |shapes: &[&[usize]]| match shapes {
        [[rows, left], [right, columns]] if left == right => Some(vec![vec![*rows, *columns]]),
        _ => None,
    };
    Foreign::new("matmul", shapes, |operands, results| {
        let [left, right] = [0, 1].map(|operand| operands[operand].to_ndarray().into_dimensionality());
        general_mat_mul(1.0, &left?, &right?, 0.0, &mut results[0].to_ndarray().into_dimensionality()?);
        Ok(())
    })
}

fn train(step: &Builder) {
    let [x, target, w1, b1, w2] = ["x", "target", "w1", "b1", "w2"].map(|name| step.read(name));
    let matmul = matmul();
    let hidden = (matmul.call([x, w1]) + b1).tanh();
    let error = matmul.call([hidden, w2]) - target;
    step.assign("loss", error.square().mean(..));

    let d_output = error * (2.0 / BATCH as f64);
    let d_hidden = d_output * w2.transpose() * (1.0 - hidden.square());
    let gradients =
        [matmul.call([x.transpose(), d_hidden]), d_hidden.sum(0), matmul.call([hidden.transpose(), d_output])];
    let [a, b, c] = gradients.map(|gradient| gradient.square().sum(..));
    let clip = 1.0 / (a + b + c).sqrt().maximum(1.0);

    step.assign("t", step.read("t") + 1.0);
    for ((name, ..), gradient) in PARAMETERS.into_iter().zip(gradients) {
        adamw(step, name, gradient * clip);
    }
}

fn adamw<'s>(step: &'s Builder, name: &str, gradient: Number<'s>) {
    let average = |moment: &str, decay: f64, value: Number<'s>| {
        let moment = format!("{name}_{moment}");
        let average = decay * step.read(&moment) + (1.0 - decay) * value;
        step.assign(&moment, average);
        average / (1.0 - step.literal(decay).power(step.read("t")))
    };
    let (m, v) = (average("m", 0.9, gradient), average("v", 0.999, gradient.square()));
    let (weights, rate) = (step.read(name), 0.01);
    step.assign(name, weights - rate * (m / (v.sqrt() + 1e-8) + 1e-4 * weights));
}

/// Every weight and moment, and the step count.
fn learned(state: &State) -> Vec<f64> {
    let names = PARAMETERS.iter().flat_map(|(name, ..)| ["", "_m", "_v"].map(|suffix| format!("{name}{suffix}")));
    names.chain(["t".into()]).filter_map(|name| state.numbers(&name)).flatten().copied().collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut uniform = |shape: (usize, usize)| Array2::from_shape_simple_fn(shape, || 2.0 * random.f64() - 1.0);
    let mut x = uniform((1000 * BATCH, 2));
    let target = x.map_axis(Axis(1), |point| (2.0 * point[0]).sin() * point[1]).insert_axis(Axis(1));
    x[[300 * BATCH + 7, 1]] = f64::NAN;

    let mut state = State::new();
    state.set("t", 0.0);
    for (name, rows, columns) in PARAMETERS {
        state.set(name, uniform((rows, columns)));
        state.set(&format!("{name}_m"), Array2::<f64>::zeros((rows, columns)));
        state.set(&format!("{name}_v"), Array2::<f64>::zeros((rows, columns)));
    }
    let batch = |index: usize| {
        [("x", &x), ("target", &target)]
            .map(|(name, all)| (name, all.slice(s![index * BATCH..(index + 1) * BATCH, ..])))
    };
    for (name, rows) in batch(0) {
        state.set(name, rows);
    }
    let mut step = Runtime::new().step(&state, train)?;

    for index in 0..1000 {
        for (name, rows) in batch(index) {
            state.set(name, rows);
        }
        let before = learned(&state);
        match step.run(&mut state) {
            Ok(()) if index % 200 == 0 => println!("batch {index}: loss {:.5}", state.number("loss").ok_or("no loss")?),
            Err(StepError::Refused(refusal)) => {
                println!("batch {index} is skipped: {refusal}");
                assert_eq!(learned(&state), before);
            }
            outcome => outcome?,
        }
    }
    let (loss, steps) = state.number("loss").zip(state.number("t")).ok_or("no loss")?;
    println!("After {steps} steps the loss is {loss:.5}.");
    if loss < 0.01 && steps == 999.0 { Ok(()) } else { Err("the network did not converge".into()) }
}

#[test]
fn converges() {
    main().unwrap();
}
