//! Decides where each value is computed.
//!
//! It goes through the graph once, backward, so a value is met when all its *uses* are known: each is a stage, and a map
//! from that stage's loop to the value. The value then takes the first of these that suits it:
//!
//! 1. It is *inlined*: computed at each use and never stored, which passes those uses on to its operands.
//! 2. It is stored for one tile at a time, by a stage of the *group* that all its uses are in.
//! 3. It is inlined after all, since computing it again costs less than a trip through memory.
//! 4. It is stored whole: by the first group that uses it, if that group's tiles cover it exactly, or else an earlier one.
//!
//! A group becomes a kernel. Its axes are those of the first loop that was put in it.
//!
//! A store in place, a foreign call and a loop each begin a group of their own.

mod estimate;
mod fit;
mod group;
mod order;
mod output;
mod place;
mod seams;
mod uses;

use surestep_ir::{IndexMap, Shape};

use self::estimate::Estimate;
use self::fit::Loop;
pub(crate) use self::group::{Group, Stage};
use self::order::in_order_of_depth;
use self::uses::{Readers, Use};
use crate::graph::{Graph, Kind};
use crate::id::{GroupId, StageId, ValueId};
use crate::region::Region;

/// What to give up the other for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Preference {
    Speed,
    Memory,
}

/// Where the users of a value find it, if they do not compute it themselves.
#[derive(Clone, Debug, Default)]
pub(crate) enum Placement {
    /// It is an input or a literal, is inlined at every use, or has none.
    #[default]
    Nowhere,
    /// This region of it, in scratch space.
    Tile(Region),
    /// In the arena. It is in row-major order if something reaches it by its positions.
    Whole { is_row_major: bool },
    /// In the output with this position.
    Output(usize),
}

pub(crate) struct Fusion {
    pub(crate) preference: Preference,
    /// The last to run comes first.
    pub(crate) groups: Vec<Group>,
    pub(crate) stages: Vec<Stage>,
    pub(crate) placements: Vec<Placement>,
    /// For each of the graph's bodies.
    pub(crate) bodies: Vec<Fusion>,
}

struct Fuser<'a> {
    graph: &'a Graph,
    fusion: Fusion,
    estimates: Vec<Estimate>,
    readers: Vec<Readers>,
    /// For the extents of a group's axes, the one with those that runs first.
    first_groups: foldhash::HashMap<Shape, GroupId>,
    /// The same for groups that store in place. Only checks are added to those, since they may have just one thread.
    first_stores: foldhash::HashMap<Shape, GroupId>,
    /// For each value whose memory is changed in place, the group that does that.
    overwriters: foldhash::HashMap<ValueId, GroupId>,
}

impl Fusion {
    pub(crate) fn new(graph: &Graph, preference: Preference) -> Self {
        let len = graph.values.len();
        let (placements, bodies) =
            (vec![Placement::Nowhere; len], graph.bodies.iter().map(|body| Self::new(body, preference)));
        let fusion = Self { preference, groups: vec![], stages: vec![], placements, bodies: bodies.collect() };
        let (estimates, readers) = (estimate::all(graph), vec![Readers::default(); len]);
        let (first_groups, first_stores, overwriters) = Default::default();
        let mut fuser = Fuser { graph, fusion, estimates, readers, first_groups, first_stores, overwriters };
        for id in in_order_of_depth(graph).into_iter().rev() {
            match &graph[id].kind {
                Kind::Apply(..) | Kind::Join(_) | Kind::Fold { .. } | Kind::Product { .. } | Kind::Gather(_) => {
                    fuser.computed(id)
                }
                Kind::Scatter { .. } | Kind::Write { .. } => fuser.store_in_place(id),
                Kind::Call { .. } | Kind::Loop { .. } => fuser.call(id),
                Kind::Publish { .. } => fuser.publish(id),
                _ => {}
            }
        }
        fuser.fusion
    }
}

impl Fuser<'_> {
    fn inline(&mut self, id: ValueId, uses: Vec<Use>) {
        for used in uses {
            self.add_seams(id, &used);
            self.use_operands(id, &used);
            self.fusion.stages[used.stage.index()].computed.push((id, used.map));
        }
    }

    /// The first group to run that changes in place something that this value reads.
    fn deadline(&self, id: ValueId) -> Option<GroupId> {
        if self.overwriters.is_empty() {
            return None;
        }
        self.graph.sources(id).filter_map(|source| self.overwriters.get(&source).copied()).max()
    }

    fn computed(&mut self, id: ValueId) {
        let (value, mut readers) = (&self.graph[id], std::mem::take(self.settle_uses(id)));
        if readers.are_none() && !value.has_effects {
            return;
        }
        // It has to be stored before what it reads is changed, if anything wants it after that.
        let last_reader = readers.uses.iter().map(|used| self.group_of(used)).chain(readers.whole_by).min();
        let deadline = self.deadline(id).filter(|&deadline| last_reader <= Some(deadline));
        readers.whole_by = readers.whole_by.max(deadline);

        let can_inline = value.kind.is_elementwise()
            && !value.is_materialized
            && readers.whole_by.is_none()
            && self.can_compute_at(id, &readers.uses);
        // All that is left to use a value that an output stands in for is other outputs.
        let is_output = matches!(self.fusion.placements[id.index()], Placement::Output(_));
        if is_output || can_inline && self.is_cheap(id, &readers.uses) {
            return self.inline(id, readers.uses);
        }
        let own = Loop::of(self.graph, id, 0);
        let fit = if value.is_materialized { None } else { self.fit_with_readers(&own, &readers) };
        let is_local = fit.as_ref().is_some_and(|fit| fit.has_all_readers && (fit.is_exact || !value.has_effects));
        let is_better_inlined = || match &fit {
            Some(fit) if is_local => self.would_enlarge_tiles(id, &readers.uses, fit),
            _ => self.is_worth_recomputing(id, &readers.uses),
        };
        if can_inline && is_better_inlined() {
            return self.inline(id, readers.uses);
        }
        self.fusion.placements[id.index()] = match &fit {
            Some(fit) if is_local => Placement::Tile(fit.region.clone()),
            _ => Placement::Whole { is_row_major: readers.whole_by.is_some() },
        };
        let stage = self.stage_for(&own, fit.filter(|fit| is_local || fit.is_exact), &readers);
        self.produce(id, stage);
    }

    /// Has a stage store all of a value that its loop comes to.
    fn produce(&mut self, id: ValueId, stage: StageId) {
        let used = Use { stage, map: IndexMap::identity(self.graph[id].space()), domain: None };
        self.fusion.stages[stage.index()].products.push((id, used.map.clone()));
        if self.graph[id].kind.is_elementwise() { self.inline(id, vec![used]) } else { self.use_operands(id, &used) }
    }

    fn store_in_place(&mut self, id: ValueId) {
        let value = &self.graph[id];
        if self.readers[id.index()].are_none() && !value.has_effects {
            return;
        }
        self.fusion.placements[id.index()] = Placement::Whole { is_row_major: true };
        let mut group = Group::new(value.space());
        if matches!(value.kind, Kind::Scatter { .. }) {
            // Tiles that have whole rows go through the elements in row-major order.
            (group.cuts.uncut, group.is_ordered) = (((1 << group.extents.len()) - 1) & !1, true);
        }
        let can_share = self.graph.target.fuses_products || !group.is_ordered;
        let group = self.add_group(group);
        if can_share {
            self.first_stores.insert(value.space().into(), group);
        }
        let stage = self.add_stage(&Loop::of(self.graph, id, 0), group, None, "it stores into an array");
        self.overwriters.extend(value.kind.base().map(|base| (base, group)));
        self.produce(id, stage);
    }

    fn call(&mut self, id: ValueId) {
        let is_unused = self.graph.results(id).all(|result| self.readers[result.index()].are_none());
        if is_unused && !self.graph[id].has_effects {
            return;
        }
        for result in self.graph.results(id) {
            self.fusion.placements[result.index()] = Placement::Whole { is_row_major: true };
        }
        let group = self.add_group(Group { call: Some(id), ..Group::new(&[]) });
        self.need_whole_operands(id, group);
    }
}
