//! Keeps the columns that the edge of a row repeats out of a fold.
//!
//! With units of 8, the edge of a row of 13 is columns 5..13, and its first three lanes have been counted. They become
//! the identity, and are then rotated to the back, so that the lanes stand for columns 8..16 as a whole unit's would.

use surestep_pointwise::primitive::Width;

use super::combiner::Combiner;
use crate::codegen::invariants::fill_lanes;
use crate::codegen::{Address, Body, Target, Virtual};

/// Two vectors in the frame, for the folds of one width: the lanes to keep, and then the indices of the rotation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EdgeTable {
    word: usize,
    pub(super) width: Width,
    /// The columns in a unit.
    lanes: usize,
    /// [`Target::PERMUTED`].
    permuted: Width,
}

impl EdgeTable {
    /// The words from one vector to the next.
    const SPACING: usize = 8;

    pub(super) fn new<T: Target>(body: &mut Body<T>, width: Width, lanes: usize) -> Self {
        Self { word: body.reserve_words(2 * Self::SPACING), width, lanes, permuted: T::PERMUTED }
    }

    /// Whether the lanes are wide enough to be rotated. Narrower ones hold integers, whose order does not matter.
    pub(super) fn rotates(self) -> bool {
        self.width >= self.permuted
    }

    /// How many columns the edge of such a row repeats. It has no edge if that is 0.
    #[inline]
    pub(crate) fn overlap(self, columns: usize) -> usize {
        columns.wrapping_neg() & (self.lanes - 1)
    }

    pub(crate) fn fill(self, frame: &mut [u64], overlap: usize) {
        let words = (self.lanes * self.width.bytes()).div_ceil(8);
        fill_lanes(&mut frame[self.word..][..words], self.width, |lane| if lane < overlap { 0 } else { u64::MAX });
        if self.rotates() {
            let parts = self.width.bytes() / self.permuted.bytes();
            let index = |part: usize| ((part + overlap * parts) & (self.lanes * parts - 1)) as u64;
            fill_lanes(&mut frame[self.word + Self::SPACING..][..words], self.permuted, index);
        }
    }

    pub(super) fn without_overlap<T: Target>(self, body: &mut Body<T>, combiner: &Combiner, value: Virtual) -> Virtual {
        let [kept, indices] =
            [self.word, self.word + Self::SPACING].map(|word| body.value(false, Some(Address::Frame(8 * word as u32))));
        let value = combiner.keep(body, kept, value);
        if self.rotates() { T::permute(body, value, indices) } else { value }
    }
}
