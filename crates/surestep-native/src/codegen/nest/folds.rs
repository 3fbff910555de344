//! Reductions, in the order that [`Fold`] states.
//!
//! Along a row, the 16 chains are the lanes of a few accumulators, and each unit's worth of columns goes to the next of
//! those in turn. An iteration with fewer of them than there are accumulators moves the used ones to the back, so the
//! code need not know how far along it is. That renumbers the chains by a rotation, which the final tree does not notice:
//! it pairs `k` with `k + 8` whatever `k` is, and each operation commutes.
//!
//! Where the order does not matter, there is one accumulator, with as many lanes as a main iteration fills.

use surestep_pointwise::ir::{CHAINS, Fold};
use surestep_pointwise::nest::{Effect, Nest};

use super::Pace;
use super::combiner::Combiner;
use super::edge::EdgeTable;
use super::streams::{Place, Streams};
use crate::CompileError;
use crate::codegen::accumulator::Accumulator;
use crate::codegen::tiling::Tiling;
use crate::codegen::{Body, Control, Target, Vectors, Virtual};

/// One store of a nest that is not a plain one.
struct Folded {
    store: usize,
    combiner: Combiner,
    /// Empty if it accumulates in memory.
    accumulators: Vec<Accumulator>,
    /// The lanes that count in each.
    lanes: usize,
    /// Unless it does no harm to take an element twice.
    edge: Option<EdgeTable>,
}

pub(super) struct Folds {
    all: Vec<Folded>,
    pub(super) edge_tables: Vec<EdgeTable>,
}

impl Folds {
    /// Accumulators get registers until `most_reserved` of those are taken in all.
    pub(super) fn new<T: Target>(
        body: &mut Body<T>,
        nest: &Nest,
        pace: Pace,
        [unit, main]: [Tiling; 2],
        most_reserved: usize,
    ) -> Result<Self, CompileError> {
        let mut folds = Self { all: vec![], edge_tables: vec![] };
        for (store, &(access, effect)) in nest.stores.iter().enumerate() {
            let (Effect::ReduceRow(fold) | Effect::Accumulate(fold)) = effect else { continue };
            let combiner = Combiner::new::<T>(fold, nest.streams[access.stream.index()].storage)?;
            let count = match (effect, pace) {
                (Effect::Accumulate(_), _) => 0,
                _ if !combiner.is_ordered => 1,
                // Such a row never comes to the other chains.
                (_, Pace::Short(columns)) => usize::from(columns).min(2),
                _ => CHAINS / unit.elements,
            };
            let accumulators = (0..count).map(|_| Accumulator::new(body, most_reserved)).collect();
            let lanes = if combiner.is_ordered { unit.elements } else { main.lanes(combiner.width) };
            let needs_edge = unit.elements > 1 && effect != Effect::ReduceRow(Fold::Minimum);
            let edge = needs_edge.then(|| folds.edge_table(body, &combiner, unit.elements));
            folds.all.push(Folded { store, combiner, accumulators, lanes, edge });
        }
        Ok(folds)
    }

    fn edge_table<T: Target>(&mut self, body: &mut Body<T>, combiner: &Combiner, lanes: usize) -> EdgeTable {
        if let Some(&known) = self.edge_tables.iter().find(|table| table.width == combiner.width) {
            return known;
        }
        let table = EdgeTable::new(body, combiner.width, lanes);
        self.edge_tables.push(table);
        table
    }

    pub(super) fn begin_row<T: Target>(&self, body: &mut Body<T>) {
        for Folded { combiner, accumulators, .. } in &self.all {
            let identity = combiner.identity(body);
            for accumulator in accumulators {
                accumulator.write(body, identity);
            }
        }
    }

    /// Takes in the vectors of one iteration, given those of every store. After an edge, the column is unspecified.
    pub(super) fn combine<T: Target>(
        &self,
        body: &mut Body<T>,
        streams: Streams<'_>,
        tiling: Tiling,
        values: &[Vectors],
        is_edge: bool,
    ) {
        // Work for the columns from the end of the last whole unit on.
        let mut rotated = Vec::new();
        for folded in &self.all {
            let (mut vectors, lanes) = (values[folded.store].clone(), tiling.lanes(folded.combiner.width));
            let edge = folded.edge.filter(|_| is_edge);
            if let Some(edge) = edge {
                vectors[0] = edge.without_overlap(body, &folded.combiner, vectors[0]);
            }
            if !folded.accumulators.is_empty() {
                folded.reduce(body, vectors, lanes);
            } else if edge.is_some_and(EdgeTable::rotates) {
                rotated.push((folded, vectors, lanes));
            } else {
                folded.accumulate(body, streams, &vectors, lanes);
            }
        }
        if !rotated.is_empty() {
            body.control([Control::SeekRoundedEnd(tiling.elements as u32), Control::EnterColumn]);
        }
        for (folded, vectors, lanes) in rotated {
            folded.accumulate(body, streams, &vectors, lanes);
        }
    }

    /// Joins the chains of each row reduction, and stores the result.
    pub(super) fn end_row<T: Target>(&self, body: &mut Body<T>, streams: Streams<'_>) {
        for Folded { store, combiner, accumulators, lanes, .. } in &self.all {
            if accumulators.is_empty() {
                continue;
            }
            let chains = accumulators.iter().map(|accumulator| accumulator.read(body)).collect();
            let (mut result, mut half) = (body.by_halves(chains, |body, a, b| combiner.combine(body, a, b)), lanes / 2);
            while half > 0 {
                let upper = body.extract(combiner.width, result, half, half);
                result = combiner.combine(body, result, upper);
                half /= 2;
            }
            body.store(streams.stored_at(*store, Place::default(), 1), result, false);
        }
    }
}

impl Folded {
    /// Adds vectors of `lanes` elements to the accumulators in turn, and leaves the next one to be used in front.
    fn reduce<T: Target>(&self, body: &mut Body<T>, vectors: Vectors, lanes: usize) {
        let Self { combiner, accumulators, .. } = self;
        let mut pieces = Vectors::new();
        if !combiner.is_ordered {
            pieces.push(body.by_halves(vectors, |body, a, b| combiner.combine(body, a, b)));
            if lanes < self.lanes {
                let kept = body.table(combiner.width, |lane| if lane < lanes { u64::MAX } else { 0 });
                pieces[0] = combiner.keep(body, kept, pieces[0]);
            }
        } else {
            for vector in vectors {
                for first in (0..lanes).step_by(self.lanes) {
                    pieces.push(body.extract(combiner.width, vector, first, self.lanes));
                }
            }
        }
        let mut chains: Vectors = accumulators.iter().map(|accumulator| accumulator.read(body)).collect();
        for (position, &piece) in pieces.iter().enumerate() {
            let chain = &mut chains[position % accumulators.len()];
            *chain = combiner.combine(body, *chain, piece);
        }
        chains.rotate_left(pieces.len() % accumulators.len());
        // In this order, each accumulator that only moves is read before it is written.
        for (accumulator, chain) in accumulators.iter().zip(chains) {
            accumulator.write(body, chain);
        }
    }

    fn accumulate<T: Target>(&self, body: &mut Body<T>, streams: Streams<'_>, vectors: &[Virtual], lanes: usize) {
        for (vector, &value) in vectors.iter().enumerate() {
            let access = streams.stored_at(self.store, streams.place(vector * lanes), lanes);
            let so_far = body.elements(access);
            let combined = self.combiner.combine(body, so_far, value);
            body.store(access, combined, false);
        }
    }
}
