//! The functions that are not elementwise, and their names in program text.

use std::sync::Arc;

use surestep_pointwise::syntax::{CallArgument, Constant, OuterFunctions};
use surestep_pointwise::{OuterFunction, Program, ProgramError, ProgramErrorKind, Type};

use crate::layout::{Layout, Shape};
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

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rearrangement {
    Transpose,
    Flip(Option<isize>),
    ExpandDims(isize),
    Slice {
        axis: isize,
        start: Option<isize>,
        stop: Option<isize>,
        step: usize,
    },
    /// Changes nothing, and ends fusion.
    Materialize,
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
            Self::Reduce(..) | Self::Foreign(_) => Some(Type::Number),
            Self::View(_) => None,
        };
        let acts_on_each_part = matches!(self, Self::Reduce(Reduction::Sum | Reduction::Mean, _) | Self::View(_));
        OuterFunction { name: name.to_owned(), results, result_type, acts_on_each_part, meaning: Arc::new(self) }
    }
}

/// An axis counted from the front. A negative one counts from the back.
pub(crate) fn axis_of(axis: isize, rank: usize) -> Result<usize, isize> {
    (if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) }).filter(|&at| at < rank).ok_or(axis)
}

impl Axes {
    /// The reduced axis, unless all are, and the shape of the result. The error is an axis that is out of range.
    pub(crate) fn apply(self, shape: &[usize]) -> Result<(Option<usize>, Shape), isize> {
        let axis = self.axis.map(|axis| axis_of(axis, shape.len())).transpose()?;
        let kept =
            |(at, &extent)| if axis.is_none_or(|axis| axis == at) { self.keepdims.then_some(1) } else { Some(extent) };
        Ok((axis, shape.iter().enumerate().filter_map(kept).collect()))
    }
}

impl Rearrangement {
    /// The error is an axis that is out of range.
    pub(crate) fn apply(self, mut layout: Layout) -> Result<Layout, isize> {
        let Layout { shape, strides, offset } = &mut layout;
        let rank = shape.len();
        match self {
            Self::Transpose => {
                shape.reverse();
                strides.reverse();
            }
            Self::Flip(axis) => {
                for axis in axis.map(|axis| axis_of(axis, rank)).transpose()?.map_or(0..rank, |axis| axis..axis + 1) {
                    *offset = offset.wrapping_add_signed(shape[axis].saturating_sub(1) as isize * strides[axis]);
                    strides[axis] = -strides[axis];
                }
            }
            Self::ExpandDims(axis) => {
                let axis = axis_of(axis, rank + 1)?;
                shape.insert(axis, 1);
                strides.insert(axis, 0);
            }
            Self::Slice { axis, start, stop, step } => {
                let axis = axis_of(axis, rank)?;
                let extent = shape[axis];
                let clamp = |at: isize| if at < 0 { extent.saturating_add_signed(at) } else { extent.min(at as usize) };
                let (start, stop) = (start.map_or(0, clamp), stop.map_or(extent, clamp));
                shape[axis] = stop.saturating_sub(start).div_ceil(step);
                *offset = offset.wrapping_add_signed(start as isize * strides[axis]);
                strides[axis] = if shape[axis] > 1 { strides[axis] * step as isize } else { 0 };
            }
            Self::Materialize => {}
        }
        Ok(if layout.len() == 0 { Layout::row_major(&layout.shape) } else { layout })
    }
}

const TEXT: OuterFunctions = OuterFunctions {
    names: &["sum", "prod", "mean", "min", "max", "amin", "amax", "any", "all", "transpose", "flip", "expand_dims"],
    resolve,
};

/// Reads program text that may also use `sum`, `prod`, `mean`, `min`, `max`, `any` and `all`, with `axis=` and
/// `keepdims=`, and the views `transpose`, `flip` and `expand_dims`.
///
/// # Errors
/// The first fault, with its place in the text.
pub fn parse(text: &str) -> Result<Program, ProgramError> {
    parse_with_inputs(text, [])
}

/// Like [`parse`], for a caller that will bind `inputs`. Those hide constants such as `pi`.
///
/// # Errors
/// The first fault, with its place in the text.
pub fn parse_with_inputs<'a>(text: &str, inputs: impl IntoIterator<Item = &'a str>) -> Result<Program, ProgramError> {
    Program::parse_with_outer(text, inputs, Some(TEXT))
}

fn resolve(name: &str, options: &[CallArgument<'_, Constant>]) -> Result<OuterFunction, ProgramErrorKind> {
    use ProgramErrorKind::Expected;
    let (mut axis, mut keepdims) = (None, None);
    let reduces = !matches!(name, "transpose" | "flip" | "expand_dims");
    for (position, CallArgument { keyword, value }) in options.iter().enumerate() {
        let value = if let Constant::Number(number) = *value { Some(number) } else { None };
        let repeated = match keyword.or((position == 0).then_some("axis")) {
            Some("axis") if name != "transpose" => {
                let whole = value.filter(|value| value.fract() == 0.0).ok_or(match name {
                    "min" | "max" => Expected("a whole number as the axis; `minimum` and `maximum` compare two values"),
                    _ => Expected("a whole number as the axis"),
                })?;
                axis.replace(whole as isize).is_some()
            }
            Some("keepdims") if reduces => {
                keepdims.replace(value.ok_or(Expected("`True` or `False` for `keepdims`"))? != 0.0).is_some()
            }
            Some(keyword) => return Err(ProgramErrorKind::Keyword { function: name.into(), keyword: keyword.into() }),
            None => return Err(Expected("a keyword for each argument after the axis")),
        };
        if repeated {
            return Err(Expected("each argument only once"));
        }
    }
    let reduce = |reduction| Function::Reduce(reduction, Axes { axis, keepdims: keepdims.unwrap_or(false) });
    let function = match name {
        "sum" => reduce(Reduction::Sum),
        "prod" => reduce(Reduction::Prod),
        "mean" => reduce(Reduction::Mean),
        "min" | "amin" => reduce(Reduction::Min),
        "max" | "amax" => reduce(Reduction::Max),
        "any" => reduce(Reduction::Any),
        "all" => reduce(Reduction::All),
        "transpose" => Function::View(Rearrangement::Transpose),
        "flip" => Function::View(Rearrangement::Flip(axis)),
        _ => Function::View(Rearrangement::ExpandDims(axis.ok_or(Expected("an axis"))?)),
    };
    Ok(function.named(name, 1))
}
