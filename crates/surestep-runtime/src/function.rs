//! The functions that are not elementwise, and their names in program text.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use surestep_pointwise::syntax::{CallArgument, Constant, Index, OuterFunctions};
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

#[derive(Clone, Debug)]
pub(crate) enum Rearrangement {
    /// Into this order, or the reverse of the present one.
    Transpose(Option<AxisList>),
    Flip(Option<AxisList>),
    ExpandDims(isize),
    /// Part of one axis, from a start to a stop by a step.
    Slice(isize, (Option<isize>, Option<isize>, isize)),
    Subscript(Vec<Index>),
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

pub(crate) type AxisList = SmallVec<[isize; 4]>;

/// An axis counted from the front. A negative one counts from the back.
fn axis_of(axis: isize, rank: usize) -> Result<usize, Vec<isize>> {
    let at = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    at.filter(|&at| at < rank).ok_or_else(|| vec![axis])
}

/// Distinct axes counted from the front, or all without a list. The error is the list.
fn axes_of(list: Option<&AxisList>, rank: usize) -> Result<Shape, Vec<isize>> {
    let Some(list) = list else { return Ok((0..rank).collect()) };
    let mut axes = Shape::new();
    for &axis in list {
        axes.push(axis_of(axis, rank).ok().filter(|axis| !axes.contains(axis)).ok_or_else(|| list.to_vec())?);
    }
    Ok(axes)
}

impl Axes {
    /// Each run of neighbouring axes that is reduced, the last first, and the shape of the result. There is at least
    /// one run, which may be empty. The error is axes that do not suit.
    pub(crate) fn apply(&self, shape: &[usize]) -> Result<(Vec<Range<usize>>, Shape), Vec<isize>> {
        let mut axes = axes_of(self.list.as_ref(), shape.len())?;
        axes.sort_unstable();
        let mut runs: Vec<_> = axes.chunk_by(|a, b| a + 1 == *b).rev().map(|run| run[0]..run[0] + run.len()).collect();
        runs.extend(axes.is_empty().then_some(shape.len()..shape.len()));
        let kept = |(at, &extent)| if axes.contains(&at) { self.keepdims.then_some(1) } else { Some(extent) };
        Ok((runs, shape.iter().enumerate().filter_map(kept).collect()))
    }
}

impl Rearrangement {
    /// The error is axes that do not suit.
    pub(crate) fn apply(&self, mut layout: Layout) -> Result<Layout, Vec<isize>> {
        let Layout { shape, strides, .. } = &mut layout;
        let rank = shape.len();
        match *self {
            Self::Transpose(None) => {
                shape.reverse();
                strides.reverse();
            }
            Self::Transpose(Some(ref list)) => {
                let order = Some(axes_of(Some(list), rank)?).filter(|order| order.len() == rank);
                (*shape, *strides) =
                    order.ok_or_else(|| list.to_vec())?.iter().map(|&axis| (shape[axis], strides[axis])).unzip();
            }
            Self::Flip(ref list) => {
                for axis in axes_of(list.as_ref(), rank)? {
                    layout.cut(axis, (None, None, -1));
                }
            }
            Self::ExpandDims(axis) => {
                let axis = axis_of(axis, rank + 1)?;
                shape.insert(axis, 1);
                strides.insert(axis, 0);
            }
            Self::Slice(axis, range) => layout.cut(axis_of(axis, rank)?, range),
            Self::Subscript(ref indices) => layout = subscript(layout, indices).ok_or_else(Vec::new)?,
            Self::Materialize => {}
        }
        Ok(if layout.len() == 0 { Layout::row_major(&layout.shape) } else { layout })
    }
}

/// `None` for too many indices, or one that is out of range.
fn subscript(mut layout: Layout, indices: &[Index]) -> Option<Layout> {
    let taken = indices.iter().filter(|index| matches!(index, Index::At(_) | Index::Slice(..))).count();
    let (mut axis, untouched) = (0, layout.shape.len().checked_sub(taken)?);
    for index in indices {
        match *index {
            Index::Ellipsis => axis += untouched,
            Index::NewAxis => {
                layout.shape.insert(axis, 1);
                layout.strides.insert(axis, 0);
                axis += 1;
            }
            Index::Slice(start, stop, step) => {
                layout.cut(axis, (start, stop, step.get()));
                axis += 1;
            }
            Index::At(position) => {
                let position = axis_of(position, layout.shape.remove(axis)).ok()?;
                layout.offset = layout.offset.wrapping_add_signed(position as isize * layout.strides.remove(axis));
            }
        }
    }
    Some(layout)
}

const TEXT: OuterFunctions = OuterFunctions {
    names: &["sum", "prod", "mean", "min", "max", "amin", "amax", "any", "all", "transpose", "flip", "expand_dims"],
    resolve,
    index: Some(|indices| Function::View(Rearrangement::Subscript(indices)).named("subscript", 1)),
};

/// Reads program text that may also use `sum`, `prod`, `mean`, `min`, `max`, `any` and `all`, with `axis=` and
/// `keepdims=`, and the views `transpose`, `flip`, `expand_dims`, `x.T` and `x[1:-1, None]`.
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
    let (mut axes, mut keepdims) = (None, None);
    let reduces = !matches!(name, "transpose" | "flip" | "expand_dims");
    let axis_keyword = if name == "transpose" { "axes" } else { "axis" };
    for (position, CallArgument { keyword, value }) in options.iter().enumerate() {
        let repeated = match (keyword.or((position == 0).then_some(axis_keyword)), value) {
            (Some(keyword), _) if keyword == axis_keyword => axes.replace(axis_list(name, value)?).is_some(),
            (Some("keepdims"), Constant::Number(number)) if reduces => keepdims.replace(*number != 0.0).is_some(),
            (Some("keepdims"), _) if reduces => return Err(Expected("`True` or `False` for `keepdims`")),
            (Some(keyword), _) => {
                return Err(ProgramErrorKind::Keyword { function: name.into(), keyword: keyword.into() });
            }
            (None, _) => return Err(Expected("a keyword for each argument after the axis")),
        };
        if repeated {
            return Err(Expected("each argument only once"));
        }
    }
    let list = axes.flatten();
    let reduce = |reduction| Function::Reduce(reduction, Axes { list: list.clone(), keepdims: keepdims == Some(true) });
    let function = match name {
        "sum" => reduce(Reduction::Sum),
        "prod" => reduce(Reduction::Prod),
        "mean" => reduce(Reduction::Mean),
        "min" | "amin" => reduce(Reduction::Min),
        "max" | "amax" => reduce(Reduction::Max),
        "any" => reduce(Reduction::Any),
        "all" => reduce(Reduction::All),
        "transpose" => Function::View(Rearrangement::Transpose(list)),
        "flip" => Function::View(Rearrangement::Flip(list)),
        _ => match list.as_deref() {
            Some(&[axis]) => Function::View(Rearrangement::ExpandDims(axis)),
            _ => return Err(Expected("one axis")),
        },
    };
    Ok(function.named(name, 1))
}

fn axis_list(function: &str, value: &Constant) -> Result<Option<AxisList>, ProgramErrorKind> {
    let whole = |number: &f64| (number.fract() == 0.0).then_some(*number as isize);
    let list = match value {
        Constant::None => return Ok(None),
        Constant::Number(number) => whole(number).map(|axis| smallvec::smallvec![axis]),
        Constant::Tuple(numbers) => numbers.iter().map(whole).collect(),
        Constant::NotLiteral => None,
    };
    list.map(Some).ok_or(ProgramErrorKind::Expected(match function {
        "min" | "max" => "a whole number as the axis; `minimum` and `maximum` compare two values",
        _ => "a whole number as the axis",
    }))
}
