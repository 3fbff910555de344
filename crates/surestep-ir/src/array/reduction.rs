//! The reductions, and the order in which they combine elements.

use serde::{Deserialize, Serialize};

use crate::{Op, Scalar, Storage};

/// The most elements of an axis that are combined before their result joins others. See [`Fold`].
pub const BLOCK: usize = 512;
/// The running results within a block. See [`Fold`].
pub const CHAINS: usize = 16;

/// A way to combine the elements along an axis. Every [`Reduction`] is one of these, with elementwise work around it.
///
/// The order is part of the language:
///
/// 1. Axes are reduced one at a time, the last first.
/// 2. An axis is cut into blocks of [`BLOCK`] elements. If there are several, their results are reduced in turn by this
///    same rule.
/// 3. In a block, each of the [`CHAINS`] chains starts at the [identity](Self::identity). Element `i` is combined into
///    chain `i % 16`, in ascending order.
/// 4. Chain `k + 8` is combined into chain `k` for each `k` below 8, then `k + 4`, `k + 2` and `k + 1` likewise. Chain 0
///    is the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// The sum.
    Add,
    /// The product.
    Multiply,
    /// The least, where -0 is below +0 and a NaN gives NaN. So its order does not matter.
    Minimum,
}

impl Fold {
    /// The operation that combines two integers. On floats, `minimum` differs from the fold for two zeros.
    pub(crate) fn op(self) -> Op {
        match self {
            Self::Add => Op::Add,
            Self::Multiply => Op::Multiply,
            Self::Minimum => Op::Minimum,
        }
    }

    /// What a chain of this real type starts at.
    pub fn identity(self, storage: Storage) -> Scalar {
        let number = match self {
            Self::Add => 0.0,
            Self::Multiply => 1.0,
            // For integers, the nearest value is the greatest.
            Self::Minimum => f64::INFINITY,
        };
        Scalar::from_f64(storage, number)
    }
}

/// How a [`Reduction`] is made of a [`Fold`].
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// What combines the elements.
    pub fold: Fold,
    /// It takes each element as true or false, and an untainted element that settles the result hides any taint.
    pub is_logical: bool,
    /// The elements and the result are both negated: `max(x)` is `-min(-x)`, and `any(x)` is `~all(~x)`.
    pub is_negated: bool,
    /// The result is divided by the number of elements.
    pub is_averaged: bool,
}

const fn plain(fold: Fold) -> Recipe {
    Recipe { fold, is_logical: false, is_negated: false, is_averaged: false }
}

const LEAST: Recipe = plain(Fold::Minimum);

/// The table of reductions: the name in text and in Rust, the Rust type of the result, the recipe and the meaning.
macro_rules! with_reductions {
    ($apply:ident) => {
        $apply! {
            Sum sum f64, plain(Fold::Add), "The sum.",
            Prod prod f64, plain(Fold::Multiply), "The product.",
            Mean mean f64, Recipe { is_averaged: true, ..plain(Fold::Add) }, "The sum divided by the count.",
            Min min T, LEAST, "The least element, or NaN if there is one.",
            Max max T, Recipe { is_negated: true, ..LEAST }, "The greatest element, or NaN if there is one.",
            Any any bool, Recipe { is_logical: true, is_negated: true, ..LEAST }, "Whether some element is true or nonzero.",
            All all bool, Recipe { is_logical: true, ..LEAST }, "Whether every element is true or nonzero.",
        }
    };
}
pub(crate) use with_reductions;

macro_rules! define {
    ($($reduction:ident $name:ident $result:ty, $recipe:expr, $doc:literal,)*) => {
        /// An operation along axes, with NumPy's meaning. [`Fold`] states its order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Reduction {
            $(#[doc = $doc] $reduction,)*
        }

        impl Reduction {
            /// Every reduction.
            pub const ALL: &[Self] = &[$(Self::$reduction),*];

            /// Its name in program text.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$reduction => stringify!($name),)* }
            }

            /// How it is computed.
            pub const fn recipe(self) -> Recipe {
                match self { $(Self::$reduction => $recipe,)* }
            }
        }
    };
}

with_reductions!(define);
