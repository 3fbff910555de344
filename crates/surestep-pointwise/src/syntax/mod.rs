//! Program text: its names, and the functions that a layer above adds to it.
//!
//! [`Program::parse_with_outer`](crate::Program::parse_with_outer) takes the latter.

#[cfg(feature = "proptest")]
pub(crate) mod arbitrary;
mod lexer;
mod operators;
mod parser;
mod resolve;
mod subscript;

use std::borrow::Cow;
use std::num::NonZeroIsize;

use unicode_normalization::UnicodeNormalization;

pub(crate) use operators::{Precedence, infix_of};
use parser::parse;

use crate::{Op, OuterFunction, ProgramErrorKind, Span};

/// A name as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Name<'a> {
    /// The name without any prefix, in Unicode's NFKC form as Python has it.
    text: &'a str,
    /// Whether it came after a module prefix such as `np.`.
    qualified: bool,
}

/// One argument of a call, such as an option of an outer function.
#[derive(Clone, Debug)]
pub struct CallArgument<'a, V> {
    /// The name before `=`, if any.
    pub keyword: Option<&'a str>,
    /// The value.
    pub value: V,
}

/// An option of an outer call, such as `axis=(0, 2)`.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// A literal number. `True` and `False` are 1 and 0.
    Number(f64),
    /// Python's `None`.
    None,
    /// A tuple or a list of literal numbers.
    Tuple(Vec<f64>),
    /// Anything else: a value that is known only when the program runs.
    NotLiteral,
}

/// One entry of a subscript such as `x[0, 1:-1, ..., None]`, with NumPy's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    /// One position, which removes the axis.
    At(isize),
    /// `start:stop:step`.
    Slice(Option<isize>, Option<isize>, NonZeroIsize),
    /// `None` or `np.newaxis`.
    NewAxis,
    /// `...`, at most once.
    Ellipsis,
}

/// What program text means. The parser knows only the grammar, and reports each piece here, operands first.
/// Each method fails with the fault to report at `span`.
trait Semantics {
    /// The meaning of an expression.
    type Value: Clone;

    /// A literal number.
    fn number(&mut self, value: f64, span: Span) -> Result<Self::Value, ProgramErrorKind>;
    /// Python's `None`.
    fn none(&mut self, span: Span) -> Result<Self::Value, ProgramErrorKind>;
    /// A tuple or a list.
    fn tuple(&mut self, items: &[Self::Value], span: Span) -> Result<Self::Value, ProgramErrorKind>;
    /// A name that is read.
    fn name(&mut self, name: Name<'_>, span: Span) -> Result<Self::Value, ProgramErrorKind>;
    /// An operator.
    fn operator(&mut self, op: Op, operands: &[Self::Value], span: Span) -> Result<Self::Value, ProgramErrorKind>;
    /// A call of a function.
    fn call(
        &mut self,
        function: Name<'_>,
        arguments: &[CallArgument<'_, Self::Value>],
        span: Span,
    ) -> Result<Self::Value, ProgramErrorKind>;
    /// A subscript.
    fn index(&mut self, whole: Self::Value, indices: Vec<Index>, span: Span) -> Result<Self::Value, ProgramErrorKind>;
    /// A statement. A last bare expression is assigned to `result`.
    fn assign(&mut self, name: &str, value: Self::Value, span: Span) -> Result<(), ProgramErrorKind>;
}

/// The functions that [`Program::parse_with_outer`](crate::Program::parse_with_outer) knows beside its own.
#[derive(Clone, Copy, Debug)]
pub struct OuterFunctions {
    /// Their names.
    pub names: &'static [&'static str],
    /// Makes the function for a call. The first argument is its one operand. This is given the others, and
    /// fails with the fault to report at the call.
    pub resolve: Resolve,
    /// Makes the function for a subscript, if there may be any. `x.T` is a call of `transpose`.
    pub index: Option<fn(Vec<Index>) -> OuterFunction>,
}

type Resolve = fn(&str, &[CallArgument<'_, Constant>]) -> Result<OuterFunction, ProgramErrorKind>;

/// The form in which names are compared, so that `µ` and `μ`, or the two ways to store `é`, are one name.
pub fn normalize(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { Cow::Borrowed(name) } else { Cow::Owned(name.nfkc().collect()) }
}

/// Whether `text`, which must be [normalized](normalize), can stand as a name in a program.
pub fn is_name(text: &str) -> bool {
    text.starts_with(lexer::starts_name)
        && text.chars().all(unicode_ident::is_xid_continue)
        && lexer::advice_on_keyword(text).is_none()
        && text != "None"
        && normalize(text) == text
}
