//! Measures each function against MPFR. `cargo xtask accuracy` runs the long survey, and a test runs a short one.

#![forbid(unsafe_code)]

mod arguments;
mod complex;
mod exhaustive;
mod format;
mod oracle;
mod survey;

pub use complex::{COMPLEX_BOUNDS, ComplexBound};
pub use exhaustive::{sweep, swept_expressions};
pub use format::Format;
pub use survey::{BOUNDS, Worst, survey};
