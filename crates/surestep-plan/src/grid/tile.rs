//! Chooses the lengths of a kernel's tiles, so that each gives one block of threads enough to do.
//!
//! A thread should have several loads in flight, but a small kernel is better spread over many blocks.

use surestep_ir::{BLOCK, Shape, count};

use super::layout::chain_threads;
use super::{Gpu, WARP};
use crate::kernel::Draft;
use crate::loops::Source;
use crate::region;
use crate::tile::{Footprint, FootprintKind, Tiler};

/// What each thread should load from each large array.
const THREAD_BYTES: usize = 32;
/// The most elements for one thread where that is wanted for memory's sake.
const MOST_STREAMED: usize = 16;
/// The elements for one thread in a kernel that folds or has halos.
const MOST_ELEMENTS: usize = 32;
/// A run of this many bytes is a whole line of the cache.
const LINE_BYTES: usize = 128;

pub(super) struct Tile {
    pub(super) lengths: Shape,
    /// The axis along which one tile is best followed by the next.
    pub(super) innermost: Option<usize>,
    /// The bytes in the widest element of the kernel's large arrays.
    pub(super) width: usize,
}

pub(super) fn choose(draft: &Draft<'_>, footprints: &[Footprint], gpu: &Gpu) -> Tile {
    let extents = &draft.group.extents[..];
    let chooser = Chooser::new(draft, footprints, gpu);
    let mut tile = draft.group.least_tile(draft.group.cuts);
    while let Some(axis) = chooser.next_axis(&tile) {
        let mut grown = tile.clone();
        grown[axis] = extents[axis].min(2 * tile[axis]);
        if !chooser.is_better(&tile, &grown) {
            break;
        }
        tile = grown;
    }
    let innermost = chooser.shortest_run(&tile).map(|(_, axis)| axis);
    Tile { lengths: tile, innermost, width: chooser.width }
}

struct Chooser<'a> {
    draft: &'a Draft<'a>,
    gpu: &'a Gpu,
    tiler: Tiler<'a>,
    /// Those in device memory that have most of its traffic.
    large: Vec<&'a Footprint>,
    /// The bytes in the widest of their elements.
    width: usize,
    /// For each of the kernel's axes, how many elements a tile computes beyond its own.
    halos: Shape,
    folds: bool,
}

impl<'a> Chooser<'a> {
    fn new(draft: &'a Draft<'a>, footprints: &'a [Footprint], gpu: &'a Gpu) -> Self {
        let extents = &draft.group.extents[..];
        let elements = |footprint: &Footprint| footprint.bytes(extents) / footprint.width;
        let is_in_memory = |own: &&Footprint| matches!(own.kind, FootprintKind::Passing | FootprintKind::Revisited);
        let mut large: Vec<_> = footprints.iter().filter(is_in_memory).collect();
        let largest = large.iter().map(|own| elements(own)).max().unwrap_or(0);
        large.retain(|own| elements(own) >= largest / 4);

        let mut halos = Shape::from_elem(0, extents.len());
        for span in draft.sources.iter().flat_map(|source| &source.region).filter(|span| span.step != 0) {
            halos[span.axis] = halos[span.axis].max(span.halo());
        }
        Self {
            draft,
            gpu,
            tiler: Tiler { extents, footprints, total_ns: 0.0, scratch_limit: gpu.shared_bytes },
            width: large.iter().map(|own| own.width).max().unwrap_or(1),
            large,
            halos,
            folds: draft.sources.iter().any(|source| source.folded_axis.is_some()),
        }
    }

    fn shortest_run(&self, tile: &[usize]) -> Option<(usize, usize)> {
        self.large.iter().filter_map(|footprint| footprint.run(tile, self.tiler.extents)).min()
    }

    fn next_axis(&self, tile: &[usize]) -> Option<usize> {
        let extents = self.tiler.extents;
        let open = || (0..tile.len()).filter(|&axis| tile[axis] < extents[axis]);
        let Some((run, along)) = self.shortest_run(tile) else { return open().next_back() };
        if run < LINE_BYTES {
            return Some(along);
        }
        let wasted = |&axis: &usize| ((self.halos[axis] << 16) / tile[axis], axis == along);
        if let Some(axis) = open().filter(|&axis| self.halos[axis] > 0).max_by_key(wasted) {
            return Some(axis);
        }
        // Past one element for each thread, more rows let it use what they share. A short row is better whole than ragged.
        let is_long = run >= self.gpu.threads * self.width && extents[along] > 4 * tile[along];
        open().rfind(|&axis| is_long && axis != along).or(Some(along))
    }

    fn is_better(&self, tile: &[usize], grown: &[usize]) -> bool {
        let Gpu { threads, shared_bytes, blocks } = *self.gpu;
        let kept = |tile| self.tiler.peak_bytes(tile, |kind| kind == FootprintKind::Computed);
        // Several blocks should fit a processor.
        if kept(grown) > kept(tile).max(2 * shared_bytes / 3) {
            return false;
        }
        let tiles: Shape = self.tiler.extents.iter().zip(grown).map(|(extent, &len)| extent.div_ceil(len)).collect();
        let is_small = count(&tiles) < blocks;
        let has_halos = self.halos.iter().any(|&halo| halo > 0);
        match (self.folds, is_small) {
            (true, true) => self.threads(grown, 1 + MOST_ELEMENTS / 4) <= 2 * WARP,
            (true, false) => self.threads(grown, MOST_ELEMENTS) <= threads / 2,
            (false, true) => count(grown) <= threads && self.threads(grown, MOST_ELEMENTS) <= threads,
            (false, false) if has_halos => self.threads(grown, MOST_ELEMENTS) <= threads,
            (false, false) => self.threads(grown, MOST_STREAMED.min(THREAD_BYTES / self.width)) <= threads,
        }
    }

    /// The threads that the largest stage has work for, if each takes this many elements or else whole chains of a fold.
    fn threads(&self, tile: &[usize], elements: usize) -> usize {
        let of_source = |source: &Source| {
            let (stage, shape) = (self.draft.stages[source.stage], region::shape(&source.region, tile));
            match source.folded_axis {
                Some(axis) => {
                    count(&shape) / shape[axis] * shape[axis].div_ceil(BLOCK) * chain_threads(stage, self.width)
                }
                None => count(&shape).div_ceil(elements),
            }
        };
        self.draft.sources.iter().map(of_source).max().unwrap_or(0)
    }
}
