//! One level of a node's text. Its operands are left as pieces to expand, so that printing needs no recursion.

use std::borrow::Cow;

use super::{Printer, plain};
use crate::Op;
use crate::node::{Call, Literal, Node, NodeId, Target};
use crate::syntax::{GRIDS, Precedence, infix_of};

#[derive(Clone)]
pub(super) enum Piece<'a> {
    Text(Cow<'a, str>),
    /// A node where anything looser than this needs parentheses.
    Operand(NodeId, Precedence),
    /// A node written out, even if it has a temporary.
    Definition(NodeId),
}

impl<'a> Piece<'a> {
    pub(super) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }
}

type Pieces<'a> = Vec<Piece<'a>>;

pub(super) fn precedence(node: &Node) -> Precedence {
    match *node {
        Node::Operator(op, _) => infix_of(op).map_or(Precedence::Prefix, |(_, precedence)| precedence),
        Node::Positive(_) | Node::Literal(Literal::Integer(..0)) => Precedence::Prefix,
        Node::Literal(Literal::Float(bits)) if f64::from_bits(bits).is_sign_negative() => Precedence::Prefix,
        _ => Precedence::Atom,
    }
}

impl<'a> Printer<'a> {
    pub(super) fn statement(&self, node: &'a Node) -> Pieces<'a> {
        let name = |slot| self.name(slot);
        let in_place = |op| Piece::text(format!(" {}= ", infix_of(op).map_or("", |(symbol, _)| symbol)));
        match *node {
            Node::Assign(slot, value) => vec![name(slot), Piece::text(" = "), plain(value)],
            Node::Bind(ref targets, ref operands) => self.bind(targets, operands),
            Node::Update(op, slot, value) => vec![name(slot), in_place(op), plain(value)],
            Node::UpdateItem(op, [array, index, value]) => {
                [self.subscript(array, index), vec![in_place(op), plain(value)]].concat()
            }
            Node::Evaluate(call) => vec![plain(call)],
            Node::For(slot, values) => {
                vec![Piece::text("for "), name(slot), Piece::text(" in "), plain(values), Piece::text(":")]
            }
            _ => unreachable!("it is no statement that has a line"),
        }
    }

    pub(super) fn expression(&self, id: NodeId) -> Pieces<'a> {
        match self.program.node(id) {
            Node::Input(slot) | Node::Read(slot) | Node::Assign(slot, _) => vec![self.name(*slot)],
            Node::Literal(literal) => vec![Piece::text(self.literal(literal))],
            Node::Positive(operand) => vec![Piece::text("+"), Piece::Operand(*operand, Precedence::Prefix)],
            Node::Operator(op, operands) => operator(*op, *operands),
            Node::Function(call) if GRIDS.contains(&&*call.name) => {
                let items = call.arguments.iter().map(|&item| self.index_item(item));
                [vec![Piece::text(format!("np.{}", call.name))], enclosed("[", items, "]")].concat()
            }
            Node::Function(call) => {
                let needs_prefix = call.name.contains('.') && !call.name.starts_with("math.");
                let prefix = Piece::text(if needs_prefix { "np." } else { "" });
                [vec![prefix, Piece::text(&*call.name)], arguments(call, 0)].concat()
            }
            Node::Method(call) => [self.member(call.arguments[0], &call.name), arguments(call, 1)].concat(),
            Node::Attribute(name, operand) => self.member(*operand, name),
            Node::Tuple(items) => enclosed("(", each_plain(items), if items.len() == 1 { ",)" } else { ")" }),
            Node::List(items) => enclosed("[", each_plain(items), "]"),
            Node::Slice(parts) => enclosed("slice(", each_plain(parts), ")"),
            Node::Subscript([array, index]) => self.subscript(*array, *index),
            Node::Foreign(function, operands) => {
                [vec![Piece::text(function.name())], enclosed("(", each_plain(operands), ")")].concat()
            }
            _ => unreachable!("no other statement has a value"),
        }
    }

    /// `operand.name`.
    fn member(&self, operand: NodeId, name: &'a str) -> Pieces<'a> {
        // The dot after a number would be part of it, and that after `np` would make a prefix.
        let is_ambiguous = self.inlined(operand).is_some_and(|node| {
            matches!(node, Node::Literal(_))
                || node.name().is_some_and(|slot| crate::syntax::is_module(self.program.name(slot)))
        });
        let operand = if is_ambiguous {
            enclosed("(", each_plain(&[operand]), ")")
        } else {
            vec![Piece::Operand(operand, Precedence::Atom)]
        };
        [operand, vec![Piece::text("."), Piece::text(name)]].concat()
    }

    fn subscript(&self, array: NodeId, index: NodeId) -> Pieces<'a> {
        let items = match self.inlined(index) {
            Some(Node::Tuple(items)) if !items.is_empty() => {
                let close = if items.len() == 1 { ",]" } else { "]" };
                enclosed("[", items.iter().map(|&item| self.index_item(item)), close)
            }
            _ => enclosed("[", [self.index_item(index)], "]"),
        };
        [vec![Piece::Operand(array, Precedence::Atom)], items].concat()
    }

    /// One item between square brackets, where a slice is written with colons.
    fn index_item(&self, item: NodeId) -> Pieces<'a> {
        let Some(&Node::Slice([start, stop, step])) = self.inlined(item) else { return vec![plain(item)] };
        let part = |id| (*self.program.node(id) != Node::Literal(Literal::None)).then(|| plain(id));
        let colon = Some(Piece::text(":"));
        [part(start), colon.clone(), part(stop), part(step).and(colon), part(step)].into_iter().flatten().collect()
    }

    fn bind(&self, targets: &[Target], operands: &[NodeId]) -> Pieces<'a> {
        let (mut pieces, mut items) = (vec![], operands[1..].chunks(2));
        // For each tuple that is open, its length and how many of its items are still to come.
        let mut open: Vec<(usize, usize)> = vec![];
        for &target in targets {
            match target {
                Target::Name(slot) => pieces.push(self.name(slot)),
                Target::Item => pieces.extend(items.next().into_iter().flat_map(|at| self.subscript(at[0], at[1]))),
                Target::Tuple(len) => {
                    pieces.push(Piece::text(if open.is_empty() { "" } else { "(" }));
                    open.push((len, len));
                    continue;
                }
            }
            while let Some((len, _)) = open.pop_if(|(_, left)| *left == 1) {
                pieces.push(Piece::text(if len == 1 { "," } else { "" }));
                pieces.push(Piece::text(if open.is_empty() { "" } else { ")" }));
            }
            if let Some((_, left)) = open.last_mut() {
                *left -= 1;
            }
            pieces.push(Piece::text(if open.is_empty() { " = " } else { ", " }));
        }
        match self.inlined(operands[0]) {
            Some(Node::Tuple(items)) if items.len() > 1 => pieces.extend(enclosed("", each_plain(items), "")),
            _ => pieces.push(plain(operands[0])),
        }
        pieces
    }
}

fn operator<'a>(op: Op, [a, b]: [NodeId; 2]) -> Pieces<'a> {
    use Precedence::{And, Atom, Or, Power, Prefix, Product, Shift, Sum, Xor};
    let Some((symbol, precedence)) = infix_of(op) else {
        return vec![Piece::text(if op == Op::Not { "~" } else { "-" }), Piece::Operand(a, Prefix)];
    };
    let (left, space, right) = match precedence {
        Power => (Atom, "", Prefix),
        Product => (Product, "", Prefix),
        Sum => (Sum, " ", Product),
        Shift => (Shift, " ", Sum),
        And => (And, " ", Shift),
        Xor => (Xor, " ", And),
        Or => (Or, " ", Xor),
        _ => (Or, " ", Or),
    };
    vec![Piece::Operand(a, left), Piece::text(space), Piece::text(symbol), Piece::text(space), Piece::Operand(b, right)]
}

/// The arguments of a call in parentheses, from the one at `first` on.
fn arguments(call: &Call, first: usize) -> Pieces<'_> {
    let (positional, named) = call.arguments.split_at(call.positional());
    let named = call.keywords.iter().zip(named);
    let named = named.map(|(keyword, &value)| vec![Piece::text(&**keyword), Piece::text("="), plain(value)]);
    enclosed("(", each_plain(&positional[first..]).chain(named), ")")
}

fn each_plain<'a>(items: &[NodeId]) -> impl Iterator<Item = Pieces<'a>> {
    items.iter().map(|&item| vec![plain(item)])
}

/// Items with commas between them.
fn enclosed<'a>(open: &'a str, items: impl IntoIterator<Item = Pieces<'a>>, close: &'a str) -> Pieces<'a> {
    let mut pieces = vec![Piece::text(open)];
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            pieces.push(Piece::text(", "));
        }
        pieces.extend(item);
    }
    pieces.push(Piece::text(close));
    pieces
}
