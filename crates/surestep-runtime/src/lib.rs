//! Runs a program on named arrays, across the threads of the right CPU domain, and publishes every output or none.
//!
//! ```
//! use surestep_pointwise::Program;
//! use surestep_runtime::{Runtime, State, StepError};
//!
//! let runtime = Runtime::new();
//! let mut state = State::new();
//! state.set("u", runtime.array(&[1.0, 1e200])?);
//! state.set("t", 0.0);
//!
//! // The second element overflows, so neither `u` nor the time moves on.
//! let mut step = runtime.compile(&Program::parse("u += 0.5*u*u; t += 0.5")?, &state, &["u", "t"])?;
//! assert!(matches!(step.run(&mut state), Err(StepError::Refused(refusal)) if refusal.element == 1));
//! assert_eq!(state.numbers("u"), Some(&[1.0, 1e200][..]));
//! assert_eq!(state.numbers("t"), Some(&[0.0][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Step`] writes its outputs aside and swaps them in, so it holds one copy of them and nothing for intermediate
//! values. The arrays of one step must have one shape.

#![forbid(unsafe_code)]

mod array;
mod compile;
mod error;
mod runtime;
mod state;
mod step;

pub use array::Array;
pub use error::StepError;
pub use runtime::Runtime;
pub use state::{State, Value};
pub use step::Step;
