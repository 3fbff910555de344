//! Plain stores, for each way that a stream can move along a row.

use surestep_pointwise::nest::{Access, Effect, Nest, Step};
use surestep_pointwise::primitive::Width;

use super::Edge;
use super::streams::{Place, Streams};
use crate::codegen::tiling::Tiling;
use crate::codegen::{Body, Control, Target, Vectors, Virtual};

pub(super) struct Stores<'a> {
    streams: Streams<'a>,
    /// The positions of the nest's plain stores, by stream and then by offset.
    order: Vec<usize>,
    /// The streams whose stores go around the cache.
    pub(super) streamed: &'a [usize],
    /// Those are aligned to this many elements.
    unit_columns: usize,
}

/// For each of a nest's stores, whether each vector can go to memory as soon as it is computed, which frees its register.
/// What a nest has stored means nothing after an alarm, so no store has to wait for the checks.
pub(super) fn early_stores(nest: &Nest) -> Vec<bool> {
    let mut fields = vec![0; nest.streams.len()];
    nest.stores.iter().for_each(|(access, _)| fields[access.stream.index()] += 1);
    let is_early = |&(access, effect): &(Access, Effect)| {
        let stream = access.stream.index();
        effect == Effect::Store && fields[stream] == 1 && nest.streams[stream].step == Step::Fixed(1)
    };
    nest.stores.iter().map(is_early).collect()
}

impl<'a> Stores<'a> {
    pub(super) fn new(streams: Streams<'a>, streamed: &'a [usize], unit_columns: usize) -> Self {
        let stores = &streams.nest.stores;
        let mut order: Vec<_> = (0..stores.len()).filter(|&store| stores[store].1 == Effect::Store).collect();
        order.sort_by_key(|&store| (stores[store].0.stream, stores[store].0.offset));
        Self { streams, order, streamed, unit_columns }
    }

    pub(super) fn is_streaming(&self) -> bool {
        !self.streamed.is_empty()
    }

    /// Carries out each [`Effect::Store`], given the vectors of every store. One with none has been done already. Only
    /// aligned columns can be streamed.
    pub(super) fn store<T: Target>(&self, body: &mut Body<T>, tiling: Tiling, values: &[Vectors], is_aligned: bool) {
        let stream = |store: usize| self.streams.nest.stores[store].0.stream;
        for fields in self.order.chunk_by(|&a, &b| stream(a) == stream(b)) {
            for (vector, _) in values[fields[0]].iter().enumerate() {
                let own = fields.iter().map(|&store| values[store][vector]).collect();
                self.store_vector(body, tiling, fields, (vector, own), is_aligned);
            }
        }
    }

    /// The same for all the `fields` of one stream, given the position of a vector and its value in each.
    pub(super) fn store_vector<T: Target>(
        &self,
        body: &mut Body<T>,
        tiling: Tiling,
        fields: &[usize],
        (vector, own): (usize, Vectors),
        is_aligned: bool,
    ) {
        let (streams, nest) = (self.streams, self.streams.nest);
        let (first, last) = (nest.stores[fields[0]].0, nest.stores[fields[fields.len() - 1]].0);
        let (stream, span) = (first.stream.index(), last.offset - first.offset + 1);
        let width = streams.width(stream);
        let lanes = tiling.lanes(width);
        let place = streams.place(vector * lanes);
        let step = match nest.streams[stream].step {
            Step::Fixed(step) if step.abs() == span && span as usize == fields.len() => isize::from(step),
            _ => {
                return fields
                    .iter()
                    .zip(own)
                    .for_each(|(&store, value)| self.scatter(body, store, place, value, lanes));
            }
        };
        let is_streamed = is_aligned && self.streamed.contains(&stream);
        let lowest = isize::from(first.offset) + ((lanes as isize - 1) * step).min(0);
        // A streaming store must be no longer than its alignment.
        let len = if is_streamed { lanes.min(self.unit_columns) } else { lanes };
        for (run, value) in interleave(body, width, own, lanes, step < 0).into_iter().enumerate() {
            for start in (0..lanes).step_by(len) {
                let piece = if len < lanes { body.extract(width, value, start, len) } else { value };
                let access = streams.access(stream, place, lowest + (run * lanes + start) as isize, len);
                body.store(access, piece, is_streamed && access.bytes >= 4);
            }
        }
    }

    /// Stores one lane at a time.
    fn scatter<T: Target>(&self, body: &mut Body<T>, store: usize, place: Place, value: Virtual, lanes: usize) {
        let width = self.streams.width(self.streams.nest.stores[store].0.stream.index());
        for lane in 0..lanes {
            let element = body.extract(width, value, lane, 1);
            body.store(self.streams.stored_at(store, place.along(lane), 1), element, false);
        }
    }

    fn first_stream(&self) -> usize {
        self.streams.nest.stores[self.order[0]].0.stream.index()
    }

    /// The bytes to which the first store is aligned.
    fn alignment(&self) -> u32 {
        (self.unit_columns * self.streams.width(self.first_stream()).bytes()) as u32
    }

    /// Goes to the first column at which the first store is aligned.
    pub(super) fn seek_aligned<T: Target>(&self, body: &mut Body<T>) {
        body.control([Control::SeekAligned(self.streams.array(self.first_stream()), self.alignment())]);
    }

    pub(super) fn can_stream_elements(&self) -> bool {
        self.streams.width(self.first_stream()) >= Width::Bits32
    }

    /// Streams the columns of a unit that lie before its first aligned one, or from its last aligned one on. A plain store
    /// there would wait for a line that the neighbouring streaming stores have only half filled.
    pub(super) fn stream_edge<T: Target>(&self, body: &mut Body<T>, tiling: Tiling, values: &[Vectors], edge: Edge) {
        let (streams, first, done) = (self.streams, self.first_stream(), body.label());
        let (columns, width) = (self.unit_columns, streams.width(first));
        let lanes = tiling.lanes(width);
        for count in 0..columns - 1 {
            let column = if edge == Edge::Head { count } else { columns - 1 - count };
            let boundary = Place { row: 0, column: if edge == Edge::Head { column } else { column + 1 } };
            body.control([Control::SkipIfAligned(streams.access(first, boundary, 0, 1), self.alignment(), done)]);
            for (store, vectors) in values.iter().enumerate() {
                for element in (column..tiling.elements).step_by(columns) {
                    let value = body.extract(width, vectors[element / lanes], element % lanes, 1);
                    body.store(streams.stored_at(store, streams.place(element), 1), value, true);
                }
            }
        }
        body.control([Control::Bind(done)]);
    }
}

/// Turns a vector for each field of some records into the vectors that those records lie in.
fn interleave<T: Target>(
    body: &mut Body<T>,
    width: Width,
    fields: Vectors,
    lanes: usize,
    is_reversed: bool,
) -> Vectors {
    if fields.len() == 1 && !is_reversed {
        return fields;
    }
    let record_at = |position: usize| if is_reversed { lanes - 1 - position } else { position };
    if fields.len().is_multiple_of(lanes) {
        let squares: Vec<_> = fields.chunks(lanes).map(|square| body.transpose(width, square.into())).collect();
        return (0..fields.len()).map(|run| squares[run % squares.len()][record_at(run / squares.len())]).collect();
    }
    let run = |run: usize| {
        body.gather(width, lanes, |lane| {
            let element = run * lanes + lane;
            (fields[element % fields.len()], record_at(element / fields.len()))
        })
    };
    (0..fields.len()).map(run).collect()
}
