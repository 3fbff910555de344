//! Proves, from a finished schedule alone, that its kernels stay inside their buffers in device memory.
//!
//! An address is a sum of strides times indices, so it is least and greatest at corners of the box of indices. A guard
//! cuts a corner off. The guarded sum then takes the place of its axis, with the range that the guard gives it.

use std::ops::Range;

use surestep_ir::BLOCK;

use super::{Access, Cell, Operation, Product, Scalar, Scatter, Schedule, Work};
use crate::{Home, Walk};

type Outcome = Result<(), String>;

/// The byte offsets of an access: `start` plus each stride times any index in its range.
#[derive(Clone)]
struct Reach {
    start: i128,
    terms: Vec<(i128, Range<i128>)>,
}

impl Reach {
    fn new(walk: &Walk, tiles: &[Range<usize>], extents: impl IntoIterator<Item = usize>) -> Self {
        let ranges = tiles.iter().cloned().chain(extents.into_iter().map(|extent| 0..extent));
        let strides = walk.tile_strides.iter().chain(&walk.outer_strides);
        let terms =
            strides.zip(ranges).map(|(&stride, range)| (stride as i128, range.start as i128..range.end as i128));
        Self { start: walk.start as i128, terms: terms.collect() }
    }

    fn with(mut self, extent: usize, stride: isize) -> Self {
        self.terms.push((stride as i128, 0..extent as i128));
        self
    }

    fn is_within(&self, width: usize, bytes: usize) -> bool {
        let (mut low, mut high) = (self.start, self.start + width as i128);
        for (stride, range) in &self.terms {
            let (first, last) = (stride * range.start, stride * (range.end - 1));
            (low, high) = (low + first.min(last), high + first.max(last));
        }
        low >= 0 && high <= bytes as i128
    }

    /// The same, with the help of the guards of a cell's axes from `axis` on.
    fn is_guarded_within(&self, cell: &Cell, axis: usize, width: usize, bytes: usize) -> bool {
        let Some(own) = cell.axes.get(axis) else { return self.is_within(width, bytes) };
        let (position, mut guarded) = (cell.tiles.len() + axis, self.clone());
        let stride = self.terms[position].0;
        if let Some(guard) = own.guard.as_ref().filter(|_| stride != 0) {
            guarded.start -= stride * guard.start as i128;
            guarded.terms[position].1 = 0..guard.len as i128;
            for (term, &tile_stride) in guarded.terms.iter_mut().zip(&guard.tile_strides) {
                term.0 -= stride * tile_stride as i128;
            }
            if let Some(block_axis) = guard.block_axis {
                guarded.terms[cell.tiles.len() + block_axis].0 -= stride * BLOCK as i128;
            }
            if guarded.is_guarded_within(cell, axis + 1, width, bytes) {
                return true;
            }
        }
        self.is_guarded_within(cell, axis + 1, width, bytes)
    }
}

pub(super) fn check(schedule: &Schedule) -> Outcome {
    for buffer in schedule.buffers() {
        if matches!(buffer.home, Home::Arena(offset) if offset as u128 + buffer.bytes as u128 > schedule.arena_bytes().into())
        {
            return Err(format!("{buffer:?} has no room"));
        }
    }
    let checker = Checker(schedule);
    schedule.kernels().into_iter().try_for_each(|(kernel, _)| match &kernel.work {
        Work::Tiled(tiled) => tiled.stages.iter().flatten().try_for_each(|cell| checker.cell(cell)),
        Work::Product(product) => checker.product(product),
        Work::Scatter(scatter) => checker.scatter(scatter),
    })
}

struct Checker<'a>(&'a Schedule);

impl Checker<'_> {
    fn inside(&self, walk: &Walk, is_within: impl FnOnce(usize) -> bool) -> Outcome {
        let buffer = self.0.buffers()[walk.buffer.index()];
        let is_safe = matches!(buffer.home, Home::Scratch(_)) || is_within(buffer.bytes);
        if is_safe { Ok(()) } else { Err(format!("{walk:?} leaves {buffer:?}")) }
    }

    fn writable(&self, walk: &Walk) -> Outcome {
        match self.0.buffers()[walk.buffer.index()].home {
            home @ (Home::Input(_) | Home::Counter) => Err(format!("{home:?} is stored to")),
            _ => Ok(()),
        }
    }

    fn cell(&self, cell: &Cell) -> Outcome {
        let inside = |Access { walk, storage }: &Access, extent, stride| {
            let reach = Reach::new(walk, &cell.tiles, cell.axes.iter().map(|axis| axis.extent)).with(extent, stride);
            self.inside(walk, |bytes| reach.is_guarded_within(cell, 0, storage.width(), bytes))
        };
        cell.loads.iter().try_for_each(|load| inside(load, 1, 0))?;
        cell.stores.iter().try_for_each(|(store, _)| self.writable(&store.walk).and(inside(store, 1, 0)))?;
        match &cell.operation {
            Operation::Gather(table) => inside(&table.first, table.extent, table.stride),
            Operation::Compute(_, scalars) => scalars.iter().try_for_each(|scalar| match scalar {
                Scalar::Stored(access) => inside(access, 1, 0),
                Scalar::Known(_) => Ok(()),
            }),
        }
    }

    fn product(&self, Product { batch, rows, columns, depth, left, right, result }: &Product) -> Outcome {
        for (matrices, rows, columns) in [(left, rows, depth), (right, depth, columns), (result, rows, columns)] {
            let Access { walk, storage } = &matrices.access;
            let reach = Reach::new(walk, &[], batch.iter().copied());
            let reach = reach.with(*rows, matrices.row_stride).with(*columns, matrices.column_stride);
            self.inside(walk, |bytes| reach.is_within(storage.width(), bytes))?;
        }
        self.writable(&result.access.walk)
    }

    fn scatter(&self, Scatter { lookup, winners, .. }: &Scatter) -> Outcome {
        let (width, reach) = (lookup.storage.width(), |walk| Reach::new(walk, &[], lookup.extents.iter().copied()));
        self.inside(&lookup.indices, |bytes| reach(&lookup.indices).is_within(size_of::<i64>(), bytes))?;
        self.inside(&lookup.elements, |bytes| reach(&lookup.elements).is_within(width, bytes))?;
        let table = reach(&lookup.table).with(lookup.extent, lookup.stride);
        self.inside(&lookup.table, |bytes| table.is_within(width, bytes))?;
        if winners.is_some_and(|buffer| self.0.buffers()[buffer.index()].bytes < size_of::<u32>() * lookup.extent) {
            return Err("a scatter has no room for its winners".into());
        }
        self.writable(&lookup.table)
    }
}
