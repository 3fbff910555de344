//! Arrays that are not in memory.

use std::io;

use surestep_pointwise::Storage;
use surestep_runtime::{Order, Output, Program, Runtime, Sink, Source, State, StepError, Value};

use crate::{Tape, on_threads};

/// Element `n` is `n % 1000`, apart from one NaN.
struct Ramp(u64);

impl Source for Ramp {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let value = |element: u64| if element == self.0 { f32::NAN } else { (element % 1000) as f32 };
        (offset / 4..).zip(bytes.as_chunks_mut().0).for_each(|(element, to)| *to = value(element).to_ne_bytes());
        Ok(())
    }
}

struct Discard;

impl Sink for Discard {
    fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

struct Broken;

impl Source for Broken {
    fn read_at(&self, _: u64, _: &mut [u8]) -> io::Result<()> {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Sink for Broken {
    fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::StorageFull.into())
    }
}

fn reading<'a>(source: &'a dyn Source, shape: &[usize], order: Order) -> State<'a> {
    let mut state = State::new();
    state.set("x", Value::streamed(source, Storage::F32, shape, order).unwrap());
    state
}

#[test]
fn streaming_keeps_to_the_memory_that_was_explained() {
    const LIMIT: u64 = 2 << 20;
    let runtime = on_threads(1).with_memory_limit(LIMIT);
    for (text, order) in [
        ("y = 2*x; total = sum(x, dtype=float64)", Order::RowMajor),
        ("y = 2*x; total = sum(x, dtype=float64)", Order::ColumnMajor),
        ("t = 2*x; d = t - mean(t); y = d/sum(d*d) + max(t, axis=0); total = sum(t/2, dtype=float64)", Order::RowMajor),
        ("y = x - mean(x, axis=0); total = sum(sum(x, axis=0), dtype=float64)", Order::RowMajor),
        (
            "e = exp(x - max(x, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True); total = sum(x, dtype=float64)",
            Order::RowMajor,
        ),
    ] {
        let (inputs, mut outputs) = (reading(&Ramp(u64::MAX), &[2500, 1200], order), State::new());
        let wanted = [Output::new("y").streamed(), "total".into()];
        let mut step = runtime.compile(&Program::parse(text).unwrap(), &inputs, &wanted).unwrap();
        let peak = step.explain(&inputs).unwrap().peak_bytes;
        let used = allocation_counter::measure(|| step.stream(&inputs, &mut outputs, &[&Discard]).unwrap()).bytes_max;
        assert!(peak <= LIMIT && used.abs_diff(peak) < 1 << 15, "{text}: {used} against {peak}");
        assert_eq!(outputs.number("total"), Some(3000.0 * 499_500.0));
    }
}

#[test]
fn values_with_a_short_axis_are_not_kept() {
    for (text, shape) in [
        ("v = x[0]; y = where(v > 0, 2*v, 1)*x; total = sum(x, dtype=float64)", &[3, 1_000_000][..]),
        ("y = abs(x/(x[0] + 1j)); total = sum(x, dtype=float64)", &[3, 1_000_000]),
        ("y = sum(x, axis=1); total = sum(x, dtype=float64)", &[1_000_000, 3]),
        ("y = mean(sqrt(sum(x*x, axis=1))); total = sum(sum(x, axis=1), dtype=float64)", &[1_000_000, 3]),
        ("d = x - min(x, axis=1, keepdims=True); y = sum(d, axis=0); total = sum(x, dtype=float64)", &[1_000_000, 3]),
        ("y = sum(x, axis=(0, 2), dtype=float64); total = sum(y, dtype=float64)", &[500_000, 2, 3]),
    ] {
        let (inputs, mut outputs) = (reading(&Ramp(u64::MAX), shape, Order::RowMajor), State::new());
        let wanted = [Output::new("y").streamed(), "total".into()];
        let mut step =
            on_threads(2).with_memory_limit(3 << 20).compile(&Program::parse(text).unwrap(), &inputs, &wanted).unwrap();
        step.stream(&inputs, &mut outputs, &[&Discard]).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(outputs.number("total"), Some(3000.0 * 499_500.0));
    }
}

#[test]
fn a_refusal_is_traced_to_its_element_in_a_long_source() {
    let inputs = reading(&Ramp(2_999_000), &[3000, 1000], Order::RowMajor);
    for (text, at) in [
        ("y = x + 1", " at [2999, 0]"),
        ("y = sum(x)", ""),
        ("e = exp(x/1000); y = e/sum(e, axis=1, keepdims=True)", " at [2999, 0]"),
        ("y = sum(x + 1, axis=1)", " at [2999]"),
    ] {
        let runtime = Runtime::new().with_memory_limit(4 << 20);
        let mut step =
            runtime.compile(&Program::parse(text).unwrap(), &inputs, &[Output::new("y").streamed()]).unwrap();
        let message = step.stream(&inputs, &mut State::new(), &[&Discard]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("`y` is tainted{at}: the input `x` is NaN")), "{message}");
    }
}

#[test]
fn row_reductions_are_judged_a_few_rows_at_a_time() {
    let (inputs, mut outputs) = (reading(&Ramp(2_000_000), &[1_000_000, 3], Order::RowMajor), State::new());
    let mut run = |text: &str| {
        let wanted = [Output::new("y").streamed(), "total".into()];
        let mut step =
            on_threads(2).with_memory_limit(6 << 20).compile(&Program::parse(text).unwrap(), &inputs, &wanted).unwrap();
        step.stream(&inputs, &mut outputs, &[&Discard]).map(|()| outputs.number("total"))
    };
    let guarded = "s = sum(x, axis=1, keepdims=True); y = where(isfinite(s), x/s, 0); total = sum(isnan(x))";
    assert_eq!(run(guarded).unwrap(), Some(1.0));
    let message = run("y = max(x, axis=1); total = 0").unwrap_err().to_string();
    assert!(message.starts_with("`y` is tainted at [666666]: the input `x` is NaN at [666666, 2]"), "{message}");
}

#[test]
fn a_failed_transfer_publishes_nothing() {
    let (program, mut outputs) = (Program::parse("y = x + 1; n = 1").unwrap(), State::new());
    let inputs = reading(&Ramp(u64::MAX), &[500_000], Order::RowMajor);
    let mut step = Runtime::new().compile(&program, &inputs, &["n".into(), Output::new("y").streamed()]).unwrap();
    let mut fault = |inputs: &State, sinks: &[&dyn Sink]| match step.stream(inputs, &mut outputs, sinks) {
        Err(StepError::Io { name, source }) => format!("{name}: {:?}", source.kind()),
        other => other.unwrap_err().to_string(),
    };
    assert_eq!(fault(&inputs, &[&Broken]), "y: StorageFull");
    assert_eq!(fault(&inputs, &[]), "the step streams 1 outputs, but was given 0 sinks");
    for shape in [&[500_000][..], &[]] {
        assert_eq!(fault(&reading(&Broken, shape, Order::RowMajor), &[&Tape::default()]), "x: UnexpectedEof");
    }
    assert!(outputs.get("n").is_none());
}
