//! NumPy's `.npy` files.

mod dtype;
mod header;
mod input;
mod output;

pub(crate) use input::{describe, open};
pub(crate) use output::header;
