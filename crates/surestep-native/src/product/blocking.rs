//! The outer loops of a product, and the choice of what to pack.
//!
//! From the outside in, they take some columns, one block of terms, and a few rows. The right operand's piece then stays
//! in the second-level cache while every row of the left one passes it. A tile reads each of its rows of the left
//! operand straight through, so a row-major one needs no packing.

use surestep_pointwise::Storage;
use surestep_pointwise::ir::PRODUCT_BLOCK;
use surestep_pointwise::product::Packing;

use super::cuts::{Cut, Registers, Run, pieces};
use super::pack::Pack;
use super::tiles::Tiles;
use super::{Matrices, ProductBlock};
use crate::CompileError;
use crate::codegen::product::{Form, Tile};

pub(super) type Result = std::result::Result<(), CompileError>;

/// A transposed right operand is packed if more rows than this use it.
const MOST_ROWS_TRANSPOSING: usize = 4;
/// An operand with a long stride between its terms is packed if more rows or columns than this use it.
const MOST_USES_UNPACKED: usize = 16;
/// In bytes. A block of terms at no longer a stride is spread over the cache as well as a packed one.
const SHORT_STRIDE: usize = 1024;
/// Small products are taken in groups of about this many bytes, which stay in the innermost cache.
const GROUP_BYTES: usize = 16 << 10;

/// What the pieces of a product are handed to, in order.
pub(super) trait Worker {
    fn pack(&mut self, pack: &Pack) -> Result;
    fn multiply(&mut self, tiles: &Tiles) -> Result;
    /// Adds `count` contiguous totals in ascending order, and stores that.
    fn add_up(&mut self, totals: *const u8, count: usize, result: *mut u8);
}

#[derive(Clone, Copy)]
pub(super) struct Blocking {
    pub(super) registers: Registers,
    /// The type of the result.
    pub(super) storage: Storage,
    /// For the left operand and the right, whether its own type is narrower.
    pub(super) is_widened: [bool; 2],
    /// The left operand here is the caller's right one.
    pub(super) is_swapped: bool,
    pub(super) packing: *mut u8,
}

/// How the tiles of a product read their operands.
#[derive(Clone, Copy)]
struct Reading {
    form: Form,
    packs_left: bool,
    packs_right: bool,
}

impl Blocking {
    /// Goes through a block whose extents are all at least 1.
    #[inline]
    pub(super) fn product(&self, block: &ProductBlock, worker: &mut impl Worker) -> Result {
        if self.is_dots(block) {
            return self.dots(block, worker);
        }
        // Lanes go along the columns, so those should be many, and must be contiguous in the result.
        let has_contiguous_rows = self.is_contiguous(block.columns, block.result.column_stride);
        let has_contiguous_columns = self.is_contiguous(block.rows, block.result.row_stride);
        if has_contiguous_columns && (block.columns == 1 || !has_contiguous_rows && block.rows > 1) {
            let is_widened = [self.is_widened[1], self.is_widened[0]];
            Self { is_widened, is_swapped: true, ..*self }.matrices(&block.transposed(), worker)
        } else if has_contiguous_rows {
            self.matrices(block, worker)
        } else {
            (0..block.columns).try_for_each(|column| {
                let [right, result] = [block.right, block.result].map(|matrices| matrices.at(0, 0, column));
                self.matrices(&ProductBlock { columns: 1, right, result, ..*block }, worker)
            })
        }
    }

    #[inline]
    pub(super) fn is_contiguous(&self, extent: usize, stride: isize) -> bool {
        extent == 1 || stride == self.storage.width() as isize
    }

    #[inline]
    fn reading(&self, &ProductBlock { rows, columns, depth, left, right, .. }: &ProductBlock) -> Reading {
        let lies = |operand: usize, extent, stride| !self.is_widened[operand] && self.is_contiguous(extent, stride);
        let is_near = |uses: usize, stride: isize| uses <= MOST_USES_UNPACKED || stride.unsigned_abs() <= SHORT_STRIDE;
        let (left_lies, right_lies) = (lies(0, depth, left.column_stride), lies(1, columns, right.column_stride));
        if !right_lies && rows <= MOST_ROWS_TRANSPOSING && lies(1, depth, right.row_stride) {
            return Reading { form: Form::RightTransposed, packs_left: !left_lies, packs_right: false };
        }
        let packs_right = !(right_lies && is_near(rows, right.row_stride));
        if !left_lies && lies(0, rows, left.row_stride) && is_near(columns, left.column_stride) {
            return Reading { form: Form::LeftTransposed, packs_left: false, packs_right };
        }
        Reading { form: Form::RowMajor, packs_left: !left_lies, packs_right }
    }

    /// Goes through a block whose result has contiguous rows.
    fn matrices(&self, block: &ProductBlock, worker: &mut impl Worker) -> Result {
        let &ProductBlock { batch, rows, columns, depth, left, right, result } = block;
        let (reading, packing) = (self.reading(block), Packing::new(rows, columns, depth, self.storage));
        let mut group = 1;
        if batch > 1 && !reading.packs_left && !reading.packs_right {
            let elements = (rows + columns).saturating_mul(depth).saturating_add(rows * columns);
            group = (GROUP_BYTES / self.storage.width() / elements).max(1);
        }
        let most_columns = match reading.form {
            // Each column is read straight through.
            Form::RightTransposed if depth > PRODUCT_BLOCK => {
                self.registers.columns(reading.form, rows, columns).extent()
            }
            _ if rows <= MOST_ROWS_TRANSPOSING && !reading.packs_right => columns,
            _ => packing.columns,
        };
        for (matrix, batch) in pieces(batch, group) {
            for (column, columns) in pieces(columns, most_columns) {
                let cut = self.registers.columns(reading.form, rows, columns);
                for (term, depth) in pieces(depth, PRODUCT_BLOCK) {
                    let (left, right) = (left.at(matrix, 0, term), right.at(matrix, term, column));
                    let piece =
                        ProductBlock { batch, rows, columns, depth, left, right, result: result.at(matrix, 0, column) };
                    self.terms(&piece, reading, &packing, &cut, term > 0, worker)?;
                }
            }
        }
        Ok(())
    }

    /// Goes through one block of terms, for columns that are cut so.
    #[inline]
    fn terms(
        &self,
        piece: &ProductBlock,
        reading: Reading,
        packing: &Packing,
        columns: &Cut,
        adds: bool,
        worker: &mut impl Worker,
    ) -> Result {
        let depth = piece.depth;
        for run in columns.runs().iter().filter(|_| reading.packs_right) {
            for tile in 0..run.count {
                let from = piece.right.at(0, 0, run.start + tile * run.extent);
                let to = self.panels(run, depth).at(tile, 0, 0);
                worker.pack(&Pack {
                    operand: usize::from(!self.is_swapped),
                    rows: depth,
                    columns: run.extent,
                    from,
                    to,
                })?;
            }
        }
        // Each run of columns passes the same rows, which should still be in the cache for the second.
        let most_rows = if reading.packs_left || columns.runs().len() > 1 { packing.rows } else { piece.rows };
        for (row, rows) in pieces(piece.rows, most_rows) {
            let mut left = piece.left.at(0, row, 0);
            if reading.packs_left {
                let to = self.packed(packing.left_offset, packing.left_stride);
                worker.pack(&Pack { operand: usize::from(self.is_swapped), rows, columns: depth, from: left, to })?;
                left = to;
            }
            for across in columns.runs() {
                let (right, next_right) = if reading.packs_right {
                    let panels = self.panels(across, depth);
                    (panels, panels.batch_stride)
                } else {
                    (piece.right.at(0, 0, across.start), piece.right.column_stride.wrapping_mul(across.extent as isize))
                };
                for down in self.registers.rows(rows, across.extent).runs() {
                    let tile = Tile { form: reading.form, rows: down.extent, columns: across.extent, adds };
                    let (left, result) =
                        (left.at(0, down.start, 0), piece.result.at(0, row + down.start, across.start));
                    let [next_left, next_row] =
                        [left, result].map(|own| own.row_stride.wrapping_mul(down.extent as isize));
                    let loops = [
                        Loop { count: down.count, strides: [next_left, 0, next_row] },
                        Loop {
                            count: across.count,
                            strides: [0, next_right, (across.extent * self.storage.width()) as isize],
                        },
                        Loop { count: piece.batch, strides: [left, right, result].map(|own| own.batch_stride) },
                    ];
                    repeat(Tiles { tile, count: 1, depth, left, right, result }, loops, worker)?;
                }
            }
        }
        Ok(())
    }

    /// Where a run of the right operand's columns is packed, with a matrix for each tile.
    #[inline]
    fn panels(&self, run: &Run, depth: usize) -> Matrices {
        let (width, lanes) = (self.storage.width(), self.registers.lanes);
        let row_bytes = ((run.extent + lanes - 1) & !(lanes - 1)) * width;
        Matrices { batch_stride: (depth * row_bytes) as isize, ..self.packed(run.start * depth * width, row_bytes) }
    }

    /// A row-major matrix in the packing buffer.
    #[inline]
    pub(super) fn packed(&self, offset: usize, row_bytes: usize) -> Matrices {
        let (row_stride, column_stride) = (row_bytes as isize, self.storage.width() as isize);
        Matrices { address: self.packing.wrapping_add(offset), batch_stride: 0, row_stride, column_stride }
    }
}

/// A loop over tiles, and how far it moves the left operand, the right one and the result.
#[derive(Clone, Copy)]
struct Loop {
    count: usize,
    strides: [isize; 3],
}

impl Loop {
    /// The tiles from this position on.
    #[inline]
    fn at(self, tiles: Tiles, position: usize) -> Tiles {
        let moved = |matrices, batch_stride| Matrices { batch_stride, ..matrices }.at(position, 0, 0);
        let [left, right, result] = self.strides;
        let (left, right, result) = (moved(tiles.left, left), moved(tiles.right, right), moved(tiles.result, result));
        Tiles { count: self.count - position, left, right, result, ..tiles }
    }
}

/// Repeats a tile in three loops, the outermost first. The innermost that has several rounds runs in native code.
#[inline]
fn repeat(first: Tiles, mut loops: [Loop; 3], worker: &mut impl Worker) -> Result {
    let innermost = loops.iter().rposition(|own| own.count > 1).unwrap_or(2);
    loops.swap(innermost, 2);
    for outer in 0..loops[0].count {
        for middle in 0..loops[1].count {
            worker.multiply(&loops[2].at(loops[1].at(loops[0].at(first, outer), middle), 0))?;
        }
    }
    Ok(())
}
