//! Calls by name, which are checked against the tracer's table.

use super::{Draft, Result};
use crate::node::{Call, Node, NodeId};
use crate::place::Site;
use crate::syntax::GRIDS;
use crate::trace::{self, Fault};
use crate::{MAX_ARGUMENTS, ProgramErrorKind};

/// The array that a call stores into, if it does.
pub(crate) fn stores(node: &Node) -> Option<NodeId> {
    let (Node::Function(call) | Node::Method(call)) = node else { return None };
    if let Some(position) = call.keywords.iter().position(|keyword| &**keyword == "out") {
        return Some(call.arguments[call.positional() + position]);
    }
    let changes_first =
        call.name.ends_with(".at") || matches!(&*call.name, "fill" | "fill_diagonal" | "put_along_axis");
    call.arguments.first().copied().filter(|_| changes_first)
}

/// Whether NumPy or the table has a function with this name.
pub(crate) fn is_function(name: &str) -> bool {
    !matches!(trace::check_call(name, 0, &[]), Err(Fault::UnknownFunction { .. }))
}

impl Draft {
    /// `keywords` are those of the last arguments.
    pub(crate) fn function(
        &mut self,
        name: &str,
        arguments: &[NodeId],
        keywords: &[&str],
        site: Site,
    ) -> Result<NodeId> {
        let call = call(name, arguments, keywords, 0)?;
        trace::check_call(name, call.positional(), keywords).map_err(|fault| explain(name, fault))?;
        if GRIDS.contains(&name) && !keywords.is_empty() {
            return Err(ProgramErrorKind::Expected("only slices"));
        }
        self.push_call(Node::Function(call), site)
    }

    /// The first of the arguments is the value that it is called on.
    pub(crate) fn method(&mut self, name: &str, arguments: &[NodeId], keywords: &[&str], site: Site) -> Result<NodeId> {
        let call = call(name, arguments, keywords, 1)?;
        trace::check_method(name, call.positional() - 1, keywords).map_err(|fault| explain(name, fault))?;
        self.push_call(Node::Method(call), site)
    }

    pub(crate) fn attribute(&mut self, name: &str, operand: NodeId, site: Site) -> Result<NodeId> {
        trace::check_attribute(name).map_err(|fault| explain(name, fault))?;
        self.push(Node::Attribute(name.into(), operand), site)
    }

    fn push_call(&mut self, call: Node, site: Site) -> Result<NodeId> {
        let changed = stores(&call).map(|array| self.base_of(array)).transpose()?.flatten();
        self.statement(call, changed.as_slice(), site)
    }
}

/// A call whose first `receivers` arguments stand before the dot.
fn call(name: &str, arguments: &[NodeId], keywords: &[&str], receivers: usize) -> Result<Box<Call>> {
    if arguments.len() < receivers + keywords.len() {
        return Err(ProgramErrorKind::Expected("an argument for each keyword"));
    }
    if arguments.len() > receivers + MAX_ARGUMENTS {
        return Err(ProgramErrorKind::TooManyArguments);
    }
    let keywords = keywords.iter().map(|&keyword| keyword.into()).collect();
    Ok(Box::new(Call { name: name.into(), arguments: arguments.into(), keywords }))
}

fn explain(function: &str, fault: Fault) -> ProgramErrorKind {
    let function = String::from(function);
    match fault {
        Fault::UnknownFunction { nearest } => ProgramErrorKind::UnknownFunction { name: function, nearest },
        Fault::Keyword(keyword) => ProgramErrorKind::Keyword { function, keyword },
        fault => ProgramErrorKind::Call { function, fault: Box::new(fault) },
    }
}
