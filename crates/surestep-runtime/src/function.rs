//! The functions that are not elementwise.

use std::sync::Arc;

use surestep_pointwise::{OuterFunction, Type};

use crate::rearrange::Rearrangement;
use crate::{Axes, Foreign};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
    Any,
    All,
}

#[derive(Clone)]
pub(crate) enum Function {
    Reduce(Reduction, Axes),
    View(Rearrangement),
    Foreign(Foreign),
}

impl Function {
    pub(crate) fn named(self, name: &str, results: usize) -> OuterFunction {
        let result_type = match self {
            Self::Reduce(Reduction::Any | Reduction::All, _) => Some(Type::Boolean),
            Self::Reduce(Reduction::Min | Reduction::Max, _) | Self::View(_) => None,
            Self::Reduce(..) | Self::Foreign(_) => Some(Type::Number),
        };
        let acts_on_each_part = matches!(self, Self::Reduce(Reduction::Sum | Reduction::Mean, _) | Self::View(_));
        OuterFunction { name: name.to_owned(), results, result_type, acts_on_each_part, meaning: Arc::new(self) }
    }
}
