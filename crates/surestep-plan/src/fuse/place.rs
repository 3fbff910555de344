//! Finds a stage for a value that is stored, folded or published.

use surestep_ir::{BLOCK, IndexMap, Shape};

use super::fit::{Fit, Loop};
use super::group::{Cuts, Group, Stage};
use super::{Fuser, Readers};
use crate::graph::Kind;
use crate::id::{GroupId, StageId};
use crate::region::{self, Region, Span};

/// More results than this would not stay in registers.
const MOST_PRODUCTS: usize = 16;

impl Fuser<'_> {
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
        let is_check = matches!(self.graph[own.id].kind, Kind::Publish { output: None, .. });
        let first = self.first_groups.get(own.space).max(self.first_stores.get(own.space).filter(|_| is_check));
        let can_share = self.graph.target.fuses_products || !own.is_product();
        let existing = first.copied().filter(|_| can_share).filter(|&id| {
            let group = &self.fusion.groups[id.index()];
            let cuts = with_fold(group.cuts);
            Some(id) > reader && (cuts == group.cuts || self.has_small_tiles(group, cuts, own, &region, 0))
        });
        let id = existing.unwrap_or_else(|| {
            let id = self.add_group(Group::new(own.space));
            if can_share {
                self.first_groups.insert(Shape::from(own.space), id);
            }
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
