//! The calls of a stage that folds.
//!
//! If the lanes go along the folded axis, each block is a row of the nest, and its chains stay in registers. If they go
//! along another, the chains are 16 rows of scratch space that the nest accumulates into, and a second nest joins those.
//! A short block needs neither: it is written out.

use surestep_ir::{BLOCK, CHAINS, Layout, Nonfinite, Part, Shape, Storage, Strides, count};
use surestep_pointwise::nest::{Effect, Formula, Locality, Store, Term, WIDEST_VECTOR};

use super::space::{Access, Purpose, Space, WIDEST_INTERLEAVED};
use super::unroll::unroll;
use super::{Nests, Source, call};
use crate::arrays::{Arrays, Role};
use crate::formula::Body;
use crate::{BufferId, Compute, Fill, Walk};

/// Past this, starting and joining the chains in memory is a small part of the work.
const LONGEST_UNROLLED: usize = 64;
/// Each length is code of its own. With few folds that gains little, and the length is likely to be a batch size.
const FEWEST_UNROLLED_FOLDS: usize = 256;
/// More would take longer to compile than it is likely to save.
const MOST_UNROLLED_TERMS: usize = 256;

pub(super) fn add_calls(
    source: &mut Source,
    mut space: Space,
    arrays: &mut Arrays,
    nests: &mut Nests,
    compute: &mut Compute,
) {
    space.merge_axes();
    let axis = space.folded_axis.expect("the stage folds");
    let lanes = space.best_lane_axis(source.body.cost).expect("it has that axis");
    let next_block = |access: &Access| access.block_stride + BLOCK as isize * access.stride(axis);
    let mut chains_len = 0;
    for mut blocks in space.split(axis, BLOCK, next_block) {
        if lanes == axis {
            blocks.merge_axes();
            let lanes = blocks.folded_axis;
            compute.calls.push(call::make(&source.body.formula, compute.scalars.len(), blocks, lanes, None, nests));
        } else if is_worth_unrolling(&source.body, &blocks.extents, axis) {
            add_unrolled(&source.body.formula, source.body.cost, &blocks, compute.scalars.len(), nests, compute);
        } else {
            chains_len += add_across_rows(source, blocks, [axis, lanes], chains_len, arrays, nests, compute);
        }
    }
    for (buffer, (_, fold)) in source.chains.iter().zip(&source.body.stores) {
        if let (&Some(buffer), Some(fold), true) = (buffer, fold, chains_len > 0) {
            // A row's last vector may reach past it.
            let (len, value) = (chains_len + WIDEST_VECTOR, fold.identity(arrays[buffer].storage));
            let own = &mut arrays[buffer].layout;
            *own = Layout::row_major(&[len.max(own.len())]);
            compute.fills.push(Fill { buffer, len, value });
        }
    }
}

fn is_worth_unrolling(body: &Body, extents: &[usize], axis: usize) -> bool {
    let len = extents[axis];
    if count(extents) < len * FEWEST_UNROLLED_FOLDS {
        return false;
    }
    // Each copy of a plain store would hold a register until the end.
    let only_folds = body.stores.iter().all(|(_, fold)| fold.is_some());
    only_folds && len <= LONGEST_UNROLLED && len * body.formula.terms().len() <= MOST_UNROLLED_TERMS
}

fn add_unrolled(body: &Formula, cost: u32, blocks: &Space, scalars: usize, nests: &mut Nests, compute: &mut Compute) {
    let (formula, mut space) = unroll(body, blocks);
    space.merge_axes();
    let lanes = space.best_lane_axis(cost.saturating_mul(CHAINS as u32));
    compute.calls.push(call::make(&formula, scalars, space, lanes, None, nests));
}

/// Folds blocks of one length whose lanes go along another axis. Their chains start at element `first` of each buffer,
/// and it gives how many elements they take.
fn add_across_rows(
    source: &mut Source,
    mut blocks: Space,
    [axis, lanes]: [usize; 2],
    first: usize,
    arrays: &mut Arrays,
    nests: &mut Nests,
    compute: &mut Compute,
) -> usize {
    let columns = blocks.extents[lanes];
    let is_one_row = blocks.joins_rows(lanes);
    let mut shape = blocks.extents.clone();
    (shape[axis], shape[lanes]) = (CHAINS, if is_one_row { columns } else { columns.next_multiple_of(blocks.lanes()) });
    let others = (0..shape.len()).filter(|other| ![axis, lanes].contains(other));
    let strides = Layout::dense(&shape, others.chain([axis, lanes])).strides;

    let mut joins = Vec::new();
    let first_store = source.body.loads.len();
    for (store, access) in blocks.accesses[first_store..][..source.chains.len()].iter_mut().enumerate() {
        let Purpose::Store(Effect::ReduceRow(fold)) = access.purpose else { continue };
        let (storage, width) = (access.storage, access.storage.width() as isize);
        let buffer = *source.chains[store].get_or_insert_with(|| new_chains(arrays, storage));
        let walk = Walk {
            buffer,
            start: width * first as isize,
            tile_strides: Strides::from_elem(0, access.walk.tile_strides.len()),
            outer_strides: strides.iter().map(|stride| width * stride).collect(),
        };
        let chains =
            Access { walk, purpose: Purpose::Store(Effect::Accumulate(fold)), locality: Locality::Near, ..*access };
        joins.push((chains.clone(), std::mem::replace(access, chains)));
    }

    // Each round takes the next element of every chain.
    let next_round = |access: &Access| if access.is_folded() { 0 } else { CHAINS as isize * access.stride(axis) };
    for mut rounds in blocks.split(axis, CHAINS, next_round) {
        if is_one_row {
            rounds.extents[lanes] *= std::mem::replace(&mut rounds.extents[axis], 1);
        }
        let rows = if is_one_row || columns > WIDEST_INTERLEAVED { rounds.extents.len() - 1 } else { axis };
        let rows = Some(rows).filter(|&rows| rounds.extents[rows] > 1);
        compute.calls.push(call::make(&source.body.formula, compute.scalars.len(), rounds, Some(lanes), rows, nests));
    }
    for (chains, result) in joins {
        let (formula, load) = (copy_formula(chains.storage), Access { purpose: Purpose::Load, ..chains });
        let mut space =
            Space { extents: blocks.extents.clone(), accesses: vec![load, result], folded_axis: Some(axis) };
        space.extents[axis] = CHAINS;
        add_unrolled(&formula, 1, &space, 0, nests, compute);
    }
    count(&shape)
}

fn new_chains(arrays: &mut Arrays, storage: Storage) -> BufferId {
    arrays.add(Role::Tile(Default::default()), storage, Layout::row_major(&[0]), Shape::new())
}

fn copy_formula(storage: Storage) -> Formula {
    let mut formula = Formula::new(Nonfinite::Allow);
    let term = formula.push(Term::Load(0, Part::Real, storage));
    formula.stores.push(Store { array: 0, term, storage });
    formula
}
