//! Assignments, stores and loops.

use super::{Draft, Result, calls};
use crate::node::{Node, NodeId, Target};
use crate::place::Site;
use crate::syntax::has_in_place_form;
use crate::{MAX_ARGUMENTS, MAX_LOOP_DEPTH, Op, ProgramErrorKind, SlotId};

impl Draft {
    /// `name = value`.
    pub(crate) fn assign(&mut self, name: &str, value: NodeId, site: Site) -> Result<NodeId> {
        let slot = self.slot(name)?;
        self.statement(Node::Assign(slot, value), &[slot], site)
    }

    /// See [`Node::Bind`].
    pub(crate) fn bind(&mut self, written: &[Target<&str>], operands: &[NodeId], site: Site) -> Result<NodeId> {
        let malformed = ProgramErrorKind::Expected("a value for each target");
        let (&value, mut items) = operands.split_first().ok_or(malformed.clone())?;
        if let ([Target::Name(name)], []) = (written, items) {
            return self.assign(name, value, site);
        }
        let (mut targets, mut changed, mut awaited) = (vec![], vec![], 0_usize);
        for &target in written {
            awaited = awaited.saturating_sub(1);
            targets.push(match target {
                Target::Name(name) => {
                    let slot = self.slot(name)?;
                    changed.push(slot);
                    Target::Name(slot)
                }
                Target::Item => {
                    let array_and_index = items.split_off(..2).ok_or(malformed.clone())?;
                    changed.extend(self.base_of(array_and_index[0])?);
                    Target::Item
                }
                Target::Tuple(len @ 1..=MAX_ARGUMENTS) => {
                    awaited += len;
                    Target::Tuple(len)
                }
                Target::Tuple(_) => return Err(malformed),
            });
        }
        if targets.is_empty() || awaited > 0 || !items.is_empty() {
            return Err(malformed);
        }
        self.statement(Node::Bind(targets.into(), operands.into()), &changed, site)
    }

    /// `name += value` and its kin.
    pub(crate) fn update(&mut self, op: Op, name: &str, value: NodeId, site: Site) -> Result<NodeId> {
        check_in_place(op)?;
        self.read(name, site)?;
        let slot = self.slot(name)?;
        self.statement(Node::Update(op, slot, value), &[slot], site)
    }

    /// `array[index] += value` and its kin.
    pub(crate) fn update_item(&mut self, op: Op, [array, index, value]: [NodeId; 3], site: Site) -> Result<NodeId> {
        check_in_place(op)?;
        let changed = self.base_of(array)?;
        self.statement(Node::UpdateItem(op, [array, index, value]), changed.as_slice(), site)
    }

    /// Makes a statement of a call that [stores](calls::stores).
    pub(crate) fn evaluate(&mut self, call: NodeId, site: Site) -> Result<NodeId> {
        self.check_operand(call)?;
        calls::stores(self.node(call)).ok_or(ProgramErrorKind::Expected("a call that stores"))?;
        self.push(Node::Evaluate(call), site)
    }

    /// `for name in values:`.
    pub(crate) fn begin_loop(&mut self, name: &str, values: NodeId, site: Site) -> Result<NodeId> {
        if self.open_loops.len() == MAX_LOOP_DEPTH {
            return Err(ProgramErrorKind::TooManyLoops);
        }
        let slot = self.slot(name)?;
        let start = self.push(Node::For(slot, values), site)?;
        self.open_loops.push(start);
        self.block_start = start;
        Ok(start)
    }

    pub(crate) fn end_loop(&mut self) -> Result<NodeId> {
        let start = self.open_loops.pop().ok_or(ProgramErrorKind::Expected("a loop before the end of one"))?;
        self.block_start = self.push(Node::End, self.body.sites[start.index()])?;
        Ok(self.block_start)
    }

    pub(super) fn base_of(&self, array: NodeId) -> Result<Option<SlotId>> {
        self.check_operand(array)?;
        Ok(self.notes[array.index()].base)
    }

    /// Adds a node that assigns or stores into these names.
    pub(super) fn statement(&mut self, node: Node, changed: &[SlotId], site: Site) -> Result<NodeId> {
        for slot in changed {
            self.body.slots[slot.index()].is_assigned = true;
        }
        self.body.last_assigned = changed.first().copied().or(self.body.last_assigned);
        self.push(node, site)
    }
}

fn check_in_place(op: Op) -> Result<()> {
    if has_in_place_form(op) {
        Ok(())
    } else {
        Err(ProgramErrorKind::Expected("an operator that can stand before `=`"))
    }
}
