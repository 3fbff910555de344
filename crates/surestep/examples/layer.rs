//! Serves a small network from several threads. They share one step, and call it on `ndarray` batches of any size.

use std::error::Error;
use std::thread;

use ndarray::{Array1, Array2, ArrayView2, s};
use surestep::runtime::{Program, Runtime, SharedStep, StepError};

const FEATURES: usize = 64;
const HIDDEN: usize = 256;
const CLASSES: usize = 10;
const LARGEST_BATCH: usize = 48;

const NETWORK: &str = "
hidden = maximum(x @ `layer.0.weight` + `layer.0.bias`, 0)
scores = hidden @ `layer.1.weight`
odds = exp(scores - max(scores, axis=1, keepdims=True))
chances = odds/sum(odds, axis=1, keepdims=True)
";

struct Network {
    step: SharedStep,
    first: Array2<f32>,
    bias: Array1<f32>,
    second: Array2<f32>,
}

impl Network {
    fn new(runtime: &Runtime) -> Result<Self, Box<dyn Error>> {
        let names = ["x", "layer.0.weight", "layer.0.bias", "layer.1.weight", "chances"];
        Ok(Self {
            step: runtime.share(&Program::parse(NETWORK)?, names)?,
            first: random(FEATURES, HIDDEN, 1),
            bias: Array1::from_elem(HIDDEN, 0.1),
            second: random(HIDDEN, CLASSES, 2),
        })
    }

    /// The chance of each class, for each row of `x`. What the step gets by `&mut` is its output.
    fn predict(&self, x: ArrayView2<'_, f32>) -> Result<Array2<f32>, StepError> {
        let mut chances = Array2::zeros((x.nrows(), CLASSES));
        self.step.call((x, &self.first, &self.bias, &self.second, &mut chances))?;
        Ok(chances)
    }
}

fn random(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array2::from_shape_simple_fn((rows, columns), || random.f32() - 0.5)
}

/// Predicts the rows of `data` in batches of changing size, and checks each against `expected`.
fn serve(network: &Network, data: &Array2<f32>, expected: &Array2<f32>, seed: u64) -> Result<(), StepError> {
    let (mut random, mut start) = (fastrand::Rng::with_seed(seed), 0);
    while start < data.nrows() {
        let end = data.nrows().min(start + random.usize(1..=LARGEST_BATCH));
        assert_eq!(network.predict(data.slice(s![start..end, ..]))?, expected.slice(s![start..end, ..]));
        start = end;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    // The limit is for all threads together. A call that does not fit beside the others waits for them.
    let network = Network::new(&Runtime::new().with_memory_limit(64 << 20))?;
    let mut data = random(1000, FEATURES, 3);
    let expected = network.predict(data.view())?;

    thread::scope(|scope| {
        let (network, data, expected) = (&network, &data, &expected);
        let threads: Vec<_> = (0..4).map(|seed| scope.spawn(move || serve(network, data, expected, seed))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no batch changed a result"))
    })?;
    println!("Four threads served batches of 1 to {LARGEST_BATCH} rows, and got the bits of one large batch.\n");

    data[[7, 3]] = f32::NAN;
    let Err(StepError::Refused(refusal)) = network.predict(data.view()) else { return Err("a NaN got through".into()) };
    println!("Refused: {refusal}");
    assert_eq!(refusal.origin_index, [7, 3]);
    Ok(())
}

#[test]
fn serves_every_batch_size() {
    main().unwrap();
}
