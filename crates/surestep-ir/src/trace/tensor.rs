//! An array's elements at one moment, in any type.

use super::real::Real;
use super::{Result, Tracer};
use crate::{Shape, ShapeErrorKind, Storage, broadcast};

/// One value of the program, or two of the same type and shape for complex numbers.
#[derive(Clone, Copy)]
pub(crate) struct Tensor<'t> {
    pub(crate) re: Real<'t>,
    pub(crate) im: Option<Real<'t>>,
}

impl<'t> From<Real<'t>> for Tensor<'t> {
    fn from(re: Real<'t>) -> Self {
        Self { re, im: None }
    }
}

impl<'t> Tensor<'t> {
    pub(crate) fn storage(self) -> Storage {
        match (self.im, self.re.storage) {
            (None, storage) => storage,
            (Some(_), Storage::F32) => Storage::Complex64,
            (Some(_), _) => Storage::Complex128,
        }
    }

    pub(crate) fn shape(self) -> Shape {
        self.re.shape()
    }

    pub(crate) fn rank(self) -> usize {
        self.re.rank()
    }

    /// Its one value, for a function that takes no complex numbers.
    pub(crate) fn real(self) -> Result<Real<'t>> {
        if self.im.is_some() { Err(self.re.tracer.not_complex()) } else { Ok(self.re) }
    }

    /// The same function of each part.
    pub(crate) fn map(self, function: impl Fn(Real<'t>) -> Real<'t>) -> Self {
        Self { re: function(self.re), im: self.im.map(function) }
    }

    /// The same function of each part and its counterpart in `other`, which has the same type.
    pub(crate) fn zip(self, other: Self, function: impl Fn(Real<'t>, Real<'t>) -> Real<'t>) -> Self {
        Self { re: function(self.re, other.re), im: self.im.zip(other.im).map(|(a, b)| function(a, b)) }
    }

    /// Whether both are the same values of the program.
    pub(crate) fn is(self, other: Self) -> bool {
        self.re.id == other.re.id && self.im.map(|im| im.id) == other.im.map(|im| im.id)
    }

    /// As `astype` gives it. A real type takes the real part, but for bool.
    pub(crate) fn cast(self, storage: Storage) -> Self {
        match self.im {
            Some(_) if storage.is_complex() => self.map(|part| part.cast(storage.part())),
            Some(im) if storage == Storage::Bool => self.re.abs().maximum(im.abs()).cast(storage).into(),
            Some(im) => self.re.with_taint_of(im).cast(storage).into(),
            None => {
                let re = self.re.cast(storage.part());
                Self { re, im: storage.is_complex().then(|| re.zero_like()) }
            }
        }
    }

    /// Whether each element is nonzero.
    pub(crate) fn truth(self) -> Real<'t> {
        self.cast(Storage::Bool).re
    }

    /// Whether either part is NaN. `None` for a type that has no NaN.
    pub(crate) fn isnan(self) -> Option<Real<'t>> {
        let re = self.re.storage.is_float().then(|| self.re.isnan())?;
        Some(self.im.map_or(re, |im| re | im.isnan()))
    }

    pub(crate) fn reshape(self, shape: &[usize]) -> Self {
        self.map(|part| part.reshape(shape))
    }

    /// Repeated to fill `shape`, as a value that is stored there is. So leading axes of extent 1 may go.
    pub(crate) fn broadcast_to(self, shape: &[usize]) -> Result<Self> {
        let own = self.shape();
        let (extra, kept) = own.split_at(own.len().saturating_sub(shape.len()));
        if extra.iter().any(|&extent| extent != 1) || broadcast(kept, shape).as_deref() != Some(shape) {
            return Err(self.re.tracer.error(super::Fault::Store { from: own.to_vec(), to: shape.to_vec() }));
        }
        Ok(self.map(|part| part.reshape(kept).broadcast_to(shape)))
    }
}

impl Tracer {
    /// The shape that all of these broadcast to.
    pub(crate) fn common_shape(&self, shapes: impl IntoIterator<Item = Shape>) -> Result<Shape> {
        let mut common = Shape::new();
        for shape in shapes {
            let mismatch = || ShapeErrorKind::Broadcast(common.to_vec(), shape.to_vec());
            common = broadcast(&common, &shape).ok_or_else(|| self.shape_error(mismatch(), &[&common, &shape]))?;
        }
        Ok(common)
    }

    /// [`join`](Self::join) for tensors of one type.
    pub(crate) fn join_tensors<'t>(&'t self, axis: usize, pieces: &[Tensor<'t>]) -> Tensor<'t> {
        let re: Vec<_> = pieces.iter().map(|piece| piece.re).collect();
        let im: Option<Vec<_>> = pieces.iter().map(|piece| piece.im).collect();
        Tensor { re: self.join(axis, &re), im: im.map(|im| self.join(axis, &im)) }
    }
}
