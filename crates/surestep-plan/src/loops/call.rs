//! A space and a formula as a nest and one call of it: which loop each axis is, and which accesses share a stream.

use std::cmp::Reverse;

use surestep_ir::Shape;
use surestep_pointwise::nest::{
    self, Effect, Formula, Locality, MAX_FIXED_STEP, Nest, PREFETCH_DISTANCE, Step, Stream, StreamId,
};

use super::Nests;
use super::space::{Access, Purpose, Space};
use crate::cost::LANES;
use crate::{Call, NestId, Walk};

/// A stream this close behind another on the same array finds its data in the cache, as the rows of a stencil do.
const TRAILING_BYTES: isize = 256 << 10;

/// A call of this many elements hides the cost of making it.
const LONG_CALL: usize = 1024;

/// Gives the call whose columns go along `lanes`, and whose rows go along `rows` or else the best of the other axes.
pub(super) fn make(
    formula: &Formula,
    scalars: usize,
    mut space: Space,
    lanes: Option<usize>,
    rows: Option<usize>,
    nests: &mut Nests,
) -> Call {
    let lanes = lanes.unwrap_or_else(|| space.add_axis(1, |access| access.storage.width() as isize));
    let transposed = space.transposed_axis(lanes);
    let distance = |axis: usize| {
        space.accesses.iter().map(|access| access.stride(axis).unsigned_abs()).fold(0, usize::saturating_add)
    };
    let mut outer: Shape = (0..space.extents.len()).filter(|&axis| axis != lanes && space.extents[axis] > 1).collect();
    outer.sort_by_key(|&axis| Reverse(distance(axis)));
    let is_long = |axis: usize| space.extents[axis] >= LANES || space.extents[axis] * space.extents[lanes] >= LONG_CALL;
    let nearest_long = outer.iter().copied().rfind(|&axis| is_long(axis));
    let longest = outer.iter().copied().max_by_key(|&axis| space.extents[axis]);
    let rows = rows.or(transposed).or(nearest_long).or(longest).unwrap_or_else(|| space.add_axis(1, |_| 0));
    outer.retain(|axis| *axis != rows);
    ask_for_later_rows(&mut space, rows, lanes);

    let step = |access: &Access| match i8::try_from(access.step(lanes)) {
        Ok(step) if step.unsigned_abs() <= MAX_FIXED_STEP.unsigned_abs() => Step::Fixed(step),
        _ if transposed == Some(rows) && access.purpose == Purpose::Load => Step::Transposed,
        _ => Step::Strided,
    };
    let (leaders, places) = share_streams(&space.accesses, rows, lanes);
    let mut nest = Nest { formula: formula.clone(), scalars, streams: vec![], loads: vec![], stores: vec![] };
    let mut streams = Vec::with_capacity(leaders.len());
    for &(leader, locality) in &leaders {
        let access = &space.accesses[leader];
        nest.streams.push(Stream { storage: access.storage, step: step(access), locality });
        let outer_strides = outer.iter().map(|&axis| access.stride(axis)).collect();
        streams.push((Walk { outer_strides, ..access.walk.clone() }, [access.stride(rows), access.stride(lanes)]));
    }
    for (access, place) in space.accesses.iter().zip(places) {
        match access.purpose {
            Purpose::Load => nest.loads.push(place),
            Purpose::Store(effect) => nest.stores.push((place, effect)),
            Purpose::Prefetch => {}
        }
    }
    Call {
        nest: NestId::new(nests.insert_full(nest).0),
        outer: outer.iter().map(|&axis| space.extents[axis]).collect(),
        rows: space.extents[rows],
        columns: space.extents[lanes],
        streams,
    }
}

/// A nest asks for data a fixed distance along its row. Where rows are short and far apart, that is in none of them.
fn ask_for_later_rows(space: &mut Space, rows: usize, lanes: usize) {
    for position in 0..space.accesses.len() {
        let access = &mut space.accesses[position];
        let row_bytes = space.extents[lanes] * access.stride(lanes).unsigned_abs();
        let is_short =
            (1..2 * PREFETCH_DISTANCE).contains(&row_bytes) && access.stride(rows).unsigned_abs() > 2 * row_bytes;
        if access.purpose == Purpose::Load && access.locality == Locality::Far && is_short && space.extents[rows] > 1 {
            let mut later = Access { purpose: Purpose::Prefetch, locality: Locality::Upcoming, ..access.clone() };
            later.walk.start += PREFETCH_DISTANCE.div_ceil(row_bytes) as isize * access.stride(rows);
            if !space.accesses.iter().any(|other| other.step(lanes).abs() > MAX_FIXED_STEP.into()) {
                space.accesses[position].locality = Locality::Near;
                space.accesses.push(later);
            }
        }
    }
}

/// Whether an access comes, a little later, to the same elements as one that is `bytes` ahead of it.
fn trails(access: &Access, bytes: isize, rows: usize, lanes: usize) -> bool {
    let reach = isize::from(MAX_FIXED_STEP) * access.storage.width() as isize;
    let row_stride = access.stride(rows).abs();
    let is_in_a_later_row = row_stride > 0 && (bytes + reach).rem_euclid(row_stride) <= 2 * reach;
    let is_one_row = row_stride == 0 && access.step(lanes).abs() <= MAX_FIXED_STEP.into();
    bytes <= TRAILING_BYTES && (is_in_a_later_row || is_one_row)
}

/// Groups accesses that move together and lie a few elements apart. Gives the lowest access of each stream with that
/// stream's locality, in the order that they are first used, and the place of every access.
fn share_streams(accesses: &[Access], rows: usize, lanes: usize) -> (Vec<(usize, Locality)>, Vec<nest::Access>) {
    let kind = |position: usize| {
        let Access { walk, purpose, .. } = &accesses[position];
        (
            walk.buffer,
            matches!(purpose, Purpose::Store(_)),
            *purpose == Purpose::Prefetch,
            &walk.outer_strides,
            &walk.tile_strides,
        )
    };
    let mut sorted: Vec<_> = (0..accesses.len()).collect();
    sorted.sort_by_key(|&position| (kind(position), accesses[position].walk.start));

    // For each access, the lowest one of its stream, and how many elements past that it is.
    let mut leaders: Vec<(usize, i8)> = (0..accesses.len()).map(|position| (position, 0)).collect();
    let mut localities: Vec<_> = accesses.iter().map(|access| access.locality).collect();
    for pair in sorted.windows(2).filter(|pair| kind(pair[0]) == kind(pair[1])) {
        let (leader, access) = (leaders[pair[0]].0, &accesses[pair[1]]);
        let bytes = access.walk.start - accesses[leader].walk.start;
        let reach = match access.purpose {
            Purpose::Load | Purpose::Prefetch => MAX_FIXED_STEP.into(),
            Purpose::Store(Effect::Store) => access.step(lanes).abs().min(MAX_FIXED_STEP.into()) - 1,
            Purpose::Store(_) => -1,
        };
        let offset = bytes / access.storage.width() as isize;
        if offset <= reach {
            leaders[pair[1]] = (leader, offset as i8);
        } else if !matches!(access.purpose, Purpose::Store(_)) && trails(&accesses[leader], bytes, rows, lanes) {
            localities[leader] = Locality::Near;
        }
    }

    let (mut streams, mut ids) = (Vec::new(), vec![None; accesses.len()]);
    let places = leaders.iter().map(|&(leader, offset)| {
        let stream = *ids[leader].get_or_insert_with(|| {
            streams.push((leader, localities[leader]));
            StreamId(streams.len() as u32 - 1)
        });
        nest::Access { stream, offset }
    });
    let places = places.collect();
    (streams, places)
}
