//! Text files as editors save them.

use std::borrow::Cow;

use anyhow::{Result, ensure};

/// UTF-8, or what a byte-order mark says.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not valid {} text; save it as UTF-8", encoding.name());
    Ok(text)
}
