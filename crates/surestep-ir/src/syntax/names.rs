//! Constants, and names with a prefix such as `np.`.

use std::borrow::Cow;
use std::f64::consts;

use super::lexer::{Bracket, Lexer, Token};
use super::{Fault, normalize};
use crate::draft::is_function;
use crate::error::nearest;
use crate::node::Literal;
use crate::trace::dtype_named;
use crate::{ProgramErrorKind, Span, Storage};

/// Prefixes that pasted formulas put before functions and constants.
const MODULES: &[&str] = &["np", "numpy", "jnp", "math", "scipy", "special", "torch"];
/// Modules within those, whose functions the table knows by their own names.
const SUBMODULES: &[&str] = &["special", "lib", "stride_tricks"];
/// The functions whose arguments stand in square brackets.
pub(crate) const GRIDS: &[&str] = &["mgrid", "ogrid"];

const CONSTANTS: &[(&str, Literal)] = &[
    ("pi", Literal::float(consts::PI)),
    ("inf", Literal::float(f64::INFINITY)),
    ("nan", Literal::float(f64::NAN)),
    ("True", Literal::Boolean(true)),
    ("False", Literal::Boolean(false)),
    ("int", Literal::Type(Storage::I64)),
    ("float", Literal::Type(Storage::F64)),
    ("complex", Literal::Type(Storage::Complex128)),
];

/// These need a prefix, so that a forgotten input `e` is an error.
const QUALIFIED_CONSTANTS: &[(&str, Literal)] = &[
    ("e", Literal::float(consts::E)),
    ("tau", Literal::float(consts::TAU)),
    ("True_", Literal::Boolean(true)),
    ("False_", Literal::Boolean(false)),
    ("newaxis", Literal::None),
];

/// What a name, and any dotted names after it, turn out to be.
pub(super) enum Path<'a> {
    Name(Cow<'a, str>),
    Constant(Literal),
    /// With its name in the table. The lexer is at the bracket after it.
    Function(Cow<'a, str>),
}

/// The constant that a name without a prefix stands for, unless the program or the caller binds that name.
pub(super) fn constant(name: &str) -> Option<Literal> {
    let storage = || Storage::ALL.iter().find(|storage| storage.name() == name);
    find(CONSTANTS, name).or_else(|| storage().copied().map(Literal::Type))
}

pub(crate) fn is_module(name: &str) -> bool {
    MODULES.contains(&name)
}

fn find(table: &[(&str, Literal)], name: &str) -> Option<Literal> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1.clone())
}

/// Reads on from the name `first`, at which the lexer is. It leaves the attributes and methods of a value unread.
pub(super) fn read<'a>(first: &'a str, lexer: &mut Lexer<'a>) -> Result<(Path<'a>, Span), Fault> {
    let start = lexer.advance()?;
    let name = normalize(first);
    if lexer.token != Token::Dot {
        let path = if is_called(&name, lexer) { Path::Function(name) } else { Path::Name(name) };
        return Ok((path, start));
    }
    if is_module(first) {
        return qualified(first, start, lexer);
    }
    // `add.at(...)` and `linalg.norm(...)` need no prefix, as other functions do not.
    let mut ahead = lexer.clone();
    let member = member(&mut ahead)?;
    if matches!((first, member), ("linalg", _) | (_, "at" | "outer" | "accumulate" | "reduce")) {
        let dotted = format!("{first}.{member}");
        if is_called(&dotted, &ahead) && is_function(&dotted) {
            *lexer = ahead;
            return Ok((Path::Function(dotted.into()), start.to(lexer.previous.1)));
        }
    }
    Ok((Path::Name(name), start))
}

/// Takes `.name`.
pub(super) fn member<'a>(lexer: &mut Lexer<'a>) -> Result<&'a str, Fault> {
    lexer.advance()?;
    let Token::Name(member) = lexer.token else { return lexer.expected("a name after the dot") };
    lexer.advance()?;
    Ok(member)
}

fn is_called(name: &str, lexer: &Lexer<'_>) -> bool {
    lexer.token == Token::Open(if GRIDS.contains(&name) { Bracket::Square } else { Bracket::Round })
}

fn qualified<'a>(module: &str, start: Span, lexer: &mut Lexer<'a>) -> Result<(Path<'a>, Span), Fault> {
    let mut first = member(lexer)?;
    while SUBMODULES.contains(&first) && lexer.token == Token::Dot {
        first = member(lexer)?;
    }
    let mut name = Cow::Borrowed(first);
    while lexer.token == Token::Dot {
        name.to_mut().extend([".", member(lexer)?]);
    }
    let span = start.to(lexer.previous.1);
    if is_called(&name, lexer) {
        // Python's own functions give plain numbers, where NumPy's give a float64.
        return Ok((Path::Function(if module == "math" { format!("math.{name}").into() } else { name }), span));
    }
    let storage = || dtype_named(&name).map(Literal::Type);
    let Some(literal) = constant(&name).or_else(|| find(QUALIFIED_CONSTANTS, &name)).or_else(storage) else {
        let known = CONSTANTS.iter().chain(QUALIFIED_CONSTANTS).map(|entry| entry.0);
        let nearest = nearest(&name, known.chain(Storage::ALL.iter().map(|storage| storage.name())));
        return Err((ProgramErrorKind::UnknownConstant { name: name.into(), nearest }, span));
    };
    Ok((Path::Constant(literal), span))
}
