//! A group of stages on its way to a kernel.

use surestep_ir::typed::Repeats;
use surestep_ir::{BLOCK, IndexMap, Shape, Storage, Strides, count};

use super::layout::{Along, Layout, Part, chain_threads};
use super::{Access, Cell, Gpu, Kernel, Operation, Scalar, Scatter, Table, Tiled, WARP, Work, tile};
use crate::arrays::{Arrays, Reference, Role};
use crate::formula::ScalarSource;
use crate::kernel::{Context, Draft, summary};
use crate::loops::{Frame, Source, product};

/// Up to this many indices, a scatter is quicker in order than with a search for the last of each.
const FEW_INDICES: usize = 256;
/// The most elements that a thread can keep in registers from one stage to the next.
const MOST_KEPT: usize = 32;

pub(super) fn finish(mut draft: Draft<'_>, context: &mut Context<'_>, first_array: usize, gpu: &Gpu) -> Kernel {
    let (group, arrays) = (draft.group, &mut *context.arrays);
    let one_tile = Frame { lengths: &group.extents, cut_axes: &[], first_tile: &[] };
    let work = match &mut draft.sources[..] {
        [source] if source.body.is_product => Work::Product(Box::new(product::whole(source, &one_tile, arrays))),
        [source] if group.is_ordered => Work::Scatter(Box::new(scatter(source, &one_tile, arrays))),
        _ => Work::Tiled(tiled(&draft, arrays, first_array, gpu)),
    };
    Kernel { work, summaries: summary::all(context, &draft.stages), stored: draft.stored() }
}

fn scatter(source: &Source, frame: &Frame<'_>, arrays: &mut Arrays) -> Scatter {
    let table = source.body.table.as_ref().expect("only a scatter is ordered");
    let lookup = source.lookup(table, &source.region, frame, arrays);
    let index_axes = lookup.table.outer_strides.iter().take_while(|&&stride| stride == 0).count();
    let mut winners = None;
    if lookup.repeats == Some(Repeats::Replace) && count(&lookup.extents[..index_axes]) > FEW_INDICES {
        let buffer = arrays.add_row_major(Role::Whole, Storage::U32, &[lookup.extent]);
        // This pass is the last so far to use the table.
        let now = arrays[lookup.table.buffer].live.as_ref().expect("the table is in use").end - 1;
        arrays.mark_used(buffer, now);
        winners = Some(buffer);
    }
    Scatter { lookup, index_axes, winners }
}

fn tiled(draft: &Draft<'_>, arrays: &mut Arrays, first_array: usize, gpu: &Gpu) -> Tiled {
    let extents = &draft.group.extents;
    let tile = tile::choose(draft, &draft.footprints(arrays, first_array), gpu);
    let lengths = &tile.lengths;
    let mut cut_axes: Vec<_> = lengths.iter().copied().enumerate().filter(|&(axis, len)| len < extents[axis]).collect();
    cut_axes.sort_by_key(|&(axis, _)| Some(axis) == tile.innermost);
    let tiles: Shape = cut_axes.iter().map(|&(axis, len)| extents[axis].div_ceil(len)).collect();
    arrays.all[first_array..].iter_mut().for_each(|array| array.fit_to(lengths));

    let frame = Frame { lengths, cut_axes: &cut_axes, first_tile: &[] };
    let mut cells = Vec::new();
    for source in &draft.sources {
        if let Some(part) = Part::new(source, &frame, &tiles) {
            cells.push((source, cell(source, &part, &frame, arrays), part));
        }
    }

    // Folds come first, since they cannot choose their threads freely.
    let mut folding = Vec::new();
    for (source, cell, part) in &cells {
        folding.push(source.folded_axis.map(|axis| {
            let chains = chain_threads(draft.stages[source.stage], tile.width);
            part.folding_layout(&strides(cell), axis, chains, 2 * gpu.threads)
        }));
    }
    // A cell with the box of a fold takes its layout, so that each thread meets its own elements again.
    let of_a_fold = |own: &Part| {
        let same = cells.iter().zip(&folding).filter(|((.., part), _)| part == own);
        same.filter_map(|(_, layout)| layout.as_ref()).find(|layout| layout.slots() <= MOST_KEPT).cloned()
    };
    let fixed: Vec<_> =
        cells.iter().zip(&folding).map(|((.., part), layout)| layout.clone().or_else(|| of_a_fold(part))).collect();
    let wanted = |((.., part), layout): (&(_, _, Part), &Option<Layout>)| {
        layout.as_ref().map_or(part.len().min(gpu.threads), Layout::threads)
    };
    let threads = cells.iter().zip(&fixed).map(wanted).max().unwrap_or(1).next_multiple_of(WARP);

    let mut stages: Vec<_> = draft.stages.iter().map(|_| Vec::new()).collect();
    for ((source, mut cell, part), layout) in cells.into_iter().zip(fixed) {
        let layout = layout.unwrap_or_else(|| part.layout(&strides(&cell), threads));
        lay_out(&mut cell, source, layout, &frame);
        stages[source.stage].push(cell);
    }
    Tiled { tiles, threads, stages }
}

/// A cell whose walks still have the axes of its stage.
fn cell(source: &Source, part: &Part, frame: &Frame<'_>, arrays: &Arrays) -> Cell {
    let access = |reference: &Reference| Access {
        walk: frame.walk(arrays, &part.origin, reference),
        storage: arrays[reference.buffer].storage.part(),
    };
    let scalar = |scalar: &ScalarSource| match scalar {
        &ScalarSource::Known(bits) => Scalar::Known(bits),
        ScalarSource::Element(reference) => Scalar::Stored(access(reference)),
    };
    let body = &source.body;
    let operation = match &body.table {
        None => Operation::Compute(body.formula.clone(), body.scalars.iter().map(scalar).collect()),
        Some(table) => {
            let (array, buffer) = (&arrays[table.buffer], table.buffer);
            Operation::Gather(Table {
                first: access(&Reference { buffer, map: IndexMap::identity(&array.layout.shape), part: table.part }),
                extent: table.extent,
                stride: table.stride * array.storage.width() as isize,
                counts_back: table.counts_back,
                is_checked: table.is_checked,
            })
        }
    };
    Cell {
        tiles: part.tiles.clone(),
        axes: vec![],
        loads: body.loads.iter().map(access).collect(),
        stores: body.stores.iter().map(|(reference, fold)| (access(reference), *fold)).collect(),
        operation,
    }
}

/// Those of each access that is made for every index.
fn strides(cell: &Cell) -> Vec<&Strides> {
    let stores = cell.stores.iter().filter(|(_, fold)| fold.is_none()).map(|(access, _)| access);
    let table = if let Operation::Gather(table) = &cell.operation { Some(&table.first) } else { None };
    cell.loads.iter().chain(stores).chain(table).map(|access| &access.walk.outer_strides).collect()
}

/// Gives a cell and its walks the axes of a layout.
fn lay_out(cell: &mut Cell, source: &Source, Layout { axes, along }: Layout, frame: &Frame<'_>) {
    let follow = |access: &mut Access, is_folded: bool| {
        let walk = &mut access.walk;
        let stride = |&Along { axis, counts_blocks }: &Along| match (counts_blocks, is_folded) {
            (true, false) => walk.outer_strides[axis] * BLOCK as isize,
            // Along the folded axis, a result moves once a block.
            (false, true) if Some(axis) == source.folded_axis => 0,
            _ => walk.outer_strides[axis],
        };
        walk.outer_strides = along.iter().map(stride).collect();
        if is_folded && let Some(cut) = source.folded_axis.and_then(|axis| frame.cut_of(source.region[axis])) {
            walk.tile_strides[cut] /= BLOCK as isize;
        }
    };
    cell.loads.iter_mut().for_each(|access| follow(access, false));
    cell.stores.iter_mut().for_each(|(access, fold)| follow(access, fold.is_some()));
    match &mut cell.operation {
        Operation::Gather(table) => follow(&mut table.first, false),
        Operation::Compute(_, scalars) => {
            for scalar in scalars {
                if let Scalar::Stored(access) = scalar {
                    follow(access, false);
                }
            }
        }
    }
    cell.axes = axes;
}
