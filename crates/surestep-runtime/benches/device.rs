//! Times steps on a GPU beside a copy within it, once they are known to have the host's bits. `cargo xtask gpu` runs it.
//!
//! It takes a file of cases, one JSON object on each line, and prints a line for each.

use std::error::Error;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use surestep_ir::{Element, ElementVisitor};
use surestep_runtime::device::{Device, DeviceArray, cuda};
use surestep_runtime::{Array, Program, Runtime, State};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Inputs repeat this many random numbers. It is prime, so no two rows are alike.
const PERIOD: usize = 1_000_003;

#[derive(Deserialize)]
struct Case {
    text: String,
    inputs: Vec<Input>,
    outputs: Vec<String>,
}

#[derive(Deserialize)]
struct Input {
    name: String,
    dtype: String,
    shape: Vec<usize>,
    low: f64,
    high: f64,
}

fn main() -> Result<()> {
    let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with('-')) else {
        eprintln!("skipped: run `cargo xtask gpu` on a machine with a GPU");
        return Ok(());
    };
    let gpu = cuda::Device::open(0)?;
    let device = Device::new(gpu.clone(), u64::MAX)?;
    let mut rng = fastrand::Rng::with_seed(0);
    let noise = device.upload(Vec::from_iter((0..PERIOD).map(|_| rng.f64())))?;
    for line in std::fs::read_to_string(path)?.lines() {
        println!("{}", measure(&serde_json::from_str(line)?, &gpu, &noise)?);
    }
    Ok(())
}

fn measure(case: &Case, gpu: &cuda::Device, noise: &DeviceArray) -> Result<serde_json::Value> {
    let (host, names) = (Runtime::new(), Vec::from_iter(case.outputs.iter().map(String::as_str)));
    let runtime = host.clone().with_device(noise.device().clone());
    let (mut inputs, mut on_host, mut outputs) = (State::new(), State::new(), State::new());
    for (position, input) in case.inputs.iter().enumerate() {
        let array = random(&runtime, noise, input, position)?;
        on_host.set(&input.name, host.download(&array)?);
        inputs.set(&input.name, array);
    }

    let (program, start) = (Program::parse(&case.text)?, Instant::now());
    let mut step = runtime.compile(&program, &inputs, &names)?;
    step.run_into(&inputs, &mut outputs)?;
    let first_ns = start.elapsed().as_nanos() as u64;
    let step_ns = median_ns(|| Ok(step.run_into(&inputs, &mut outputs)?))?;

    host.compile(&program, &on_host, &names)?.run(&mut on_host)?;
    for name in names {
        let found = host.download(outputs.get(name).and_then(|own| own.device_array()).ok_or("no output")?)?;
        let expected = on_host.remove(name).and_then(|own| own.into_array()).ok_or("no output")?;
        if found.storage().visit(Bytes(&found)) != expected.storage().visit(Bytes(&expected)) {
            return Err(format!("`{name}` of `{}` does not have the host's bits", case.text).into());
        }
    }

    // A copy of half as many bytes reads and writes as many as the inputs and outputs have.
    let explanation = step.explain(&inputs)?;
    let bytes = (explanation.input_bytes + explanation.output_bytes) as usize;
    let (source, mut target) = (gpu.allocate(bytes / 2)?, gpu.allocate(bytes / 2)?);
    let copy_ns = median_ns(|| Ok(target.copy_from(&source)?))?;
    Ok(
        json!({"step_ns": step_ns, "copy_ns": copy_ns, "first_ns": first_ns, "bytes": bytes, "passes": explanation.passes.len()}),
    )
}

fn random(runtime: &Runtime, noise: &DeviceArray, input: &Input, position: usize) -> Result<DeviceArray> {
    let Input { dtype, shape, low, high, .. } = input;
    let len: usize = shape.iter().product();
    let picks = format!("noise[(arange({len}) + {position}*7919) % {PERIOD}].reshape({shape:?})");
    let mut state = State::new();
    state.set("noise", noise.clone());
    runtime
        .compile(&Program::parse(&format!("y = ({low} + ({high} - {low})*{picks}).astype({dtype})"))?, &state, &["y"])?
        .run(&mut state)?;
    Ok(state.get("y").and_then(|y| y.device_array()).ok_or("no output")?.clone())
}

fn median_ns(mut work: impl FnMut() -> Result<()>) -> Result<u64> {
    let (mut samples, began) = (Vec::new(), Instant::now());
    while samples.len() < 9 || began.elapsed() < Duration::from_millis(50) {
        let start = Instant::now();
        work()?;
        samples.push(start.elapsed().as_nanos() as u64);
    }
    let middle = samples.len() / 2;
    Ok(*samples.select_nth_unstable(middle).1)
}

struct Bytes<'a>(&'a Array);

impl<'a> ElementVisitor for Bytes<'a> {
    type Output = &'a [u8];

    fn visit<T: Element>(self) -> &'a [u8] {
        bytemuck::cast_slice(self.0.elements::<T>().expect("an output is row-major"))
    }
}
