//! Plans an array program as fused loop nests and buffers. It runs nothing.
//!
//! ```
//! use surestep_plan::ir::{Given, Interface, Layout, Nonfinite, Program, Rules, Storage, Wanted};
//! use surestep_plan::{Budget, Input, Output, Request};
//!
//! let program = Program::parse("e = exp(x - max(x, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True)")?;
//! let (storage, shape) = (Storage::F32, &[4096, 2048]);
//! let inputs = &[Given { name: "x", storage, shape, is_row_major: true, is_weak: false, value: None }];
//! let outputs = &[Wanted { name: "y", storage: None }];
//! let typed = program.elaborate(&Interface { inputs, outputs, adds_changed: false }, Rules::default())?;
//!
//! let request = Request {
//!     program: &typed.program,
//!     inputs: &[Input { layout: Layout::row_major(shape), storage, is_streamed: false }],
//!     outputs: &[Output::checked(&typed.outputs[0].parts, storage)],
//!     checks: true,
//!     nonfinite: Nonfinite::Refuse,
//! };
//! let schedule = request.plan(Budget { threads: 1, bytes: u64::MAX })?;
//!
//! // Softmax is one trip through memory, and `e` only ever exists a few rows at a time.
//! assert_eq!((schedule.passes().len(), schedule.memory().arena_bytes), (1, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Schedule`] is a list of *passes*, each a foreign call, a loop of passes or a *kernel*. A kernel cuts its arrays into *tiles*, which
//! threads can take in any order. On each tile it runs its *stages* in turn, and a stage is a few calls of a
//! [loop nest](surestep_pointwise::nest). A value that only later stages of the same kernel read is kept for one tile
//! at a time, in each thread's *scratch* space. One that a later kernel reads is kept whole, in the *arena*.
//!
//! | Step | What it decides |
//! |---|---|
//! | Graph | Views become index maps on the edges. Reductions become folds of one block, or are written out if short. Concatenations and assignments become *joins* of pieces |
//! | Fusion | Whether each value is computed where it is used, kept for a tile, or kept whole |
//! | Cells | The boxes that a stage's loop is cut into, so that each has one piece of every join |
//! | Tiling | The size of each kernel's tiles |
//! | Loops | Which axis the lanes go along, and the streams and strides of each call |
//! | Memory | The offset of each buffer |
//! | Check | That every access is inside its buffer, by arithmetic that shares nothing with the above |
//!
//! None of these choices changes a bit of a result or a verdict.
//!
//! [`Request::plan_grid`] takes the same steps for a GPU, where a tile is the work of one block of threads.

#![forbid(unsafe_code)]

mod arrays;
mod bounds;
mod cell;
mod check;
mod cost;
mod encoding;
mod formula;
mod fuse;
mod graph;
pub mod grid;
mod id;
mod kernel;
mod loops;
mod memory;
mod overwrite;
mod region;
mod request;
mod schedule;
mod stage;
mod target;
mod tile;
mod tile_products;
mod window;

pub use id::{BufferId, NestId};
pub use overwrite::Overlap;
pub use request::{Budget, Input, Output, PlanError, Request, kept_result_bytes};
pub use schedule::{Buffer, CallOperand, ForeignCall, Home, Kernel, Loop, Memory, Pass, Schedule, Summary, TileAxis};
pub use stage::{Call, Compute, Fill, Lookup, Product, Scalar, Stage, Transfer, Walk};
pub use surestep_ir as ir;
