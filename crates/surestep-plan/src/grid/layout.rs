//! The box that a cell has in each tile, and how the threads of a block share it.

use std::ops::Range;

use surestep_ir::{BLOCK, CHAINS, Shape, Strides, count};

use super::{Axis, Guard, WARP};
use crate::fuse::Stage;
use crate::loops::{Frame, Source};
use crate::region::{Region, Span};

/// Memory is read in pieces of this many bytes.
const SECTOR_BYTES: usize = 32;
/// Neighbouring threads gain nothing from addresses that are further apart.
const LINE_BYTES: usize = 128;
/// With fewer threads than this in a whole fold, it matters more to have many than to read whole sectors.
const FEW_THREADS: usize = 16 << 10;

/// How many threads share the chains of one block of a stage's fold.
pub(super) fn chain_threads(stage: &Stage, width: usize) -> usize {
    let axis = stage.folded_axis.expect("the stage folds");
    let len = stage.space[axis].min(BLOCK);
    let wanted = match stage.fastest_axis.filter(|&fastest| fastest != axis) {
        // The rest of a warp goes along the rows, for a sector of each.
        Some(fastest) => WARP / stage.space[fastest].next_power_of_two().min(SECTOR_BYTES / width),
        // Joining the chains should be a small part of a thread's work.
        None => (len / 8).next_power_of_two(),
    };
    let threads = wanted.clamp(4, CHAINS);
    if count(&stage.space) / len * threads < FEW_THREADS { CHAINS } else { threads }
}

/// A cell's part of each tile, along the axes of its stage.
#[derive(Clone, PartialEq)]
pub(super) struct Part {
    /// Where it starts.
    pub(super) origin: Region,
    pub(super) tiles: Vec<Range<usize>>,
    /// None has threads yet.
    axes: Vec<Axis>,
}

/// How an axis of a cell follows one of its stage.
#[derive(Clone, Copy)]
pub(super) struct Along {
    pub(super) axis: usize,
    /// It counts the blocks of a fold.
    pub(super) counts_blocks: bool,
}

#[derive(Clone)]
pub(super) struct Layout {
    pub(super) axes: Vec<Axis>,
    pub(super) along: Vec<Along>,
}

impl Part {
    /// `None` if no tile has any of it. The last tile along an axis counts as long as the others, which the cell's own
    /// bounds make up for.
    pub(super) fn new(source: &Source, frame: &Frame<'_>, tiles: &[usize]) -> Option<Self> {
        let tiles = tiles.iter().map(|&count| 0..count).collect();
        let mut part = Self { origin: Region::new(), tiles, axes: vec![] };
        for (&span, bounds) in source.region.iter().zip(&source.bounds) {
            part.add_axis(span, bounds, frame)?;
        }
        Some(part)
    }

    fn add_axis(&mut self, span: Span, bounds: &Range<usize>, frame: &Frame<'_>) -> Option<()> {
        let (first, len) = (span.first(frame.lengths), span.len(frame.lengths));
        let fixed = |low| Span { axis: 0, step: 0, low, high: low };
        let Some(cut) = frame.cut_of(span) else {
            let (low, end) = (first.max(bounds.start as isize), (first + len as isize).min(bounds.end as isize));
            self.origin.push(fixed(low));
            self.axes.push(Axis { extent: (end - low).max(0) as usize, threads: 1, guard: None });
            return (low < end).then_some(());
        };
        // The box is the shorter of the tile and the cell, and the other one is its guard.
        let (start, stride) = (first - bounds.start as isize, span.step * frame.cut_axes[cut].1 as isize);
        let (origin, extent, start, stride, len) = if len <= bounds.len() {
            (span, len, start, stride, bounds.len())
        } else {
            (fixed(bounds.start as isize), bounds.len(), -start, -stride, len)
        };
        self.tiles[cut] = tiles_within(&self.tiles[cut], start, stride, 1 - extent as isize..len as isize)?;
        let mut tile_strides = Strides::from_elem(0, self.tiles.len());
        tile_strides[cut] = stride;
        self.origin.push(origin);
        self.axes.push(Axis { extent, threads: 1, guard: Some(Guard { start, tile_strides, block_axis: None, len }) });
        Some(())
    }

    pub(super) fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    /// For a cell that folds nothing. `strides` has those of each of its accesses.
    pub(super) fn layout(&self, strides: &[&Strides], threads: usize) -> Layout {
        let mut layout = self.sorted(strides, None);
        let mut inner = 0;
        while inner + 1 < layout.axes.len() {
            let ([own, outer], extent) =
                ([inner, inner + 1].map(|at| layout.along[at].axis), layout.axes[inner].extent);
            let continues = strides.iter().all(|strides| strides[outer] == strides[own] * extent as isize);
            if continues && layout.axes[inner].guard.is_none() {
                layout.along.remove(inner + 1);
                layout.axes[inner] = scaled(layout.axes.remove(inner + 1), extent);
            } else {
                inner += 1;
            }
        }
        spread(&mut layout.axes, threads, WARP);
        layout
    }

    /// For a cell that folds an axis, whose `chains` threads come first.
    pub(super) fn folding_layout(&self, strides: &[&Strides], folded: usize, chains: usize, threads: usize) -> Layout {
        let mut layout = self.sorted(strides, Some(folded));
        spread(&mut layout.axes, threads / chains, WARP / chains);

        let Axis { extent, guard, .. } = self.axes[folded].clone();
        let no_tiles = Strides::from_elem(0, self.tiles.len());
        let mut guard = guard.unwrap_or(Guard { start: 0, tile_strides: no_tiles, block_axis: None, len: extent });
        guard.block_axis = layout.along.iter().position(|along| along.counts_blocks).map(|position| position + 1);
        layout.axes.insert(0, Axis { extent: extent.min(BLOCK), threads: chains, guard: Some(guard) });
        layout.along.insert(0, Along { axis: folded, counts_blocks: false });
        self.drop_needless_guards(&mut layout.axes);
        layout
    }

    /// The axes that have several indices, that with the nearest elements first. One that is folded counts its blocks.
    fn sorted(&self, strides: &[&Strides], folded: Option<usize>) -> Layout {
        let mut all = Vec::new();
        for (axis, own) in self.axes.iter().enumerate() {
            let counts_blocks = Some(axis) == folded;
            all.push((if counts_blocks { in_blocks(own) } else { own.clone() }, Along { axis, counts_blocks }));
        }
        all.retain(|(own, _)| own.extent > 1);
        all.sort_by_key(|&(_, Along { axis, counts_blocks })| {
            let scale = if counts_blocks { BLOCK } else { 1 };
            let distances = strides.iter().map(|strides| strides[axis].unsigned_abs().saturating_mul(scale));
            let sectors: usize = distances.clone().map(|distance| distance.min(LINE_BYTES)).sum();
            (sectors, distances.fold(0, usize::saturating_add))
        });
        let (mut axes, along): (Vec<_>, _) = all.into_iter().unzip();
        self.drop_needless_guards(&mut axes);
        Layout { axes, along }
    }

    fn drop_needless_guards(&self, axes: &mut [Axis]) {
        for position in 0..axes.len() {
            let Axis { extent, guard: Some(guard), .. } = &axes[position] else { continue };
            let shifts = guard.shifts(&self.tiles, axes);
            if *shifts.start() >= 0 && shifts.end() + *extent as isize <= guard.len as isize {
                axes[position].guard = None;
            }
        }
    }
}

impl Layout {
    /// How many threads have work.
    pub(super) fn threads(&self) -> usize {
        self.axes.iter().map(|axis| axis.threads).product()
    }

    /// The most indices that one of them takes.
    pub(super) fn slots(&self) -> usize {
        slots(&self.axes)
    }
}

fn slots(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.extent.div_ceil(axis.threads)).product()
}

/// Those of `tiles` for which `start + stride*tile` is in `range`, if there are any.
fn tiles_within(tiles: &Range<usize>, start: isize, stride: isize, range: Range<isize>) -> Option<Range<usize>> {
    let (to_first, to_last) = (range.start - start, range.end - 1 - start);
    let (nearest, furthest) = if stride > 0 { (to_first, to_last) } else { (-to_last, -to_first) };
    let first = (-(-nearest).div_euclid(stride.abs())).max(tiles.start as isize);
    let end = (furthest.div_euclid(stride.abs()) + 1).min(tiles.end as isize);
    (first < end).then_some(first as usize..end as usize)
}

/// An axis with `factor` indices for each of this one's.
fn scaled(mut axis: Axis, factor: usize) -> Axis {
    axis.extent *= factor;
    if let Some(guard) = &mut axis.guard {
        (guard.start, guard.len) = (guard.start * factor as isize, guard.len * factor);
        guard.tile_strides.iter_mut().for_each(|stride| *stride *= factor as isize);
    }
    axis
}

/// The axis that counts the blocks of a folded one. Tiles are cut only between those.
fn in_blocks(axis: &Axis) -> Axis {
    let guard = axis.guard.as_ref().map(|guard| Guard {
        tile_strides: guard.tile_strides.iter().map(|stride| stride / BLOCK as isize).collect(),
        len: guard.len.div_ceil(BLOCK),
        ..guard.clone()
    });
    Axis { extent: axis.extent.div_ceil(BLOCK), threads: 1, guard }
}

/// Shares out up to `threads`, so that the busiest has the least to do. The first axis gets all its indices, or else a
/// multiple of `unit`.
fn spread(axes: &mut [Axis], threads: usize, unit: usize) {
    let Some(first) = axes.first().map(|axis| axis.extent.min(threads)) else { return };
    let mut give = |width: usize| {
        let mut left = threads / width;
        axes[0].threads = width;
        for axis in &mut axes[1..] {
            axis.threads = axis.extent.div_ceil(axis.extent.div_ceil(left));
            left /= axis.threads;
        }
        slots(axes)
    };
    let widths: Shape = [first].into_iter().chain((unit..first).step_by(unit).rev()).collect();
    let best = widths.into_iter().min_by_key(|&width| give(width)).expect("there is the first");
    give(best);
}
