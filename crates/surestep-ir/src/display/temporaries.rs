//! Which values need a name of their own in text.

use crate::node::{Node, NodeId, Target};
use crate::syntax::Precedence;
use crate::{MAX_NESTING, Program};

use super::pieces::precedence;

/// For each node, whether it needs one.
pub(super) fn find(program: &Program) -> Vec<bool> {
    let mut temporary = shared_or_deep(program);
    let outermost_ends = outermost_ends(program);
    // Going backward: the last statement that mentions each node, and the next that has each effect.
    let mut last_statement = vec![0; temporary.len()];
    let mut next_binding = vec![usize::MAX; program.slots().len()];
    let (mut next_store, mut next_loop) = (usize::MAX, usize::MAX);
    for (id, node) in program.numbered_nodes().rev() {
        let (index, last) = (id.index(), last_statement[id.index()]);
        if let Some(slot) = node.name() {
            // A use in a later loop comes again after all of that loop's statements.
            let last = if last > next_loop { outermost_ends[last] } else { last };
            temporary[index] = last > next_binding[slot.index()];
        } else if !node.operands().is_empty() {
            temporary[index] |= last > next_store.min(next_loop);
        }
        let statement = if temporary[index] || node.is_statement() { index } else { last };
        for operand in node.operands() {
            last_statement[operand.index()] = last_statement[operand.index()].max(statement);
        }
        for slot in node.bound_names() {
            next_binding[slot.index()] = index;
        }
        match node {
            Node::For(..) => next_loop = index,
            Node::Update(..) | Node::UpdateItem(..) | Node::Evaluate(_) => next_store = index,
            Node::Bind(targets, _) if targets.contains(&Target::Item) => next_store = index,
            _ => {}
        }
    }
    temporary
}

/// The values that are used twice, and enough others to keep the nesting within the parser's limit.
fn shared_or_deep(program: &Program) -> Vec<bool> {
    let uses = program.use_counts();
    let mut temporary = vec![false; uses.len()];
    // An upper bound on the parser's nesting, which a chain such as `a + b + c` does not add to.
    let mut nesting = vec![0; uses.len()];
    for (id, node) in program.numbered_nodes() {
        if node.operands().is_empty() || node.is_statement() {
            continue;
        }
        let outer = precedence(node);
        let depth = |(position, &operand): (usize, &NodeId)| {
            let is_chained = position == 0
                && matches!(outer, Precedence::Sum | Precedence::Product)
                && precedence(program.node(operand)) == outer;
            nesting[operand.index()] + if is_chained { 0 } else { 2 }
        };
        let depth = node.operands().iter().enumerate().map(depth).max().unwrap_or(0);
        temporary[id.index()] = uses[id.index()] > 1 || depth > MAX_NESTING - 8;
        nesting[id.index()] = if temporary[id.index()] { 0 } else { depth };
    }
    temporary
}

/// For each node, the end of the outermost loop that it is in, or else its own position.
fn outermost_ends(program: &Program) -> Vec<usize> {
    let mut ends = vec![0; program.nodes().len()];
    let (mut depth, mut end) = (0, 0);
    for (id, node) in program.numbered_nodes().rev() {
        if depth == 0 {
            end = id.index();
        }
        depth = depth + usize::from(*node == Node::End) - usize::from(matches!(node, Node::For(..)));
        ends[id.index()] = end;
    }
    ends
}

/// The fewest underscores that, followed by digits, make none of the program's names.
pub(super) fn free_prefix(program: &Program) -> String {
    let stems = program.slots().iter().map(|slot| slot.name().trim_end_matches(|c: char| c.is_ascii_digit()));
    let taken: foldhash::HashSet<_> = stems.collect();
    let mut prefix = String::from("_");
    while taken.contains(prefix.as_str()) {
        prefix.push('_');
    }
    prefix
}
