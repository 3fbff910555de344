//! What a program may use, and which results may be published.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Op;

/// The rules of a step. The default takes every operation and refuses every tainted result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// Which operations are admitted.
    pub profile: Profile,
    /// When a step is refused.
    pub nonfinite: Nonfinite,
}

/// A set of operations. In both, results are the same bits on every back end, thread count and array length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// Every operation, each with a stated error bound.
    #[default]
    Portable,
    /// `+ - * /`, negation, `square`, `reciprocal` and `sqrt`: the bits of any IEEE 754 implementation.
    Exact,
}

impl Profile {
    /// Whether a program under this profile may use `op`.
    pub fn admits(self, op: Op) -> bool {
        use Op::{Add, Divide, Multiply, Negate, Reciprocal, Sqrt, Square, Subtract};
        self == Self::Portable || matches!(op, Add | Subtract | Multiply | Divide | Negate | Square | Reciprocal | Sqrt)
    }
}

/// When NaN, infinity and integer overflow refuse a step. Stricter policies come first in the order.
///
/// A value is *tainted* if it is NaN or infinite, or was computed from a tainted value. So `1/(1/x)` at 0 is tainted,
/// though it comes out finite. So is an integer that overflows or is divided by zero, and one that is cast from a float
/// that does not fit. There are four exceptions, so that guarded programs work:
///
/// - `where(c, a, b)` takes the taint of `c` and of the chosen side only.
/// - `isnan`, `isinf` and `isfinite` are never tainted.
/// - On truth values, `&` with an untainted false side, and `|` with an untainted true side, are untainted.
/// - A literal infinity is *deliberate* and untainted, and so is one that follows from it, as in `-inf - 3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nonfinite {
    /// Refuse if a published value, or an assignment that nothing reads, is tainted, or if a published value is
    /// a deliberate infinity.
    #[default]
    Refuse,
    /// Refuse if a published value is NaN or infinite.
    Outputs,
    /// Never refuse: plain IEEE 754, for data that marks gaps with NaN, and integers that wrap.
    Allow,
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Nonfinite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl From<Nonfinite> for Rules {
    fn from(nonfinite: Nonfinite) -> Self {
        Self { nonfinite, ..Self::default() }
    }
}

impl From<Profile> for Rules {
    fn from(profile: Profile) -> Self {
        Self { profile, ..Self::default() }
    }
}
