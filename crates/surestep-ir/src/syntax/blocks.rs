//! Which lines belong to which loop.
//!
//! Indentation matters only in and right after a loop, so that other text can be pasted however it is indented.

use crate::ProgramErrorKind::{self, Expected};

/// The loops that are open, the outermost first.
#[derive(Default)]
pub(super) struct Blocks<'a>(Vec<Block<'a>>);

struct Block<'a> {
    /// The indentation of the line with the `for`.
    header: &'a str,
    body: Body<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Body<'a> {
    /// It follows the colon, on the same line.
    Inline,
    /// It starts on the next line.
    Awaited,
    Indented(&'a str),
}

const NO_BODY: ProgramErrorKind = Expected("an indented line as the body of the loop");

impl<'a> Blocks<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn open(&mut self, header: &'a str, is_inline: bool) -> Result<(), ProgramErrorKind> {
        if !is_inline && self.0.last().is_some_and(|outer| outer.body == Body::Inline) {
            return Err(Expected("a line of its own for a loop with an indented body"));
        }
        self.0.push(Block { header, body: if is_inline { Body::Inline } else { Body::Awaited } });
        Ok(())
    }

    /// How many loops end before a line with this indentation.
    pub(super) fn close_before(&mut self, indent: &'a str) -> Result<usize, ProgramErrorKind> {
        let open = self.0.len();
        while let Some(Block { header, body }) = self.0.last_mut() {
            // Comparing the text, as Python does in effect, makes the width of a tab irrelevant.
            let is_outside = header.starts_with(indent);
            if !is_outside && !indent.starts_with(*header) {
                return Err(Expected("the same use of tabs and spaces as in the lines above"));
            }
            match *body {
                Body::Awaited if is_outside => return Err(NO_BODY),
                _ if is_outside => drop(self.0.pop()),
                Body::Awaited => {
                    *body = Body::Indented(indent);
                    break;
                }
                Body::Indented(body) if body == indent => break,
                _ => return Err(Expected("the indentation of the loop's body, or that of its `for`")),
            }
        }
        Ok(open - self.0.len())
    }
}
