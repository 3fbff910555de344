//! Where the pieces of a join meet in the loop that computes it. That loop is cut there into cells, each with its own code.

use super::{Fuser, Use};
use crate::bounds::{self, Bounds};
use crate::graph::{Kind, Piece};
use crate::id::ValueId;

/// A join is stored rather than computed where it is used, if that would cut a loop with other seams into more cells.
const MOST_CELLS: usize = 128;

impl Fuser<'_> {
    fn domain(&self, used: &Use) -> Bounds {
        used.domain.as_deref().cloned().unwrap_or_else(|| bounds::whole(&self.fusion.stages[used.stage.index()].space))
    }

    /// Each piece that a use comes to, and the part of its loop that does.
    pub(super) fn pieces_in_use<'p>(&self, pieces: &'p [Piece], used: &Use) -> Vec<(&'p Piece, Bounds)> {
        let domain = self.domain(used);
        pieces.iter().filter_map(|piece| Some((piece, bounds::preimage(&used.map, &piece.bounds, &domain)?))).collect()
    }

    /// Adds those of a use to the `seams` of its loop, which stay in order.
    fn merge_seams(&self, pieces: &[Piece], used: &Use, seams: &mut Vec<(usize, usize)>) {
        let domain = self.domain(used);
        for (_, part) in self.pieces_in_use(pieces, used) {
            let starts = part.iter().zip(&domain).enumerate().filter(|(_, (own, all))| own.start > all.start);
            seams.extend(starts.map(|(axis, (own, _))| (axis, own.start)));
        }
        seams.sort_unstable();
        seams.dedup();
    }

    pub(super) fn add_seams(&mut self, id: ValueId, used: &Use) {
        let Kind::Join(pieces) = &self.graph[id].kind else { return };
        let mut seams = std::mem::take(&mut self.fusion.stages[used.stage.index()].seams);
        self.merge_seams(pieces, used, &mut seams);
        self.fusion.stages[used.stage.index()].seams = seams;
    }

    /// Whether the stages that use an elementwise value could compute it themselves.
    pub(super) fn can_compute_at(&self, id: ValueId, uses: &[Use]) -> bool {
        for in_one_stage in uses.chunk_by(|a, b| a.stage == b.stage) {
            let stage = &self.fusion.stages[in_one_stage[0].stage.index()];
            if stage.has_no_formula {
                return false;
            }
            let Kind::Join(pieces) = &self.graph[id].kind else { continue };
            let mut seams = stage.seams.clone();
            in_one_stage.iter().for_each(|used| self.merge_seams(pieces, used, &mut seams));
            let cells = seams.chunk_by(|a, b| a.0 == b.0).map(|along| along.len() + 1).fold(1, usize::saturating_mul);
            let is_first = stage.seams.is_empty() && in_one_stage.len() == 1 && stage.computed.is_empty();
            // The order of a fold depends on each element's place along the whole axis.
            let cuts_a_fold = seams.iter().any(|&(axis, _)| Some(axis) == stage.folded_axis);
            if cuts_a_fold || cells > MOST_CELLS && seams.len() > stage.seams.len() && !is_first {
                return false;
            }
        }
        true
    }
}
