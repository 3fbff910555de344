//! [`View`]s and reductions as the calls and subscripts that text has for them.

use super::{Draft, Result};
use crate::array::WHOLE_AXIS;
use crate::node::{Literal, Node, NodeId};
use crate::place::Site;
use crate::{Axes, Index, MAX_RANK, ProgramErrorKind, View};

/// The functions and methods whose result can share the elements of their first argument.
const VIEWS: &[&str] =
    &["transpose", "flip", "fliplr", "flipud", "expand_dims", "reshape", "ravel", "squeeze", "swapaxes", "moveaxis"];

/// The operand of which `node` is written as a view. A store into the node is then a store into that.
pub(super) fn viewed(node: &Node) -> Option<NodeId> {
    match node {
        Node::Subscript([array, _]) | Node::Attribute(_, array) => Some(*array),
        Node::Function(call) | Node::Method(call) if VIEWS.contains(&&*call.name) => call.arguments.first().copied(),
        _ => None,
    }
}

impl Draft {
    pub(crate) fn reduce(&mut self, name: &str, axes: &Axes, operand: NodeId, site: Site) -> Result<NodeId> {
        let (mut arguments, mut keywords) = (vec![operand], vec![]);
        if let Some(list) = &axes.list {
            arguments.push(self.axis_list(list, site)?);
            keywords.push("axis");
        }
        if axes.keepdims {
            arguments.push(self.literal(Literal::Boolean(true), site)?);
            keywords.push("keepdims");
        }
        self.function(name, &arguments, &keywords, site)
    }

    pub(crate) fn view(&mut self, view: &View, operand: NodeId, site: Site) -> Result<NodeId> {
        // Further axes than this are as far out of range.
        let whole_axes = |count: usize| vec![WHOLE_AXIS; count.min(MAX_RANK)];
        let indices = match *view {
            View::Transpose(None) | View::Flip(None) | View::Materialize => {
                return self.function(view.name(), &[operand], &[], site);
            }
            View::Transpose(Some(ref list)) => {
                let list = self.axis_list(list, site)?;
                return self.function(view.name(), &[operand, list], &["axes"], site);
            }
            View::Flip(Some(ref list)) | View::ExpandDims(ref list) => {
                let list = self.axis_list(list, site)?;
                return self.function(view.name(), &[operand, list], &["axis"], site);
            }
            View::Slice(_, Index::NewAxis | Index::Ellipsis) => {
                return Err(ProgramErrorKind::Expected("a position or a slice for the axis"));
            }
            View::Slice(axis @ 0.., index) => [whole_axes(axis as usize), vec![index]].concat(),
            View::Slice(axis, index) => [vec![Index::Ellipsis, index], whole_axes(axis.unsigned_abs() - 1)].concat(),
            View::Subscript(ref indices) => indices.clone(),
        };
        let items = indices.iter().map(|&index| self.index(index, site)).collect::<Result<Vec<_>>>()?;
        let index = self.one_or_tuple(&items, site)?;
        self.subscript(operand, index, site)
    }

    pub(crate) fn index(&mut self, index: Index, site: Site) -> Result<NodeId> {
        match index {
            Index::At(position) => self.position(Some(position), site),
            Index::Slice(start, stop, step) => {
                let step = Some(step.get()).filter(|&step| step != 1);
                let parts = [self.position(start, site)?, self.position(stop, site)?, self.position(step, site)?];
                self.slice(parts, site)
            }
            Index::NewAxis => self.literal(Literal::None, site),
            Index::Ellipsis => self.literal(Literal::Ellipsis, site),
        }
    }

    fn position(&mut self, position: Option<isize>, site: Site) -> Result<NodeId> {
        self.literal(position.map_or(Literal::None, |position| Literal::Integer(position as i128)), site)
    }

    fn axis_list(&mut self, axes: &[isize], site: Site) -> Result<NodeId> {
        let items = axes.iter().map(|&axis| self.position(Some(axis), site)).collect::<Result<Vec<_>>>()?;
        self.one_or_tuple(&items, site)
    }

    fn one_or_tuple(&mut self, items: &[NodeId], site: Site) -> Result<NodeId> {
        if let [item] = items { Ok(*item) } else { self.tuple(items, site) }
    }
}
