//! What the planner is asked to place.

use std::ops::Range;

use thiserror::Error;

/// A block of bytes that needs one fixed offset in the arena for as long as it lives.
///
/// ```
/// use surestep_liveness::{Buffer, Gap, pack};
///
/// let weights = Buffer::new(0..9, 4096).aligned(64).with_gap(Gap::idle(3..6));
/// let scratch = Buffer::new(3..6, 4096);
/// assert_eq!(pack(&[weights, scratch])?.peak(), 4096);
/// # Ok::<(), surestep_liveness::PackError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// When it lives. A buffer that ends at 5 does not meet one that starts at 5.
    pub live: Range<u64>,
    /// Its length in bytes. The arena reaches to `offset + size` even if gaps leave some of those bytes unused.
    pub size: u64,
    /// The offset is a multiple of this. Any positive number, not only a power of two.
    pub alignment: u64,
    /// The offset that it must have.
    pub pinned: Option<u64>,
    /// Its offset in an earlier packing. If the hints are a valid packing, the result is no larger than that one.
    pub hint: Option<u64>,
    /// Times within `live` at which others may use some or all of its bytes, in order and not overlapping.
    pub gaps: Vec<Gap>,
}

/// A time during which a [`Buffer`] needs only some of its bytes, or none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// When the gap applies.
    pub during: Range<u64>,
    /// The bytes that are still in use, counted from the buffer's offset.
    pub in_use: Range<u64>,
}

impl Gap {
    /// A gap in which the buffer needs none of its bytes.
    pub fn idle(during: Range<u64>) -> Self {
        Self { during, in_use: 0..0 }
    }
}

/// What makes a [`Buffer`] meaningless, whatever the capacity.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Defect {
    /// The lifetime ends before it starts.
    #[error("its lifetime is reversed: it starts at {} and is over by {}", .0.start, .0.end)]
    Reversed(Range<u64>),
    /// The alignment is zero.
    #[error("its alignment is 0; use 1 for none")]
    ZeroAlignment,
    /// The pinned offset breaks the buffer's own alignment.
    #[error("it is pinned at {offset}, which is not a multiple of its alignment {alignment}")]
    MisalignedPin {
        /// Where it is pinned.
        offset: u64,
        /// Its alignment.
        alignment: u64,
    },
    /// A gap is reversed, leaves the lifetime, or starts before the one ahead of it ends.
    #[error("its gap from {} is reversed, outside its lifetime, or not after the gap before it", .0.start)]
    MisplacedGap(Range<u64>),
    /// The bytes in use during a gap are reversed or reach past the size.
    #[error("a gap uses bytes {}:{}, which is not a range within its size", .0.start, .0.end)]
    MisplacedWindow(Range<u64>),
    /// With this buffer, the sizes, the alignment padding and the highest pin add up to more than 2⁶³ − 1.
    #[error("its size overflows: with it, sizes, padding and pinned offsets add up to more than 2^63 - 1 bytes")]
    Overflow,
}

impl Buffer {
    /// A buffer with no alignment, pin, hint or gaps.
    pub fn new(live: Range<u64>, size: u64) -> Self {
        Self { live, size, alignment: 1, pinned: None, hint: None, gaps: Vec::new() }
    }

    /// Sets the alignment.
    #[must_use]
    pub fn aligned(self, alignment: u64) -> Self {
        Self { alignment, ..self }
    }

    /// Fixes the offset.
    #[must_use]
    pub fn pinned_at(self, offset: u64) -> Self {
        Self { pinned: Some(offset), ..self }
    }

    /// Adds a gap after those that it has.
    #[must_use]
    pub fn with_gap(mut self, gap: Gap) -> Self {
        self.gaps.push(gap);
        self
    }

    /// The rectangles that it occupies, as times and bytes from its offset, in time order. None is empty.
    pub fn footprint(&self) -> impl Iterator<Item = (Range<u64>, Range<u64>)> {
        let mut resumed = self.live.start;
        let last_resumed = self.gaps.last().map_or(resumed, |gap| gap.during.end);
        let up_to_last_gap = self.gaps.iter().flat_map(move |gap| {
            let before = std::mem::replace(&mut resumed, gap.during.end)..gap.during.start;
            [(before, 0..self.size), (gap.during.clone(), gap.in_use.clone())]
        });
        let rest = (last_resumed..self.live.end, 0..self.size);
        up_to_last_gap.chain([rest]).filter(|(times, bytes)| !times.is_empty() && !bytes.is_empty())
    }

    pub(crate) fn validate(&self) -> Result<(), Defect> {
        if self.live.start > self.live.end {
            return Err(Defect::Reversed(self.live.clone()));
        }
        if self.alignment == 0 {
            return Err(Defect::ZeroAlignment);
        }
        if let Some(offset) = self.pinned.filter(|offset| offset % self.alignment != 0) {
            return Err(Defect::MisalignedPin { offset, alignment: self.alignment });
        }
        let mut resumed = self.live.start;
        for Gap { during, in_use } in &self.gaps {
            if ![resumed, during.start, during.end, self.live.end].is_sorted() {
                return Err(Defect::MisplacedGap(during.clone()));
            }
            if ![in_use.start, in_use.end, self.size].is_sorted() {
                return Err(Defect::MisplacedWindow(in_use.clone()));
            }
            resumed = during.end;
        }
        Ok(())
    }
}
