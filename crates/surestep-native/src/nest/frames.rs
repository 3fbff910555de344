//! The memory through which one thread calls a nest's code.

use std::ops::Range;

use super::Block;
use crate::codegen::Array;
use crate::codegen::nest::Arguments;
use crate::routine::Routine;

/// The words in a cache line, to which a frame is aligned.
const LINE: usize = 8;

/// One thread's working memory for one [`NestKernel`](super::NestKernel). It keeps the work on scalars for as long as
/// those stay the same. It grows when a variant is first used, and after that a run allocates nothing.
#[derive(Debug, Default)]
pub struct Frames(Vec<Stored>);

#[derive(Debug)]
struct Stored {
    variant: usize,
    /// With room to align the frame.
    words: Vec<u64>,
    /// Whether the scalars that it holds pass, once it holds any.
    scalars_pass: Option<bool>,
    /// The overlap that its edge tables are for, or 0.
    overlap: usize,
}

/// A frame whose scalars and uniform values are filled in.
pub(super) struct Frame<'a> {
    words: &'a mut [u64],
    routine: &'a Routine,
    arguments: Arguments,
    overlap: &'a mut usize,
}

impl Frames {
    /// `None` if the scalars raise the alarm.
    #[inline]
    pub(super) fn prepared<'a>(
        &'a mut self,
        variant: usize,
        routine: &'a Routine,
        arguments: Arguments,
        scalars: &[u64],
    ) -> Option<Frame<'a>> {
        let position = self.0.iter().position(|stored| stored.variant == variant).unwrap_or_else(|| {
            self.0.push(Stored {
                variant,
                words: vec![0; routine.workspace_words + LINE],
                scalars_pass: None,
                overlap: 0,
            });
            self.0.len() - 1
        });
        let Stored { words, scalars_pass, overlap, .. } = &mut self.0[position];
        let misaligned = words.as_ptr().addr().wrapping_neg() / 8 % LINE;
        let words = &mut words[misaligned..];
        for (word, &scalar) in words[..arguments.rows].iter_mut().zip(scalars) {
            if std::mem::replace(word, scalar) != scalar {
                *scalars_pass = None;
            }
        }
        scalars_pass.get_or_insert_with(|| routine.prepare(words)).then_some(Frame {
            words,
            routine,
            arguments,
            overlap,
        })
    }
}

impl Frame<'_> {
    /// Tells any folds how many columns the edge of a row repeats.
    #[inline]
    pub(super) fn set_overlap(&mut self, columns: usize) {
        let tables = &self.routine.layout.edge_tables;
        let overlap = tables.first().map_or(0, |table| table.overlap(columns));
        if overlap != 0 && overlap != *self.overlap {
            *self.overlap = overlap;
            tables.iter().for_each(|table| table.fill(self.words, overlap));
        }
    }

    /// Runs some rows of the block, and tells whether they raised no alarm.
    ///
    /// # Safety
    /// As for [`NestKernel::run`](super::NestKernel::run). The routine's variant suits the block, and `rows` is a
    /// positive multiple of those that it takes at once.
    #[inline]
    pub(super) unsafe fn call(&mut self, block: Block<'_>, rows: Range<usize>) -> bool {
        let streams = self.words[self.arguments.first_stream..].as_chunks_mut::<{ Array::WORDS }>().0;
        for (words, pointer) in streams.iter_mut().zip(block.streams) {
            let address = pointer.address.wrapping_offset(pointer.row_stride.wrapping_mul(rows.start as isize));
            *words = [address.expose_provenance() as u64, pointer.row_stride as u64, pointer.column_stride as u64];
        }
        self.words[self.arguments.rows] = rows.len() as u64;
        // SAFETY: the frame is prepared, and the caller vouches for the streams.
        unsafe { self.routine.enter(self.words, 0, block.columns) };
        self.words[self.arguments.rows] == 0
    }
}
