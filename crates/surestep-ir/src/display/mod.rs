//! A program as text that parses back.

mod pieces;
mod temporaries;

use std::fmt::{self, Write};

use surestep_float::with_default_mode;

use self::pieces::Piece;
use crate::node::{Literal, Node, NodeId};
use crate::syntax::{Precedence, quote};
use crate::{Program, SlotId};

/// Text can only name a value to use it twice. So a shared value gets a temporary such as `_7`, and so does one that is
/// used after a statement that could change it. A name that is no identifier, or is that of a constant, is
/// [in backticks](crate::syntax::quote).
impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printer =
            Printer { program: self, temporary: temporaries::find(self), prefix: temporaries::free_prefix(self) };
        with_default_mode(|| printer.write_lines(formatter))
    }
}

struct Printer<'a> {
    program: &'a Program,
    /// For each node, whether it gets a name of its own.
    temporary: Vec<bool>,
    /// What those names start with.
    prefix: String,
}

impl<'a> Printer<'a> {
    fn write_lines(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut depth, mut is_body_empty) = (0, false);
        for (id, node) in self.program.numbered_nodes() {
            let is_temporary = self.temporary[id.index()];
            match node {
                Node::End if is_body_empty => self.write_line(out, depth, vec![Piece::text("pass")])?,
                Node::End => {}
                _ if node.is_statement() => self.write_line(out, depth, self.statement(node))?,
                _ if is_temporary => {}
                _ => continue,
            }
            if is_temporary {
                let name = Piece::text(format!("{}{} = ", self.prefix, id.0));
                self.write_line(out, depth, vec![name, Piece::Definition(id)])?;
            }
            is_body_empty = matches!(node, Node::For(..));
            depth = depth + usize::from(is_body_empty) - usize::from(*node == Node::End);
        }
        Ok(())
    }

    fn write_line(&self, out: &mut fmt::Formatter<'_>, depth: usize, mut stack: Vec<Piece<'a>>) -> fmt::Result {
        write!(out, "{:1$}", "", 4 * depth)?;
        stack.reverse();
        while let Some(piece) = stack.pop() {
            match piece {
                Piece::Text(text) => out.write_str(&text)?,
                Piece::Operand(id, _) if self.temporary[id.index()] => write!(out, "{}{}", self.prefix, id.0)?,
                Piece::Operand(id, loosest) if pieces::precedence(self.program.node(id)) < loosest => {
                    stack.extend([Piece::text(")"), Piece::Definition(id), Piece::text("(")]);
                }
                Piece::Operand(id, _) | Piece::Definition(id) => stack.extend(self.expression(id).into_iter().rev()),
            }
        }
        out.write_char('\n')
    }

    fn name(&self, slot: SlotId) -> Piece<'a> {
        Piece::text(quote(self.program.name(slot)))
    }

    /// The node, if it is written out where it is used.
    fn inlined(&self, id: NodeId) -> Option<&'a Node> {
        (!self.temporary[id.index()]).then(|| self.program.node(id))
    }

    fn literal(&self, literal: &Literal) -> String {
        let constant = |plain: &str, qualified: &str| {
            String::from(if self.program.slot(plain).is_some() { qualified } else { plain })
        };
        match *literal {
            Literal::None => "None".into(),
            Literal::Ellipsis => "...".into(),
            Literal::Boolean(true) => constant("True", "np.True_"),
            Literal::Boolean(false) => constant("False", "np.False_"),
            Literal::Integer(value) => value.to_string(),
            Literal::Float(bits) => match f64::from_bits(bits) {
                f64::INFINITY => constant("inf", "np.inf"),
                f64::NEG_INFINITY => format!("-{}", constant("inf", "np.inf")),
                value if value.is_nan() => constant("nan", "np.nan"),
                value => format!("{value:?}"),
            },
            Literal::Imaginary(bits) => match f64::from_bits(bits) {
                f64::INFINITY => "1e999j".into(),
                value => format!("{}j", format!("{value:?}").trim_end_matches(".0")),
            },
            Literal::String(ref text) => format!("'{text}'"),
            Literal::Type(storage) => format!("np.{storage}"),
        }
    }
}

/// An operand that needs no parentheses.
fn plain<'a>(id: NodeId) -> Piece<'a> {
    Piece::Operand(id, Precedence::Comparison)
}
