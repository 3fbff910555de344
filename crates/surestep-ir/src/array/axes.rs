//! Axes as users name them.

use std::ops::RangeFull;

use serde::{Deserialize, Serialize};

use super::{Shape, ShapeErrorKind};

/// A negative axis counts from the back.
pub(crate) type AxisList = Vec<isize>;

/// What a reduction runs over: `..` for every axis, one axis such as `0` or `-1`, or several such as `[0, 2]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Axes {
    #[serde(rename = "axes")]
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

impl Axes {
    /// The axes of an operand with `rank` of them, counted from the front and in ascending order.
    ///
    /// # Errors
    /// If one is out of range or repeated.
    pub fn resolve(&self, rank: usize) -> Result<Shape, ShapeErrorKind> {
        let mut axes = distinct_axes(self.list.as_deref(), rank)?;
        axes.sort_unstable();
        Ok(axes)
    }

    /// The axes as they were given. `None` for all.
    pub fn list(&self) -> Option<&[isize]> {
        self.list.as_deref()
    }

    /// Whether the result keeps them, with extent 1.
    pub fn keeps_dims(&self) -> bool {
        self.keepdims
    }
}

/// A position among `len`, counted from the front. A negative one counts from the back.
pub(crate) fn from_front(position: isize, len: usize) -> Option<usize> {
    let position = if position < 0 { len.checked_add_signed(position)? } else { position as usize };
    (position < len).then_some(position)
}

/// The listed axes counted from the front, or all if there is no list.
pub(crate) fn distinct_axes(list: Option<&[isize]>, rank: usize) -> Result<Shape, ShapeErrorKind> {
    let Some(list) = list else { return Ok((0..rank).collect()) };
    let mut axes = Shape::new();
    for &axis in list {
        match from_front(axis, rank) {
            Some(axis) if !axes.contains(&axis) => axes.push(axis),
            _ => return Err(ShapeErrorKind::Axes(list.to_vec())),
        }
    }
    Ok(axes)
}
