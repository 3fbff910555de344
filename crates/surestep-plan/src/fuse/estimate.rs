//! Whether a value is better computed again than stored.

use super::fit::Fit;
use super::{Fuser, Preference, Use};
use crate::bounds::volume;
use crate::cost;
use crate::graph::{Graph, Kind, Piece};
use crate::id::ValueId;

/// Storing a value for a tile and loading it again costs about this much.
const STORING_FOR_A_TILE: f64 = 8.0;
/// The same through memory, and what it costs there to load one more array.
const STORING_WHOLE: f64 = 40.0;
const LOADING_FROM_MEMORY: u32 = 12;
/// No value is computed at more uses than this, which keeps planning linear in the program.
const MOST_USES: usize = 32;
/// Nor is one with more operations behind it than this computed at several.
const MOST_REPEATED_OPERATIONS: u32 = 512;
/// A comparison of two loaded values costs no more than this.
const TRIVIAL: u32 = 4;
/// A value of up to this many elements is not worth computing again to save its memory.
const SMALL: usize = 4096;

/// The work behind one element of a value, back to what will probably be in memory. Shared work counts at each use.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    cost: u32,
    operations: u32,
    /// Those of arrays as large as the value.
    loads: u32,
}

impl Estimate {
    const LOAD: Self = Self { cost: cost::LOAD, operations: 1, loads: 1 };

    pub(super) fn can_be_repeated(self) -> bool {
        self.operations <= MOST_REPEATED_OPERATIONS
    }
}

pub(super) fn all(graph: &Graph) -> Vec<Estimate> {
    let mut users = vec![0_u32; graph.values.len()];
    for operand in graph.values.iter().flat_map(|value| value.kind.operands()) {
        users[operand.value.index()] += 1;
    }
    let mut estimates: Vec<Estimate> = Vec::with_capacity(users.len());
    for value in &graph.values {
        let (operation, operands) = match &value.kind {
            Kind::Apply(operation, operands) => (operation, operands),
            Kind::Join(pieces) => {
                let of_piece = |piece: &Piece| match &graph[piece.operand.value] {
                    source if source.is_materialized => Estimate::LOAD,
                    _ => estimates[piece.operand.value.index()],
                };
                let largest = pieces.iter().max_by_key(|piece| volume(&piece.bounds)).map(of_piece);
                let operations = pieces.iter().map(|piece| of_piece(piece).operations).max().unwrap_or(0);
                estimates.push(Estimate { operations: operations.saturating_add(1), ..largest.unwrap_or_default() });
                continue;
            }
            _ => {
                estimates.push(Estimate::LOAD);
                continue;
            }
        };
        let mut sum = Estimate { cost: cost::of(*operation), operations: 1, loads: 0 };
        for (position, operand) in operands.iter().enumerate() {
            let (source, own) = (&graph[operand.value], estimates[operand.value.index()]);
            let is_shared = users[operand.value.index()] > 1 && f64::from(own.cost) > STORING_FOR_A_TILE;
            let term = match source.len() {
                // Work on single values is done once, outside the loop.
                1 => Estimate::default(),
                _ if operands[..position].contains(operand) => Estimate::default(),
                len if 2 * len <= value.len() => Estimate { loads: 0, ..Estimate::LOAD },
                _ if is_shared || source.is_materialized => Estimate::LOAD,
                _ => own,
            };
            sum.cost = sum.cost.saturating_add(term.cost);
            sum.operations = sum.operations.saturating_add(term.operations);
            sum.loads = sum.loads.saturating_add(term.loads);
        }
        estimates.push(sum);
    }
    estimates
}

impl Fuser<'_> {
    /// Whether inlining costs no more than storing for a tile would.
    pub(super) fn is_cheap(&self, id: ValueId, uses: &[Use]) -> bool {
        let cost = f64::from(self.estimates[id.index()].cost.max(1));
        self.repeats(id, uses).is_some_and(|repeats| repeats * cost <= STORING_FOR_A_TILE)
    }

    /// Whether it is trivial, and storing it for a tile would enlarge tiles that are best small, as those of a matrix
    /// product are. The mask of attention is the same for all heads, so each tile would have the scores of them all.
    pub(super) fn would_enlarge_tiles(&self, id: ValueId, uses: &[Use], fit: &Fit) -> bool {
        let group = &self.fusion.groups[fit.group.index()];
        let has_product = group.stages.iter().any(|stage| self.fusion.stages[stage.index()].is_product());
        fit.cuts != group.cuts
            && self.estimates[id.index()].cost <= TRIVIAL
            && (has_product || self.graph.target.prefers_small_tiles)
            && self.repeats(id, uses).is_some()
    }

    /// Whether inlining is better than storing it whole.
    pub(super) fn is_worth_recomputing(&self, id: ValueId, uses: &[Use]) -> bool {
        let (len, Estimate { cost, loads, .. }) = (self.graph[id].len(), self.estimates[id.index()]);
        let saves_a_pass =
            |repeats: f64| (repeats * len as f64 * f64::from(cost)).max(0.0) < self.graph.target.pass_cost;
        let cost = f64::from(cost.saturating_add(loads.saturating_mul(LOADING_FROM_MEMORY)));
        self.repeats(id, uses).is_some_and(|repeats| match self.fusion.preference {
            _ if saves_a_pass(repeats) => true,
            Preference::Speed => {
                len > self.graph.target.cache_bytes / self.graph[id].storage.width() && repeats * cost <= STORING_WHOLE
            }
            Preference::Memory => len > SMALL && repeats < MOST_USES as f64,
        })
    }

    /// How many more times than once each element is computed if it is inlined. `None` if that makes too much code.
    fn repeats(&self, id: ValueId, uses: &[Use]) -> Option<f64> {
        let is_repeatable =
            self.estimates[id.index()].can_be_repeated() || self.fusion.preference == Preference::Memory;
        if uses.len() > MOST_USES || uses.len() > 1 && !is_repeatable {
            return None;
        }
        let elements = |used: &Use| {
            let is_single = used.map.iter().all(|coordinate| coordinate.is_fixed());
            if is_single { 1.0 } else { self.elements_of(used) as f64 }
        };
        Some(uses.iter().map(elements).sum::<f64>() / self.graph[id].len() as f64 - 1.0)
    }
}
