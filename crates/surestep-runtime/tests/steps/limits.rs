//! Steps with little memory, and very long ones.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use surestep_pointwise::Storage;
use surestep_runtime::{Order, Output, Program, Runtime, Sink, Source, State, StepError, Value};

use crate::{Tape, compile, filled, on_threads};

/// Stands in for a file of float64 and for that of a result, and counts the calls that read or write them.
struct Counted {
    tape: Tape,
    result: Tape,
    shape: [usize; 2],
    order: Order,
    calls: AtomicUsize,
}

impl Source for Counted {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.calls.fetch_add(1, Relaxed);
        self.tape.read_at(offset, bytes)
    }
}

impl Sink for Counted {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.calls.fetch_add(1, Relaxed);
        self.result.write_at(offset, bytes)
    }
}

impl Counted {
    fn new(shape: [usize; 2], order: Order) -> Self {
        let numbers: Vec<_> = (0..shape[0] * shape[1]).map(|element| (element % 1009) as f64 / 700.0).collect();
        Self { tape: Tape::of(&numbers), result: Tape::default(), shape, order, calls: AtomicUsize::new(0) }
    }

    /// The bits of `y`, which is streamed, for this as `x`.
    fn stream(&self, runtime: &Runtime, text: &str) -> Result<Vec<u64>, StepError> {
        let mut state = State::new();
        state.set("x", Value::streamed(self, Storage::F64, &self.shape, self.order)?);
        let mut step = runtime.compile(&Program::parse(text).unwrap(), &state, &[Output::new("y").streamed()])?;
        self.calls.store(0, Relaxed);
        self.result.0.lock().unwrap().clear();
        step.stream(&state, &mut State::new(), &[self])?;
        Ok(self.result.elements())
    }

    /// The same with all of `x` and `y` in memory.
    fn in_memory(&self, text: &str) -> Vec<u64> {
        let (runtime, mut state) = (Runtime::new(), State::new());
        state.set("x", runtime.load("x", &self.tape, Storage::F64, &self.shape, self.order).unwrap());
        compile(&runtime, text, &state, &["y"]).run(&mut state).unwrap();
        state.numbers("y").unwrap().iter().map(|number| number.to_bits()).collect()
    }
}

const CENTER_COLUMNS: &str = "y = x - mean(x, axis=0)";

#[test]
fn the_figure_in_a_refusal_suffices_for_a_column_major_source() {
    for (shape, threads) in [([2000, 300], 1), ([30, 20_000], 2), ([20_000, 30], 7)] {
        let (x, runtime) = (Counted::new(shape, Order::ColumnMajor), on_threads(threads));
        let refusal = x.stream(&runtime.clone().with_memory_limit(1000), CENTER_COLUMNS).err();
        let Some(StepError::OverLimit { needed, .. }) = refusal else { panic!("{shape:?}: {refusal:?}") };
        assert!(needed < 1_000_000, "{shape:?} needs {needed} bytes");
        let found = x.stream(&runtime.with_memory_limit(needed as u64), CENTER_COLUMNS).unwrap();
        assert!(found == x.in_memory(CENTER_COLUMNS), "{shape:?}");
    }
}

/// The bytes that a step says it needs, when it has none.
fn least_bytes(x: &Counted, text: &str) -> u64 {
    match x.stream(&on_threads(1).with_memory_limit(0), text) {
        Err(StepError::OverLimit { needed, .. }) => needed as u64,
        other => panic!("`{text}` gave {:?}", other.err()),
    }
}

#[test]
fn the_figure_in_a_refusal_also_suffices_to_explain_a_nonfinite_value() {
    let x = Counted::new([2000, 300], Order::RowMajor);
    for text in ["y = max(materialize(1/x))", "r = materialize(1/x); y = max(materialize(sum(r, axis=0)/r))"] {
        let error = x.stream(&on_threads(1).with_memory_limit(least_bytes(&x, text)), text).unwrap_err().to_string();
        assert!(error.starts_with("`y` is tainted: divide(1.0, 0.0)"), "`{text}`: {error}");
    }
}

#[test]
fn a_value_that_all_rows_share_does_not_make_them_one_tile() {
    let x = Counted::new([4000, 300], Order::RowMajor);
    let needed = least_bytes(&x, "y = min(x + sum(x[0]), axis=1)");
    assert!(needed < 100_000, "{needed}");
}

#[test]
fn a_column_major_source_is_read_and_its_result_written_in_long_runs() {
    for shape in [[2000, 1500], [8000, 400], [100_000, 30], [30, 100_000]] {
        let x = Counted::new(shape, Order::ColumnMajor);
        let found = x.stream(&on_threads(2).with_memory_limit(8_000_000), CENTER_COLUMNS).unwrap();
        let calls = x.calls.load(Relaxed);
        assert!(calls < found.len() / 100, "{shape:?} took {calls} calls");
        assert!(found == x.in_memory(CENTER_COLUMNS), "{shape:?}");
    }
}

/// Each input has 16 MB, which is sixteen times the limit.
fn assert_streams(text: &str, shape: [usize; 2]) {
    for order in [Order::RowMajor, Order::ColumnMajor] {
        let x = Counted::new(shape, order);
        let found = x.stream(&on_threads(2).with_memory_limit(1_000_000), text);
        let found = found.unwrap_or_else(|error| panic!("`{text}` on {order:?} {shape:?}: {error}"));
        let calls = x.calls.load(Relaxed);
        assert!(calls < shape[0] * shape[1] / 20, "`{text}` on {order:?} {shape:?} took {calls} calls");
        assert!(found == x.in_memory(text), "`{text}` on {order:?} {shape:?}");
    }
}

#[test]
fn views_of_computed_values_stream() {
    for text in [
        "y = transpose(exp(x))",
        "e = exp(x); y = e[::-1, ::2]",
        "e = exp(x); y = e + flip(e)",
        "e = exp(x); y = e[:1000] - e[:1000].T",
        "f = tanh(x[1:] - x[:-1]); g = f[1:] - f[:-1]; y = g[:, 1:] - g[:, :-1]",
        "y = transpose(x/sum(x, axis=1, keepdims=True))",
    ] {
        assert_streams(text, [2000, 1000]);
    }
}

#[test]
fn wide_column_reductions_stream() {
    for shape in [[4, 500_000], [10, 200_000], [40, 50_000]] {
        for text in ["y = sum(x, axis=0)", CENTER_COLUMNS, "y = sum(max(x, axis=0))"] {
            assert_streams(text, shape);
        }
    }
}

#[test]
fn a_step_whose_where_hides_nans_needs_no_more_memory_than_on_clean_data() {
    let guarded = "g = where(isnan(x), 0, x)";
    for rest in ["y = 2*g", "y = g - mean(g, axis=0)", "e = exp(g); y = e/sum(e, axis=1, keepdims=True)"] {
        // The step must fit the limit that its clean data gives, and what it really allocates is counted too.
        let allocated = |x: fn(f64) -> f64, limit: u64| {
            let mut state = State::new();
            state.set("x", filled(&[600, 500], x));
            let mut step =
                compile(&on_threads(1).with_memory_limit(limit), &format!("{guarded}; {rest}"), &state, &["y"]);
            let peak = step.explain(&state).unwrap().peak_bytes;
            (peak, allocation_counter::measure(|| step.run(&mut state).unwrap()).bytes_max)
        };
        let (peak, clean) = allocated(f64::sin, u64::MAX);
        let (_, with_nans) = allocated(|index| if index % 97.0 == 0.0 { f64::NAN } else { index.sin() }, peak);
        assert!(with_nans <= clean + clean / 20, "`{rest}` took {with_nans} bytes against {clean}");
    }
}

#[test]
fn a_chain_of_thousands_of_row_reductions_runs() {
    const LINES: usize = 4000;
    let mut state = State::new();
    state.set("x", filled(&[3, 40], |index| index % 40.0));
    // Each line adds 1 to the greatest element of a row, and moves the others with it.
    let line = "x = x - max(x, axis=1, keepdims=True) + (min(x, axis=1, keepdims=True) + 40)\n";
    compile(&Runtime::new(), &line.repeat(LINES), &state, &["x"]).run(&mut state).unwrap();
    assert_eq!(state.numbers("x"), filled(&[3, 40], |index| index % 40.0 + LINES as f64).elements());
}
