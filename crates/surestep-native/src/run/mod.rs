//! Runs compiled loops over the caller's arrays. All pointer arithmetic is in this module.

mod arrays;
mod parts;
mod scratch;
mod short;
mod sweep;

pub(crate) use arrays::Arrays;
pub(crate) use parts::WORTH_SHARING_NS;
pub use parts::{OneThread, Threads};
pub use scratch::Staging;
use scratch::with_words;
pub(crate) use sweep::{Sweep, WORTH_ALIGNING};
