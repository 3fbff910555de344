//! Finds a stage for a value that is stored, folded or published.

use surestep_ir::{BLOCK, Coordinate, IndexMap, Shape, count};

use super::group::{Cuts, Group, Stage};
use super::{Fuser, Preference, Readers, Use};
use crate::bounds;
use crate::graph::{Graph, Kind};
use crate::id::{GroupId, StageId, ValueId};
use crate::region::{self, AxisSet, Region, Span};

/// A region that reaches further than this past its tile is not worth computing again for the next one.
const WIDEST_HALO: usize = 32;
/// More results than this would not stay in registers.
const MOST_PRODUCTS: usize = 16;
/// More stages than this push a tile's first operands out of the cache.
const MOST_STAGES: usize = 64;
/// The most elements in the smallest tile of a loop. Each such buffer takes a core's own cache.
const LARGEST_TILE: usize = 128 << 10;
/// A tile of up to this many elements is too small to share between threads or to matter to memory.
const SMALL_TILE: usize = 8 << 10;
/// A larger loop keeps at least this many tiles, for its threads.
const FEWEST_TILES: usize = 8;

/// The loop that would compute one value.
pub(super) struct Loop<'a> {
    id: ValueId,
    /// The value's own.
    shape: &'a [usize],
    /// Without the last axes of an output that are written out, and with all of an axis that is folded.
    pub(super) space: &'a [usize],
    fastest_axis: Option<usize>,
    folded_axis: Option<usize>,
    /// See [`Stage::has_no_formula`].
    has_no_formula: bool,
    /// A join takes no place in a stage that is there already, since it would cut that into cells.
    is_join: bool,
}

/// How a value can be computed in the first group that reads it.
pub(super) struct Fit {
    group: GroupId,
    cuts: Cuts,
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

    /// The value's axes that a tile must have all of: those written out, and that which counts the blocks of a fold.
    fn whole_axes(&self) -> std::ops::Range<usize> {
        match self.folded_axis {
            Some(axis) if self.shape.len() == self.space.len() => axis..axis + 1,
            Some(_) => 0..0,
            None => self.space.len()..self.shape.len(),
        }
    }

    /// The region of the loop that gives this region of the value.
    fn region_for(&self, of_value: &[Span]) -> Region {
        let mut region = Region::from_slice(of_value);
        region.drain(self.whole_axes());
        if let Some(axis) = self.folded_axis {
            region.insert(axis, Span::whole(self.space[axis]));
        }
        region
    }
}

impl Fuser<'_> {
    pub(super) fn group_of(&self, Use { stage, .. }: &Use) -> GroupId {
        self.fusion.stages[stage.index()].group
    }

    fn first_reader(&self, readers: &Readers) -> Option<GroupId> {
        readers.uses.iter().map(|used| self.group_of(used)).max().max(readers.whole_by)
    }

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

    /// What one tile needs for a use. A row that only an edge reads, as in `u[0] = u[1]`, is taken as a neighbour of
    /// that edge, if the `largest` use moves along the same axis.
    fn region_of(&self, used: &Use, largest: &Use) -> Region {
        let region = &self.fusion.stages[used.stage.index()].region;
        let Some(domain) = used.domain.as_ref().filter(|_| used.stage == largest.stage) else {
            return region::through(region, &used.map);
        };
        let mut map = used.map.clone();
        for (own, &Coordinate { step, axis, .. }) in map.iter_mut().zip(largest.map.iter()) {
            if own.is_fixed() && step != 0 && domain[axis].len() == 1 {
                *own = Coordinate {
                    start: own.start.wrapping_add_signed(-step * domain[axis].start as isize),
                    step,
                    axis,
                };
            }
        }
        region::through(region, &map)
    }

    /// Whether a group can take a loop over `region`, and keep to `cuts`. That saves storing `saved` elements whole.
    fn has_small_tiles(&self, group: &Group, cuts: Cuts, own: &Loop<'_>, region: &[Span], saved: usize) -> bool {
        let (run, mut most) = match self.fusion.preference {
            Preference::Speed => (256, LARGEST_TILE),
            Preference::Memory => (16, SMALL_TILE.max(saved / 4)),
        };
        // A product reads its operands in blocks of its own, so only its results count.
        let elements = |region: &[Span], fastest_axis: Option<usize>, is_product: bool| match region.split_last() {
            Some((_, results)) if is_product => group.least_elements(cuts, results, results.len().checked_sub(1), run),
            _ => group.least_elements(cuts, region, fastest_axis, run),
        };
        let mut largest = elements(region, own.fastest_axis, own.has_no_formula && own.folded_axis.is_some());
        if cuts != group.cuts {
            // Fewer cuts enlarge the tiles of every stage that is already there.
            for stage in group.stages.iter().map(|stage| &self.fusion.stages[stage.index()]) {
                let is_product = stage.has_no_formula && stage.folded_axis.is_some();
                largest = largest.max(elements(&stage.region, stage.fastest_axis, is_product));
                // An output is row-major, whatever its operands are.
                if stage.products.iter().any(|(id, _)| matches!(self.graph[*id].kind, Kind::Publish { .. })) {
                    let last_axis = stage.region.len().checked_sub(1);
                    largest = largest.max(group.least_elements(cuts, &stage.region, last_axis, run));
                }
            }
            most = most.min(SMALL_TILE.max(count(&group.extents).max(count(own.space)) / FEWEST_TILES));
        }
        largest <= most
    }

    /// A stage that computes the value before its readers need it: in their group if it fits, or else in an earlier one.
    pub(super) fn stage_for(&mut self, own: &Loop<'_>, fit: Option<Fit>, readers: &Readers) -> StageId {
        let ended_by = self.reason_to_store(own, readers);
        let Some(Fit { group, cuts, region, .. }) = fit else {
            let group = self.group_before(own, self.first_reader(readers));
            let region: Region = (0..own.space.len()).map(Span::tiled).collect();
            let last = self.fusion.groups[group.index()].stages.first().copied();
            return self.join_or_add(last, own, group, region, ended_by);
        };
        self.fusion.groups[group.index()].cuts = cuts;
        // The first stage of the group can take it, unless that reads it at other elements than it would compute.
        let uses = readers.uses.iter().filter(|used| self.group_of(used) == group);
        let first_reader = uses.clone().map(|used| used.stage).max();
        let identity = IndexMap::identity(own.shape);
        let can_share = |stage| {
            own.space == own.shape
                && own.folded_axis.is_none()
                && uses.clone().all(|used| used.stage != stage || used.map == identity)
        };
        let first =
            self.fusion.groups[group.index()].stages.last().copied().filter(|&first| Some(first) != first_reader);
        let candidates = first_reader.filter(|&stage| can_share(stage)).into_iter().chain(first);
        let region = own.region_for(&region);
        let shared = candidates.into_iter().find(|&stage| self.can_join(stage, own, &region));
        self.join_or_add(shared, own, group, region, ended_by)
    }

    fn reason_to_store(&self, own: &Loop<'_>, readers: &Readers) -> &'static str {
        let value = &self.graph[own.id];
        let reader = readers.whole_by.and_then(|group| self.fusion.groups[group.index()].call);
        match value.kind {
            _ if reader.is_some_and(|call| matches!(self.graph[call].kind, Kind::Call { .. })) => {
                "a foreign operation reads a result"
            }
            _ if readers.whole_by.is_some() => "a later pass needs all of a result",
            Kind::Publish { .. } => "the results are wanted",
            Kind::Fold { .. } => "a reduction has to finish",
            Kind::Product { .. } => "a matrix product has code of its own",
            Kind::Gather(_) => "elements are looked up",
            _ if value.is_materialized => "a result is materialized",
            _ => "a result is read more than once",
        }
    }

    /// A group with the axes of the loop, which runs before `reader`.
    fn group_before(&mut self, own: &Loop<'_>, reader: Option<GroupId>) -> GroupId {
        let with_fold = |mut cuts: Cuts| {
            match own.folded_axis {
                Some(axis) if own.space[axis] > BLOCK && !own.has_no_formula => cuts.blocked |= 1 << axis,
                Some(axis) => cuts.uncut |= 1 << axis,
                None => {}
            }
            cuts
        };
        let region: Region = (0..own.space.len()).map(Span::tiled).collect();
        let existing = self.first_groups.get(own.space).copied().filter(|&id| {
            let group = &self.fusion.groups[id.index()];
            let cuts = with_fold(group.cuts);
            Some(id) > reader && (cuts == group.cuts || self.has_small_tiles(group, cuts, own, &region, 0))
        });
        let id = existing.unwrap_or_else(|| {
            let id = self.add_group(Group::new(own.space));
            self.first_groups.insert(Shape::from(own.space), id);
            id
        });
        let group = &mut self.fusion.groups[id.index()];
        group.cuts = with_fold(group.cuts);
        id
    }

    fn can_join(&self, stage: StageId, own: &Loop<'_>, region: &[Span]) -> bool {
        let stage = &self.fusion.stages[stage.index()];
        let Group { extents, cuts, .. } = &self.fusion.groups[stage.group.index()];
        stage.space[..] == *own.space
            && region::without(&stage.region, cuts.uncut, extents) == region::without(region, cuts.uncut, extents)
            && stage.folded_axis.zip(own.folded_axis).is_none_or(|(a, b)| a == b)
            && stage.products.len() < MOST_PRODUCTS
            && !(own.has_no_formula || own.is_join || stage.has_no_formula)
            && stage.seams.iter().all(|&(axis, _)| Some(axis) != own.folded_axis)
    }

    /// The `candidate` if that can take the loop, or else a new stage that runs first in the group.
    fn join_or_add(
        &mut self,
        candidate: Option<StageId>,
        own: &Loop<'_>,
        group: GroupId,
        region: Region,
        ended_by: &'static str,
    ) -> StageId {
        let first = self.fusion.groups[group.index()].stages.last().copied().filter(|_| candidate.is_some());
        if let Some(id) = candidate.into_iter().chain(first).find(|&stage| self.can_join(stage, own, &region)) {
            let stage = &mut self.fusion.stages[id.index()];
            stage.folded_axis = stage.folded_axis.or(own.folded_axis);
            return id;
        }
        self.add_stage(own, group, Some(region), ended_by)
    }

    /// A group that runs before all those so far.
    pub(super) fn add_group(&mut self, group: Group) -> GroupId {
        self.fusion.groups.push(group);
        GroupId::new(self.fusion.groups.len() - 1)
    }

    /// A stage that runs first in its group. Without a `region`, its axes are the group's.
    pub(super) fn add_stage(
        &mut self,
        own: &Loop<'_>,
        group: GroupId,
        region: Option<Region>,
        ended_by: &'static str,
    ) -> StageId {
        let id = StageId::new(self.fusion.stages.len());
        self.fusion.stages.push(Stage {
            group,
            space: own.space.into(),
            region: region.unwrap_or_else(|| (0..own.space.len()).map(Span::tiled).collect()),
            fastest_axis: own.fastest_axis,
            folded_axis: own.folded_axis,
            has_no_formula: own.has_no_formula,
            seams: vec![],
            computed: vec![],
            products: vec![],
            ended_by,
        });
        self.fusion.groups[group.index()].stages.push(id);
        id
    }
}

/// One region that holds all those `needed`, and the axes of the group that must stay uncut for that. Those include any
/// that the region does not move with, since each tile along one would compute it all again.
fn cover(group: &Group, needed: &[Region], whole_axes: std::ops::Range<usize>) -> (Region, AxisSet) {
    let mut moving: AxisSet = 0;
    for (axis, &first) in needed[0].iter().enumerate() {
        let hull = needed.iter().try_fold(first, |hull, region| hull.hull(region[axis]));
        if hull.is_some_and(|hull| hull.halo() <= WIDEST_HALO) && !whole_axes.contains(&axis) {
            moving |= first.axes();
        }
    }
    let uncut = group.cuts.uncut | !moving & ((1 << group.extents.len()) - 1);
    let hull = |axis: usize| {
        let spans = needed.iter().map(|region| region[axis].without(uncut, &group.extents));
        spans.reduce(|hull, span| hull.hull(span).expect("what is still cut moves together")).expect("it has a use")
    };
    ((0..needed[0].len()).map(hull).collect(), uncut)
}
