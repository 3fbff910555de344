//! Whether a value can be computed tile by tile in the group that reads it.

use surestep_ir::{Coordinate, count};

use super::group::{Cuts, Group};
use super::{Fuser, Preference, Readers, Use};
use crate::bounds;
use crate::graph::{Graph, Kind};
use crate::id::{GroupId, ValueId};
use crate::region::{self, AxisSet, Region, Span};

/// A region that reaches further than this past its tile is not worth computing again for the next one.
const WIDEST_HALO: usize = 32;
/// More stages than this push a tile's first operands out of the cache.
const MOST_STAGES: usize = 64;
/// A tile of up to this many elements is too small to share between threads or to matter to memory.
const SMALL_TILE: usize = 8 << 10;
/// The same for the terms of a matrix product.
const FEW_TERMS: usize = 256 << 10;

/// The loop that would compute one value.
pub(super) struct Loop<'a> {
    pub(super) id: ValueId,
    /// The value's own.
    pub(super) shape: &'a [usize],
    /// Without the last axes of an output that are written out, and with all of an axis that is folded.
    pub(super) space: &'a [usize],
    pub(super) fastest_axis: Option<usize>,
    pub(super) folded_axis: Option<usize>,
    /// See [`Stage::has_no_formula`].
    pub(super) has_no_formula: bool,
    /// A join takes no place in a stage that is there already, since it would cut that into cells.
    pub(super) is_join: bool,
}

/// How a value can be computed in the first group that reads it.
pub(super) struct Fit {
    pub(super) group: GroupId,
    pub(super) cuts: Cuts,
    /// What one tile needs of the value.
    pub(super) region: Region,
    /// The tiles compute each element exactly once.
    pub(super) is_exact: bool,
    pub(super) has_all_readers: bool,
}

impl<'a> Loop<'a> {
    pub(super) fn of(graph: &'a Graph, id: ValueId, unrolled_axes: usize) -> Self {
        let value = &graph[id];
        let space = &value.space()[..value.space().len() - unrolled_axes];
        let order = graph.order_for(value.space(), &value.kind.operands());
        let fastest_axis = order.into_iter().rfind(|&axis| axis < space.len());
        let (has_no_formula, is_join) = (value.kind.has_no_formula(), matches!(value.kind, Kind::Join(_)));
        Self { id, shape: &value.shape, space, fastest_axis, folded_axis: value.folded_axis(), has_no_formula, is_join }
    }

    pub(super) fn is_product(&self) -> bool {
        self.has_no_formula && self.folded_axis.is_some()
    }

    /// The value's axes that a tile must have all of: those written out, and that which counts the blocks of a fold.
    fn whole_axes(&self) -> std::ops::Range<usize> {
        match self.folded_axis {
            Some(axis) if self.shape.len() == self.space.len() => axis..axis + 1,
            Some(_) => 0..0,
            None => self.space.len()..self.shape.len(),
        }
    }

    /// The region of the loop that gives this region of the value.
    pub(super) fn region_for(&self, of_value: &[Span]) -> Region {
        let mut region = Region::from_slice(of_value);
        region.drain(self.whole_axes());
        if let Some(axis) = self.folded_axis {
            region.insert(axis, Span::whole(self.space[axis]));
        }
        region
    }
}

impl Fuser<'_> {
    pub(super) fn fit_with_readers(&self, own: &Loop<'_>, readers: &Readers) -> Option<Fit> {
        let id = self.first_reader(readers)?;
        let group = &self.fusion.groups[id.index()];
        if readers.whole_by == Some(id)
            || group.stages.len() >= MOST_STAGES && self.fusion.preference == Preference::Speed
        {
            return None;
        }
        let uses: Vec<_> = readers.uses.iter().filter(|used| self.group_of(used) == id).collect();
        let largest = uses.iter().max_by_key(|used| self.elements_of(used))?;
        let needed: Vec<_> = uses.iter().map(|used| self.region_of(used, largest)).collect();
        let (region, uncut) = cover(group, &needed, own.whole_axes());
        let mut region = region::within(&region, &bounds::whole(own.shape));
        for axis in own.whole_axes() {
            region[axis] = Span::whole(own.shape[axis]);
        }
        let cuts = Cuts { uncut, ..group.cuts };
        let is_exact = region.iter().zip(own.shape).all(|(span, &extent)| span.partitions(extent, &group.extents))
            // Two that move together are a diagonal.
            && region.iter().fold(0, |axes, span| axes | span.axes()).count_ones() as usize
                == region.iter().filter(|span| span.step != 0).count();
        let has_all_readers = needed.len() == readers.uses.len() && readers.whole_by.is_none();
        let fits = self.has_small_tiles(group, cuts, own, &own.region_for(&region), count(own.shape));
        fits.then_some(Fit { group: id, cuts, region, is_exact, has_all_readers })
    }

    /// What one tile needs for a use. Rows that only a narrow edge reads, as in `u[0] = u[1]` or in padding, are taken as
    /// neighbours of that edge, if the `largest` use moves along the same axis.
    fn region_of(&self, used: &Use, largest: &Use) -> Region {
        let region = &self.fusion.stages[used.stage.index()].region;
        let Some(domain) = used.domain.as_ref().filter(|_| used.stage == largest.stage) else {
            return region::through(region, &used.map);
        };
        // Maps that move as the largest does, and between which the use lies.
        let mut ends = [used.map.clone(), used.map.clone()];
        for (position, (own, &Coordinate { step, axis, .. })) in used.map.iter().zip(largest.map.iter()).enumerate() {
            let is_along = own.is_fixed() || own.axis == axis;
            if step == 0 || own.step == step || !is_along || domain[axis].len() > WIDEST_HALO {
                continue;
            }
            for (map, index) in ends.iter_mut().zip([domain[axis].start, domain[axis].end - 1]) {
                let start = own.start.wrapping_add_signed((own.step - step) * index as isize);
                map[position] = Coordinate { start, step, axis };
            }
        }
        let [first, last] = ends.map(|map| region::through(region, &map));
        first.iter().zip(last).map(|(first, last)| first.hull(last).expect("they move together")).collect()
    }

    /// Whether a group can take a loop over `region`, and keep to `cuts`. That saves storing `saved` elements whole.
    pub(super) fn has_small_tiles(
        &self,
        group: &Group,
        cuts: Cuts,
        own: &Loop<'_>,
        region: &[Span],
        saved: usize,
    ) -> bool {
        let target = self.graph.target;
        let is_alone = own.is_product()
            || group.is_ordered
            || group.stages.iter().any(|stage| self.fusion.stages[stage.index()].is_product());
        if is_alone && !target.fuses_products {
            return false;
        }
        let (run, mut most) = match self.fusion.preference {
            Preference::Speed => (target.shortest_run, target.largest_tile),
            Preference::Memory => (target.shortest_run.min(16), SMALL_TILE.max(saved / 4).min(target.tile_limit)),
        };
        // A product reads its operands in blocks of its own, so only its results count.
        let elements = |region: &[Span], fastest_axis: Option<usize>, is_product: bool| match region.split_last() {
            Some((_, results)) if is_product => group.least_elements(cuts, results, results.len().checked_sub(1), run),
            _ => group.least_elements(cuts, region, fastest_axis, run),
        };
        let is_product = own.is_product();
        // Few results may still be much work, which threads must be able to share.
        if is_product
            && group.least_elements(cuts, region, None, 1) > FEW_TERMS.max(count(own.space) / target.fewest_tiles)
        {
            return false;
        }
        let mut largest = elements(region, own.fastest_axis, is_product);
        if cuts != group.cuts {
            // Fewer cuts enlarge the tiles of every stage that is already there.
            for stage in group.stages.iter().map(|stage| &self.fusion.stages[stage.index()]) {
                largest = largest.max(elements(&stage.region, stage.fastest_axis, stage.is_product()));
                // An output is row-major, whatever its operands are.
                if stage.products.iter().any(|(id, _)| matches!(self.graph[*id].kind, Kind::Publish { .. })) {
                    let last_axis = stage.region.len().checked_sub(1);
                    largest = largest.max(group.least_elements(cuts, &stage.region, last_axis, run));
                }
            }
            most = most.min(SMALL_TILE.max(count(&group.extents).max(count(own.space)) / target.fewest_tiles));
        }
        largest <= most
    }
}

/// One region that holds all those `needed`, and the axes of the group that must stay uncut for that. Those include any
/// that the region does not move with, since each tile along one would compute it all again, and any along which two uses
/// move apart, as those of `c[4] = c[:, 1]` do.
fn cover(group: &Group, needed: &[Region], whole_axes: std::ops::Range<usize>) -> (Region, AxisSet) {
    let (mut moving, mut apart): (AxisSet, AxisSet) = (0, 0);
    for (axis, &first) in needed[0].iter().enumerate() {
        let hull = needed.iter().try_fold(first, |hull, region| hull.hull(region[axis]));
        if hull.is_some_and(|hull| hull.halo() <= WIDEST_HALO) && !whole_axes.contains(&axis) {
            moving |= first.axes();
        }
        if hull.is_none() {
            apart |= needed.iter().fold(0, |axes, region| axes | region[axis].axes());
        }
    }
    let uncut = group.cuts.uncut | apart | !moving & ((1 << group.extents.len()) - 1);
    let hull = |axis: usize| {
        let spans = needed.iter().map(|region| region[axis].without(uncut, &group.extents));
        spans.reduce(|hull, span| hull.hull(span).expect("what is still cut moves together")).expect("it has a use")
    };
    ((0..needed[0].len()).map(hull).collect(), uncut)
}
