//! Trains a small network with AdamW and global-norm clipping. One batch holds a NaN, and is skipped whole.
//!
//! The final weights have the same bits on every CPU and on any number of threads.

use std::error::Error;

use ndarray::{Array2, Axis, s};
use surestep::pointwise::{Builder, Number};
use surestep::runtime::{Lazy, Runtime, State, StepError};

const HIDDEN: usize = 32;
const BATCH: usize = 64;
const BATCHES: usize = 300;
const PARAMETERS: [(&str, usize, usize); 3] = [("w1", 2, HIDDEN), ("b1", 1, HIDDEN), ("w2", HIDDEN, 1)];

fn train(step: &Builder) {
    let [x, target, w1, b1, w2] = ["x", "target", "w1", "b1", "w2"].map(|name| step.read(name));
    let hidden = (x.matmul(w1) + b1).tanh();
    let error = hidden.matmul(w2) - target;
    step.assign("loss", error.square().mean(..));

    let d_output = error * (2.0 / BATCH as f64);
    let d_hidden = d_output.matmul(w2.transpose()) * (1.0 - hidden.square());
    let gradients = [x.transpose().matmul(d_hidden), d_hidden.sum(0), hidden.transpose().matmul(d_output)];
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

/// FNV-1a over their bits.
fn hash(numbers: &[f64]) -> u64 {
    let bytes = numbers.iter().flat_map(|number| number.to_le_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Gives the hash of what was learned.
fn fit(runtime: &Runtime) -> Result<u64, Box<dyn Error>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut uniform = |shape: (usize, usize)| Array2::from_shape_simple_fn(shape, || 2.0 * random.f64() - 1.0);
    let mut x = uniform((BATCHES * BATCH, 2));
    // Unlike the C library's `sin`, a polynomial has the same bits on every system.
    let target =
        x.map_axis(Axis(1), |point| (2.0 - 1.1 * point[0] * point[0]) * point[0] * point[1]).insert_axis(Axis(1));
    x[[130 * BATCH + 7, 1]] = f64::NAN;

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
    let mut step = runtime.step(&state, train)?;

    for index in 0..BATCHES {
        for (name, rows) in batch(index) {
            state.set(name, rows);
        }
        let before = learned(&state);
        match step.run(&mut state) {
            Ok(()) if index % 100 == 0 => println!("batch {index}: loss {:.5}", state.number("loss").ok_or("no loss")?),
            Err(StepError::Refused(refusal)) => {
                println!("batch {index} is skipped: {refusal}");
                assert_eq!(learned(&state), before);
            }
            outcome => outcome?,
        }
    }
    let (loss, steps) = state.number("loss").zip(state.number("t")).ok_or("no loss")?;
    println!("After {steps} steps the loss is {loss:.5}.");
    if loss < 0.01 && steps == (BATCHES - 1) as f64 {
        Ok(hash(&learned(&state)))
    } else {
        Err("the network did not converge".into())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("What it learned has the hash {:#018x}.", fit(&Runtime::new())?);
    Ok(())
}

#[test]
fn converges_to_one_hash_on_every_back_end_and_thread_count() {
    for isa in surestep::native::Isa::available() {
        for threads in [1, 2] {
            let topology = surestep::cpu::Topology::discover().with_threads(threads.try_into().unwrap());
            let hash = fit(&Runtime::new().with_topology(topology).with_isa(isa)).unwrap();
            assert_eq!(hash, 0x72af_d33d_2047_4cea, "{hash:#018x} with {isa} on {threads} threads");
        }
    }
}
