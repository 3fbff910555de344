//! Checked array programs as native SIMD code, published whole or not at all.
//!
//! ```
//! # #[cfg(feature = "runtime")] {
//! use surestep::runtime::{Program, Runtime};
//!
//! let descend = Runtime::new().share(&Program::parse("w -= rate*sqrt(g)")?, ["w", "g", "rate"])?;
//!
//! let mut w = vec![1.0, 2.0];
//! descend.call((&mut w, &[4.0, 16.0], 0.5))?;
//! assert_eq!(w, [0.0, 0.0]);
//!
//! // The square root of -1 is NaN, so no weight changes.
//! assert!(descend.call((&mut w, &[4.0, -1.0], 0.5)).is_err());
//! assert_eq!(w, [0.0, 0.0]);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `guide` goes on from here. Each other module is a crate that you can also depend on alone, behind a feature of the same name. All are on by default.
//! The `ndarray` feature lets steps take that crate's arrays and views.
//!
//! | To | Start at |
//! |---|---|
//! | Call a formula on your own arrays, from any thread | `runtime::SharedStep` |
//! | Branch on values or loop to convergence, still fused and all or nothing | `runtime::deferred` |
//! | Keep all steps within one memory limit | `runtime::Runtime::with_memory_limit` |
//! | Run whole steps over n-dimensional arrays or large files | `runtime` |
//! | Parse, build, type or store an array program | `ir` |
//! | Plan one as fused loops and buffers | `plan` |
//! | Check or interpret an elementwise program | `pointwise` |
//! | Compile one to SIMD code and call it on your own slices | `native` |
//! | Compile one to assembly for an AMD GPU | `amdgpu` |
//! | Run whole steps on an NVIDIA GPU | `runtime::device`, or `cuda` for the kernels alone |
//! | Choose a NUMA domain, and run loops on its threads | `cpu` |
//! | Decide whether leases fit their hardware, at once or as they come | `resource` |
//! | Find lifetimes in a trace, and pack buffers into one arena | `liveness` |
//! | Cache fusion plans for operations of your own | `fusion` |
//! | Interleave instruction streams that take locks | `scheduler` |
//! | Compute in the default floating-point mode, without the C library | `float` |
//! | Keep locks and threads working in a forked child | `fork` |

#![forbid(unsafe_code)]

#[cfg(feature = "runtime")]
#[doc = include_str!("../guide.md")]
pub mod guide {}

#[cfg(all(doctest, feature = "runtime"))]
#[doc = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("CARGO_PKG_README")))]
mod readme {}

#[cfg(feature = "amdgpu")]
pub use surestep_amdgpu as amdgpu;
#[cfg(feature = "cpu")]
pub use surestep_cpu as cpu;
#[cfg(feature = "cuda")]
pub use surestep_cuda as cuda;
#[cfg(feature = "float")]
pub use surestep_float as float;
#[cfg(feature = "fork")]
pub use surestep_fork as fork;
#[cfg(feature = "fusion")]
pub use surestep_fusion as fusion;
#[cfg(feature = "ir")]
pub use surestep_ir as ir;
#[cfg(feature = "liveness")]
pub use surestep_liveness as liveness;
#[cfg(feature = "native")]
pub use surestep_native as native;
#[cfg(feature = "plan")]
pub use surestep_plan as plan;
#[cfg(feature = "pointwise")]
pub use surestep_pointwise as pointwise;
#[cfg(feature = "resource")]
pub use surestep_resource as resource;
#[cfg(feature = "runtime")]
pub use surestep_runtime as runtime;
#[cfg(feature = "scheduler")]
pub use surestep_scheduler as scheduler;
