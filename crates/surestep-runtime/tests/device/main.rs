//! Steps on a GPU. The golden hashes and the random steps have tests on it too, beside those for the host.

mod arrays;
#[path = "../support/device.rs"]
mod device;
mod kernels;
mod operations;
mod simulator;

use surestep_ir::{Element, ElementVisitor, Slice, Storage};
use surestep_runtime::device::Device;
use surestep_runtime::{Array, Program, Runtime, State, StepError, Value};

/// Numbers from -2 to 2.
fn random(shape: &[usize], seed: u64) -> Array {
    let mut rng = fastrand::Rng::with_seed(seed);
    Array::from_vec((0..shape.iter().product()).map(|_: usize| 4.0 * rng.f64() - 2.0).collect(), shape).unwrap()
}

/// The bits of each part of each element, with every NaN alike.
fn bits(value: &Value<'_>) -> (Storage, Vec<usize>, Vec<u64>) {
    struct Bits<'a>(&'a Value<'a>);

    impl ElementVisitor for Bits<'_> {
        type Output = Vec<u64>;

        fn visit<T: Element>(self) -> Vec<u64> {
            let elements: Vec<T> = self.0.view().unwrap().iter().collect();
            let elements = Slice::new(&elements);
            let parts = |element| T::STORAGE.parts().iter().map(move |&part| elements.scalar(element, part));
            (0..elements.len()).flat_map(parts).map(|own| if own.is_nan() { u64::MAX } else { own.bits }).collect()
        }
    }
    let copy = device::downloaded(value);
    (value.storage(), value.shape().to_vec(), value.storage().visit(Bits(copy.as_ref().unwrap_or(value))))
}

/// The same values, with every array on a device.
fn uploaded(device: &Device, state: &State<'_>) -> State<'static> {
    let mut copy = State::new();
    for (name, value) in state.iter() {
        match *value {
            Value::Number(number) => copy.set(name, number),
            Value::Integer(integer) => copy.set(name, integer),
            _ => copy.set(name, device.upload_value(value).unwrap()),
        };
    }
    copy
}

fn run(runtime: &Runtime, text: &str, inputs: &State<'_>, outputs: &[&str]) -> Result<State<'static>, StepError> {
    let mut results = State::new();
    runtime.compile(&Program::parse(text)?, inputs, outputs)?.run_into(inputs, &mut results)?;
    Ok(results)
}

/// That a step has the same bits on a device as on the host, or the same reason to be refused. Tells whether it passed.
fn assert_agrees(host: &Runtime, device: &Device, text: &str, inputs: &State<'_>, outputs: &[&str]) -> bool {
    let found = run(&host.clone().with_device(device.clone()), text, &uploaded(device, inputs), outputs);
    match (found, run(host, text, inputs, outputs)) {
        (Ok(found), Ok(expected)) => {
            for name in outputs {
                let [found, expected] = [&found, &expected].map(|state| bits(state.get(name).unwrap()));
                assert_eq!((found.0, &found.1), (expected.0, &expected.1), "`{name}` of `{text}`");
                if let Some(at) = (0..found.2.len()).find(|&at| found.2[at] != expected.2[at]) {
                    panic!(
                        "`{name}` ({}) of `{text}` has {:#x} at {at}, not {:#x}",
                        found.0, found.2[at], expected.2[at]
                    );
                }
            }
            true
        }
        (found, expected) => {
            let [found, expected] = [found, expected].map(|outcome| outcome.err().map(|error| error.to_string()));
            assert_eq!(found, expected, "`{text}`");
            false
        }
    }
}
