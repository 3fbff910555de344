//! What all reductions share: their options, the elements that they skip, and the types that they accumulate in.

use super::Arguments;
use crate::trace::promotion::{Category, inexact, working};
use crate::trace::real::Real;
use crate::trace::rearrange::other_extents;
use crate::trace::tensor::Tensor;
use crate::trace::{Fault, Object, Result, Tracer, complex};
use crate::{Axes, Profile, Reduction, Scalar, Shape, ShapeErrorKind, Storage, count};

/// A reduction that is being set up. Its methods give results that keep the reduced axes, with extent 1.
#[derive(Clone)]
pub(super) struct Reducing<'t> {
    pub(super) tracer: &'t Tracer,
    pub(super) elements: Tensor<'t>,
    /// The ascending axes.
    pub(super) axes: Shape,
    /// Which elements count, if not all do. It broadcasts to their shape.
    pub(super) keeps: Option<Real<'t>>,
    pub(super) dtype: Option<Storage>,
    /// The shape of the result as the caller gets it.
    shape: Shape,
}

impl Tracer {
    /// One of the reductions that a [`Builder`](crate::Builder) makes.
    ///
    /// # Errors
    /// For axes that do not suit the shape, or under the `exact` profile.
    pub fn reduce(&self, reduction: Reduction, axes: &Axes, object: &Object) -> Result<Object> {
        self.labelled(reduction.name(), || {
            if self.profile == Profile::Exact {
                return Err(self.error(Fault::Inexact));
            }
            let reducing = Reducing::along(self, object, axes)?;
            Ok(reducing.finish(reducing.reduce(reduction)?))
        })
    }

    /// `x[mask].size`, as a Python number.
    pub(super) fn selected_count(&self, selection: &Object) -> Result<Object> {
        Ok(self.weak(Reducing::along(self, selection, &Axes::from(..))?.count().cast(Storage::I64).reshape(&[])))
    }
}

impl<'t> Reducing<'t> {
    /// From the first argument and whichever of `axis`, `keepdims`, `dtype` and `where` the function has.
    pub(super) fn new(tracer: &'t Tracer, arguments: &Arguments<'_>) -> Result<Self> {
        Self::with_axes(tracer, arguments, tracer.axis_list(arguments.get("axis"))?)
    }

    pub(super) fn with_axes(tracer: &'t Tracer, arguments: &Arguments<'_>, list: Option<Vec<isize>>) -> Result<Self> {
        let axes = Axes { list, keepdims: tracer.flag(arguments.get("keepdims"))? };
        let mut reducing = Self::along(tracer, &arguments[0], &axes)?;
        reducing.dtype = tracer.dtype(arguments.get("dtype"))?;
        if let Some(mask) = arguments.get("where").filter(|&mask| *mask != Object::from(true)) {
            let mask = tracer.tensor(mask)?;
            if mask.storage() != Storage::Bool || reducing.keeps.is_some() {
                return Err(tracer.expected("truth values with the shape of its operand for `where`"));
            }
            reducing.keeps = Some(mask.broadcast_to(&reducing.elements.shape())?.re);
        }
        Ok(reducing)
    }

    pub(super) fn along(tracer: &'t Tracer, object: &Object, listed: &Axes) -> Result<Self> {
        let (elements, mask) = match object {
            Object::Selection(selection) => (tracer.read(&selection.values)?, Some(&selection.mask)),
            _ => (tracer.tensor(object)?, None),
        };
        // The caller sees the axes that a mask covers as one, which must be among those reduced.
        let mut seen = elements.shape();
        if let Some(mask) = mask {
            seen.drain(mask.axes.clone());
            seen.insert(mask.axes.start, count(&mask.shape[mask.axes.clone()]));
        }
        let mut axes = listed.resolve(seen.len()).map_err(|kind| tracer.shape_error(kind, &[&seen]))?;
        let kept_extent = |axis: usize| if axes.contains(&axis) { 1 } else { seen[axis] };
        let shape =
            if listed.keepdims { (0..seen.len()).map(kept_extent).collect() } else { other_extents(&seen, &axes) };
        if let Some(mask) = mask {
            let covered = &mask.axes;
            if !axes.contains(&covered.start) {
                return Err(tracer.unknown_length());
            }
            let seen_axis = |axis: usize| axis.min(covered.start) + (axis + 1).saturating_sub(covered.end);
            axes = (0..mask.shape.len()).filter(|&axis| axes.contains(&seen_axis(axis))).collect();
        }
        Ok(Self { tracer, elements, axes, keeps: mask.map(|mask| tracer.real(mask.keeps)), dtype: None, shape })
    }

    /// The same reduction of other elements with the same shape.
    pub(super) fn of(&self, elements: impl Into<Tensor<'t>>) -> Self {
        Self { elements: elements.into(), ..self.clone() }
    }

    /// The `nan` form. `isnan` is never tainted, so neither is the result by what it skips.
    pub(super) fn skipping_nan(mut self) -> Self {
        if let Some(is_nan) = self.elements.isnan() {
            self.keeps = Some(self.keeps.map_or(!is_nan, |keeps| keeps & !is_nan));
        }
        self
    }

    /// The function's result.
    pub(super) fn finish(&self, result: impl Into<Tensor<'t>>) -> Object {
        self.tracer.object(result.into().reshape(&self.shape))
    }

    /// How many elements go into each result, if none is skipped.
    pub(super) fn extent(&self) -> usize {
        let shape = self.elements.shape();
        count(&self.axes.iter().map(|&axis| shape[axis]).collect::<Shape>())
    }

    /// How many elements count towards each result, in some integer type.
    pub(super) fn count(&self) -> Real<'t> {
        match self.keeps {
            None => self.tracer.parameter(Scalar::from(self.extent() as i64)),
            Some(keeps) => {
                let keeps = keeps.broadcast_to(&self.elements.shape());
                keeps.cast(self.narrowest_sum(Storage::Bool).unwrap_or(Storage::I64)).reduce(Reduction::Sum, &self.axes)
            }
        }
    }

    /// Whether any element counts towards each result. `None` if all do.
    pub(super) fn has_any(&self) -> Option<Real<'t>> {
        Some(self.keeps?.broadcast_to(&self.elements.shape()).reduce(Reduction::Any, &self.axes))
    }

    /// int32, if no sum of these integers can overflow it. Its lanes are twice as many as those of int64.
    fn narrowest_sum(&self, storage: Storage) -> Option<Storage> {
        let (least, greatest) = (!storage.part().is_float()).then(|| storage.limits())?;
        (greatest.max(-least).saturating_mul(self.extent() as i128) <= i32::MAX.into()).then_some(Storage::I32)
    }

    /// The elements in this type, with `neutral` in the place of those that are skipped.
    fn filled(&self, storage: Storage, neutral: Scalar) -> Tensor<'t> {
        let Tensor { re, im } = self.elements.cast(storage);
        let Some(keeps) = self.keeps else { return Tensor { re, im } };
        // A complex number loses to every other only if both of its parts do.
        let imaginary = if neutral.is_infinite() { neutral.to_f64() } else { 0.0 };
        Tensor { re: keeps.choose(re, self.tracer.constant(neutral)), im: im.map(|im| keeps.choose(im, imaginary)) }
    }

    /// The reduction, in the type that NumPy gives.
    pub(super) fn reduce(&self, reduction: Reduction) -> Result<Tensor<'t>> {
        let own = self.elements.storage();
        match reduction {
            Reduction::Sum | Reduction::Prod => {
                let storage = self.dtype.unwrap_or(accumulated(own));
                Ok(self.total(reduction, storage).cast(storage))
            }
            Reduction::Mean => {
                let storage = self.dtype.unwrap_or(inexact(own));
                Ok(self.mean(storage).cast(storage))
            }
            Reduction::Any | Reduction::All => Ok(self.logical(reduction)),
            Reduction::Min | Reduction::Max => {
                self.check_not_empty()?;
                self.require_any();
                Ok(self.extreme(reduction))
            }
        }
    }

    fn logical(&self, reduction: Reduction) -> Tensor<'t> {
        self.fold(reduction, self.filled(Storage::Bool, (reduction == Reduction::All).into()))
    }

    pub(super) fn check_not_empty(&self) -> Result<()> {
        if self.extent() == 0 {
            Err(self.tracer.shape_error(ShapeErrorKind::Empty, &[&self.elements.shape()]))
        } else {
            Ok(())
        }
    }

    /// NumPy raises an error for an extreme of nothing.
    pub(super) fn require_any(&self) {
        if let Some(has_any) = self.has_any() {
            has_any.require(self.count(), "elements are selected, so there is no least or greatest");
        }
    }

    /// The least or greatest element. Where all are skipped, it is the other end of the type's range.
    pub(super) fn extreme(&self, reduction: Reduction) -> Tensor<'t> {
        let storage = self.elements.storage();
        let far_end = if reduction == Reduction::Min { f64::INFINITY } else { f64::NEG_INFINITY };
        let neutral =
            if storage == Storage::Bool { (far_end > 0.0).into() } else { Scalar::from_f64(storage, far_end) };
        self.fold(reduction, self.filled(storage, neutral))
    }

    /// The sum or product of the elements as `storage`. The result has a type that holds it at least as well.
    pub(super) fn total(&self, reduction: Reduction, storage: Storage) -> Tensor<'t> {
        let (own, is_sum) = (self.elements.storage(), reduction == Reduction::Sum);
        if storage == Storage::Bool {
            return self.logical(if is_sum { Reduction::Any } else { Reduction::All });
        }
        // An exact sum of small integers has the bits that any sum of them in 64 bits has.
        let is_wide = matches!(storage, Storage::I64 | Storage::F64) || storage == accumulated(own);
        let (elements, accumulator) = match self.narrowest_sum(own) {
            Some(narrow) if is_sum && is_wide => (self.elements, narrow),
            _ => (self.elements.cast(storage), working(storage)),
        };
        self.fold(reduction, self.of(elements).filled(accumulator, Scalar::from_integer(accumulator, (!is_sum).into())))
    }

    fn fold(&self, reduction: Reduction, elements: Tensor<'t>) -> Tensor<'t> {
        match elements.im {
            Some(_) => complex::reduce(reduction, elements, &self.axes),
            None => elements.re.reduce(reduction, &self.axes).into(),
        }
    }

    /// The mean of the elements as `storage`, before it is rounded to that.
    pub(super) fn mean(&self, storage: Storage) -> Tensor<'t> {
        self.per_element(self.total(Reduction::Sum, storage).cast(working(inexact(storage))), self.count())
    }

    /// A float32 or float64 `total` over a `count` of elements.
    pub(super) fn per_element(&self, total: Tensor<'t>, count: Real<'t>) -> Tensor<'t> {
        // NumPy divides in float64. That gives the same bits as long as float32 holds the count.
        let is_exact = !count.storage.is_float() && self.extent() <= 1 << f32::MANTISSA_DIGITS;
        let storage = if is_exact { total.re.storage } else { Storage::F64 };
        total.map(|part| (part.cast(storage) / count.cast(storage)).cast(part.storage))
    }
}

/// The type of a sum or product of this one.
pub(super) fn accumulated(storage: Storage) -> Storage {
    match Category::of(storage) {
        Category::Integer if storage.is_unsigned() => Storage::U64,
        Category::Bool | Category::Integer => Storage::I64,
        _ => storage,
    }
}
