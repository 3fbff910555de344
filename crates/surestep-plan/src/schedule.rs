//! What the planner gives: passes, their calls, and the buffers that those work on. Offsets and strides are in bytes.

use std::sync::Arc;

use surestep_ir::typed::{Label, Repeats};
use surestep_ir::{ForeignRef, Layout, Part, Shape, Storage, Strides};
use surestep_pointwise::nest::Nest;

use crate::{BufferId, NestId};

/// The work of one step.
///
/// Only the planner makes one, and it has checked that each access lies within its [`Buffer`], and that nothing stores to
/// an input. Tiles of one kernel store to different elements of all but scratch space, and none reads another's, unless
/// the kernel [is ordered](Kernel::is_ordered).
#[derive(Debug)]
pub struct Schedule {
    pub(crate) passes: Vec<Pass>,
    pub(crate) nests: Vec<Nest>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) memory: Memory,
}

impl Schedule {
    /// The work, in order. Each pass ends before the next begins.
    #[inline]
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The distinct loop nests that it calls.
    pub fn nests(&self) -> &[Nest] {
        &self.nests
    }

    /// Everything that it reads or writes.
    #[inline]
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// What it needs beside its inputs and outputs.
    pub fn memory(&self) -> Memory {
        self.memory
    }

    /// Each kernel, those of loops included, with how many times it runs.
    pub fn kernels(&self) -> Vec<(&Kernel, u64)> {
        let (mut kernels, mut waiting) = (Vec::new(), vec![(&self.passes, 1_u64)]);
        while let Some((passes, times)) = waiting.pop() {
            for pass in passes {
                match pass {
                    Pass::Kernel(kernel) => kernels.push((kernel, times)),
                    Pass::Loop(repeated) => {
                        waiting.push((&repeated.passes, times.saturating_mul(repeated.rounds as u64)))
                    }
                    Pass::Foreign(_) => {}
                }
            }
        }
        kernels
    }

    /// How much it reads from streamed inputs and writes to streamed outputs.
    pub fn streamed_bytes(&self) -> u64 {
        self.sum_over_transfers(|transfer| transfer.run_bytes as u64)
    }

    /// The sum of something over every run of bytes that goes to or from a streamed input or output.
    pub(crate) fn sum_over_transfers(&self, for_each_run: impl Fn(&Transfer) -> u64) -> u64 {
        let mut total = 0_u64;
        for (kernel, times) in self.kernels() {
            for (form, stages) in kernel.forms.iter().enumerate() {
                let tiles = kernel.tiles_of_form(form).map(|tiles| tiles.len() as u64).fold(times, u64::saturating_mul);
                for stage in stages {
                    let (Stage::Read(transfer) | Stage::Write(transfer)) = stage else { continue };
                    if self.buffers[transfer.streamed.buffer.index()].home != Home::Counter {
                        let runs = (surestep_ir::count(&transfer.runs) as u64).saturating_mul(tiles);
                        total = total.saturating_add(runs.saturating_mul(for_each_run(transfer)));
                    }
                }
            }
        }
        total
    }
}

/// The memory of a [`Schedule`]. The arena and each scratch space must be aligned to 64 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Intermediate arrays, packed by their lifetimes.
    pub arena_bytes: u64,
    /// Intermediates of one element, which follow them in the arena.
    pub single_bytes: u64,
    /// The scratch space of one thread.
    pub scratch_bytes: u64,
    /// The most threads that any kernel can use.
    pub threads: usize,
}

impl Memory {
    /// All of it.
    pub fn total_bytes(self) -> u64 {
        let scratch = self.scratch_bytes.saturating_mul(self.threads as u64);
        self.arena_bytes.saturating_add(self.single_bytes).saturating_add(scratch)
    }
}

/// Bytes that a schedule reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// Where they are.
    pub home: Home,
    /// How many there are.
    pub bytes: usize,
}

/// Where a [`Buffer`] is. One in a streamed input or output is reached only by a [`Transfer`], or as the table of a
/// [`Lookup`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// At the start of the slice of the input with this position.
    Input(usize),
    /// The output with this position.
    Output(usize),
    /// Nowhere. It is streamed, and holds the int64 numbers from 0 on.
    Counter,
    /// At this offset in the arena.
    Arena(usize),
    /// At this offset in the thread's scratch space.
    Scratch(usize),
}

/// One part of a step.
#[derive(Debug)]
pub enum Pass {
    /// One trip through arrays.
    Kernel(Kernel),
    /// A call of a foreign function.
    Foreign(ForeignCall),
    /// Passes that are repeated.
    Loop(Loop),
}

/// Passes that are repeated.
#[derive(Debug)]
pub struct Loop {
    /// How many times. Each may do several rounds of the program's loop.
    pub rounds: usize,
    /// The passes.
    pub passes: Vec<Pass>,
    /// Buffers of one size in the arena, which change places from one round to the next. In the end they are as at first.
    pub swaps: Vec<[BufferId; 2]>,
}

/// A call of a foreign function on whole arrays of float64.
#[derive(Debug)]
pub struct ForeignCall {
    /// The function.
    pub function: ForeignRef,
    /// The call in the program.
    pub label: Label,
    /// Each operand's buffer, unless it has no elements, and where they lie in that.
    pub operands: Vec<(Option<BufferId>, Layout)>,
    /// Each result's buffer, which is in the arena, and its shape.
    pub results: Vec<(BufferId, Shape)>,
}

/// Stages that take turns on each tile.
#[derive(Debug)]
pub struct Kernel {
    /// The axes along which there are several tiles. Tiles are numbered with the last moving fastest.
    pub axes: Vec<TileAxis>,
    /// The stages for each [form](Self::locate) of tile.
    pub forms: Vec<Vec<Stage>>,
    /// Its tiles must run one after another, in order.
    pub is_ordered: bool,
    /// A rough time for one tile in native code, in nanoseconds.
    pub tile_ns: f64,
    /// What each computing stage does, for a report.
    pub summaries: Vec<Summary>,
    /// How many results it writes whole.
    pub stored: usize,
}

/// How a kernel is cut along one axis.
#[derive(Clone, Debug)]
pub struct TileAxis {
    /// Where each run of tiles ends that are alike. The last tile may be short, and one at a seam has parts of its own.
    pub ends: Shape,
}

impl TileAxis {
    /// The number of tiles.
    #[inline]
    pub fn tiles(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The tiles of one run.
    pub(crate) fn run(&self, position: usize) -> std::ops::Range<usize> {
        position.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[position]
    }
}

impl Kernel {
    /// How many tiles it has.
    #[inline]
    pub fn tiles(&self) -> usize {
        self.axes.iter().map(TileAxis::tiles).product()
    }

    /// Sets `index` to a tile's place along each axis, and gives its form. That counts the runs that it is in, in
    /// row-major order.
    #[inline]
    pub fn locate(&self, mut tile: usize, index: &mut Shape) -> usize {
        let (mut form, mut weight) = (0, 1);
        index.resize(self.axes.len(), 0);
        for (place, axis) in index.iter_mut().zip(&self.axes).rev() {
            (*place, tile) = (tile % axis.tiles(), tile / axis.tiles());
            form += weight * axis.ends.partition_point(|end| end <= place);
            weight *= axis.ends.len();
        }
        form
    }

    /// For each axis, the places of the tiles that have a form.
    pub fn tiles_of_form(&self, form: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        let runs: Shape = self.axes.iter().map(|axis| axis.ends.len()).collect();
        self.axes.iter().zip(surestep_ir::unravel(form, &runs)).map(|(axis, position)| axis.run(position))
    }
}

/// One loop over one shape.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The shape, without axes of extent 1.
    pub shape: Shape,
    /// The operations that it does some of. It has none if it only combines the results of blocks.
    pub operations: Vec<Arc<str>>,
    /// It works on single values, or only finishes a reduction that an earlier kernel began.
    pub is_minor: bool,
    /// Why it holds no more.
    pub ended_by: &'static str,
}

/// One turn on a tile.
#[derive(Debug)]
pub enum Stage {
    /// Fills a window in scratch space from a streamed input.
    Read(Transfer),
    /// Computes.
    Compute(Compute),
    /// Multiplies matrices.
    Product(Product),
    /// Gathers or scatters.
    Lookup(Lookup),
    /// Sends a window to a streamed output.
    Write(Transfer),
}

/// Calls that belong together: if one raises an alarm, all are done again, from the fills on.
#[derive(Debug, Default)]
pub struct Compute {
    /// A small number that it shares only with the same work on other forms of tile.
    pub number: usize,
    /// Each call takes as many of these as its nest has scalars.
    pub scalars: Vec<Scalar>,
    /// What to set first.
    pub fills: Vec<Fill>,
    /// The calls, in order.
    pub calls: Vec<Call>,
}

/// A number that is the same for all of a stage's elements.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    /// One that depends only on shapes, as its [bits](surestep_ir::Scalar::bits).
    Known(u64),
    /// One in memory, which is read when the stage begins on a tile.
    Stored {
        /// Its buffer.
        buffer: BufferId,
        /// Where its element starts.
        offset: usize,
        /// How that is stored.
        storage: Storage,
        /// Which of that element's numbers it is.
        part: Part,
    },
}

/// Sets the first `len` elements of a buffer in scratch space.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    /// The buffer.
    pub buffer: BufferId,
    /// How many elements.
    pub len: usize,
    /// What to.
    pub value: surestep_ir::Scalar,
}

/// Runs a nest once for each index of `outer`, in row-major order.
#[derive(Debug)]
pub struct Call {
    /// The nest.
    pub nest: NestId,
    /// The extents of the loops around it.
    pub outer: Shape,
    /// The extent of its own outer loop.
    pub rows: usize,
    /// The extent of its inner loop.
    pub columns: usize,
    /// For each of its streams, where the first row starts, and the strides of rows and of columns.
    pub streams: Vec<(Walk, [isize; 2])>,
}

/// Multiplies a batch of matrices once for each index of `outer`, in row-major order.
#[derive(Debug)]
pub struct Product {
    /// The types of the left operand, the right one and the result.
    pub storages: [Storage; 3],
    /// The extents of the loops around it.
    pub outer: Shape,
    /// How many matrices each of the three has.
    pub batch: usize,
    /// The rows of a result.
    pub rows: usize,
    /// The columns of a result.
    pub columns: usize,
    /// The terms of each sum.
    pub depth: usize,
    /// For each of the three, where it starts, and the strides of its matrices, its rows and its columns.
    pub matrices: [(Walk, [isize; 3]); 3],
    /// Scratch space for [packed operands](surestep_pointwise::product::packing_bytes).
    pub packing: BufferId,
}

/// For each index of `extents`, in row-major order, moves one element from or to a table. Which one is given by an
/// int64, where a negative one counts back from `extent`. Each walk has an outer stride for each of the `extents`.
#[derive(Debug)]
pub struct Lookup {
    /// `None` if it reads the table, or else how it stores there.
    pub repeats: Option<Repeats>,
    /// The type of the elements.
    pub storage: Storage,
    /// The extents of its loops. There is at least one.
    pub extents: Shape,
    /// Where the indices are.
    pub indices: Walk,
    /// Where the elements go or come from.
    pub elements: Walk,
    /// Where the table's element for index 0 is.
    pub table: Walk,
    /// How many indices the table has, at least one.
    pub extent: usize,
    /// How far apart their elements are.
    pub stride: isize,
    /// An index that is out of range fails the step. Otherwise it counts as 0.
    pub is_checked: bool,
}

/// A place in a buffer that moves with the tile and with some outer loops.
#[derive(Clone, Debug)]
pub struct Walk {
    /// The buffer.
    pub buffer: BufferId,
    /// Its offset where all indices are zero.
    pub start: isize,
    /// One for each of the kernel's axes.
    pub tile_strides: Strides,
    /// One for each outer loop.
    pub outer_strides: Strides,
}

impl Walk {
    /// Its offset for a tile and an index of the outer loops.
    #[inline]
    pub fn offset(&self, tile: &[usize], outer: &[usize]) -> isize {
        let dot = |index: &[usize], strides: &[isize]| {
            index.iter().zip(strides).map(|(&at, by)| at as isize * by).sum::<isize>()
        };
        self.start + dot(tile, &self.tile_strides) + dot(outer, &self.outer_strides)
    }
}

/// Copies runs of bytes between a window and a streamed array.
#[derive(Debug)]
pub struct Transfer {
    /// The extents of the loops over the runs.
    pub runs: Shape,
    /// The length of each.
    pub run_bytes: usize,
    /// Where each lies in the streamed input or output.
    pub streamed: Walk,
    /// Where each lies in scratch space.
    pub window: Walk,
}
