//! The innermost loops of a matrix product: one tile of the result, held in registers for one block of terms.
//!
//! Each lane is one element of the result, with its own chain of fused multiply-adds. So the shape of a tile and the
//! size of a vector change no bits. The function's *column* counts the terms, and its *end* is their number. It repeats
//! all of that for a number of tiles, moving each operand on by a distance from the frame.

use surestep_pointwise::primitive::{Primitive, Width};

use super::{Access, Address, Array, Body, Control, Output, Skip, Target, Vectors, Virtual, allocate};
use crate::CompileError;

/// A target has a register for the address of each.
pub(crate) const MOST_ROWS: usize = 8;
/// The most vectors in a row of a tile.
pub(crate) const MOST_VECTORS: usize = 8;

/// The frame has [`Array::WORDS`] for each operand: its address, the distance to the next tile, and a stride that the
/// [`Form`] explains. The left operand has them for each row.
pub(crate) const LEFT_WORD: usize = 0;
pub(crate) const RIGHT_WORD: usize = LEFT_WORD + MOST_ROWS * Array::WORDS;
/// The result's stride is that of its rows. Its columns are contiguous.
pub(crate) const RESULT_WORD: usize = RIGHT_WORD + Array::WORDS;
/// How many tiles are left.
pub(crate) const TILES_WORD: usize = RESULT_WORD + Array::WORDS;
const FIRST_SPILL: usize = (TILES_WORD + 1).next_multiple_of(8);

/// The terms in an iteration, unless a transposition needs more.
const UNROLLED: usize = 4;

/// How the operands of a tile lie in memory.
///
/// The address of an operand that is contiguous along the terms stays where it is during a tile. That of any other
/// moves on by its stride for each term, as the result's does for each row but the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// The rows of both are contiguous.
    RowMajor,
    /// The columns of the left one are contiguous instead.
    LeftTransposed,
    /// The columns of the right one are, and its stride is theirs. They are transposed in registers.
    RightTransposed,
    /// The tile is one row of separate dot products. Both operands lie as the right one does in the last form.
    Dots,
}

impl Form {
    pub(crate) const ALL: [Self; 4] = [Self::RowMajor, Self::LeftTransposed, Self::RightTransposed, Self::Dots];

    pub(crate) fn transposes(self) -> bool {
        matches!(self, Self::RightTransposed | Self::Dots)
    }
}

/// What one function computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub(crate) form: Form,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// It adds to what the result holds, as every block of terms but the first does.
    pub(crate) adds: bool,
}

/// A function for a [`Tile`].
#[derive(Debug)]
pub(crate) struct TileCode {
    pub(crate) output: Output,
    pub(crate) constants: Vec<u64>,
    pub(crate) frame_words: usize,
}

/// The columns that one vector holds: `len` from `first` on, and then perhaps as many from `second` on.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    second: Option<usize>,
    /// A power of two.
    len: usize,
}

impl Span {
    /// Spans overlap where the columns do not make whole ones, so no access passes the end of a row.
    fn covering(columns: usize, lanes: usize) -> Vec<Self> {
        let len = lanes.min(1 << columns.ilog2());
        if len < lanes {
            return vec![Self { first: 0, second: (len < columns).then_some(columns - len), len }];
        }
        (0..columns).step_by(len).map(|first| Self { first: first.min(columns - len), second: None, len }).collect()
    }

    fn starts(self) -> impl Iterator<Item = usize> {
        [self.first].into_iter().chain(self.second)
    }

    fn columns(self) -> impl Iterator<Item = usize> {
        self.starts().flat_map(move |start| start..start + self.len)
    }

    fn lanes(self) -> usize {
        self.len * self.starts().count()
    }
}

struct Generator<T: Target> {
    body: Body<T>,
    tile: Tile,
    width: Width,
    spans: Vec<Span>,
    /// One for each row, or one for all.
    left: Vec<Array>,
    right: Array,
    result: Array,
    /// A register for each row and span.
    totals: Vec<Vectors>,
}

pub(crate) fn generate<T: Target>(tile: Tile, width: Width, with_listing: bool) -> Result<TileCode, CompileError> {
    let mut generator = Generator::<T>::new(tile, width);
    generator.function();
    let Generator { body, spans, .. } = generator;
    let mut target = T::enter(&body.arrays, body.steps.len(), with_listing);
    // A vector of the right operand stays in its register for all the rows, and a transposition takes any that are left.
    let pressure = if tile.form.transposes() { 3 * spans[0].lanes() / 2 } else { spans.len() };
    let spills = allocate::emit(&mut target, &body, MOST_ROWS * MOST_VECTORS, pressure, FIRST_SPILL);
    let frame_words = FIRST_SPILL + spills * T::BYTES / 8;
    Ok(TileCode { output: target.finish(false)?, constants: body.constants, frame_words })
}

impl<T: Target> Generator<T> {
    fn new(tile: Tile, width: Width) -> Self {
        let spans = Span::covering(tile.columns, T::BYTES / width.bytes());
        let mut body = Body::new(FIRST_SPILL, 3 * tile.rows * spans.len());
        let mut array = |word: usize, is_along_terms: bool| {
            let array = Array { word: word as u32, step: Some(if is_along_terms { width.bytes() as i16 } else { 0 }) };
            body.mention(array);
            array
        };
        let right = array(RIGHT_WORD, tile.form.transposes());
        let left = match tile.form {
            Form::LeftTransposed => vec![array(LEFT_WORD, false)],
            _ => (0..tile.rows).map(|row| array(LEFT_WORD + row * Array::WORDS, true)).collect(),
        };
        let result = array(RESULT_WORD, false);
        let totals = (0..tile.rows).map(|_| spans.iter().map(|_| body.reserve_register()).collect()).collect();
        Self { body, tile, width, spans, left, right, result, totals }
    }

    fn function(&mut self) {
        let again = self.body.label();
        self.body.control([Control::Bind(again), Control::Rewind]);
        let zero = self.body.constant(self.width, 0);
        for &total in self.totals.iter().flatten() {
            self.body.assign(total, zero);
        }
        let unrolled = if self.tile.form.transposes() { self.spans[0].lanes() } else { UNROLLED };
        if unrolled > 1 {
            self.repeat(unrolled);
        }
        self.repeat(1);
        for row in 0..self.tile.rows {
            if row > 0 {
                self.body.control([Control::Move(self.result)]);
            }
            self.store(row);
        }
        self.body
            .control(self.left.iter().chain([&self.right, &self.result]).map(|&array| Control::NextRows(array, 1)));
        self.body.control([Control::CountDown { word: TILES_WORD as u32, by: 1, again }]);
    }

    /// A loop that takes `terms` at a time, for as long as there are that many.
    fn repeat(&mut self, terms: usize) {
        let (start, done, count) = (self.body.label(), self.body.label(), terms as u32);
        self.body.control([Control::JumpUnlessRoom(count, done), Control::Bind(start)]);
        if self.tile.form.transposes() {
            (0..self.spans.len()).for_each(|span| self.transposed_terms(span, terms));
        } else {
            (0..terms).for_each(|term| self.term(term));
        }
        self.body.control([Control::Advance(count), Control::JumpIfRoom(count, start), Control::Bind(done)]);
    }

    /// Adds one term to every total.
    fn term(&mut self, term: usize) {
        let right: Vectors = (0..self.spans.len()).map(|span| self.load(self.right, self.spans[span])).collect();
        for row in 0..self.tile.rows {
            let left = self.broadcast(row, term);
            for (span, &right) in right.iter().enumerate() {
                self.accumulate(self.totals[row][span], [left, right]);
            }
        }
        self.body.control([Control::Move(self.right)]);
        if self.tile.form == Form::LeftTransposed {
            self.body.control([Control::Move(self.left[0])]);
        }
    }

    /// Adds some terms to the totals of one span.
    fn transposed_terms(&mut self, span: usize, terms: usize) {
        let right = self.transposed(self.right, self.spans[span], terms);
        let dots = (self.tile.form == Form::Dots).then(|| self.transposed(self.left[0], self.spans[span], terms));
        for term in 0..terms {
            for row in 0..self.tile.rows {
                let left = dots.as_ref().map_or_else(|| self.broadcast(row, term), |left| left[term]);
                self.accumulate(self.totals[row][span], [left, right[term]]);
            }
        }
    }

    /// A vector across the span's columns for each term. There is one term, or one for each lane.
    fn transposed(&mut self, array: Array, span: Span, terms: usize) -> Vectors {
        let (body, width) = (&mut self.body, self.width);
        let down = |column| Access { skip: Skip::Columns(column as u8), ..Access::new(array, width, 0, terms) };
        let columns = span.columns().map(|column| body.elements(down(column))).collect();
        if terms > 1 {
            body.transpose(width, columns)
        } else {
            Vectors::from_slice(&[body.concatenate(width, columns, 1)])
        }
    }

    /// The left operand's factor for a row and a term of the iteration, in every lane.
    fn broadcast(&mut self, row: usize, term: usize) -> Virtual {
        let (array, offset) = if self.tile.form == Form::LeftTransposed { (0, row) } else { (row, term) };
        self.body.value(false, Some(Address::Broadcast(Access::new(self.left[array], self.width, offset as isize, 1))))
    }

    fn accumulate(&mut self, total: Virtual, [left, right]: [Virtual; 2]) {
        let sum = self.body.apply(Primitive::MultiplyAdd, self.width, &[left, right, total]);
        self.body.assign(total, sum);
    }

    fn load(&mut self, array: Array, span: Span) -> Virtual {
        let (body, width) = (&mut self.body, self.width);
        let pieces = span.starts().map(|start| body.elements(Access::new(array, width, start as isize, span.len)));
        let pieces = pieces.collect();
        body.concatenate(width, pieces, span.len)
    }

    fn store(&mut self, row: usize) {
        // Spans may overlap, so all are loaded before any is stored.
        if self.tile.adds {
            for span in 0..self.spans.len() {
                let (so_far, total) = (self.load(self.result, self.spans[span]), self.totals[row][span]);
                let sum = self.body.apply(Primitive::Add, self.width, &[total, so_far]);
                self.body.assign(total, sum);
            }
        }
        for (span, &total) in self.spans.iter().zip(&self.totals[row]) {
            for (position, start) in span.starts().enumerate() {
                let piece = self.body.extract(self.width, total, position * span.len, span.len);
                self.body.store(Access::new(self.result, self.width, start as isize, span.len), piece, false);
            }
        }
    }
}
