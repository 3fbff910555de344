//! Text files as editors save them.

use std::borrow::Cow;

use anyhow::{Result, ensure};

/// UTF-8, or what a byte-order mark says. Anything else gets the advice to save it as `format`.
pub(crate) fn decode<'a>(bytes: &'a [u8], format: &str) -> Result<Cow<'a, str>> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not valid {} text; save it as {format}", encoding.name());
    Ok(text)
}
