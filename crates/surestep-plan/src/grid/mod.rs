//! Plans for a GPU, where a kernel is a *grid* of blocks of threads.
//!
//! The graph, fusion, cells, formulas and offsets are those of any plan. A tile is the work of one block, its scratch
//! space is that block's shared memory, and a barrier parts one stage from the next. Matrix products and scatters are
//! kernels of their own.
//!
//! ```
//! use surestep_plan::grid::{Gpu, Work};
//! use surestep_plan::ir::{Given, Interface, Layout, Nonfinite, Program, Rules, Storage, Wanted};
//! use surestep_plan::{Input, Output, Request};
//!
//! let program = Program::parse("y = x/sum(x, axis=1, keepdims=True)")?;
//! let (storage, shape) = (Storage::F32, &[4096, 2048]);
//! let inputs = &[Given { name: "x", storage, shape, is_row_major: true, is_weak: false, value: None }];
//! let outputs = &[Wanted { name: "y", storage: None }];
//! let typed = program.elaborate(&Interface { inputs, outputs, adds_changed: false }, Rules::default())?;
//! let request = Request {
//!     program: &typed.program,
//!     inputs: &[Input { layout: Layout::row_major(shape), storage, is_streamed: false }],
//!     outputs: &[Output::checked(&typed.outputs[0].parts, storage)],
//!     checks: true,
//!     nonfinite: Nonfinite::Refuse,
//! };
//! let schedule = request.plan_grid(&Gpu { threads: 256, shared_bytes: 48 << 10, blocks: 256 }, u64::MAX)?;
//!
//! // One kernel, whose blocks have whole rows.
//! let [(kernel, 1)] = schedule.kernels()[..] else { panic!() };
//! assert!(matches!(&kernel.work, Work::Tiled(tiled) if tiled.tiles.len() == 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod draft;
mod kernel;
mod layout;
mod tile;

use surestep_float::with_default_mode;

pub use self::kernel::{
    Access, Axis, Cell, Guard, Kernel, Matrices, Operation, Product, Scalar, Scatter, Table, Tiled, Work,
};
use crate::fuse::{Fusion, Preference};
use crate::graph::Graph;
use crate::kernel::Unplaced;
use crate::schedule::kernels_of;
use crate::target::Target;
use crate::{Buffer, Memory, Pass, PlanError, Request, memory};

/// The threads that run in step, and can pass values without shared memory.
pub const WARP: usize = 32;

/// Limits on the elements of a tile, tried in turn until every kernel fits shared memory. The last keeps nothing there.
const LARGEST_TILES: [usize; 5] = [16 << 10, 8 << 10, 2 << 10, 512, 0];

/// What the planner must know of a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    /// The threads in a usual block, a multiple of [`WARP`]. One that folds long rows may have twice as many.
    pub threads: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    /// How many blocks keep it busy.
    pub blocks: usize,
}

/// The work of one step on a GPU.
///
/// Only the planner makes one, and it has checked that each access outside shared memory lies within its [`Buffer`], and
/// that nothing stores to an input.
#[derive(Debug)]
pub struct Schedule {
    passes: Vec<Pass<Kernel>>,
    buffers: Vec<Buffer>,
    memory: Memory,
}

impl Schedule {
    /// The work, in order. Each pass ends before the next begins.
    pub fn passes(&self) -> &[Pass<Kernel>] {
        &self.passes
    }

    /// Everything that it reads or writes. Those in scratch space are in shared memory.
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// The device memory that it needs beside its inputs and outputs.
    pub fn arena_bytes(&self) -> u64 {
        self.memory.arena_bytes.saturating_add(self.memory.single_bytes)
    }

    /// Each kernel, those of loops included, with how many times it runs.
    pub fn kernels(&self) -> Vec<(&Kernel, u64)> {
        kernels_of(&self.passes)
    }
}

impl Request<'_> {
    /// The fastest schedule for a GPU whose arena takes at most `bytes`, or else the smallest.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan), or if an input or an output is streamed.
    pub fn plan_grid(&self, gpu: &Gpu, bytes: u64) -> Result<Schedule, PlanError> {
        self.check()?;
        if self.inputs.iter().any(|input| input.is_streamed) || self.outputs.iter().any(|output| output.is_streamed) {
            return Err(PlanError::Request("a GPU reaches only its own memory"));
        }
        let mut schedule = self.first_that_fits_a_block(gpu, Preference::Speed)?;
        if schedule.arena_bytes() > bytes {
            let frugal = self.first_that_fits_a_block(gpu, Preference::Memory)?;
            if frugal.arena_bytes() < schedule.arena_bytes() {
                schedule = frugal;
            }
        }
        if let Err(fault) = check::check(&schedule) {
            unreachable!("the planner made a schedule in which {fault}");
        }
        Ok(schedule)
    }

    fn first_that_fits_a_block(&self, gpu: &Gpu, preference: Preference) -> Result<Schedule, PlanError> {
        for largest_tile in LARGEST_TILES {
            let Unplaced { passes, arrays, scratch } = with_default_mode(|| {
                let graph = Graph::new(self, Target::gpu(largest_tile), false);
                let fusion = Fusion::new(&graph, preference);
                Unplaced::new(&graph, &fusion, self.nonfinite, &mut |draft, context, first_array| {
                    draft::finish(draft, context, first_array, gpu)
                })
            });
            let (buffers, memory) = memory::place(&arrays, &scratch, 0)?;
            if memory.scratch_bytes <= gpu.shared_bytes as u64 {
                return Ok(Schedule { passes, buffers, memory });
            }
        }
        unreachable!("the last attempt keeps nothing for a tile")
    }
}
