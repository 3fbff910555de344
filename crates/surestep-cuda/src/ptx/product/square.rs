//! Products with many rows and columns.
//!
//! A block is a square of 16 by 16 threads, and each has every 16th row and column of the block's tile in registers. The
//! operands pass through shared memory 16 terms at a time. There are two such *panels* for each, so that one barrier a
//! round is enough, and the next is fetched while this one is multiplied.

use surestep_plan::grid::{Matrices, Product};
use surestep_plan::ir::{PRODUCT_BLOCK, Shape, count};
use surestep_pointwise::Storage;

use super::{Factor, add, add_term};
use crate::ptx::Launch;
use crate::ptx::function::{Function, MOST_POSITIONS, Pointer};
use crate::ptx::writer::{Class, Condition, Register};
use crate::{Error, TARGET};

/// The threads along each side of a block, and the terms in a panel.
const SIDE: usize = 16;
/// Shared memory is read this many bytes at a time.
const VECTOR_BYTES: usize = 16;

/// The rows of the left operand in a tile, or the columns of the right.
struct Side {
    factor: Factor,
    /// How many each thread has.
    per_thread: usize,
    /// How many of those lie together in a panel.
    vector: usize,
    /// The bytes in an element of a panel.
    width: usize,
    /// The first of them that this thread multiplies.
    own: Register,
    /// The first element that this thread fetches, its term, and the strides to the next row and term.
    source: Pointer,
    term: Register,
    strides: [isize; 2],
    /// Whether each element that it fetches is in the operand.
    fetches: Vec<Condition>,
    /// Where those go in the first panel, and where the thread reads that.
    panel: [Pointer; 2],
}

/// The rows and columns for each thread: as many as fit its registers, the operands, and enough blocks.
fn per_thread(product: &Product) -> [usize; 2] {
    let mut sides = [8, if product.result.access.storage == Storage::F64 { 4 } else { 8 }];
    let extents = [product.rows, product.columns];
    for (side, extent) in sides.iter_mut().zip(extents) {
        *side = extent.div_ceil(SIDE).next_power_of_two().min(*side);
    }
    let blocks = |[rows, columns]: [usize; 2]| {
        count(&product.batch) * extents[0].div_ceil(SIDE * rows) * extents[1].div_ceil(SIDE * columns)
    };
    while blocks(sides) < TARGET.blocks / 2 && sides != [1, 1] {
        sides[usize::from(sides[1] > sides[0])] /= 2;
    }
    sides
}

/// The bytes from one term of a panel to the next. The gap keeps the stores of neighbouring terms in different banks.
fn pitch(per_thread: usize, width: usize) -> usize {
    SIDE * per_thread * width + VECTOR_BYTES
}

pub(super) fn write(mut function: Function<'_, '_>, product: &Product) -> Result<Launch, Error> {
    let &Product { ref batch, rows, columns, depth, ref left, ref right, ref result } = product;
    Error::check_limit("rows or columns in a product", rows.max(columns), MOST_POSITIONS)?;
    let (storage, per_thread) = (result.access.storage, per_thread(product));
    let (class, width, extents) = (Class::of(storage.lane()), storage.width(), [rows, columns]);
    let tiles = [0, 1].map(|side| extents[side].div_ceil(SIDE * per_thread[side]));
    let grid: Shape = batch.iter().copied().chain(tiles).collect();
    let index = function.writer.unravel(function.block, &grid);
    let [across, down] = function.writer.digits(function.thread, [SIDE, SIDE])[..] else { unreachable!() };

    let panel_bytes = per_thread.map(|own| SIDE * pitch(own, width));
    let corner = [0, 1]
        .map(|side| function.writer.word("mul.lo.s32", &[&index[batch.len() + side], &(SIDE * per_thread[side])]));
    let operands: [(&Matrices, _); 2] =
        [(left, [left.row_stride, left.column_stride]), (right, [right.column_stride, right.row_stride])];
    let mut sides = Vec::new();
    for (side, factor) in Factor::both(product).into_iter().enumerate() {
        let ((matrices, strides), per_thread, own) = (operands[side], per_thread[side], [down, across][side]);
        // Neighbouring threads fetch neighbouring elements.
        let (fetched, term) =
            if strides[0].unsigned_abs() < strides[1].unsigned_abs() { (across, down) } else { (down, across) };
        let first = function.writer.word("add.s32", &[&corner[side], &fetched]);
        let matrix = function.walk(&matrices.access.walk, &index);
        let source = function.advance(matrix, first, strides[0]);
        let vector = per_thread.min(VECTOR_BYTES / width);
        let start = function.shared(side * panel_bytes[0]);
        let at_term = function.advance(start, term, pitch(per_thread, width) as isize);
        let panel = [(at_term, fetched), (start, own)]
            .map(|(pointer, place)| function.advance(pointer, place, (vector * width) as isize));
        let fetches = within(&mut function, first, per_thread, extents[side]);
        sides.push(Side { factor, per_thread, vector, width, own, source, term, strides, fetches, panel });
    }

    let elements = per_thread[0] * per_thread[1];
    let totals: Vec<_> = (0..elements).map(|_| function.writer.constant(class, 0)).collect();
    // Adding the first block's total to -0 leaves it as it is.
    let has_blocks = depth > PRODUCT_BLOCK;
    let sum = |&total| if has_blocks { function.writer.constant(class, storage.lane().sign_bit()) } else { total };
    let sums: Vec<_> = totals.iter().map(sum).collect();
    let both_panels = panel_bytes[0] + panel_bytes[1];
    let first_term = function.writer.constant(Class::Word, 0);
    let fetched: Vec<_> = sides.iter().map(|side| side.fetch(&mut function, first_term, depth)).collect();

    let looped = function.writer.begin_loop(SIDE, depth);
    let round = function.writer.word("div.u32", &[&looped.counter, &SIDE]);
    let parity = function.writer.word("and.b32", &[&round, &1]);
    let panels: Vec<_> = sides
        .iter()
        .map(|side| side.panel.map(|first| function.advance(first, parity, both_panels as isize)))
        .collect();
    for ((side, fetched), [place, _]) in sides.iter().zip(&fetched).zip(&panels) {
        side.put(&mut function, *place, fetched);
    }
    function.writer.barrier();
    let next_term = function.writer.word("add.s32", &[&looped.counter, &SIDE]);
    for (side, fetched) in sides.iter().zip(&fetched).filter(|_| depth > SIDE) {
        for (&register, next) in fetched.iter().zip(side.fetch(&mut function, next_term, depth)) {
            function.writer.assign(None, register, &next);
        }
    }
    for term in 0..SIDE.min(depth) {
        let [lefts, rights] = [0, 1].map(|side| sides[side].get(&mut function, panels[side][1], term, class));
        for (element, &total) in totals.iter().enumerate() {
            add_term(
                &mut function.writer,
                storage,
                total,
                [lefts[element / rights.len()], rights[element % rights.len()]],
            );
        }
    }
    if has_blocks {
        end_block(&mut function, next_term, product, &totals, &sums);
    }
    function.writer.end_loop(looped);

    let [row, column] = [0, 1].map(|side| function.writer.word("add.s32", &[&corner[side], &sides[side].own]));
    let [in_rows, in_columns] =
        [(row, 0), (column, 1)].map(|(first, side)| within(&mut function, first, per_thread[side], extents[side]));
    let matrix = function.walk(&result.access.walk, &index);
    let in_row = function.advance(matrix, row, result.row_stride);
    let first = function.advance(in_row, column, result.column_stride);
    for (element, &sum) in sums.iter().enumerate() {
        let (row, column) = (element / per_thread[1], element % per_thread[1]);
        let condition = function.writer.both(in_rows[row], in_columns[column]);
        let offset = (SIDE * row) as isize * result.row_stride + (SIDE * column) as isize * result.column_stride;
        function.store(condition, first.moved(offset), storage, sum);
    }
    function.finish(count(&grid), SIDE * SIDE, 2 * both_panels)
}

/// Whether each of a thread's rows or columns is below `extent`.
fn within(function: &mut Function<'_, '_>, first: Register, per_thread: usize, extent: usize) -> Vec<Condition> {
    let is_ragged = !extent.is_multiple_of(SIDE * per_thread);
    let test = |place: usize| {
        is_ragged.then(|| function.writer.predicate("setp.lt.u32", &[&first, &extent.saturating_sub(SIDE * place)]))
    };
    (0..per_thread).map(test).collect()
}

/// If a block of terms ends before `next_term`, moves its totals to the sums.
fn end_block(
    function: &mut Function<'_, '_>,
    next_term: Register,
    product: &Product,
    totals: &[Register],
    sums: &[Register],
) {
    let (writer, storage) = (&mut function.writer, product.result.access.storage);
    let (in_block, after) = (writer.word("rem.u32", &[&next_term, &PRODUCT_BLOCK]), writer.label());
    let (is_inside, has_more) = (
        writer.predicate("setp.ne.u32", &[&in_block, &0]),
        writer.predicate("setp.lt.u32", &[&next_term, &product.depth]),
    );
    let goes_on = writer.both(Some(is_inside), Some(has_more));
    writer.branch(goes_on, after);
    for (&total, &sum) in totals.iter().zip(sums) {
        let added = add(writer, storage, sum, total);
        writer.assign(None, sum, &added);
        writer.assign(None, total, &0);
    }
    writer.place(after);
}

impl Side {
    /// This thread's elements of the panel that begins at a term.
    fn fetch(&self, function: &mut Function<'_, '_>, first_term: Register, depth: usize) -> Vec<Register> {
        let term = function.writer.word("add.s32", &[&first_term, &self.term]);
        let is_a_term = function.writer.predicate("setp.lt.u32", &[&term, &depth]);
        let (first, mut elements) = (function.advance(self.source, term, self.strides[1]), Vec::new());
        for (place, &is_inside) in self.fetches.iter().enumerate() {
            let condition = function.writer.both(Some(is_a_term), is_inside);
            elements.push(self.factor.load(
                function,
                condition,
                first.moved((SIDE * place) as isize * self.strides[0]),
            ));
        }
        elements
    }

    /// The offset in a panel of a thread's vector with this number.
    fn offset(&self, vector: usize) -> isize {
        (vector * SIDE * self.vector * self.width) as isize
    }

    fn put(&self, function: &mut Function<'_, '_>, place: Pointer, fetched: &[Register]) {
        let widened: Vec<_> =
            fetched.iter().map(|&element| self.factor.widened(&mut function.writer, element)).collect();
        for (vector, elements) in widened.chunks(self.vector).enumerate() {
            function.store_vector(place.moved(self.offset(vector)), elements);
        }
    }

    /// This thread's factors for one term of a panel.
    fn get(&self, function: &mut Function<'_, '_>, panel: Pointer, term: usize, class: Class) -> Vec<Register> {
        let first = panel.moved((term * pitch(self.per_thread, self.width)) as isize);
        let load = |vector| function.load_vector(first.moved(self.offset(vector)), class, self.vector);
        (0..self.per_thread / self.vector).flat_map(load).collect()
    }
}
