//! Chooses the tiles of a kernel that multiplies matrices.
//!
//! Each tile reads a band of both operands, so smaller tiles read them more often. A tile starts as large as it can be,
//! and is cut along whichever axis adds the least of that, until its results fit the cache and every thread has work.

use surestep_ir::{Shape, count};
use surestep_pointwise::product::{COLUMN_MULTIPLE, ROW_MULTIPLE};

use crate::tile::{FootprintKind, Tiler};

/// What a tile keeps between its stages should leave room in a core's own cache for the packed operands.
const RESULT_BYTES: usize = 512 << 10;
/// Tiles outgrow that cache rather than spend more than this share of their time on reading operands again.
const MOST_REREADING: f64 = 0.05;
/// How fast the left operand is read where it lies, and the right one is packed.
const LEFT_BYTES_PER_NS: f64 = 120.0;
const RIGHT_BYTES_PER_NS: f64 = 25.0;
/// Less work than this is not worth a thread.
const SHORTEST_SHARE_NS: f64 = 4000.0;

impl Tiler<'_> {
    /// The lengths of a tile, which are multiples of the `least` unless they are whole.
    pub(crate) fn cut_for_products(&self, least: &[usize], threads: usize) -> Shape {
        let threads = threads.min((self.total_ns / SHORTEST_SHARE_NS) as usize).max(1);
        let (mut tile, once_ns) = (Shape::from(self.extents), self.reading_ns(self.extents));
        loop {
            let halves = (0..tile.len()).filter_map(|axis| self.halved(&tile, axis, least[axis]));
            let Some(smaller) = halves.min_by(|a, b| self.reading_ns(a).total_cmp(&self.reading_ns(b))) else {
                return tile;
            };
            let is_cheap = self.reading_ns(&smaller) - once_ns <= MOST_REREADING * self.total_ns;
            let tiles = self.tiles(&tile);
            // With few tiles, each thread needs the same number.
            let leaves_threads_idle = tiles < 8 * threads && !tiles.is_multiple_of(threads);
            let outgrows_cache = self.kept_bytes(&tile) > RESULT_BYTES;
            if !(tiles < threads
                || is_cheap && (outgrows_cache || leaves_threads_idle)
                || self.scratch_bytes(&tile) > self.scratch_limit)
            {
                return tile;
            }
            tile = smaller;
        }
    }

    /// `None` if the axis cannot be any shorter.
    fn halved(&self, tile: &[usize], axis: usize, least: usize) -> Option<Shape> {
        let follows = |kind| self.footprints.iter().any(|own| own.kind == kind && own.follows(axis));
        let preferred = match (follows(FootprintKind::LeftFactor), follows(FootprintKind::RightFactor)) {
            (true, false) => ROW_MULTIPLE,
            (false, true) => COLUMN_MULTIPLE,
            _ => 1,
        };
        let half = tile[axis].div_ceil(2);
        // Rounding up must not leave the last tile much shorter than the others.
        let len = half.next_multiple_of(if least == 1 && half >= 4 * preferred {
            preferred
        } else {
            least.max(preferred.min(half).min(16))
        });
        let mut halved = Shape::from(tile);
        halved[axis] = len;
        (len < tile[axis]).then_some(halved)
    }

    fn tiles(&self, tile: &[usize]) -> usize {
        count(&self.extents.iter().zip(tile).map(|(extent, &len)| extent.div_ceil(len)).collect::<Shape>())
    }

    /// The time that all tiles take to read their operands.
    fn reading_ns(&self, tile: &[usize]) -> f64 {
        let mut total = 0.0;
        for footprint in self.footprints {
            let bytes_per_ns = match footprint.kind {
                FootprintKind::LeftFactor => LEFT_BYTES_PER_NS,
                FootprintKind::RightFactor => RIGHT_BYTES_PER_NS,
                _ => continue,
            };
            let repeats = (0..tile.len())
                .filter(|&axis| !footprint.follows(axis))
                .map(|axis| self.extents[axis].div_ceil(tile[axis]));
            total += footprint.bytes(self.extents) as f64 * repeats.product::<usize>() as f64 / bytes_per_ns;
        }
        total
    }
}
