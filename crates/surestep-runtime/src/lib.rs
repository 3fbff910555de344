//! Whole steps over n-dimensional arrays: fused, planned, admitted, and published all or nothing.
//!
//! ```
//! use surestep_runtime::{Lazy, Program, Runtime, State, StepError, View, keepdims};
//!
//! let runtime = Runtime::new();
//! let mut state = State::new();
//! state.set("x", View::new(&[1.0, 3.0, 2.0, 2.0], &[2, 2])?);
//!
//! let mut shares = runtime.step(&state, |step| {
//!     let x = step.read("x");
//!     step.assign("share", x / x.sum(keepdims(-1)));
//! })?;
//! shares.run(&mut state)?;
//! assert_eq!(state.numbers("share"), Some(&[0.25, 0.75, 0.5, 0.5][..]));
//!
//! // The same as text. The second row now sums to zero, so nothing is published.
//! let program = Program::parse("share = x/sum(x, axis=-1, keepdims=True)")?;
//! let mut shares = runtime.compile(&program, &state, &["share"])?;
//! state.set("x", View::new(&[4.0, 4.0, 2.0, -2.0], &[2, 2])?);
//! let outcome = shares.run(&mut state);
//! assert!(matches!(outcome, Err(StepError::Refused(why)) if why.index == [1, 0]));
//! assert_eq!(state.numbers("share"), Some(&[0.25, 0.75, 0.5, 0.5][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! There are three ways to run a program. They give the same bits and the same refusals.
//!
//! | When | Use | The arrays are |
//! |---|---|---|
//! | A formula sits in a program of your own, perhaps on many threads | A [`SharedStep`], from [`Runtime::share`] | Your slices or `ndarray` arrays |
//! | The work branches on its values, or loops until it converges | [`deferred`] arrays, in [`Runtime::transaction`] | The same |
//! | One step advances a simulation or a model, or its data are in files or on a GPU | A [`Step`], as above | In a [`State`] of numbers, slices, [`Array`]s and [`View`]s |
//!
//! | To | Use |
//! |---|---|
//! | Write a step in Rust | [`Runtime::step`] or a [`Builder`](pointwise::Builder), with [`Lazy`] for reductions and views |
//! | Write it as text | [`Program::parse`] |
//! | Call a function of your own in it | [`Foreign`] |
//! | Bound the memory of all steps together | [`Runtime::with_memory_limit`] |
//! | Tell bad data from a bad program | [`StepError::phase`] |
//! | Store results in less | [`Output::narrowed`] |
//! | Work on more than fits in memory | [`Value::streamed`], [`Output::streamed`] and [`Step::stream`] |
//! | Run it on an NVIDIA GPU | `device`, with the `cuda` feature |
//! | See its kernels and memory | [`Step::explain`] |
//!
//! Operands broadcast as in NumPy. The bits of every result depend on the values and shapes alone, never on the
//! instruction set, the threads or what was fused.
//!
//! # Your own arrays
//!
//! A shared step is called like a function, and what it gets by `&mut` is an output. In a transaction, operators only
//! record, and asking for a value runs what is pending. Either way, your arrays change only if all has passed.
//!
//! ```
//! use surestep_runtime::{Program, Runtime};
//!
//! // Calls that do not fit these 100 MiB together take turns, and one that does not fit alone is refused.
//! let runtime = Runtime::new().with_memory_limit(100 << 20);
//! let mut x = vec![3.0, -4.0];
//!
//! let relu = runtime.share(&Program::parse("x = maximum(x + bias, 0)")?, ["x", "bias"])?;
//! relu.call((&mut x, 5.0))?;
//! assert_eq!(x, [8.0, 1.0]);
//!
//! runtime.transaction(|transaction| {
//!     let mut x = transaction.array("x", &mut x);
//!     while x.max(..).item::<f64>()? > 1.0 {
//!         x /= 2.0;
//!     }
//!     Ok(())
//! })?;
//! assert_eq!(x, [1.0, 0.125]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Types
//!
//! Inputs may hold any [`Element`](surestep_pointwise::Element), and each result has the type that NumPy 2 gives it. A
//! plain number in a state is weak, as a literal is, so float32 data stay float32 from step to step. Integers are exact,
//! and one that overflows refuses the step.
//!
//! ```
//! use surestep_runtime::pointwise::Storage;
//! use surestep_runtime::{Output, Program, Runtime, State};
//!
//! let (counts, mut state) = ([1000_u16, 60000], State::new());
//! state.set("counts", &counts[..]);
//! state.set("w", vec![1_f32, 2.0]);
//! state.set("rate", 0.5);
//!
//! let program = Program::parse("w -= rate*counts; total = sum(counts); share = counts/total")?;
//! let outputs = ["w".into(), "total".into(), Output::new("share").narrowed(Storage::F32)];
//! Runtime::new().compile(&program, &state, &outputs)?.run(&mut state)?;
//! assert_eq!(state.elements("w"), Some(&[-499_f32, -29998.0][..]));
//! assert_eq!(state.elements("total"), Some(&[61000_u64][..]));
//! assert_eq!(state.elements("share"), Some(&[1_f32 / 61.0, 60.0 / 61.0][..]));
//!
//! // 120000 does not fit uint16.
//! assert!(Runtime::new().compile(&Program::parse("y = 2*counts")?, &state, &["y"])?.run(&mut state).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Loops and assignments
//!
//! The body of a loop is compiled once, and names alias as in NumPy. Nothing touches the state until the whole step has
//! passed. If it does not, the refusal names the cell that went bad, and the round.
//!
//! ```
//! use surestep_runtime::{Program, Runtime, State, StepError};
//!
//! let program = Program::parse("for _ in range(n):\n    u[1:-1] = sqrt(u[1:-1]**2 - 1)")?;
//! let mut state = State::new();
//! state.set("u", vec![0.0, 9.0, 2.5, 9.0, 0.0]);
//! state.set("n", 10);
//! let Err(StepError::Refused(refusal)) = Runtime::new().compile(&program, &state, &["u"])?.run(&mut state) else {
//!     panic!("1 can be taken from 6.25 only six times")
//! };
//! assert_eq!((refusal.origin_index, refusal.rounds), (vec![2], vec![6]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Files larger than memory
//!
//! Implement [`Source`] and [`Sink`] for your files. Each thread then keeps only small windows on them.
//!
//! ```
//! use surestep_runtime::pointwise::Storage;
//! use surestep_runtime::{Order, Program, Runtime, Source, State, Value};
//!
//! struct Sevens;
//!
//! impl Source for Sevens {
//!     fn read_at(&self, _offset: u64, bytes: &mut [u8]) -> std::io::Result<()> {
//!         bytes.fill(7);
//!         Ok(())
//!     }
//! }
//!
//! let mut state = State::new();
//! state.set("x", Value::streamed(&Sevens, Storage::U8, &[5000, 5000], Order::RowMajor)?);
//! let runtime = Runtime::new().with_memory_limit(10 << 20);
//! runtime.compile(&Program::parse("power = mean(x*x)")?, &state, &["power"])?.run(&mut state)?;
//! assert_eq!(state.number("power"), Some(49.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Nonfinite values
//!
//! Each kernel checks as it goes. Where it meets a NaN or an infinity, only that tile is done again by code that follows
//! taint exactly, so a step whose guards keep them out runs once, in the same memory. A step that is refused is run
//! again, in part, to find where the taint began:
//!
//! - The refusal is for the lowest element that offends in any output or unread assignment, and the trace goes back
//!   through the first tainted operand of each operation. An index out of range or an unmet requirement comes before
//!   any taint.
//! - An input is named with its own index. So is an operation, unless its result is assigned to a slice. Then the index
//!   is that of the cell that it goes to.
//! - Through a loop of up to 32 rounds, the trace is exact. In a longer one it skips back to the round since which its
//!   element has been tainted. If the taint has spread from cell to cell, it skips to the first cell that went bad in the
//!   arrays that its own depends on. Each skip runs the loop a few more times, however many rounds it has.

// Only the files that work on bare addresses need it.
#![deny(unsafe_code)]

mod array;
mod binding;
mod cache;
mod cache_hints;
mod check_first;
mod copy;
pub mod deferred;
#[cfg(feature = "cuda")]
pub mod device;
mod diagnose;
mod error;
mod execute;
mod explain;
mod foreign;
mod memory;
#[cfg(feature = "ndarray")]
mod ndarray;
mod output;
mod prepared;
mod region;
mod runtime;
mod shared;
mod state;
mod step;
mod store;
mod stream;
mod value;
mod view;

pub use array::Array;
pub use error::{Phase, StepError};
pub use explain::{Explanation, PassKind, PassReport, StageReport};
pub use foreign::{AnyView, AnyViewMut, Foreign, ViewMut, WrongType};
pub use output::{Output, OutputForm};
pub use runtime::Runtime;
pub use shared::{Argument, Arguments, AsArgument, SharedStep};
pub use state::State;
pub use step::Step;
pub use stream::{Order, Sink, Source};
pub use surestep_cpu as cpu;
pub use surestep_ir::{ArrayType, Axes, ForeignError, Lazy, Program, ProgramError, keepdims};
pub use surestep_native as native;
pub use surestep_pointwise as pointwise;
pub use value::{Borrowed, Value};
pub use view::View;

/// Slice equality without the call to `memcmp`, which costs more than comparing a few words.
#[inline(always)]
fn same<T: PartialEq>(left: &[T], right: &[T]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left == right)
}

/// The same as [`Program::parse`].
///
/// # Errors
/// The first fault, with its place in the text.
pub fn parse(text: &str) -> Result<Program, ProgramError> {
    Program::parse(text)
}

/// The same as [`Program::parse_with_inputs`].
///
/// # Errors
/// The first fault, with its place in the text.
pub fn parse_with_inputs<'a>(text: &str, inputs: impl IntoIterator<Item = &'a str>) -> Result<Program, ProgramError> {
    Program::parse_with_inputs(text, inputs)
}
