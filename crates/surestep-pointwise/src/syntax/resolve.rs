//! The elementwise meaning of program text.

use std::f64::consts;

use smallvec::SmallVec;

use super::{CallArgument, Name, OuterFunctions, Semantics, Span, normalize};
use crate::draft::Draft;
use crate::error::nearest;
use crate::place::Site;
use crate::program::{Node, NodeId};
use crate::{Op, OuterFunction, Place, Program, ProgramError, ProgramErrorKind};

const CONSTANTS: &[(&str, Node)] = &[
    ("pi", Node::Number(consts::PI.to_bits())),
    ("inf", Node::Number(f64::INFINITY.to_bits())),
    ("nan", Node::Number(f64::NAN.to_bits())),
    ("True", Node::Boolean(true)),
    ("False", Node::Boolean(false)),
];

/// These need a prefix, so that a forgotten input `e` is an error.
const QUALIFIED_CONSTANTS: &[(&str, Node)] =
    &[("e", Node::Number(consts::E.to_bits())), ("True_", Node::Boolean(true)), ("False_", Node::Boolean(false))];

const LOGICAL_FUNCTIONS: &[(&str, Op)] = &[("logical_and", Op::And), ("logical_or", Op::Or), ("logical_not", Op::Not)];

impl Program {
    /// Reads NumPy expression syntax. A name that is read before it is assigned becomes an input.
    ///
    /// # Errors
    /// The first fault, with its place in the text.
    pub fn parse(text: &str) -> Result<Self, ProgramError> {
        Self::parse_with_inputs(text, [])
    }

    /// Like [`parse`](Self::parse), for a caller that will bind `inputs`. Those hide constants such as `pi`.
    ///
    /// # Errors
    /// The first fault, with its place in the text.
    pub fn parse_with_inputs<'a>(text: &str, inputs: impl IntoIterator<Item = &'a str>) -> Result<Self, ProgramError> {
        Self::parse_with_outer(text, inputs, None)
    }

    /// Like [`parse_with_inputs`](Self::parse_with_inputs), with more functions.
    ///
    /// # Errors
    /// The first fault, with its place in the text.
    pub fn parse_with_outer<'a>(
        text: &str,
        inputs: impl IntoIterator<Item = &'a str>,
        outer: Option<OuterFunctions>,
    ) -> Result<Self, ProgramError> {
        let hidden = inputs.into_iter().map(normalize).filter(|name| constant_named(name).is_some());
        let mut resolver = Resolver { draft: Draft::default(), hidden: hidden.map(String::from).collect(), outer };
        super::parse(text, &mut resolver)?;
        resolver.draft.finish(Some(text.into())).map_err(|kind| ProgramError { kind, place: Place::Unknown })
    }
}

impl std::str::FromStr for Program {
    type Err = ProgramError;

    fn from_str(text: &str) -> Result<Self, ProgramError> {
        Self::parse(text)
    }
}

fn constant_named(name: &str) -> Option<Node> {
    find(CONSTANTS, name)
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

struct Resolver {
    draft: Draft,
    hidden: Vec<String>,
    outer: Option<OuterFunctions>,
}

impl Semantics for Resolver {
    type Value = NodeId;

    fn number(&mut self, value: f64, span: Span) -> Result<NodeId, ProgramErrorKind> {
        self.draft.number(value, Site::Text(span))
    }

    fn name(&mut self, Name { text, qualified }: Name<'_>, span: Span) -> Result<NodeId, ProgramErrorKind> {
        let constant = if qualified {
            Some(constant_named(text).or(find(QUALIFIED_CONSTANTS, text)).ok_or_else(|| {
                let known = CONSTANTS.iter().chain(QUALIFIED_CONSTANTS).map(|entry| entry.0);
                ProgramErrorKind::UnknownConstant { name: text.to_owned(), nearest: nearest(text, known) }
            })?)
        } else {
            constant_named(text)
                .filter(|_| self.draft.current(text).is_none() && !self.hidden.iter().any(|n| n == text))
        };
        match constant {
            Some(Node::Number(bits)) => self.number(f64::from_bits(bits), span),
            Some(Node::Boolean(value)) => self.draft.boolean(value, Site::Text(span)),
            _ => self.draft.read(text, Site::Text(span)),
        }
    }

    fn operator(&mut self, op: Op, operands: &[NodeId], span: Span) -> Result<NodeId, ProgramErrorKind> {
        self.draft.apply(op, operands, Site::Text(span))
    }

    fn call(
        &mut self,
        Name { text: name, .. }: Name<'_>,
        arguments: &[CallArgument<'_, NodeId>],
        span: Span,
    ) -> Result<NodeId, ProgramErrorKind> {
        if let Some(outer) = self.outer.filter(|outer| outer.names.contains(&name)) {
            let (operand, options) = arguments.split_at(arguments.first().is_some_and(|a| a.keyword.is_none()).into());
            let options =
                options.iter().map(|a| CallArgument { keyword: a.keyword, value: self.draft.constant(a.value) });
            let function = OuterFunction { results: 1, ..(outer.resolve)(name, &options.collect::<Vec<_>>())? };
            return Ok(self.draft.call_outer(function, operand.iter().map(|a| a.value).collect(), Site::Text(span))?[0]);
        }
        let logical = find(LOGICAL_FUNCTIONS, name);
        let op = logical.or(Op::named(name)).ok_or_else(|| {
            let known = Op::ALL.iter().map(|op| op.name()).chain(LOGICAL_FUNCTIONS.iter().map(|entry| entry.0));
            let known = known.chain(self.outer.iter().flat_map(|outer| outer.names).copied());
            ProgramErrorKind::UnknownFunction { name: name.to_owned(), nearest: nearest(name, known) }
        })?;
        if let Some(keyword) = arguments.iter().find_map(|argument| argument.keyword) {
            return Err(ProgramErrorKind::Keyword { function: name.to_owned(), keyword: keyword.to_owned() });
        }
        let mut operands: SmallVec<[_; 3]> = arguments.iter().map(|argument| argument.value).collect();
        if logical.is_some() {
            let zero = self.number(0.0, span)?;
            for operand in &mut operands {
                *operand = self.operator(Op::NotEqual, &[*operand, zero], span)?;
            }
        }
        self.operator(op, &operands, span)
    }

    fn assign(&mut self, name: &str, value: NodeId, span: Span) -> Result<(), ProgramErrorKind> {
        self.draft.assign(name, value, Site::Text(span)).map(drop)
    }
}
