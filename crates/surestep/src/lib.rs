//! Checked array programs as native SIMD code, published whole or not at all.

#![forbid(unsafe_code)]

#[cfg(feature = "cpu")]
pub use surestep_cpu as cpu;
#[cfg(feature = "fusion")]
pub use surestep_fusion as fusion;
#[cfg(feature = "liveness")]
pub use surestep_liveness as liveness;
#[cfg(feature = "native")]
pub use surestep_native as native;
#[cfg(feature = "pointwise")]
pub use surestep_pointwise as pointwise;
#[cfg(feature = "resource")]
pub use surestep_resource as resource;
#[cfg(feature = "scheduler")]
pub use surestep_scheduler as scheduler;
