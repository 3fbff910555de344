//! Finds a stage for an output.

use surestep_ir::{Coordinate, count};
use surestep_pointwise::nest::MAX_FIXED_STEP;

use super::fit::Loop;
use super::{Fuser, Placement, Readers, Use};
use crate::cost::{LANES, is_short_row};
use crate::graph::Kind;
use crate::id::ValueId;

impl Fuser<'_> {
    pub(super) fn publish(&mut self, id: ValueId) {
        let value = &self.graph[id];
        let Kind::Publish { output, parts, can_be_read, .. } = &value.kind else { return };
        let own = Loop::of(self.graph, id, self.unrolled_axes(id));
        // An output that is all of a value goes where that is read, and can stand in for it there.
        let mut readers = Readers::default();
        let source = self.graph.whole_value(&parts[0], &value.shape);
        if let Some(source) = source.filter(|&source| !self.is_read_with_a_halo(source, &own)) {
            let is_free = matches!(self.fusion.placements[source.index()], Placement::Nowhere);
            let is_inlinable = matches!(self.graph[source].kind, Kind::Apply(..))
                && !self.graph[source].is_materialized
                && self.deadline(source).is_none();
            if let (Some(output), true) = (*output, *can_be_read && is_free && is_inlinable) {
                self.fusion.placements[source.index()] = Placement::Output(output);
                readers = std::mem::take(self.settle_uses(source));
            } else if !self.graph[source].kind.ends_a_pass() {
                readers = self.settle_uses(source).clone();
            }
        }
        readers.whole_by = readers.whole_by.max(self.deadline(id));
        let fit = self.fit_with_readers(&own, &readers).filter(|fit| fit.is_exact);
        let stage = self.stage_for(&own, fit, &readers);
        let (looped, unrolled) = value.shape.split_at(own.space.len());
        for element in 0..count(unrolled) {
            let fixed = surestep_ir::unravel(element, unrolled).into_iter().map(Coordinate::fixed);
            let used =
                Use { stage, map: (0..looped.len()).map(Coordinate::along).chain(fixed).collect(), domain: None };
            self.use_operands(id, &used);
            self.fusion.stages[stage.index()].products.push((id, used.map));
        }
    }

    /// Whether one group with the axes of an output's loop reads all of its value, with a halo. That value is then best
    /// kept for each tile, and the output copied from there.
    fn is_read_with_a_halo(&mut self, source: ValueId, own: &Loop<'_>) -> bool {
        self.settle_uses(source);
        let fit = self.fit_with_readers(own, &self.readers[source.index()]);
        fit.is_some_and(|fit| {
            fit.has_all_readers && !fit.is_exact && self.first_groups.get(own.space) == Some(&fit.group)
        })
    }

    /// How many of an output's last axes to write out, so that lanes go along a longer one and stores have no gaps.
    fn unrolled_axes(&self, id: ValueId) -> usize {
        let value = &self.graph[id];
        let parts = value.kind.operands().len();
        let is_small = value.kind.operands().iter().all(|part| self.estimates[part.value.index()].can_be_repeated());
        let mut unrolled = 0;
        while self.graph.target.has_vectors && !value.is_dense && is_small && unrolled + 1 < value.shape.len() {
            let (looped, written_out) = value.shape.split_at(value.shape.len() - unrolled - 1);
            if !is_short_row(written_out[0])
                || count(looped) < LANES
                || parts * count(written_out) > MAX_FIXED_STEP as usize
            {
                break;
            }
            unrolled += 1;
        }
        unrolled
    }
}
