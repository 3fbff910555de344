//! Where in the user's text or Rust code something was written.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

/// A range of bytes in program text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// The byte offsets.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// Where something was written. It displays as the line of text with carets, or as a file and line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// In program text.
    Text {
        /// The whole program.
        text: Arc<str>,
        /// The part meant.
        span: Span,
    },
    /// In Rust code that used a builder.
    Rust(&'static Location<'static>),
    /// On a line of a source file in another language, such as Python.
    File {
        /// The file.
        path: Arc<str>,
        /// The line, counted from 1.
        line: u32,
    },
    /// The program was deserialized.
    #[default]
    Unknown,
}

impl Place {
    /// The line and column, both counted from 1.
    pub fn line_and_column(&self) -> Option<(usize, usize)> {
        match self {
            Self::Text { text, span } => {
                let before = text.get(..span.range().start)?;
                let line = before.rsplit('\n').next()?;
                Some((before.matches('\n').count() + 1, line.chars().count() + 1))
            }
            Self::Rust(location) => Some((location.line() as usize, location.column() as usize)),
            Self::File { line, .. } => Some((*line as usize, 1)),
            Self::Unknown => None,
        }
    }
}

/// Starts with a newline unless it is empty, so that it can follow any message.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text { text, span } if text.get(span.range()).is_some() => {
                let report = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(excerpt(text, *span))]);
                write!(formatter, "\n{report}")
            }
            Self::Rust(location) => write!(formatter, "\n --> {location}"),
            Self::File { path, line } => write!(formatter, "\n --> {path}:{line}"),
            _ => Ok(()),
        }
    }
}

/// Only the lines that `span` marks, since the renderer takes a hundred bytes for each line that it is given.
fn excerpt(text: &str, span: Span) -> Snippet<'_, Annotation<'_>> {
    const MOST_LINES: usize = 1000;
    let Range { start, end } = span.range();
    let end = text[start..end].match_indices('\n').nth(MOST_LINES).map_or(end, |(at, _)| start + at);
    let first = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let last = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
    let carets = AnnotationKind::Primary.span(start - first..end - first);
    let line = text[..first].matches('\n').count() + 1;
    Snippet::source(&text[first..last]).line_start(line).path("program").annotation(carets)
}

/// A [`Place`] without the text, which a program holds once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Site {
    Text(Span),
    Rust(&'static Location<'static>),
    Unknown,
}

impl Site {
    #[track_caller]
    pub(crate) fn caller() -> Self {
        Self::Rust(Location::caller())
    }

    pub(crate) fn place(self, text: Option<&Arc<str>>) -> Place {
        match (self, text) {
            (Self::Text(span), Some(text)) => Place::Text { text: text.clone(), span },
            (Self::Rust(location), _) => Place::Rust(location),
            _ => Place::Unknown,
        }
    }
}
