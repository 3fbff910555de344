//! What fusion makes: groups of stages.

use surestep_ir::{BLOCK, IndexMap, Shape, count};

use crate::id::{StageId, ValueId};
use crate::region::{self, AxisSet, Region, Span};

/// Stages that take turns on each tile, or else one foreign call or loop.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// The extent of each axis along which it could be cut into tiles.
    pub(crate) extents: Shape,
    pub(crate) cuts: Cuts,
    /// The last to run comes first.
    pub(crate) stages: Vec<StageId>,
    pub(crate) call: Option<ValueId>,
    /// Its tiles must run one after another.
    pub(crate) is_ordered: bool,
}

/// Where a group may not be cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cuts {
    /// Each tile has all of these axes, as one of softmax has whole rows.
    pub(crate) uncut: AxisSet,
    /// These are cut only between the blocks of a fold.
    pub(crate) blocked: AxisSet,
}

/// One loop.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub(crate) group: crate::id::GroupId,
    /// The extents of the loop over all tiles.
    pub(crate) space: Shape,
    /// The part of that for one tile.
    pub(crate) region: Region,
    /// The axis along which its operands are nearest in memory.
    pub(crate) fastest_axis: Option<usize>,
    pub(crate) folded_axis: Option<usize>,
    /// It is a lookup or a matrix product, which computes nothing else and reads its operands from memory.
    pub(crate) has_no_formula: bool,
    /// Each axis and index at which one piece of a join that it computes gives way to another, in order.
    pub(crate) seams: Vec<(usize, usize)>,
    /// The elementwise values that it computes, each after its users and with a map from the loop.
    pub(crate) computed: Vec<(ValueId, IndexMap)>,
    /// What it stores, folds or publishes, each with a map from the loop to that value's own.
    pub(crate) products: Vec<(ValueId, IndexMap)>,
    pub(crate) ended_by: &'static str,
}

impl Stage {
    pub(super) fn is_product(&self) -> bool {
        self.has_no_formula && self.folded_axis.is_some()
    }
}

impl Group {
    pub(super) fn new(extents: &[usize]) -> Self {
        Self { extents: extents.into(), cuts: Cuts::default(), stages: vec![], call: None, is_ordered: false }
    }

    /// The lengths of the smallest tile.
    pub(crate) fn least_tile(&self, cuts: Cuts) -> Shape {
        let least = |(axis, &extent): (usize, &usize)| match (cuts.uncut >> axis & 1, cuts.blocked >> axis & 1) {
            (1, _) => extent,
            (_, 1) => extent.min(BLOCK),
            _ => 1,
        };
        self.extents.iter().enumerate().map(least).collect()
    }

    /// The elements of a loop's region in the smallest tile that is at least `run` long on its fastest axis.
    pub(super) fn least_elements(&self, cuts: Cuts, region: &[Span], fastest_axis: Option<usize>, run: usize) -> usize {
        let mut tile = self.least_tile(cuts);
        if let Some(Span { axis, .. }) = fastest_axis.map(|axis| region[axis]).filter(|span| span.step != 0) {
            tile[axis] = tile[axis].max(run.min(self.extents[axis]));
        }
        count(&region::shape(region, &tile))
    }
}
