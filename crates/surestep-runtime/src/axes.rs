//! Axes as users name them.

use std::cmp::Reverse;
use std::ops::{Range, RangeFull};

use smallvec::SmallVec;

use crate::layout::{Shape, count};

/// What a reduction runs over: `..` for every axis, one axis such as `0` or `-1`, or several such as `[0, 2]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    pub(crate) list: Option<AxisList>,
    pub(crate) keepdims: bool,
}

/// Leaves the reduced axes in the result, with extent 1, so that it broadcasts against the operand.
pub fn keepdims(axes: impl Into<Axes>) -> Axes {
    Axes { keepdims: true, ..axes.into() }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self { list: Some(axes.into()), keepdims: false }
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { list: None, keepdims: false }
    }
}

pub(crate) type AxisList = SmallVec<[isize; 4]>;

/// An axis counted from the front. A negative one counts from the back.
pub(crate) fn axis_of(axis: isize, rank: usize) -> Result<usize, Vec<isize>> {
    let at = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    at.filter(|&at| at < rank).ok_or_else(|| vec![axis])
}

/// Distinct axes counted from the front, or all without a list. The error is the list.
pub(crate) fn axes_of(list: Option<&AxisList>, rank: usize) -> Result<Shape, Vec<isize>> {
    let Some(list) = list else { return Ok((0..rank).collect()) };
    let mut axes = Shape::new();
    for &axis in list {
        axes.push(axis_of(axis, rank).ok().filter(|axis| !axes.contains(axis)).ok_or_else(|| list.to_vec())?);
    }
    Ok(axes)
}

impl Axes {
    /// Each run of neighbouring axes that is reduced, the longest first, and the shape of the result. There is at least
    /// one run, which may be empty. The error is axes that do not suit.
    pub(crate) fn apply(&self, shape: &[usize]) -> Result<(Vec<Range<usize>>, Shape), Vec<isize>> {
        let mut axes = axes_of(self.list.as_ref(), shape.len())?;
        axes.sort_unstable();
        let mut runs: Vec<_> = axes.chunk_by(|a, b| a + 1 == *b).rev().map(|run| run[0]..run[0] + run.len()).collect();
        runs.sort_by_key(|run| Reverse(count(&shape[run.clone()])));
        runs.extend(axes.is_empty().then_some(shape.len()..shape.len()));
        let kept = |(at, &extent)| if axes.contains(&at) { self.keepdims.then_some(1) } else { Some(extent) };
        Ok((runs, shape.iter().enumerate().filter_map(kept).collect()))
    }
}
