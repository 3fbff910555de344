//! All that the graph and fusion know of the machine. None of it changes a result.

use crate::cost;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    /// A tile should have this many neighbouring elements, to read memory at full speed.
    pub(crate) shortest_run: usize,
    /// The most elements in the smallest tile of a loop, for speed.
    pub(crate) largest_tile: usize,
    /// The same where a larger tile would save memory.
    pub(crate) tile_limit: usize,
    /// A large loop keeps at least this many tiles, to share among its threads.
    pub(crate) fewest_tiles: usize,
    /// Another pass over this much data costs next to nothing.
    pub(crate) cache_bytes: usize,
    /// Starting a pass takes as long as this much arithmetic, in the units of [`cost`] for one element.
    pub(crate) pass_cost: f64,
    /// Trivial work is better done again than shared through a larger tile.
    pub(crate) prefers_small_tiles: bool,
    /// Its lanes are those of vectors, so short rows are better written out, and small tables transposed.
    pub(crate) has_vectors: bool,
    /// A matrix product or a scatter can share its tiles with other stages.
    pub(crate) fuses_products: bool,
}

impl Target {
    /// Each buffer of the largest tile takes a core's own cache.
    pub(crate) const CPU: Self = Self {
        shortest_run: 256,
        largest_tile: 128 << 10,
        tile_limit: usize::MAX,
        fewest_tiles: 8,
        cache_bytes: cost::INNER_CACHE_BYTES,
        pass_cost: 0.0,
        prefers_small_tiles: false,
        has_vectors: true,
        fuses_products: true,
    };

    /// A tile has to fit the shared memory of one block, and every pass costs a launch.
    pub(crate) const fn gpu(largest_tile: usize) -> Self {
        Self {
            shortest_run: 8,
            largest_tile,
            tile_limit: largest_tile,
            fewest_tiles: 64,
            cache_bytes: 0,
            pass_cost: 3e7,
            prefers_small_tiles: true,
            has_vectors: false,
            fuses_products: false,
        }
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::CPU
    }
}
