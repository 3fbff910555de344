//! The functions for the tiles of a product, each compiled when it is first needed.

use std::sync::OnceLock;

use surestep_fork::get_or_init;
use surestep_pointwise::primitive::Width;

use super::Matrices;
use crate::codegen::Array;
use crate::codegen::product::{
    AHEAD_WORDS, Form, LEFT_WORD, MOST_ROWS, MOST_VECTORS, Mode, RESULT_WORD, RIGHT_WORD, SUM_WORDS, TILES_WORD, Tile,
};
use crate::pages::Pages;
use crate::routine::call;
use crate::{CompileError, Isa, assembly};

/// In the widest vectors of float32.
const MOST_COLUMNS: usize = 16 * MOST_VECTORS;
/// Room for the arguments, and to spill two squares of the widest vectors.
const FRAME_WORDS: usize = 328;

/// The memory through which a tile's function is called.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Frame([u64; FRAME_WORDS]);

impl Default for Frame {
    fn default() -> Self {
        Self([0; FRAME_WORDS])
    }
}

impl Frame {
    #[inline]
    pub(super) fn clear_sum(&mut self) {
        self.0[SUM_WORDS].fill(0);
    }

    /// Whether the sum of all that tiles have stored since is finite.
    #[inline]
    pub(super) fn is_sum_finite(&self, width: Width) -> bool {
        // One more in an exponent of all ones carries into the sign.
        let (exponents, signs) = (width.repeat(width.exponent_bits()), width.repeat(width.sign_bit()));
        let ones = signs - exponents;
        self.0[SUM_WORDS].iter().fold(0, |carries, word| carries | ((word & exponents) + ones)) & signs == 0
    }
}

/// Tiles of one shape, one after another. The batch stride of each operand leads from one to the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiles {
    pub(super) tile: Tile,
    /// At least 1.
    pub(super) count: usize,
    /// The terms in each element.
    pub(super) depth: usize,
    /// For [`Form::Dots`], it has a row for each column of the tile.
    pub(super) left: Matrices,
    pub(super) right: Matrices,
    pub(super) result: Matrices,
}

/// A function for each number of columns.
type ByColumns = Box<[OnceLock<Box<Pages>>]>;

#[derive(Debug)]
pub(super) struct TileFunctions {
    isa: Isa,
    width: Width,
    /// By form, rows, mode, and whether they prefetch.
    functions: [[[[OnceLock<ByColumns>; 2]; Mode::COUNT]; MOST_ROWS]; Form::ALL.len()],
}

impl TileFunctions {
    pub(super) fn new(isa: Isa, width: Width) -> Self {
        Self { isa, width, functions: Default::default() }
    }

    #[inline]
    pub(super) fn get(&self, tile: Tile) -> Result<&Pages, CompileError> {
        let by_columns =
            &self.functions[tile.form as usize][tile.rows - 1][tile.mode as usize][usize::from(tile.prefetches)];
        let cell = &get_or_init(by_columns, || (0..MOST_COLUMNS).map(|_| OnceLock::new()).collect())[tile.columns - 1];
        match cell.get() {
            Some(pages) => Ok(pages),
            None => self.compile(tile).map(|pages| &**get_or_init(cell, || pages)),
        }
    }

    #[cold]
    fn compile(&self, tile: Tile) -> Result<Box<Pages>, CompileError> {
        let code = assembly::generate_tile(tile, self.width, self.isa)?;
        assert!(code.frame_words <= FRAME_WORDS, "{tile:?} spills {} words", code.frame_words);
        Ok(Box::new(Pages::new(&code.constants, &code.output.code)?))
    }

    /// # Safety
    /// This CPU has the instruction set. The operands lie as the form says and can be read, the result can be written,
    /// and it can be read unless the tile only stores. Nothing else uses the result meanwhile.
    #[inline]
    pub(super) unsafe fn run(&self, tiles: &Tiles, Frame(frame): &mut Frame) -> Result<(), CompileError> {
        let &Tiles { tile, count, depth, left, right, result } = tiles;
        let pages = self.get(tile)?;
        // An address that `moves` by its stride during a tile has that much less to go to the next.
        let mut set = |word: usize, matrices: Matrices, stride: isize, moves: usize| {
            let rest = matrices.batch_stride.wrapping_sub(stride.wrapping_mul(moves as isize));
            let words = [matrices.address.expose_provenance() as u64, rest as u64, stride as u64];
            frame[word..][..Array::WORDS].copy_from_slice(&words);
        };
        if tile.form == Form::LeftTransposed {
            set(LEFT_WORD, left, left.column_stride, depth);
        } else {
            (0..tile.rows).for_each(|row| set(LEFT_WORD + row * Array::WORDS, left.at(0, row, 0), left.row_stride, 0));
        }
        if tile.form.transposes() {
            set(RIGHT_WORD, right, right.column_stride, 0);
        } else {
            set(RIGHT_WORD, right, right.row_stride, depth);
        }
        set(RESULT_WORD, result, result.row_stride, tile.rows - 1);
        if tile.prefetches && tile.form.transposes() {
            set(AHEAD_WORDS[0], right.at(0, 0, tile.columns), 0, 0);
            set(AHEAD_WORDS[1], left.at(0, tile.columns, 0), 0, 0);
        } else if tile.prefetches {
            // Tiles that share their rows each ask for two more of those below.
            let batch_stride = if left.batch_stride == 0 { left.row_stride.wrapping_mul(2) } else { left.batch_stride };
            for (row, word) in (tile.rows..).zip(AHEAD_WORDS) {
                set(word, Matrices { batch_stride, ..left.at(0, row, 0) }, 0, 0);
            }
        }
        frame[TILES_WORD] = count as u64;
        // SAFETY: the frame is aligned, large enough and filled in, and the caller vouches for the addresses in it.
        unsafe { call(pages, frame, 0, depth) };
        Ok(())
    }
}
