//! Where the elements of a shape lie in a slice.

use std::ops::Range;

use smallvec::SmallVec;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) strides: Strides,
    pub(crate) offset: usize,
}

/// The product of the extents. Sizes are checked where shapes are made, but those beside a zero may be anything.
pub(crate) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent))
}

/// NumPy's rule.
pub(crate) fn broadcast(left: &[usize], right: &[usize]) -> Option<Shape> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = Shape::from_slice(long);
    for (to, &from) in shape.iter_mut().rev().zip(short.iter().rev()) {
        *to = if *to == 1 { from } else { (from == 1 || from == *to).then_some(*to)? };
    }
    Some(shape)
}

impl Layout {
    pub(crate) fn row_major(shape: &[usize]) -> Self {
        let stride = |axis: usize| if shape.contains(&0) { 0 } else { count(&shape[axis + 1..]) as isize };
        Self { shape: Shape::from_slice(shape), strides: (0..shape.len()).map(stride).collect(), offset: 0 }
    }

    pub(crate) fn column_major(shape: &[usize]) -> Self {
        let mut layout = Self::row_major(&shape.iter().rev().copied().collect::<Shape>());
        layout.shape.reverse();
        layout.strides.reverse();
        layout
    }

    /// Strides that never move may be anything, so they are not kept.
    pub(crate) fn strided(offset: usize, shape: &[usize], strides: &[isize]) -> Self {
        if shape.contains(&0) {
            return Self::row_major(shape);
        }
        let strides = shape.iter().zip(strides).map(|(&extent, &stride)| if extent == 1 { 0 } else { stride });
        Self { shape: shape.into(), strides: strides.collect(), offset }
    }

    pub(crate) fn insert_axis(&mut self, axis: usize) {
        self.shape.insert(axis, 1);
        self.strides.insert(axis, 0);
    }

    /// Keeps part of an axis, as a Python slice does. The step is not zero.
    pub(crate) fn cut(&mut self, axis: usize, (start, stop, step): (Option<isize>, Option<isize>, isize)) {
        let (extent, stride) = (self.shape[axis] as i128, self.strides[axis]);
        let (first, end) = if step > 0 { (0, extent) } else { (extent - 1, -1) };
        let clamp = |at: isize| (at as i128 + if at < 0 { extent } else { 0 }).clamp(first.min(end), first.max(end));
        let (start, stop) = (start.map_or(first, clamp), stop.map_or(end, clamp));
        self.shape[axis] = (((stop - start) * step.signum() as i128).max(0) as usize).div_ceil(step.unsigned_abs());
        self.offset = self.offset.wrapping_add_signed(start as isize * stride);
        self.strides[axis] = if self.shape[axis] > 1 { stride * step } else { 0 };
    }

    /// Whether both put every element in the same place.
    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let axes = self.shape.iter().zip(&other.shape).zip(self.strides.iter().zip(&other.strides));
        (self.offset, self.shape.len()) == (other.offset, other.shape.len()) && { axes }
            .all(|((own, other), (a, b))| own == other && (a == b || *own == 1))
    }

    #[inline]
    pub(crate) fn is_single(&self) -> bool {
        self.shape.is_empty() && self.offset == 0
    }

    /// The first element that lies at `position`, which is one of its own.
    pub(crate) fn element_at(&self, position: usize) -> usize {
        let walk = self.walk(&self.shape);
        let search = || (0..self.len()).find(|&element| walk.position(element) == position).unwrap_or(0);
        if walk.is_contiguous() { position - self.offset } else { search() }
    }

    /// The positions of its elements, if they lie together in row-major order.
    pub(crate) fn as_range(&self) -> Option<Range<usize>> {
        self.walk(&self.shape).is_contiguous().then(|| self.offset..self.offset + self.len())
    }

    pub(crate) fn len(&self) -> usize {
        count(&self.shape)
    }

    /// How to visit its elements in the row-major order of `space`, a shape that it broadcasts to.
    pub(crate) fn walk(&self, space: &[usize]) -> Walk {
        let mut axes = SmallVec::<[(usize, isize); 3]>::new();
        let mut own = self.shape.iter().zip(&self.strides).rev();
        for &extent in space.iter().rev().filter(|_| !space.contains(&0)) {
            let stride = own.next().map_or(0, |(&own, &stride)| if own == 1 { 0 } else { stride });
            match axes.last_mut() {
                _ if extent == 1 => {}
                Some((inner, step)) if step.checked_mul(*inner as isize) == Some(stride) => *inner *= extent,
                _ => axes.push((extent, stride)),
            }
        }
        if axes.is_empty() {
            axes.push((1, 1));
        }
        Walk { offset: self.offset, axes }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Walk {
    offset: usize,
    /// Extents and strides, innermost first, merged where they can be. There is at least one.
    pub(crate) axes: SmallVec<[(usize, isize); 3]>,
}

impl Walk {
    /// Where an element of the space lies.
    #[inline]
    pub(crate) fn position(&self, mut element: usize) -> usize {
        let mut position = self.offset;
        for &(extent, stride) in &self.axes {
            if element < extent {
                return position.wrapping_add_signed(element as isize * stride);
            }
            position = position.wrapping_add_signed((element % extent) as isize * stride);
            element /= extent;
        }
        position
    }

    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        matches!(self.axes[..], [(_, 1)])
    }

    /// Whether these elements lie side by side.
    #[inline]
    pub(crate) fn is_contiguous_over(&self, first: usize, len: usize) -> bool {
        let (extent, stride) = self.axes[0];
        stride == 1 && first % extent + len <= extent
    }

    /// Whether, apart from repeats, it goes through all of `len` elements in order.
    pub(crate) fn is_row_major_over(&self, len: usize) -> bool {
        let mut moving = self.axes.iter().filter(|axis| axis.1 != 0);
        self.offset == 0
            && moving.try_fold(1, |span, &(extent, stride)| (stride == span as isize).then_some(span * extent))
                == Some(len)
    }

    /// After how many elements the positions repeat, if they do.
    pub(crate) fn period(&self) -> Option<usize> {
        let ((_, stride), inner) = self.axes.split_last()?;
        (*stride == 0).then(|| inner.iter().map(|axis| axis.0).product())
    }
}
