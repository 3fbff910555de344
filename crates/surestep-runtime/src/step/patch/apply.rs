//! Copies a patch into its array.

use surestep_ir::{Element, ElementVisitor, Layout};

use super::Site;
use crate::execute::List;
use crate::{Array, Value};

/// `patch` has the type of `array`, and `indices` are int64 and in range.
pub(super) fn apply(array: &mut Array, site: &Site, patch: &Value<'_>, indices: &[Value<'_>]) {
    array.storage().visit(Patch { array, site, patch, indices });
}

struct Patch<'a> {
    array: &'a mut Array,
    site: &'a Site,
    patch: &'a Value<'a>,
    indices: &'a [Value<'a>],
}

impl ElementVisitor for Patch<'_> {
    type Output = ();

    fn visit<T: Element>(self) {
        let from = self.patch.elements::<T>().expect("a patch has the type of its array");
        if from.is_empty() {
            return;
        }
        let layout = Layout::row_major(self.array.shape());
        let to = self.array.elements_mut::<T>().expect("a patched array is in row-major order");
        match self.site {
            Site::View(map) => copy(from, to, &layout.viewed(self.patch.shape(), map).flattened()),
            Site::Indexed(axes) => {
                let indices: List<&[i64]> =
                    self.indices.iter().map(|index| index.elements().expect("indices are int64")).collect();
                let mut block = other_axes(&layout, axes).flattened();
                for (number, from) in from.chunks(block.len()).enumerate() {
                    block.offset = 0;
                    for (&axis, index) in axes.iter().zip(&indices) {
                        let position = index[number].rem_euclid(layout.shape[axis] as i64) as usize;
                        block.offset += position * layout.strides[axis] as usize;
                    }
                    copy(from, to, &block);
                }
            }
        }
    }
}

/// The elements that are at position 0 along each of `axes`.
fn other_axes(layout: &Layout, axes: &[usize]) -> Layout {
    let others = (0..layout.shape.len()).filter(|axis| !axes.contains(axis));
    let (shape, strides) = others.map(|axis| (layout.shape[axis], layout.strides[axis])).unzip();
    Layout { shape, strides, offset: 0 }
}

/// Puts elements that come in row-major order where `layout`, which has at least one axis, has them.
fn copy<T: Element>(from: &[T], to: &mut [T], layout: &Layout) {
    let last = layout.shape.len() - 1;
    let (len, stride) = (layout.shape[last], layout.strides[last]);
    for (row, elements) in from.chunks(len).enumerate() {
        let start = layout.position(row * len);
        if stride == 1 {
            to[start..start + len].copy_from_slice(elements);
        } else {
            for (column, &element) in elements.iter().enumerate() {
                to[start.wrapping_add_signed(column as isize * stride)] = element;
            }
        }
    }
}
