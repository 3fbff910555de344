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
mod group;
mod place;
mod seams;

use std::rc::Rc;

use surestep_ir::{Coordinate, IndexMap, Shape, count};
use surestep_pointwise::nest::MAX_FIXED_STEP;

use self::estimate::Estimate;
pub(crate) use self::group::{Group, Stage};
use self::place::Loop;
use crate::bounds::{self, Bounds};
use crate::cost::{LANES, is_short_row};
use crate::graph::{Graph, Kind, Operand};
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

#[derive(Clone, Debug)]
struct Use {
    stage: StageId,
    map: IndexMap,
    /// The part of the loop that makes this use, if only a piece of a join does.
    domain: Option<Rc<Bounds>>,
}

/// Everything that reads one value.
#[derive(Clone, Default)]
struct Readers {
    /// In order of their stages.
    uses: Vec<Use>,
    /// The first group to run that needs it whole in memory from the start.
    whole_by: Option<GroupId>,
}

impl Readers {
    fn are_none(&self) -> bool {
        self.uses.is_empty() && self.whole_by.is_none()
    }
}

struct Fuser<'a> {
    graph: &'a Graph,
    fusion: Fusion,
    estimates: Vec<Estimate>,
    readers: Vec<Readers>,
    /// For the extents of a group's axes, the one with those that runs first.
    first_groups: foldhash::HashMap<Shape, GroupId>,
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
        let (first_groups, overwriters) = Default::default();
        let mut fuser = Fuser { graph, fusion, estimates, readers, first_groups, overwriters };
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

/// The values, each after those that it uses. Those behind equally many folds and passes come together, so that
/// independent work can share a kernel in whatever order it was written. An output comes right after its value, and a
/// store in place after all that was written before it.
fn in_order_of_depth(graph: &Graph) -> Vec<ValueId> {
    let (mut keys, mut deepest) = (Vec::<(u32, ValueId, ValueId)>::with_capacity(graph.values.len()), 0);
    for (index, value) in graph.values.iter().enumerate() {
        let id = ValueId::new(index);
        let behind = |source: ValueId| {
            let kind = &graph[source].kind;
            keys[source.index()].0 + u32::from(graph[source].folded_axis().is_some() || kind.ends_a_pass())
        };
        keys.push(match &value.kind {
            Kind::Publish { .. } => {
                let (depth, last, _) = graph.sources(id).map(|part| keys[part.index()]).max().expect("it has a part");
                (depth, last, id)
            }
            Kind::Result(call) => (keys[call.index()].0, id, id),
            kind => {
                let floor = if kind.base().is_some() { deepest } else { 0 };
                (graph.sources(id).map(behind).fold(floor, u32::max), id, id)
            }
        });
        deepest = deepest.max(keys[index].0);
    }
    keys.sort_unstable();
    keys.into_iter().map(|(.., id)| id).collect()
}

impl Fuser<'_> {
    /// Puts a value's uses in order, with none twice.
    fn settle_uses(&mut self, id: ValueId) -> &mut Readers {
        let readers = &mut self.readers[id.index()];
        readers.uses.sort_unstable_by(|a, b| (a.stage, &a.map).cmp(&(b.stage, &b.map)));
        readers.uses.dedup_by(|repeat, kept| {
            let is_repeat = (repeat.stage, &repeat.map) == (kept.stage, &kept.map);
            if is_repeat && repeat.domain != kept.domain {
                kept.domain =
                    kept.domain.as_ref().zip(repeat.domain.as_ref()).map(|(a, b)| Rc::new(bounds::hull(a, b)));
            }
            is_repeat
        });
        readers
    }

    /// How many elements of its loop make a use.
    fn elements_of(&self, Use { stage, domain, .. }: &Use) -> usize {
        domain.as_ref().map_or_else(|| count(&self.fusion.stages[stage.index()].space), |domain| bounds::volume(domain))
    }

    /// Notes that a stage reads the operands of a value.
    fn use_operands(&mut self, id: ValueId, used: &Use) {
        let (graph, group) = (self.graph, self.group_of(used));
        let note = |fuser: &mut Self, Operand { value, map }: &Operand, domain| match &graph[*value].kind {
            Kind::Alias(strided) => fuser.need_whole(strided.value, group),
            kind if kind.is_given() => {}
            _ => fuser.readers[value.index()].uses.push(Use { stage: used.stage, map: map.after(&used.map), domain }),
        };
        if let Kind::Join(pieces) = &graph[id].kind {
            for (piece, domain) in self.pieces_in_use(pieces, used) {
                note(self, &piece.operand, Some(Rc::new(domain)));
            }
            return;
        }
        for operand in graph[id].kind.operands() {
            note(self, operand, used.domain.clone());
        }
        self.need_whole_operands(id, group);
    }

    fn need_whole_operands(&mut self, id: ValueId, group: GroupId) {
        for operand in self.graph[id].kind.whole_operands() {
            self.need_whole(self.graph.owner(operand), group);
        }
    }

    fn need_whole(&mut self, id: ValueId, group: GroupId) {
        let whole_by = &mut self.readers[id.index()].whole_by;
        *whole_by = Some(group).max(*whole_by);
    }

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
        if !is_local && can_inline && self.is_worth_recomputing(id, &readers.uses) {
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
        let group = self.add_group(group);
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

    fn publish(&mut self, id: ValueId) {
        let value = &self.graph[id];
        let Kind::Publish { output, parts, can_be_read, .. } = &value.kind else { return };
        let own = Loop::of(self.graph, id, self.unrolled_axes(id));
        // An output that is all of a value goes where that is read, and can stand in for it there.
        let mut readers = Readers::default();
        if let Some(source) = self.graph.whole_value(&parts[0], &value.shape) {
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

    /// How many of an output's last axes to write out, so that lanes go along a longer one and stores have no gaps.
    fn unrolled_axes(&self, id: ValueId) -> usize {
        let value = &self.graph[id];
        let parts = value.kind.operands().len();
        let is_small = value.kind.operands().iter().all(|part| self.estimates[part.value.index()].can_be_repeated());
        let mut unrolled = 0;
        while !value.is_dense && is_small && unrolled + 1 < value.shape.len() {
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
