//! The lanes in which an operation went wrong.

use crate::primitive::word::{Engine, Mask, Word};

/// Some lanes, in the form that was cheapest to find. Words of one kind can be joined with `|` and then tested once.
#[derive(Clone, Copy)]
pub enum Fault<E: Engine> {
    /// None.
    Never,
    /// Those where a mask is set.
    Set(Mask<E>),
    /// Those where a word has its highest bit.
    Negative(Word<E>),
    /// Those where a word has any bit.
    Nonzero(Word<E>),
}

impl<E: Engine> Fault<E> {
    /// The lanes as a mask, unless there are never any.
    pub fn mask(self) -> Option<Mask<E>> {
        match self {
            Self::Never => None,
            Self::Set(mask) => Some(mask),
            Self::Negative(word) => Some(word.has_bit(word.width.sign_bit())),
            Self::Nonzero(word) => Some(!word.integer_equal(0)),
        }
    }

    /// The lanes of both.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Never, only) | (only, Self::Never) => only,
            (Self::Negative(a), Self::Negative(b)) if a.width == b.width => Self::Negative(a | b),
            (Self::Nonzero(a), Self::Nonzero(b)) if a.width == b.width => Self::Nonzero(a | b),
            _ => self.mask().zip(other.mask()).map_or(Self::Never, |(a, b)| Self::Set(a | b)),
        }
    }
}
