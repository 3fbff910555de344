//! Literals, operators and containers.

use surestep_float::with_default_mode;

use super::{Draft, Result};
use crate::node::{Literal, Node, NodeId};
use crate::place::Site;
use crate::syntax::{infix_of, is_in_string};
use crate::{ForeignRef, Op, ProgramErrorKind};

impl Draft {
    pub(crate) fn literal(&mut self, literal: Literal, site: Site) -> Result<NodeId> {
        let literal = match literal {
            Literal::Float(bits) => with_default_mode(|| Literal::float(f64::from_bits(bits))),
            // Text has no such literals, so these could not be displayed.
            Literal::Imaginary(bits) if bits > f64::INFINITY.to_bits() => {
                return Err(ProgramErrorKind::Number(format!("{}j", f64::from_bits(bits))));
            }
            Literal::Integer(i128::MIN) => return Err(ProgramErrorKind::HugeInteger),
            Literal::String(text) if !text.chars().all(is_in_string) => {
                return Err(ProgramErrorKind::Expected("a string without quotes, escapes or line breaks"));
            }
            literal => literal,
        };
        self.push(Node::Literal(literal), site)
    }

    /// `op` as an operator if Python has one for it, and otherwise as a function.
    pub(crate) fn apply(&mut self, op: Op, operands: &[NodeId], site: Site) -> Result<NodeId> {
        if operands.len() != op.arity() {
            return Err(ProgramErrorKind::Arity { op, given: operands.len() });
        }
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        self.check_operand(first)?;
        match (op, self.node(first)) {
            // `-1` is a literal to the user.
            (Op::Negate, &Node::Literal(Literal::Integer(value))) => self.literal(Literal::Integer(-value), site),
            (Op::Negate, &Node::Literal(Literal::Float(bits))) => {
                self.literal(Literal::Float((-f64::from_bits(bits)).to_bits()), site)
            }
            (Op::Cube, _) => self.power(first, Literal::Integer(3), site),
            (Op::FourthPower, _) => self.power(first, Literal::Integer(4), site),
            (Op::LiteralPower, _) => self.push(Node::Operator(Op::Power, [first, last]), site),
            _ if matches!(op, Op::Negate | Op::Not) || infix_of(op).is_some() => {
                self.push(Node::Operator(op, [first, last]), site)
            }
            _ => self.function(op.name(), operands, &[], site),
        }
    }

    pub(crate) fn power(&mut self, base: NodeId, exponent: Literal, site: Site) -> Result<NodeId> {
        let exponent = self.literal(exponent, site)?;
        self.push(Node::Operator(Op::Power, [base, exponent]), site)
    }

    pub(crate) fn positive(&mut self, operand: NodeId, site: Site) -> Result<NodeId> {
        self.push(Node::Positive(operand), site)
    }

    pub(crate) fn tuple(&mut self, items: &[NodeId], site: Site) -> Result<NodeId> {
        self.push(Node::Tuple(items.into()), site)
    }

    pub(crate) fn list(&mut self, items: &[NodeId], site: Site) -> Result<NodeId> {
        self.push(Node::List(items.into()), site)
    }

    pub(crate) fn slice(&mut self, start_stop_step: [NodeId; 3], site: Site) -> Result<NodeId> {
        self.push(Node::Slice(start_stop_step), site)
    }

    pub(crate) fn subscript(&mut self, array: NodeId, index: NodeId, site: Site) -> Result<NodeId> {
        self.push(Node::Subscript([array, index]), site)
    }

    pub(crate) fn foreign(&mut self, function: ForeignRef, operands: &[NodeId], site: Site) -> Result<NodeId> {
        self.push(Node::Foreign(function, operands.into()), site)
    }
}
