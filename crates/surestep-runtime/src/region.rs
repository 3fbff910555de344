//! The memory that an array's elements lie in.
//!
//! A view may skip elements, which someone else can be writing. So no slice may cover it, and it is kept as an address.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::slice;

use surestep_ir::{Layout, Part, Scalar, Slice, Storage};

/// From an array's lowest element to its highest, borrowed for reading.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    start: *const u8,
    bytes: usize,
    storage: Storage,
    /// Only the elements of its array are borrowed, and they are not all of it.
    has_gaps: bool,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it stands for shared references to plain numbers.
unsafe impl Send for Region<'_> {}
// SAFETY: as above.
unsafe impl Sync for Region<'_> {}

/// Where an array's elements lie around its first one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reach {
    /// How many elements come before the first, counting those in gaps.
    pub(crate) before: usize,
    /// The same from the lowest to the highest.
    pub(crate) len: usize,
    pub(crate) has_gaps: bool,
}

impl Reach {
    pub(crate) fn of(shape: &[usize], strides: &[isize]) -> Self {
        if shape.contains(&0) {
            return Self::default();
        }
        let mut axes: crate::execute::List<_> = shape.iter().zip(strides).filter(|(extent, _)| **extent > 1).collect();
        axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
        let mut reach = Self { before: 0, len: 1, has_gaps: false };
        for (extent, stride) in axes {
            reach.has_gaps |= stride.unsigned_abs() > reach.len;
            reach.len += (extent - 1) * stride.unsigned_abs();
            reach.before += (extent - 1) * stride.min(&0).unsigned_abs();
        }
        reach
    }
}

impl<'a> From<Slice<'a>> for Region<'a> {
    #[inline]
    fn from(elements: Slice<'a>) -> Self {
        let (start, bytes) = (elements.bytes().as_ptr(), elements.bytes().len());
        Self { start, bytes, storage: elements.storage(), has_gaps: false, borrow: PhantomData }
    }
}

impl<'a> Region<'a> {
    /// # Safety
    /// `reach` is that of an array whose first element is at `first`. Its elements lie in one allocation, and nothing
    /// writes them during `'a`.
    #[inline]
    pub(crate) unsafe fn around(first: *const u8, storage: Storage, reach: Reach) -> Self {
        let (start, bytes) = (first.wrapping_sub(reach.before * storage.width()), reach.len * storage.width());
        Self { start, bytes, storage, has_gaps: reach.has_gaps, borrow: PhantomData }
    }

    #[inline]
    pub(crate) fn start(self) -> *const u8 {
        self.start
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    /// `None` if it has gaps.
    #[inline]
    pub(crate) fn as_slice(self) -> Option<Slice<'a>> {
        let bytes = match self.bytes {
            _ if self.has_gaps => return None,
            0 => &[],
            // SAFETY: without gaps, all of it is borrowed.
            len => unsafe { slice::from_raw_parts(self.start, len) },
        };
        Some(Slice::from_bytes(self.storage, bytes))
    }

    /// One element, or one part of it, counted in row-major order. `layout` is that of the array or of a view of it.
    pub(crate) fn scalar(self, layout: &Layout, element: usize, part: Part) -> Scalar {
        let (width, position) = (self.storage.width(), layout.position(element));
        assert!(element < layout.len() && position < self.bytes / width);
        // SAFETY: it is one of the array's elements, which are borrowed.
        Scalar::read(self.storage, unsafe { slice::from_raw_parts(self.start.add(position * width), width) }, part)
    }
}
