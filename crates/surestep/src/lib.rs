//! Checked array programs as native SIMD code, published whole or not at all.

#![forbid(unsafe_code)]

#[cfg(feature = "cpu")]
pub use surestep_cpu as cpu;
#[cfg(feature = "resource")]
pub use surestep_resource as resource;
#[cfg(feature = "fusion")]
pub use surestep_fusion as fusion;
#[cfg(feature = "scheduler")]
pub use surestep_scheduler as scheduler;
