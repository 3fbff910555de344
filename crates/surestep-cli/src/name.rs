//! Names in arguments and options.

use surestep::ir::syntax::{is_name, normalize, split_quoted};

/// A name that an argument starts with.
pub(crate) struct Leading<'a> {
    /// Normalized.
    pub(crate) name: String,
    /// It is an identifier or in backticks, so it is not likely to be the start of a path.
    pub(crate) is_certain: bool,
    /// The character that ends it.
    pub(crate) end: char,
    pub(crate) rest: &'a str,
}

/// The name before the first of `ends`. One that has those in it, or is empty, must be in backticks.
pub(crate) fn leading<'a>(text: &'a str, ends: &[char]) -> Option<Leading<'a>> {
    let (name, is_certain, after) = match split_quoted(text) {
        Ok((name, after)) => (name, true, after),
        Err(_) => {
            let (bare, after) = text.split_at(text.find(ends).filter(|&len| len > 0)?);
            let name = normalize(bare).into_owned();
            let is_certain = is_name(&name);
            (name, is_certain, after)
        }
    };
    let end = after.chars().next().filter(|end| ends.contains(end))?;
    Some(Leading { name, is_certain, end, rest: &after[end.len_utf8()..] })
}

/// Reads `[NAME=]VALUE`.
pub(crate) fn optional(text: &str) -> (Option<String>, &str) {
    leading(text, &['=']).map_or((None, text), |leading| (Some(leading.name), leading.rest))
}
