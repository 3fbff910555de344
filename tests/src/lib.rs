//! Measures each function against MPFR. `cargo xtask accuracy` runs the long survey, and a test runs a short one.

#![forbid(unsafe_code)]

mod arguments;
mod oracle;
mod survey;

pub use survey::{BOUNDS, Worst, survey};
