//! The expressions of one statement, as they are written.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::node::Literal;
use crate::{Op, Span};

/// A position in a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ExpressionId(pub(super) usize);

/// Expressions, each after its operands. It is flat, so that no depth can overflow the call stack.
pub(super) type Tree<'a> = Vec<Expression<'a>>;

pub(super) struct Expression<'a> {
    pub(super) form: Form<'a>,
    pub(super) operands: SmallVec<[ExpressionId; 3]>,
    /// The `axis` of `axis=0`.
    pub(super) keyword: Option<Cow<'a, str>>,
    pub(super) span: Span,
}

/// How a name is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Bare,
    /// In backticks, so it is never a constant.
    Quoted,
}

pub(super) enum Form<'a> {
    Literal(Literal),
    Name(Cow<'a, str>, Spelling),
    /// `+x`.
    Positive,
    Operator(Op),
    /// With its name in the table.
    Function(Cow<'a, str>),
    Method(&'a str),
    Attribute(&'a str),
    Tuple,
    List,
    Slice,
    Subscript,
}
