//! The reference interpreter on a block of bare addresses.

use std::slice;

use surestep_pointwise::nest::{Access, Memory, Nest};
use surestep_pointwise::{Part, Scalar, Storage};

use super::{Block, Pointer};

/// Exists only within [`run`], whose caller vouches for every access that the interpreter makes.
struct Streams<'a> {
    nest: &'a Nest,
    pointers: &'a [Pointer],
}

impl Streams<'_> {
    fn element(&self, access: Access, row: usize, column: usize) -> (*mut u8, Storage) {
        let Pointer { address, row_stride, column_stride } = self.pointers[access.stream.index()];
        let storage = self.nest.streams[access.stream.index()].storage;
        let offset = isize::from(access.offset) * storage.width() as isize;
        (address.wrapping_offset(row as isize * row_stride + column as isize * column_stride + offset), storage)
    }
}

impl Memory for Streams<'_> {
    fn load(&self, access: Access, row: usize, column: usize) -> Scalar {
        let (address, storage) = self.element(access, row, column);
        // SAFETY: this is one of the block's accesses.
        Scalar::read(storage, unsafe { slice::from_raw_parts(address, storage.width()) }, Part::Real)
    }

    fn store(&mut self, access: Access, row: usize, column: usize, value: Scalar) {
        let (address, storage) = self.element(access, row, column);
        // SAFETY: this is one of the block's stores, which nothing else touches.
        value.write(unsafe { slice::from_raw_parts_mut(address, storage.width()) }, Part::Real);
    }
}

/// Tells whether every element passed.
///
/// # Safety
/// As for [`NestKernel::run`](super::NestKernel::run).
#[cold]
pub(super) unsafe fn run(nest: &Nest, block: Block<'_>) -> bool {
    nest.interpret(block.scalars, block.rows, block.columns, &mut Streams { nest, pointers: block.streams })
}
