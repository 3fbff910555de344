//! Products with few rows or columns, such as a matrix times a vector.
//!
//! Each thread takes one block of one element's terms, straight from memory. The first then adds the blocks' totals.

use surestep_plan::grid::{Matrices, Product};
use surestep_plan::ir::{PRODUCT_BLOCK, Shape, count};

use super::{Factor, add, add_term};
use crate::ptx::Launch;
use crate::ptx::function::{Function, MOST_POSITIONS};
use crate::ptx::writer::Class;
use crate::{Error, TARGET};

/// The terms whose loads are in flight at once. It divides a block.
const UNROLLED: usize = 16;

pub(super) fn write(mut function: Function<'_, '_>, product: &Product) -> Result<Launch, Error> {
    let &Product { ref batch, rows, columns, depth, ref left, ref right, ref result } = product;
    let (storage, shape) = (result.access.storage, batch.iter().copied().chain([rows, columns]).collect::<Shape>());
    let (elements, term_blocks) = (count(&shape), depth.div_ceil(PRODUCT_BLOCK));
    Error::check_limit("elements in a product with few rows or columns", elements, MOST_POSITIONS)?;
    Error::check_limit("blocks of terms in one run of a product", term_blocks, TARGET.threads)?;
    let per_block =
        (TARGET.threads / term_blocks).min(elements.div_ceil(TARGET.blocks).next_power_of_two().max(32)).min(elements);

    let writer = &mut function.writer;
    let [own, term_block] = writer.digits(function.thread, [per_block, term_blocks])[..] else { unreachable!() };
    let position = writer.word("mad.lo.s32", &[&function.block, &per_block, &own]);
    let takes_part = writer.predicate("setp.lt.u32", &[&position, &elements]);
    let position = writer.select(takes_part, position, &0);
    let index = writer.unravel(position, &shape);
    let (row, column) = (index[batch.len()], index[batch.len() + 1]);
    let total = writer.constant(Class::of(storage.lane()), 0);

    let unrolled = UNROLLED.min(depth);
    let looped = writer.begin_loop(unrolled, depth.min(PRODUCT_BLOCK));
    let first_term = writer.word("mad.lo.s32", &[&term_block, &PRODUCT_BLOCK, &looped.counter]);
    let is_ragged = depth > unrolled && !depth.is_multiple_of(if term_blocks > 1 { PRODUCT_BLOCK } else { unrolled });
    let at = |function: &mut Function<'_, '_>, matrices: &Matrices, row, column| {
        let first = function.walk(&matrices.access.walk, &index);
        let in_row = function.advance(first, row, matrices.row_stride);
        function.advance(in_row, column, matrices.column_stride)
    };
    let pointers = [at(&mut function, left, row, first_term), at(&mut function, right, first_term, column)];
    let (factors, strides, mut terms) = (Factor::both(product), [left.column_stride, right.row_stride], Vec::new());
    for term in 0..unrolled {
        let condition = is_ragged.then(|| function.writer.predicate("setp.lt.u32", &[&first_term, &(depth - term)]));
        let load = |side: usize| {
            factors[side].load(&mut function, condition, pointers[side].moved(term as isize * strides[side]))
        };
        terms.push([0, 1].map(load));
    }
    for term in terms {
        let pair = [0, 1].map(|side| factors[side].widened(&mut function.writer, term[side]));
        add_term(&mut function.writer, storage, total, pair);
    }
    function.writer.end_loop(looped);

    let (mut sum, width, end) = (total, storage.width() as isize, function.writer.label());
    if term_blocks > 1 {
        let start = function.shared(0);
        let totals = function.advance(start, function.thread, width);
        function.store(None, totals, storage, total);
        function.writer.barrier();
        let is_later = function.writer.predicate("setp.ne.u32", &[&term_block, &0]);
        function.writer.branch(Some(is_later), end);
        for later in 1..term_blocks {
            let next = function.load(None, totals.moved((later * per_block) as isize * width), storage, 0);
            sum = add(&mut function.writer, storage, sum, next);
        }
    }
    let place = at(&mut function, result, row, column);
    function.store(Some(takes_part), place, storage, sum);
    function.writer.place(end);
    let threads = per_block * term_blocks;
    function.finish(elements.div_ceil(per_block), threads, if term_blocks > 1 { threads * storage.width() } else { 0 })
}
