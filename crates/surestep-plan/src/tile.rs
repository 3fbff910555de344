//! Chooses the lengths of a kernel's tiles.
//!
//! A tile starts as small as it can be, and is doubled along whichever axis lengthens the shortest contiguous run in any
//! of its large arrays. That gives whole rows for row-major data, and squares where some of it is transposed.

use std::ops::Range;

use surestep_ir::{Shape, count};

use crate::cost::LANES;
use crate::region::{self, Region};

/// Shorter runs waste the hardware's prefetch, so tiles outgrow their share of the cache to have this many bytes.
const SHORTEST_RUN: usize = 2 << 10;
/// Longer runs than this gain nothing in memory.
const LONG_RUN: usize = 8 << 10;
/// The same for a run that is one call of a source or a sink.
const LONG_STREAMED_RUN: usize = 128 << 10;
/// Scattered writes cost a file system far more than scattered reads. So once both have [`SHORTEST_RUN`], writes grow
/// until they are this many times as long.
const WRITE_WEIGHT: usize = 64;
/// A tile that takes the first of these mostly hides the calls that start it, and one that takes the second does so even
/// with dozens of scalars.
const LONG_TILE_NS: [f64; 2] = [4000.0, 16000.0];
/// Between those, a kernel keeps this many tiles for its threads to share.
const ENOUGH_TILES: f64 = 16.0;
/// What several stages share should stay in the innermost cache, or nearly.
const SHARED_BYTES: usize = 64 << 10;
/// Squares and halos waste less the larger they are, so they take much of the next one.
const SQUARE_BYTES: usize = 512 << 10;
/// A tile as long as its halo, which doubles the work, is as bad as a run of this many bytes.
const RUN_WORTH_A_HALO: usize = 512;

/// A region of some array that a tile touches.
pub(crate) struct Footprint {
    pub(crate) region: Region,
    /// Its axes from the slowest to the fastest.
    pub(crate) order: Shape,
    /// The bytes for each element.
    pub(crate) width: usize,
    pub(crate) kind: FootprintKind,
    /// The stages from the first that touches it to the last.
    pub(crate) stages: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FootprintKind {
    /// In an array that all tiles share. Only one stage touches it.
    Passing,
    /// The same, but a later stage comes back to it.
    Revisited,
    /// In scratch space, and computed.
    Computed,
    /// The chains of a fold, in scratch space. Few of them are in use at a time.
    Chains,
    /// In scratch space, and copied from a streamed array.
    ReadWindow,
    /// In scratch space, and copied to one.
    WrittenWindow,
    /// What a matrix product reads of its left operand, wherever that is.
    LeftFactor,
    /// The same of its right operand.
    RightFactor,
}

pub(crate) struct Tiler<'a> {
    pub(crate) extents: &'a [usize],
    pub(crate) footprints: &'a [Footprint],
    /// A rough time for the whole kernel.
    pub(crate) total_ns: f64,
    /// The most scratch space that a tile should take.
    pub(crate) scratch_limit: usize,
}

impl Footprint {
    /// Whether it moves with one of the kernel's axes.
    pub(crate) fn follows(&self, axis: usize) -> bool {
        self.region.iter().any(|span| span.step != 0 && span.axis == axis)
    }

    pub(crate) fn bytes(&self, tile: &[usize]) -> usize {
        count(&region::shape(&self.region, tile)).saturating_mul(self.width)
    }

    /// The bytes in one run, and the kernel's axis that would lengthen it. `None` if the tile has it all.
    pub(crate) fn run(&self, tile: &[usize], extents: &[usize]) -> Option<(usize, usize)> {
        let mut bytes = self.width;
        for span in self.order.iter().rev().map(|&axis| self.region[axis]) {
            bytes = bytes.saturating_mul(span.len(tile));
            if span.step != 0 && tile[span.axis] < extents[span.axis] {
                return Some((bytes, span.axis));
            }
        }
        None
    }

    /// For each halo that is computed again by the next tile, the run that is as bad, and the kernel's axis.
    fn halos(&self, tile: &[usize], extents: &[usize]) -> impl Iterator<Item = (usize, usize)> {
        let spans = self.region.iter().filter(move |span| {
            self.kind == FootprintKind::Computed
                && span.step != 0
                && span.halo() > 0
                && tile[span.axis] < extents[span.axis]
        });
        spans.map(|span| (RUN_WORTH_A_HALO * tile[span.axis] / span.halo(), span.axis))
    }
}

impl Tiler<'_> {
    /// The most bytes of these kinds that are in use at any one stage of a tile.
    pub(crate) fn peak_bytes(&self, tile: &[usize], counts: impl Fn(FootprintKind) -> bool) -> usize {
        let mut changes = Vec::new();
        for footprint in self.footprints.iter().filter(|footprint| counts(footprint.kind)) {
            let bytes = footprint.bytes(tile) as i128;
            changes.extend([(footprint.stages.start, bytes), (footprint.stages.end, -bytes)]);
        }
        changes.sort_unstable();
        let (mut in_use, mut peak) = (0, 0);
        for (_, change) in changes {
            in_use += change;
            peak = peak.max(in_use);
        }
        peak.try_into().unwrap_or(usize::MAX)
    }

    /// What one stage leaves for another.
    pub(crate) fn kept_bytes(&self, tile: &[usize]) -> usize {
        self.peak_bytes(tile, |kind| matches!(kind, FootprintKind::Revisited | FootprintKind::Computed))
    }

    pub(crate) fn scratch_bytes(&self, tile: &[usize]) -> usize {
        use FootprintKind::*;
        self.peak_bytes(tile, |kind| matches!(kind, Computed | Chains | ReadWindow | WrittenWindow))
    }

    /// The lengths of a tile, from those of the smallest, and the axis along which one tile is best followed by the next.
    pub(crate) fn grow(&self, mut tile: Shape) -> (Shape, Option<usize>) {
        use FootprintKind::*;
        let Self { extents, footprints, .. } = *self;
        let largest = footprints.iter().map(|footprint| footprint.bytes(extents) / footprint.width).max().unwrap_or(0);
        let mut large: Vec<_> = footprints.iter().filter(|own| own.bytes(extents) / own.width >= largest / 4).collect();
        let is_shared = |footprint: &&Footprint| !matches!(footprint.kind, Computed | Chains);
        if large.iter().any(is_shared) {
            large.retain(is_shared);
        }
        let is_streamed = footprints.iter().any(|footprint| matches!(footprint.kind, ReadWindow | WrittenWindow));
        // Streamed runs are longer, but a halo is no worse for that.
        let halo_weight = if is_streamed { LONG_STREAMED_RUN / LONG_RUN } else { 1 };
        let mut fastest = large.iter().filter_map(|footprint| Some(footprint.run(&tile, extents)?.1));
        let is_square = fastest.next().is_some_and(|first| fastest.any(|other| other != first));
        let has_halo = footprints.iter().any(|footprint| footprint.halos(&tile, extents).next().is_some());
        let cache_limit = if is_square || has_halo { SQUARE_BYTES } else { SHARED_BYTES };
        let long_ns = (self.total_ns / ENOUGH_TILES).clamp(LONG_TILE_NS[0], LONG_TILE_NS[1]);
        loop {
            let runs = large.iter().filter_map(|footprint| {
                let (run, axis) = footprint.run(&tile, extents)?;
                let competes_with_reads = is_square && footprint.kind == WrittenWindow;
                Some((
                    if competes_with_reads { (run / WRITE_WEIGHT).max(run.min(SHORTEST_RUN - 1)) } else { run },
                    axis,
                ))
            });
            let halos = footprints.iter().flat_map(|footprint| footprint.halos(&tile, extents));
            let halos = halos.map(|(run, axis)| (run.saturating_mul(halo_weight), axis));
            let Some((run, axis)) = runs.chain(halos).min() else { return (tile, None) };
            let mut grown = tile.clone();
            // A short axis is taken whole, which keeps the ragged axes few.
            grown[axis] = if extents[axis] <= LANES { extents[axis] } else { extents[axis].min(2 * tile[axis]) };
            let is_enough = if is_streamed {
                run >= LONG_STREAMED_RUN
            } else {
                let share = count(&tile) as f64 / count(extents) as f64;
                let outgrows_cache = self
                    .peak_bytes(&grown, |kind| matches!(kind, Revisited | Computed) || kind == Passing && is_square)
                    > cache_limit;
                run >= LONG_RUN && share * self.total_ns >= long_ns
                    || outgrows_cache && (run >= SHORTEST_RUN || is_square || has_halo)
            };
            if is_enough || self.scratch_bytes(&grown) > self.scratch_limit.max(self.scratch_bytes(&tile)) {
                return (tile, Some(axis));
            }
            tile = grown;
        }
    }
}
