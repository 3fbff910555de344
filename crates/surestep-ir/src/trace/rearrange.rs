//! The kinds of value that are not elementwise, as methods of [`Real`]. Callers have checked the shapes and axes.

use super::Tracer;
use super::real::Real;
use crate::typed::{Kind, Repeats, Unread};
use crate::{Coordinate, Fold, IndexMap, Reduction, Shape, Storage, broadcast};

/// The extents of the axes that are not listed.
pub(crate) fn other_extents(shape: &[usize], axes: &[usize]) -> Shape {
    (0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect()
}

impl Tracer {
    /// The int64 values from 0 to just below `extent`.
    pub(crate) fn count(&self, extent: usize) -> Real<'_> {
        self.add(Kind::Count, Storage::I64, [extent][..].into())
    }

    /// The same along one of `rank` axes. It has the extent 1 along the later ones, and lacks the earlier ones.
    pub(crate) fn count_along(&self, extent: usize, axis: usize, rank: usize) -> Real<'_> {
        self.count(extent).with_trailing_axes(rank - 1 - axis)
    }

    /// At least one piece, one after another along an axis. They have one type, and the same other extents.
    pub(crate) fn join<'t>(&'t self, axis: usize, pieces: &[Real<'t>]) -> Real<'t> {
        if let [only] = pieces {
            return *only;
        }
        let mut shape = pieces[0].shape();
        shape[axis] = pieces.iter().fold(0, |extent, piece| piece.shape()[axis].saturating_add(extent));
        self.add(Kind::Join(axis, pieces.iter().map(|piece| piece.id).collect()), pieces[0].storage, shape)
    }
}

impl<'t> Real<'t> {
    /// Its elements by a map from the axes of `shape`.
    pub(crate) fn view(self, map: &IndexMap, shape: &[usize]) -> Self {
        if *self.shape() == *shape && *map == IndexMap::identity(shape) {
            return self;
        }
        self.tracer.add(Kind::View(map.clone(), self.id), self.storage, shape.into())
    }

    pub(crate) fn broadcast_to(self, shape: &[usize]) -> Self {
        self.view(&IndexMap::broadcast(&self.shape(), shape.len()), shape)
    }

    /// What it is a broadcast of, if it is one with any elements, and otherwise itself.
    fn before_broadcast(self) -> Self {
        let (program, shape) = (&self.tracer.graph.borrow().program, self.shape());
        match program[self.id].kind {
            Kind::View(ref map, id)
                if !shape.contains(&0)
                    && broadcast(&program[id].shape, &shape).as_ref() == Some(&shape)
                    && *map == IndexMap::broadcast(&program[id].shape, shape.len()) =>
            {
                Self { id, ..self }
            }
            _ => self,
        }
    }

    /// Its elements in row-major order. Where only axes of extent 1 come or go, that is a view.
    pub(crate) fn reshape(self, shape: &[usize]) -> Self {
        match unit_reshape(&self.shape(), shape) {
            Some(map) => self.view(&map, shape),
            None => self.tracer.add(Kind::Reshape(self.id), self.storage, shape.into()),
        }
    }

    /// With `count` more axes of extent 1 at the back.
    pub(crate) fn with_trailing_axes(self, count: usize) -> Self {
        let mut shape = self.shape();
        shape.resize(shape.len() + count, 1);
        self.reshape(&shape)
    }

    /// Overlapping runs of `width` along an axis, laid out along a new last one.
    pub(crate) fn windows(self, axis: usize, width: usize) -> Self {
        let mut shape = self.shape();
        shape[axis] = shape[axis] + 1 - width;
        shape.push(width);
        self.tracer.add(Kind::Windows(axis, self.id), self.storage, shape)
    }

    /// With `value` in the place of the view that `map` gives.
    pub(crate) fn update(self, map: &IndexMap, value: Self) -> Self {
        let (shape, replaced) = (self.shape(), value.shape());
        if replaced.contains(&0) {
            self
        } else if replaced == shape && *map == IndexMap::identity(&shape) {
            value
        } else {
            self.tracer.add(Kind::Update(map.clone(), [self.id, value.id]), self.storage, shape)
        }
    }

    /// A [`Kind::Reduce`], which keeps these ascending axes with extent 1.
    pub(crate) fn reduce(self, reduction: Reduction, axes: &[usize]) -> Self {
        if axes.is_empty() {
            return self;
        }
        let mut shape = self.shape();
        for &axis in axes {
            shape[axis] = 1;
        }
        self.tracer.add(Kind::Reduce(reduction, axes.into(), self.id), self.storage, shape)
    }

    /// A [`Kind::Scan`].
    pub(crate) fn scan(self, fold: Fold, is_reversed: bool, axis: usize) -> Self {
        self.tracer.add(Kind::Scan { fold, is_reversed, axis, operand: self.id }, self.storage, self.shape())
    }

    /// A [`Kind::Gather`]. The axes ascend, and the indices are int64 with one shape.
    pub(crate) fn gather(self, axes: &[usize], indices: &[Self]) -> Self {
        let mut shape = indices[0].shape();
        shape.extend(other_extents(&self.shape(), axes));
        let operands = [self].iter().chain(indices).map(|operand| operand.id).collect();
        self.tracer.add(Kind::Gather(axes.into(), operands), self.storage, shape)
    }

    /// A [`Kind::Scatter`] of `values`, which have the shape that [`gather`](Self::gather) would give.
    pub(crate) fn scatter(self, repeats: Repeats, axes: &[usize], indices: &[Self], values: Self) -> Self {
        // Any element might have been meant, so no element can carry the taint of an index.
        for index in indices {
            let unread = Unread { name: Unread::INDEX.into(), value: index.before_broadcast().id };
            self.tracer.graph.borrow_mut().program.unread.push(unread);
        }
        let operands = [self, values].iter().chain(indices).map(|operand| operand.id).collect();
        self.tracer.add(Kind::Scatter(repeats, axes.into(), operands), self.storage, self.shape())
    }
}

/// The map for a reshape in which only axes of extent 1 come or go.
pub(super) fn unit_reshape(from: &[usize], to: &[usize]) -> Option<IndexMap> {
    let mut long_axes = (0..to.len()).filter(|&axis| to[axis] != 1);
    let coordinate = |&extent: &usize| match extent {
        1 => Some(Coordinate::fixed(0)),
        _ => long_axes.next().filter(|&axis| to[axis] == extent).map(|axis| Coordinate::range(0, 1, extent, axis)),
    };
    let map = from.iter().map(coordinate).collect();
    if long_axes.next().is_some() { None } else { map }
}
