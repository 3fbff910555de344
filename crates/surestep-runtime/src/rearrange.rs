//! Views, as changes to a layout.

use surestep_pointwise::syntax::Index;

use crate::layout::Layout;

use crate::axes::{AxisList, axes_of, axis_of};

#[derive(Clone, Debug)]
pub(crate) enum Rearrangement {
    /// Into this order, or the reverse of the present one.
    Transpose(Option<AxisList>),
    Flip(Option<AxisList>),
    ExpandDims(AxisList),
    /// Part of one axis, from a start to a stop by a step.
    Slice(isize, (Option<isize>, Option<isize>, isize)),
    Subscript(Vec<Index>),
    /// Changes nothing, and ends fusion.
    Materialize,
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
            Self::ExpandDims(ref list) => {
                let mut axes = axes_of(Some(list), rank + list.len())?;
                axes.sort_unstable();
                axes.into_iter().for_each(|axis| layout.insert_axis(axis));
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
                layout.insert_axis(axis);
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
