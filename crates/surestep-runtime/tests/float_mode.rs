//! No step depends on the caller's floating-point mode, or on what a callback does to it.

use std::io;
use std::sync::Mutex;

use surestep_cpu::Topology;
use surestep_float::testing::{same_in_every_mode, spoil_mode};
use surestep_native::Isa;
use surestep_runtime::pointwise::Storage;
use surestep_runtime::{Foreign, Order, Output, Program, Runtime, Sink, Source, State, StepError, Value};

fn runtime(threads: usize) -> Runtime {
    Runtime::new().with_topology(Topology::discover().with_threads(threads.try_into().unwrap()))
}

fn ramp(len: usize) -> Vec<f64> {
    (0..len).map(|element| 0.1 + (element % 97) as f64).collect()
}

fn bits(state: &State<'_>, name: &str) -> Vec<u64> {
    state.numbers(name).unwrap().iter().map(|number| number.to_bits()).collect()
}

#[test]
fn reductions_masks_and_scalars_give_the_default_bits_on_any_threads() {
    let x = ramp(300_000);
    let m = Vec::from_iter((0..x.len()).map(|element| element % 3 == 0));
    let run = |threads| {
        let mut state = State::new();
        state.set("x", &x[..]);
        state.set("m", &m[..]);
        state.set("a", 0.7);
        let program = Program::parse("s = sum(where(m, x, 0)); t = mean(x*(a/3))*1e-310; u = max(x*1e-312)").unwrap();
        let mut step = runtime(threads).compile(&program, &state, &["s", "t", "u"]).unwrap();
        assert!(!step.explain(&state).unwrap().to_string().is_empty());
        // Repeats bring the workers in.
        for _ in 0..5 {
            step.run(&mut state).unwrap();
        }
        ["s", "t", "u"].map(|name| bits(&state, name)[0])
    };
    let alone = same_in_every_mode(|| run(1));
    assert!(!alone.contains(&0));
    assert_eq!(same_in_every_mode(|| run(3)), alone);
}

#[test]
fn an_overflow_is_refused_whichever_way_the_caller_rounds() {
    for isa in Isa::available() {
        for text in ["y = 1e300*1e300", "y = x*x", "y = prod(x)"] {
            let refusal = same_in_every_mode(|| {
                let mut state = State::new();
                state.set("x", vec![1e300; 20]);
                let mut step =
                    runtime(1).with_isa(isa).compile(&Program::parse(text).unwrap(), &state, &["y"]).unwrap();
                match step.run(&mut state) {
                    Err(StepError::Refused(refusal)) => Some(refusal.to_string()),
                    _ => None,
                }
            });
            assert!(refusal.is_some(), "{text} on {isa}");
        }
    }
}

/// Bytes in memory, whose every access leaves the thread in a bad mode.
struct Careless(Mutex<Vec<u8>>);

impl Source for Careless {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        bytes.copy_from_slice(&self.0.lock().unwrap()[offset as usize..][..bytes.len()]);
        spoil_mode();
        Ok(())
    }
}

impl Sink for Careless {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap()[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        spoil_mode();
        Ok(())
    }
}

#[test]
fn a_source_or_sink_that_changes_the_mode_changes_no_result() {
    let x = ramp(100_000);
    let source = Careless(Mutex::new(bytemuck::cast_slice(&x).to_vec()));
    let program = Program::parse("y = x*1e-310; s = sum(y)").unwrap();
    let mut expected = State::new();
    expected.set("x", &x[..]);
    runtime(1).compile(&program, &expected, &["y", "s"]).unwrap().run(&mut expected).unwrap();

    let (y, s) = same_in_every_mode(|| {
        let (mut inputs, mut outputs) = (State::new(), State::new());
        inputs.set("x", Value::streamed(&source, Storage::F64, &[x.len()], Order::RowMajor).unwrap());
        let sink = Careless(Mutex::new(vec![0; 8 * x.len()]));
        let mut step = runtime(2).compile(&program, &inputs, &[Output::new("y").streamed(), Output::new("s")]).unwrap();
        step.stream(&inputs, &mut outputs, &[&sink]).unwrap();
        (sink.0.into_inner().unwrap(), bits(&outputs, "s"))
    });
    assert!(y == bytemuck::cast_slice(&bits(&expected, "y")));
    assert_eq!(s, bits(&expected, "s"));
}

#[test]
fn a_foreign_function_starts_in_the_default_mode_and_cannot_change_it() {
    let same_shape = |shapes: &[&[usize]]| {
        spoil_mode();
        Some(vec![shapes[0].to_vec()])
    };
    let tenth = Foreign::new("tenth", same_shape, |operands, results| {
        for (result, operand) in results[0].numbers.iter_mut().zip(operands[0].iter()) {
            *result = operand / 10.0;
        }
        spoil_mode();
        Ok(())
    });
    let y = same_in_every_mode(|| {
        let mut state = State::new();
        state.set("x", vec![1.0, -1.0]);
        let step = runtime(1).step(&state, |step| step.assign("y", tenth.call([step.read("x")]) * 1e-310));
        step.unwrap().run(&mut state).unwrap();
        bits(&state, "y")
    });
    assert_eq!(y, [0.1 * 1e-310, -0.1 * 1e-310].map(f64::to_bits));
}
