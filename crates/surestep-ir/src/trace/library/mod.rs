//! The table of functions, methods and attributes. Each file here has the entries for one kind of function.

mod arrays;
mod attributes;
mod call;
mod counting;
mod elementwise;
mod entry;
mod filled;
mod grids;
mod joining;
mod missing;
mod padding;
mod products;
mod python;
mod ranges;
mod reducing;
mod reductions;
mod scans;
mod searching;
mod shapes;
mod shifting;
mod statistics;
mod taking;
mod types;
mod views;

pub use self::attributes::check_attribute;
use self::entry::{Arguments, Entry, Method};
pub use self::types::dtype_named;
use super::Fault;
use crate::Op;

const TABLES: &[&[Entry]] = &[
    reductions::ENTRIES,
    views::ENTRIES,
    types::ENTRIES,
    elementwise::ENTRIES,
    statistics::ENTRIES,
    searching::ENTRIES,
    scans::ENTRIES,
    taking::ENTRIES,
    counting::ENTRIES,
    python::ENTRIES,
    shapes::ENTRIES,
    filled::ENTRIES,
    ranges::ENTRIES,
    grids::ENTRIES,
    joining::ENTRIES,
    shifting::ENTRIES,
    padding::ENTRIES,
    arrays::ENTRIES,
    products::ENTRIES,
];

/// Other names for entries. [`Op::named`] has those for operations.
const ALIASES: &[(&str, &str)] = &[
    ("amin", "min"),
    ("amax", "max"),
    ("around", "round"),
    ("concat", "concatenate"),
    ("radians", "deg2rad"),
    ("degrees", "rad2deg"),
    ("permute_dims", "transpose"),
    ("bitwise_not", "invert"),
    ("bitwise_invert", "invert"),
    ("bitwise_left_shift", "left_shift"),
    ("bitwise_right_shift", "right_shift"),
];

/// The keywords that every elementwise function takes, which the caller of its entry sees to.
const UFUNC_KEYWORDS: [&str; 3] = ["out", "where", "dtype"];

/// What a function's name stands for.
#[derive(Clone, Copy)]
enum Callee {
    Op(Op),
    Entry(&'static Entry),
}

/// A callee, and how its name says to use it.
#[derive(Clone, Copy)]
enum Form {
    Plain(Callee),
    /// `f.outer`.
    Outer(Callee),
    /// `math.f`.
    Math(Callee),
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    TABLES.iter().copied().flatten()
}

impl Callee {
    fn named(name: &str) -> Option<Self> {
        let name = ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1);
        entries().find(|entry| entry.name == name).map(Self::Entry).or_else(|| Op::named(name).map(Self::Op))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Op(op) => op.name(),
            Self::Entry(entry) => entry.name,
        }
    }

    fn is_elementwise(self) -> bool {
        !matches!(self, Self::Entry(Entry { is_elementwise: false, .. }))
    }

    /// How many operands it must be given.
    fn required(self) -> usize {
        match self {
            Self::Op(op) => op.arity(),
            Self::Entry(entry) => entry.required,
        }
    }

    fn check(self, positional: usize, keywords: &[&str]) -> Result<(), Fault> {
        let is_own = |keyword: &&str| !(self.is_elementwise() && UFUNC_KEYWORDS.contains(keyword));
        let mut own = keywords.iter().copied().filter(is_own);
        match (self, self.required()) {
            (Self::Entry(entry), _) => entry.bind(positional, own).map(drop),
            (_, arity) => match own.next() {
                Some(keyword) => Err(Fault::Keyword(keyword.into())),
                None if positional == arity => Ok(()),
                None => Err(Fault::Arguments { least: arity, most: arity, given: positional }),
            },
        }
    }
}

impl Form {
    fn named(name: &str) -> Result<Self, Fault> {
        if let Some(callee) = Callee::named(name) {
            return Ok(Self::Plain(callee));
        }
        let form = if let Some(name) = name.strip_prefix("math.") {
            Callee::named(name).filter(|_| !python::UNLIKE_NUMPY.contains(&name)).map(Self::Math)
        } else {
            let callee = name.strip_suffix(".outer").and_then(Callee::named);
            callee.filter(|callee| callee.is_elementwise() && callee.required() == 2).map(Self::Outer)
        };
        form.ok_or_else(|| missing::function(name))
    }
}

fn method_named(name: &str) -> Result<Callee, Fault> {
    match Callee::named(name) {
        Some(callee @ Callee::Op(Op::Conj)) => Ok(callee),
        Some(callee @ Callee::Entry(entry)) if entry.method != Method::None && entry.name == name => Ok(callee),
        _ => Err(missing::member(name)),
    }
}

/// Checks what can be told of a call without its arguments' values. The name is as [`call`](super::Tracer::call) takes it.
///
/// # Errors
/// If there is no such function, or it does not take so many arguments or these keywords.
pub fn check_call(name: &str, positional: usize, keywords: &[&str]) -> Result<(), Fault> {
    let (Form::Plain(callee) | Form::Outer(callee) | Form::Math(callee)) = Form::named(name)?;
    callee.check(positional, keywords)
}

/// The same for a method. `positional` does not count the object that it is called on.
///
/// # Errors
/// If there is no such method, or it does not take so many arguments or these keywords.
pub fn check_method(name: &str, positional: usize, keywords: &[&str]) -> Result<(), Fault> {
    if name == "type" {
        return check_call("float64", positional, keywords);
    }
    match method_named(name)? {
        callee @ Callee::Entry(Entry { method: Method::Spread, .. }) => callee.check(1 + positional.min(1), keywords),
        callee => callee.check(1 + positional, keywords),
    }
}
