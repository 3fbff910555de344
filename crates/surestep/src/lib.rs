//! Checked array programs as native SIMD code, published whole or not at all.

#![forbid(unsafe_code)]

#[cfg(feature = "scheduler")]
pub use surestep_scheduler as scheduler;
