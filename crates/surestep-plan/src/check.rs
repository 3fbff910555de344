//! Proves, from a finished schedule alone, that running it stays inside its buffers.
//!
//! Every address is a sum of a start and some strides times indices, so its least and greatest values are at corners of
//! the box of indices. It also proves that no two stores of one stream meet, in whatever tiles. It does not compare one
//! stream with another: that those store to different elements follows from fusion's exact covers.

use surestep_pointwise::nest::{Effect, Step, WIDEST_VECTOR};
use surestep_pointwise::product::packing_bytes;

use crate::{BufferId, Call, Compute, Home, Kernel, Lookup, Pass, Product, Scalar, Schedule, Stage, Transfer, Walk};

type Outcome = Result<(), String>;

fn require(holds: bool, fault: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(fault()) }
}

pub(crate) fn check(schedule: &Schedule) -> Outcome {
    let memory = schedule.memory;
    for buffer in &schedule.buffers {
        let (offset, room) = match buffer.home {
            Home::Arena(offset) => (offset, memory.arena_bytes + memory.single_bytes),
            Home::Scratch(offset) => (offset, memory.scratch_bytes),
            Home::Input(_) | Home::Output(_) | Home::Counter => continue,
        };
        require(offset % 8 == 0 && offset as u128 + buffer.bytes as u128 <= room.into(), || {
            format!("{buffer:?} has no room")
        })?;
    }
    check_passes(schedule, &schedule.passes)
}

fn check_passes(schedule: &Schedule, passes: &[Pass]) -> Outcome {
    for pass in passes {
        match pass {
            Pass::Loop(repeated) => {
                for pair in &repeated.swaps {
                    let [a, b] = pair.map(|buffer| schedule.buffers[buffer.index()]);
                    let are_alike = matches!((a.home, b.home), (Home::Arena(_), Home::Arena(_))) && a.bytes == b.bytes;
                    require(are_alike, || format!("{a:?} cannot change places with {b:?}"))?;
                }
                check_passes(schedule, &repeated.passes)?;
            }
            Pass::Kernel(kernel) => {
                (0..kernel.forms.len()).try_for_each(|form| Checker { schedule, kernel, form }.check())?
            }
            Pass::Foreign(call) => {
                for (buffer, result) in call.results.iter().zip(&call.call.results) {
                    let own = schedule.buffers[buffer.index()];
                    let bytes = surestep_ir::count(&result.shape).saturating_mul(result.storage.width());
                    let fits = matches!(own.home, Home::Arena(_)) && bytes <= own.bytes;
                    require(fits, || format!("a foreign result does not fit {own:?}"))?;
                }
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    schedule: &'a Schedule,
    kernel: &'a Kernel,
    form: usize,
}

/// An extent and a stride.
type Axis = (usize, isize);

impl Checker<'_> {
    fn check(&self) -> Outcome {
        self.kernel.forms[self.form].iter().try_for_each(|stage| match stage {
            Stage::Compute(compute) => self.compute(compute),
            Stage::Product(product) => self.product(product),
            Stage::Lookup(lookup) => self.lookup(lookup),
            Stage::Read(transfer) | Stage::Write(transfer) => self.transfer(transfer),
        })
    }

    fn is_scratch(&self, buffer: BufferId) -> bool {
        matches!(self.schedule.buffers[buffer.index()].home, Home::Scratch(_))
    }

    fn transfer(&self, Transfer { runs, run_bytes, streamed, window }: &Transfer) -> Outcome {
        require(self.is_scratch(window.buffer), || "a window is not in scratch space".into())?;
        [streamed, window].into_iter().try_for_each(|walk| self.inside(walk, runs, &[], 0..*run_bytes as isize))
    }

    fn product(&self, product: &Product) -> Outcome {
        let &Product { storages, ref outer, batch, rows, columns, depth, ref matrices, packing, .. } = product;
        let has_room = self.schedule.buffers[packing.index()].bytes >= packing_bytes(rows, columns, depth, storages[2]);
        require(self.is_scratch(packing) && has_room, || "a product has no room to pack".into())?;
        let extents = [[batch, rows, depth], [batch, depth, columns], [batch, rows, columns]];
        for (position, (walk, strides)) in matrices.iter().enumerate() {
            let (inner, width) =
                ([0, 1, 2].map(|axis| (extents[position][axis], strides[axis])), storages[position].width() as isize);
            self.inside(walk, outer, &inner, 0..width)?;
            if position == 2 {
                self.stores_once(walk, outer, &inner, width)?;
            }
        }
        Ok(())
    }

    fn lookup(&self, lookup: &Lookup) -> Outcome {
        let Lookup { extents, indices, elements, table, .. } = lookup;
        let width = lookup.storage.width() as isize;
        require(lookup.extent > 0 && !extents.is_empty(), || "a lookup has nothing to look in".into())?;
        self.inside(indices, extents, &[], 0..size_of::<i64>() as isize)?;
        self.inside(elements, extents, &[], 0..width)?;
        self.inside(table, extents, &[(lookup.extent, lookup.stride)], 0..width)?;
        if lookup.repeats.is_none() {
            return self.stores_once(elements, extents, &[], width);
        }
        let is_own = matches!(self.schedule.buffers[table.buffer.index()].home, Home::Arena(_) | Home::Output(_));
        require(is_own && self.kernel.is_ordered, || "a scatter is not alone with its table".into())
    }

    fn compute(&self, Compute { scalars, fills, calls, .. }: &Compute) -> Outcome {
        let bytes = |buffer: BufferId| self.schedule.buffers[buffer.index()].bytes;
        for scalar in scalars {
            if let Scalar::Stored { buffer, offset, storage, .. } = *scalar {
                require(offset.saturating_add(storage.width()) <= bytes(buffer), || format!("{scalar:?} is outside"))?;
            }
        }
        for fill in fills {
            require(
                self.is_scratch(fill.buffer) && fill.value.storage.width() * fill.len <= bytes(fill.buffer),
                || format!("{fill:?} is outside"),
            )?;
        }
        calls.iter().try_for_each(|call| self.call(call, scalars.len()))
    }

    fn call(&self, call: &Call, scalars: usize) -> Outcome {
        let nest = &self.schedule.nests[call.nest.index()];
        require(nest.streams.len() == call.streams.len() && nest.scalars <= scalars, || {
            "a call lacks arguments".into()
        })?;
        for (stream, (_, [_, column_stride])) in nest.streams.iter().zip(&call.streams) {
            let Step::Fixed(step) = stream.step else { continue };
            require(isize::from(step) * stream.storage.width() as isize == *column_stride, || {
                "a step is not its stride".into()
            })?;
        }
        let loads = nest.loads.iter().map(|&access| (access, None));
        for (access, effect) in loads.chain(nest.stores.iter().map(|&(access, effect)| (access, Some(effect)))) {
            let (stream, (walk, [row_stride, column_stride])) =
                (nest.streams[access.stream.index()], &call.streams[access.stream.index()]);
            let width = stream.storage.width() as isize;
            let element = isize::from(access.offset) * width..(isize::from(access.offset) + 1) * width;
            let (columns, suits) = match effect {
                None => (call.columns, stream.step != Step::Transposed || *row_stride == width),
                Some(Effect::Store) => (call.columns, stream.step != Step::Transposed),
                Some(Effect::ReduceRow(_)) => (1, stream.step == Step::Fixed(0)),
                Some(Effect::Accumulate(_)) => {
                    let suits = stream.step == Step::Fixed(1) && self.is_scratch(walk.buffer);
                    (call.columns.next_multiple_of(WIDEST_VECTOR), suits)
                }
            };
            require(suits, || format!("{stream:?} does not suit {effect:?}"))?;
            let inner = [(call.rows, *row_stride), (columns, *column_stride)];
            self.inside(walk, &call.outer, &inner, element)?;
            if matches!(effect, Some(Effect::Store | Effect::ReduceRow(_))) {
                self.stores_once(walk, &call.outer, &inner, width)?;
            }
        }
        Ok(())
    }

    /// The offset of the first tile of this form, and every axis that moves the walk.
    fn axes(&self, walk: &Walk, outer: &[usize], inner: &[Axis]) -> (i128, Vec<Axis>) {
        let (mut start, mut axes) = (walk.start as i128, inner.to_vec());
        axes.extend(outer.iter().copied().zip(walk.outer_strides.iter().copied()));
        for (tiles, &stride) in self.kernel.tiles_of_form(self.form).zip(&walk.tile_strides) {
            start += tiles.start as i128 * stride as i128;
            axes.push((tiles.len(), stride));
        }
        (start, axes)
    }

    /// `bytes` are those that are touched at each index, counted from the walk's place.
    fn inside(&self, walk: &Walk, outer: &[usize], inner: &[Axis], bytes: std::ops::Range<isize>) -> Outcome {
        let (start, axes) = self.axes(walk, outer, inner);
        let (mut low, mut high) = (start + bytes.start as i128, start + bytes.end as i128);
        for (extent, stride) in axes {
            let reach = (extent as i128 - 1) * stride as i128;
            (low, high) = (low + reach.min(0), high + reach.max(0));
        }
        let buffer = self.schedule.buffers[walk.buffer.index()];
        require(low >= 0 && high <= buffer.bytes as i128, || format!("bytes {low}..{high} are outside {buffer:?}"))
    }

    /// Taken from the shortest stride up, each axis must step over all that those before it cover.
    fn stores_once(&self, walk: &Walk, outer: &[usize], inner: &[Axis], width: isize) -> Outcome {
        let buffer = self.schedule.buffers[walk.buffer.index()];
        require(!matches!(buffer.home, Home::Input(_) | Home::Counter), || format!("{buffer:?} is stored to"))?;
        let mut axes = self.axes(walk, outer, inner).1;
        // Each thread has scratch space of its own, and a tile takes over from the one before.
        if self.is_scratch(walk.buffer) {
            axes.truncate(inner.len() + outer.len());
        }
        axes.retain(|axis| axis.0 > 1);
        axes.sort_by_key(|axis| axis.1.unsigned_abs());
        let mut covered = width as u128;
        for (extent, stride) in axes {
            require(stride.unsigned_abs() as u128 >= covered, || format!("two stores meet in {buffer:?}"))?;
            covered += (extent as u128 - 1) * stride.unsigned_abs() as u128;
        }
        Ok(())
    }
}
