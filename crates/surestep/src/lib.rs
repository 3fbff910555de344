//! Checked array programs as native SIMD code, published whole or not at all.

#![forbid(unsafe_code)]

#[cfg(feature = "fusion")]
pub use surestep_fusion as fusion;
