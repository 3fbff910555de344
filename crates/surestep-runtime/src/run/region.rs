//! Copies a range of a walk into row-major order, a box at a time, in an order that suits where it comes from.

use std::io;
use std::ops::Range;

use bytemuck::Pod;
use multiversion::multiversion;
use smallvec::SmallVec;

use super::gather::{offset, row};
use crate::Source;
use crate::layout::Walk;

const TILE: usize = 8;
/// Reading over a gap of this size is quicker than another call.
const SKIPPED_BYTES: usize = 2048;

#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    from: isize,
    to: usize,
}

/// A box of elements. Its first axis is contiguous at the destination.
#[derive(Clone)]
pub(super) struct Region {
    from: usize,
    to: usize,
    axes: SmallVec<[Axis; 4]>,
}

/// Boxes that make up these elements of the walk, with the first of them at position 0 of the destination.
pub(super) fn regions(walk: &Walk, Range { start, end }: Range<usize>) -> impl Iterator<Item = Region> {
    let mut element = start;
    std::iter::from_fn(move || {
        let (mut axes, mut len) = (SmallVec::new(), 1);
        for &(whole, from) in walk.axes.iter().filter(|_| element < end) {
            let extent = (whole - element / len % whole).min((end - element) / len);
            axes.push(Axis { extent, from, to: len });
            len *= extent;
            if extent < whole {
                break;
            }
        }
        let region = (element < end).then(|| Region { from: walk.position(element), to: element - start, axes });
        element += len;
        region
    })
}

/// Calls `visit` with both offsets of each index of `axes`.
fn for_each_index<E>(
    axes: &[Axis],
    (from, to): (usize, usize),
    visit: &mut impl FnMut(usize, usize) -> Result<(), E>,
) -> Result<(), E> {
    let Some((outer, inner)) = axes.split_last() else { return visit(from, to) };
    (0..outer.extent)
        .try_for_each(|index| for_each_index(inner, (offset(from, index, outer.from), to + index * outer.to), visit))
}

impl Region {
    pub(super) fn copy<T: Pod>(mut self, source: &[T], destination: &mut [T]) {
        let along = self.axes.remove(0);
        let moving = self.axes.iter().enumerate().filter(|(_, axis)| axis.extent > 1 && axis.from != 0);
        let nearest = moving.min_by_key(|(_, axis)| axis.from.unsigned_abs()).map(|(position, _)| position);
        let across = nearest.filter(|&position| self.axes[position].from.unsigned_abs() < along.from.unsigned_abs());
        let across = across.map(|position| self.axes.remove(position));
        let Ok(()) = for_each_index::<std::convert::Infallible>(&self.axes, (self.from, self.to), &mut |from, to| {
            match across {
                Some(across) => transpose(source, from, along, across, &mut destination[to..]),
                None => copy_row(source, from, along.from, &mut destination[to..to + along.extent]),
            }
            Ok(())
        });
    }

    /// Reads it into `staging` in as few runs as pay, and copies it from there. `grain` elements make one of the
    /// source's.
    pub(super) fn read<T: Pod>(
        mut self,
        (source, grain): (&dyn Source, usize),
        staging: &mut [T],
        destination: &mut [T],
    ) -> io::Result<()> {
        let mut order: SmallVec<[_; 4]> = (0..self.axes.len()).filter(|&axis| self.axes[axis].extent > 1).collect();
        order.sort_by_key(|&axis| self.axes[axis].from.unsigned_abs());
        // The run is the stretch of the source that the nearest axes cover. `lead` is how far into it the box starts.
        let (mut staged, mut lead, mut run, mut len) = (self.clone(), self.from % grain, grain, grain);
        let mut repeats = SmallVec::<[Axis; 4]>::new();
        for &axis in &order {
            let Axis { extent, from, .. } = self.axes[axis];
            let reach = (extent - 1) * from.unsigned_abs();
            if repeats.is_empty() && from.unsigned_abs() <= run + SKIPPED_BYTES / size_of::<T>() {
                (run, lead) = (run + reach, if from < 0 { lead + reach } else { lead });
                len = run;
            } else {
                repeats.push(Axis { extent, from, to: len });
                staged.axes[axis].from = len as isize;
                len *= extent;
            }
        }
        if let (true, Some(&farthest)) = (len > staging.len(), order.last()) {
            let (mut rest, Axis { extent, from, to }) = (self.clone(), self.axes[farthest]);
            let half = extent / 2;
            (self.axes[farthest].extent, rest.axes[farthest].extent) = (half, extent - half);
            (rest.from, rest.to) = (offset(rest.from, half, from), rest.to + half * to);
            self.read((source, grain), staging, destination)?;
            return rest.read((source, grain), staging, destination);
        }
        for_each_index(&repeats, (self.from - lead, 0), &mut |from, to| {
            source.read_at((from * size_of::<T>()) as u64, bytemuck::cast_slice_mut(&mut staging[to..to + run]))
        })?;
        Region { from: lead, ..staged }.copy(staging, destination);
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn copy_row<T: Pod>(source: &[T], first: usize, step: isize, destination: &mut [T]) {
    row(source, first, step, destination);
}

/// Copies a plane whose rows run `along`, but whose source is nearer to contiguous `across` them.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn transpose<T: Pod>(source: &[T], first: usize, along: Axis, across: Axis, destination: &mut [T]) {
    for column in (0..along.extent).step_by(TILE) {
        let (first, columns) = (offset(first, column, along.from), TILE.min(along.extent - column));
        let tiled = if columns == TILE && across.from == 1 { across.extent / TILE * TILE } else { 0 };
        for top in (0..tiled).step_by(TILE) {
            let mut tile = [[T::zeroed(); TILE]; TILE];
            for (index, line) in tile.iter_mut().enumerate() {
                line.copy_from_slice(&source[offset(first + top, index, along.from)..][..TILE]);
            }
            for index in 0..TILE {
                let line: [T; TILE] = std::array::from_fn(|column| tile[column][index]);
                destination[(top + index) * across.to + column..][..TILE].copy_from_slice(&line);
            }
        }
        for index in tiled..across.extent {
            let line = &mut destination[index * across.to + column..][..columns];
            row(source, offset(first, index, across.from), along.from, line);
        }
    }
}
