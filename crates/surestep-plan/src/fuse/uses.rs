//! Who reads each value.

use std::rc::Rc;

use surestep_ir::{IndexMap, count};

use super::Fuser;
use crate::bounds::{self, Bounds};
use crate::graph::{Kind, Operand};
use crate::id::{GroupId, StageId, ValueId};

#[derive(Clone, Debug)]
pub(super) struct Use {
    pub(super) stage: StageId,
    pub(super) map: IndexMap,
    /// The part of the loop that makes this use, if only a piece of a join does.
    pub(super) domain: Option<Rc<Bounds>>,
}

/// Everything that reads one value.
#[derive(Clone, Default)]
pub(super) struct Readers {
    /// In order of their stages.
    pub(super) uses: Vec<Use>,
    /// The first group to run that needs it whole in memory from the start.
    pub(super) whole_by: Option<GroupId>,
}

impl Readers {
    pub(super) fn are_none(&self) -> bool {
        self.uses.is_empty() && self.whole_by.is_none()
    }
}

impl Fuser<'_> {
    pub(super) fn group_of(&self, Use { stage, .. }: &Use) -> GroupId {
        self.fusion.stages[stage.index()].group
    }

    pub(super) fn first_reader(&self, readers: &Readers) -> Option<GroupId> {
        readers.uses.iter().map(|used| self.group_of(used)).max().max(readers.whole_by)
    }

    /// Puts a value's uses in order, with none twice.
    pub(super) fn settle_uses(&mut self, id: ValueId) -> &mut Readers {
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
    pub(super) fn elements_of(&self, Use { stage, domain, .. }: &Use) -> usize {
        domain.as_ref().map_or_else(|| count(&self.fusion.stages[stage.index()].space), |domain| bounds::volume(domain))
    }

    /// Notes that a stage reads the operands of a value.
    pub(super) fn use_operands(&mut self, id: ValueId, used: &Use) {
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

    pub(super) fn need_whole_operands(&mut self, id: ValueId, group: GroupId) {
        for operand in self.graph[id].kind.whole_operands() {
            self.need_whole(self.graph.owner(operand), group);
        }
    }

    fn need_whole(&mut self, id: ValueId, group: GroupId) {
        let whole_by = &mut self.readers[id.index()].whole_by;
        *whole_by = Some(group).max(*whole_by);
    }
}
