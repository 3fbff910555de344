//! What the threads of a kernel do. Offsets and strides are in bytes.

use std::ops::{Range, RangeInclusive};

use surestep_ir::{BLOCK, Fold, Shape, Storage, Strides};
use surestep_pointwise::nest::Formula;

use crate::{BufferId, Lookup, Summary, Walk};

/// One trip through arrays.
#[derive(Debug)]
pub struct Kernel {
    /// What it does.
    pub work: Work,
    /// What each stage does, for a report.
    pub summaries: Vec<Summary>,
    /// How many results it writes whole.
    pub stored: usize,
}

/// The kinds of [`Kernel`].
#[derive(Debug)]
pub enum Work {
    /// Elementwise work, folds and gathers.
    Tiled(Tiled),
    /// Matrix products.
    Product(Box<Product>),
    /// Stores at computed positions.
    Scatter(Box<Scatter>),
}

/// Stages that take turns on each tile.
#[derive(Debug)]
pub struct Tiled {
    /// How many tiles it has along each axis that is cut. They are best numbered with the last moving fastest.
    pub tiles: Shape,
    /// The threads in a block.
    pub threads: usize,
    /// The cells of each stage. They store to different elements, and none reads what another stores.
    pub stages: Vec<Vec<Cell>>,
}

/// One operation on a box of indices in each tile.
///
/// A thread's number is written in digits, one for each axis with the lowest first, and that of an axis with `n` threads
/// is below `n`. The thread takes every `n`th index from its digit on. Threads whose numbers are too high have no work.
#[derive(Debug)]
pub struct Cell {
    /// Along each of the kernel's axes, the tiles that have some of it.
    pub tiles: Vec<Range<usize>>,
    /// The axes of the box. Each walk has an outer stride for each.
    pub axes: Vec<Axis>,
    /// What it reads for each index.
    pub loads: Vec<Access>,
    /// What it writes. A store that folds takes the first axis as one block, and does not move along it. The threads of
    /// that axis divide the [`CHAINS`](surestep_ir::CHAINS), so each has whole chains to itself.
    pub stores: Vec<(Access, Option<Fold>)>,
    /// How the stores follow from the loads.
    pub operation: Operation,
}

/// One axis of a [`Cell`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The most indices that a tile has.
    pub extent: usize,
    /// How many threads share those.
    pub threads: usize,
    /// Which indices take part, unless all do.
    pub guard: Option<Guard>,
}

/// Index `i` of an axis takes part only if `i` plus a shift is in `0..len`.
///
/// For 100 elements in tiles of 64, the shift is `64*tile` and the length is 100.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    /// The shift in the first tile.
    pub start: isize,
    /// What each of the kernel's axes adds to it.
    pub tile_strides: Strides,
    /// An axis of the cell that counts the blocks of a fold, each of which adds [`BLOCK`].
    pub block_axis: Option<usize>,
    /// The length.
    pub len: usize,
}

impl Guard {
    /// The least and the greatest shift in a cell with these tiles and axes.
    pub fn shifts(&self, tiles: &[Range<usize>], axes: &[Axis]) -> RangeInclusive<isize> {
        let blocks = self.block_axis.map_or(1, |axis| axes[axis].extent);
        let (mut least, mut greatest) = (self.start, self.start + ((blocks - 1) * BLOCK) as isize);
        for (range, &stride) in tiles.iter().zip(&self.tile_strides) {
            let (first, last) = (range.start as isize * stride, (range.end - 1) as isize * stride);
            (least, greatest) = (least + first.min(last), greatest + first.max(last));
        }
        least..=greatest
    }
}

/// Elements of one real type. Those in a [`Home::Counter`](crate::Home::Counter) are computed from their offsets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Where they are.
    pub walk: Walk,
    /// Their type.
    pub storage: Storage,
}

/// What a [`Cell`] does for each index.
#[derive(Debug)]
pub enum Operation {
    /// Computes a formula, with these scalars.
    Compute(Formula, Vec<Scalar>),
    /// Takes its one load as an index into a table, and stores the element there.
    Gather(Table),
}

/// A number that is the same for all of a cell's elements in one tile.
#[derive(Debug)]
pub enum Scalar {
    /// One that depends only on shapes, as its [bits](surestep_ir::Scalar::bits).
    Known(u64),
    /// One in memory.
    Stored(Access),
}

/// What a gather reads. The last four fields are as in a [`Lookup`].
#[derive(Debug)]
pub struct Table {
    /// The element for index 0.
    pub first: Access,
    /// How many indices it has.
    pub extent: usize,
    /// How far apart their elements are.
    pub stride: isize,
    /// A negative index counts back from `extent`.
    pub counts_back: bool,
    /// An index that is out of range fails the step.
    pub is_checked: bool,
}

/// A batch of matrix products, in the order of [`inner_product`](surestep_ir::inner_product).
#[derive(Debug)]
pub struct Product {
    /// The extents of the batch. Each walk has an outer stride for each.
    pub batch: Shape,
    /// The rows of a result.
    pub rows: usize,
    /// The columns of a result.
    pub columns: usize,
    /// The terms of each sum.
    pub depth: usize,
    /// `rows` by `depth`.
    pub left: Matrices,
    /// `depth` by `columns`.
    pub right: Matrices,
    /// `rows` by `columns`.
    pub result: Matrices,
}

/// One operand of a [`Product`], or its result.
#[derive(Debug)]
pub struct Matrices {
    /// The first element of each.
    pub access: Access,
    /// From one row to the next.
    pub row_stride: isize,
    /// From one column to the next.
    pub column_stride: isize,
}

/// Stores into a table, with the result of doing so one element at a time.
#[derive(Debug)]
pub struct Scatter {
    /// All of it, as one tile.
    pub lookup: Lookup,
    /// How many of its axes go through the indices. The others go along what one index selects.
    pub index_axes: usize,
    /// If many elements are replaced: room in the arena for a uint32 for each index of the table, to find the last that
    /// comes to it.
    pub winners: Option<BufferId>,
}
