//! What a planner must know of a matrix product on a CPU, whatever its instruction set.
//!
//! An operand that a kernel cannot read quickly as it lies is *packed*: copied a piece at a time into a buffer, in the
//! type of the result and in the order that the kernel reads. None of this changes a result.

use surestep_ir::{PRODUCT_BLOCK, Storage};

/// A tile of a result is best given a multiple of this many rows.
pub const ROW_MULTIPLE: usize = 48;
/// The same for its columns.
pub const COLUMN_MULTIPLE: usize = 64;

/// The bytes in a cache line, to which the buffer and each row in it are aligned.
pub const LINE: usize = 64;
/// The most bytes in a packed row of the right operand. A block of those stays in a second-level cache of 512 KiB.
const RIGHT_ROW_BYTES: usize = 1024;

/// How the buffer of a product is laid out. It holds one block of terms, for some columns and then for some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// The most columns of the right operand that it holds.
    pub columns: usize,
    /// The most rows of the left operand.
    pub rows: usize,
    /// Where the left operand starts, in bytes.
    pub left_offset: usize,
    /// The bytes from one of its rows to the next.
    pub left_stride: usize,
}

impl Packing {
    /// For a result of `rows` by `columns` in float32 or float64, with `depth` terms in each element.
    #[inline]
    pub fn new(rows: usize, columns: usize, depth: usize, storage: Storage) -> Self {
        let (width, depth) = (storage.width(), depth.min(PRODUCT_BLOCK));
        let columns = columns.min(RIGHT_ROW_BYTES >> width.trailing_zeros());
        Self {
            columns,
            rows: rows.min(ROW_MULTIPLE),
            left_offset: depth * columns.next_multiple_of(COLUMN_MULTIPLE) * width,
            left_stride: (depth * width).next_multiple_of(LINE),
        }
    }

    fn bytes(self) -> usize {
        self.left_offset + self.rows * self.left_stride
    }
}

/// The size of the buffer that a product needs, with the arguments of [`Packing::new`]. It grows with each of them.
pub fn packing_bytes(rows: usize, columns: usize, depth: usize, storage: Storage) -> usize {
    // A kernel may compute the transpose instead.
    Packing::new(rows, columns, depth, storage).bytes().max(Packing::new(columns, rows, depth, storage).bytes())
}
