//! Buffers in the form that the planners share: checked, and with time cut into sections.
//!
//! A section is a largest set of rectangles that are live together. Two rectangles meet in time exactly when they share
//! a section, and there are no more sections than rectangles.

use std::collections::BinaryHeap;
use std::ops::Range;

use num_integer::Integer;

use super::error::PackError;
use crate::{Buffer, Defect};

/// The bound on every address, which leaves room to add any two.
pub(super) const MAX_BYTES: u64 = i64::MAX as u64;

/// A rectangle of sections and of bytes, both half-open.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) low: u64,
    /// Rounded up over padding that no other buffer could start in.
    pub(super) high: u64,
    /// How much the rounding added.
    pub(super) padding: u64,
}

impl Piece {
    pub(super) fn sections(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// One buffer. Items and buffers have the same indices.
#[derive(Clone, Debug)]
pub(super) struct Item {
    /// The sections from its first piece to its last, empty if it has none.
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) size: u64,
    /// 1 where stacking the rounded pieces aligns it anyway.
    pub(super) alignment: u64,
    pub(super) pinned: Option<u64>,
    pieces: Range<u32>,
}

pub(super) struct Problem {
    pub(super) items: Vec<Item>,
    pub(super) pieces: Vec<Piece>,
    /// The pinned items by rising offset, the order in which an `Occupancy` takes them without moving any.
    pins: Vec<u32>,
    /// The height of each section's pieces.
    pub(super) loads: Vec<u64>,
    /// A time at which all of each section's pieces are live.
    pub(super) times: Vec<u64>,
    /// Divides every offset, and both address bounds of every piece.
    pub(super) grain: u64,
}

#[inline]
pub(super) fn align_up(offset: u64, alignment: u64) -> u64 {
    let mask = alignment - 1;
    if alignment & mask == 0 { (offset + mask) & !mask } else { offset.next_multiple_of(alignment) }
}

impl Problem {
    pub(super) fn new(buffers: &[Buffer]) -> Result<Self, PackError> {
        validate(buffers)?;
        let mut items = Vec::with_capacity(buffers.len());
        let mut pieces = Vec::with_capacity(buffers.len());
        let (mut starts, mut ends) = (Vec::with_capacity(buffers.len()), Vec::with_capacity(buffers.len()));
        let mut grain = 0;
        for buffer in buffers {
            let first = pieces.len() as u32;
            buffer.footprint().for_each(|(times, bytes)| {
                starts.push((times.start, pieces.len() as u32));
                ends.push((times.end, pieces.len() as u32));
                pieces.push(Piece { start: 0, end: 0, low: bytes.start, high: bytes.end, padding: 0 });
                if grain != 1 {
                    grain = buffer.alignment.gcd(&grain).gcd(&bytes.start);
                }
            });
            let &Buffer { size, alignment, pinned, .. } = buffer;
            items.push(Item { start: 0, end: 0, size, alignment, pinned, pieces: first..pieces.len() as u32 });
        }
        let grain = grain.max(1);
        for piece in &mut pieces {
            piece.padding = align_up(piece.high, grain) - piece.high;
            piece.high += piece.padding;
        }
        let (loads, times) = cut_into_sections(&mut pieces, starts, ends);
        for item in items.iter_mut().filter(|item| !item.pieces.is_empty()) {
            item.start = pieces[item.pieces.start as usize].start;
            item.end = pieces[item.pieces.end as usize - 1].end;
            if item.alignment == grain {
                item.alignment = 1;
            }
        }
        let mut pins = Vec::from_iter((0..items.len() as u32).filter(|&index| items[index as usize].pinned.is_some()));
        pins.sort_by_key(|&index| items[index as usize].pinned);
        Ok(Self { items, pieces, pins, loads, times, grain })
    }

    pub(super) fn sections(&self) -> usize {
        self.loads.len()
    }

    #[inline]
    pub(super) fn pieces_of(&self, item: &Item) -> &[Piece] {
        &self.pieces[item.pieces.start as usize..item.pieces.end as usize]
    }

    /// The least common multiple of the alignments, unless it overflows.
    pub(super) fn common_alignment(&self) -> Option<u64> {
        let mut alignments = self.items.iter().map(|item| item.alignment).filter(|&alignment| alignment > 1);
        alignments.try_fold(self.grain, |common, alignment| (common / common.gcd(&alignment)).checked_mul(alignment))
    }

    pub(super) fn pinned(&self) -> impl Iterator<Item = usize> {
        self.pins.iter().map(|&index| index as usize)
    }

    /// The pins, and 0 for every other item.
    pub(super) fn pinned_offsets(&self) -> Vec<u64> {
        self.items.iter().map(|item| item.pinned.unwrap_or(0)).collect()
    }

    /// The items whose offsets are to be chosen.
    pub(super) fn movable(&self) -> impl Iterator<Item = u32> {
        let movable = |item: &Item| item.pinned.is_none() && !item.pieces.is_empty();
        (0..).zip(&self.items).filter(move |(_, item)| movable(item)).map(|(index, _)| index)
    }

    /// A time at which two items use the same byte.
    pub(super) fn meeting(&self, first: usize, second: usize, offsets: &[u64]) -> Option<u64> {
        let bytes = |index: usize, piece: &Piece| offsets[index] + piece.low..offsets[index] + piece.high;
        let others = self.pieces_of(&self.items[second]);
        self.pieces_of(&self.items[first]).iter().find_map(|one| {
            let later = &others[others.partition_point(|other| other.end <= one.start)..];
            let other = later.iter().take_while(|other| other.start < one.end).find(|other| {
                let (own, taken) = (bytes(first, one), bytes(second, other));
                own.start < taken.end && taken.start < own.end
            })?;
            Some(self.times[one.start.max(other.start) as usize])
        })
    }

    /// The item that reaches highest even at its lowest offset, and how high that is.
    pub(super) fn tallest(&self) -> (usize, u64) {
        let ends = self.items.iter().map(|item| item.pinned.unwrap_or(0) + item.size);
        ends.enumerate().max_by_key(|&(_, end)| end).unwrap_or_default()
    }

    /// The time at which the most bytes are needed, and how many.
    pub(super) fn heaviest(&self) -> (u64, u64) {
        // Whichever piece is on top needs no padding, so only a section within a grain of the highest load can win.
        let highest = self.loads.iter().copied().max().unwrap_or(0);
        let mut padded: Vec<_> = self.pieces.iter().filter(|piece| piece.padding > 0).collect();
        padded.sort_unstable_by_key(|piece| piece.start);
        let (mut padded, mut live) = (padded.into_iter().peekable(), BinaryHeap::new());
        let mut heaviest = (0, 0);
        for (section, &load) in (0..).zip(&self.loads).filter(|&(_, load)| highest - load < self.grain) {
            while let Some(piece) = padded.next_if(|piece| piece.start <= section) {
                live.push((piece.padding, piece.end));
            }
            while live.peek().is_some_and(|&(_, end)| end <= section) {
                live.pop();
            }
            let needed = load - live.peek().map_or(0, |&(padding, _)| padding);
            if needed > heaviest.1 {
                heaviest = (self.times[section as usize], needed);
            }
        }
        heaviest
    }

    pub(super) fn lower_bound(&self) -> u64 {
        self.heaviest().1.max(self.tallest().1)
    }

    pub(super) fn peak(&self, offsets: &[u64]) -> u64 {
        self.items.iter().zip(offsets).map(|(item, offset)| offset + item.size).max().unwrap_or(0)
    }
}

fn validate(buffers: &[Buffer]) -> Result<(), PackError> {
    let (mut stacked, mut highest_pin, mut pieces) = (0u128, 0, 0);
    for (index, buffer) in buffers.iter().enumerate() {
        buffer.validate().map_err(|defect| PackError::Invalid { buffer: index, defect })?;
        stacked += u128::from(buffer.size) + u128::from(buffer.alignment - 1);
        highest_pin = highest_pin.max(buffer.pinned.unwrap_or(0));
        if stacked + u128::from(highest_pin) > u128::from(MAX_BYTES) {
            return Err(PackError::Invalid { buffer: index, defect: Defect::Overflow });
        }
        pieces += 1 + 2 * buffer.gaps.len();
    }
    if pieces > i32::MAX as usize { Err(PackError::TooMany) } else { Ok(()) }
}

/// Numbers the pieces' sections from their `(time, piece)` edges, and gives each section's load and time.
fn cut_into_sections(
    pieces: &mut [Piece],
    mut starts: Vec<(u64, u32)>,
    mut ends: Vec<(u64, u32)>,
) -> (Vec<u64>, Vec<u64>) {
    starts.sort_unstable_by_key(|&(time, _)| time);
    ends.sort_unstable_by_key(|&(time, _)| time);
    let (mut loads, mut times) = (Vec::with_capacity(pieces.len()), Vec::with_capacity(pieces.len()));
    let (mut load, mut starts) = (0, starts.into_iter().peekable());
    for (end, ending) in ends {
        let mut latest_start = None;
        while let Some((start, starting)) = starts.next_if(|&(start, _)| start < end) {
            let piece = &mut pieces[starting as usize];
            piece.start = loads.len() as u32;
            load += piece.high - piece.low;
            latest_start = Some(start);
        }
        if let Some(time) = latest_start {
            loads.push(load);
            times.push(time);
        }
        let piece = &mut pieces[ending as usize];
        piece.end = loads.len() as u32;
        load -= piece.high - piece.low;
    }
    (loads, times)
}
