//! `x[mask]`, whose length is not known until it is computed.
//!
//! It is kept at the full shape of `x`, beside its mask. Elementwise work is done on all of it, so `x[m] = f(x[m])` and
//! `x[m].mean()` fuse with what is around them. Any other use has NumPy pick out the elements.

use std::sync::Arc;

use pyo3::prelude::*;
use surestep::ir::Storage;

use super::array::Deferred;
use super::call::{Call, Slot, SlotId};
use super::fallback::{Fallback, Writes};
use super::numbers::number_of;
use super::operators::operator_function;
use super::site::Here;

pub(super) struct Mask {
    /// The truth values as they were.
    snapshot: Py<Deferred>,
    /// The array that was given as the mask, and how many stores it had had.
    source: Py<Deferred>,
    version: u64,
}

impl Mask {
    pub(super) fn snapshot(&self) -> SlotId {
        self.snapshot.get().slot
    }

    /// Whether an array is the one that was given, and has not changed since.
    pub(super) fn is(&self, py: Python<'_>, mask: &Deferred) -> PyResult<bool> {
        let source = self.source.get();
        if !Arc::ptr_eq(&source.call, &mask.call) {
            return Ok(false);
        }
        source.call.record(py, |recorder, slots| {
            let (own, other) = (slots.handle(source.slot)?, slots.handle(mask.slot)?);
            Ok(own.is_same_view(other) && recorder.version(other) == self.version)
        })
    }

    fn is_same(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        let source = self.source.get();
        source.call.record(py, |_, slots| {
            Ok(self.version == other.version
                && slots.handle(source.slot)?.is_same_view(slots.handle(other.source.get().slot)?))
        })
    }
}

/// `array[mask]`, if `mask` is an array of truth values for its first axes.
pub(super) fn select<'py>(array: &Deferred, mask: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (py, call) = (mask.py(), &array.call);
    let Some(truths) = Deferred::of(mask).filter(|own| Arc::ptr_eq(&own.call, call) && !own.may_be_selection()) else {
        return Ok(None);
    };
    let copies = call.record(py, |recorder, slots| {
        let (all, truths) = (slots.handle(array.slot)?, slots.handle(truths.slot)?);
        if truths.storage() != Storage::Bool || truths.shape().is_empty() || !all.shape().starts_with(truths.shape()) {
            return Ok(None);
        }
        let (version, values, snapshot) =
            (recorder.version(truths), recorder.copy(&Here(py), all)?, recorder.copy(&Here(py), truths)?);
        Ok(Some((version, slots.add(values, false), slots.add(snapshot, false))))
    })?;
    let Some((version, values, snapshot)) = copies else { return Ok(None) };
    let (values, snapshot) = (Deferred::wrap(py, call, values, false)?, Deferred::wrap(py, call, snapshot, false)?);
    let mask = Mask { snapshot: snapshot.cast_into()?.unbind(), source: mask.cast()?.clone().unbind(), version };
    with_mask(values, Arc::new(mask)).map(Some)
}

/// Makes a new array stand for its elements where the mask is true.
pub(super) fn with_mask(values: Bound<'_, PyAny>, mask: Arc<Mask>) -> PyResult<Bound<'_, PyAny>> {
    let deferred = Deferred::of(&values).expect("an elementwise operation on arrays gives one");
    deferred.call.with(values.py(), |state| {
        if let Slot::Live(live) = state.slots.get_mut(deferred.slot) {
            live.mask = Some(mask);
        }
    })?;
    deferred.set_may_be_selection(true);
    Ok(values)
}

/// The mask of the operands of an elementwise operation, if each is a single number or a selection of one shape by it.
pub(super) fn common_mask<'a, 'py: 'a>(
    call: &Arc<Call>,
    operands: impl IntoIterator<Item = &'a Bound<'py, PyAny>>,
) -> PyResult<Option<Arc<Mask>>> {
    let mut common: Option<(Arc<Mask>, usize)> = None;
    for operand in operands {
        let py = operand.py();
        match Deferred::of(operand).filter(|own| Arc::ptr_eq(&own.call, call)) {
            Some(own) if own.is_scalar => {}
            Some(own) => {
                let Some(mask) = own.mask(py)? else { return Ok(None) };
                let rank = call.record(py, |_, slots| Ok(slots.handle(own.slot)?.shape().len()))?;
                match &common {
                    Some((first, first_rank)) if rank != *first_rank || !first.is_same(py, &mask)? => return Ok(None),
                    _ => common = Some((mask, rank)),
                }
            }
            None if number_of(operand)?.is_some() => {}
            None => return Ok(None),
        }
    }
    Ok(common.map(|(mask, _)| mask))
}

impl Deferred {
    #[inline]
    pub(super) fn mask(&self, py: Python<'_>) -> PyResult<Option<Arc<Mask>>> {
        if !self.may_be_selection() {
            return Ok(None);
        }
        self.call.with(py, |state| state.slots.live(self.slot).ok().and_then(|live| live.mask.clone()))
    }

    /// If it is a selection, it becomes an array of the selected elements.
    #[inline]
    pub(super) fn resolve(&self, py: Python<'_>) -> PyResult<()> {
        match self.mask(py)? {
            Some(mask) => self.pick(py, &mask),
            None => Ok(()),
        }
    }

    #[cold]
    fn pick(&self, py: Python<'_>, mask: &Mask) -> PyResult<()> {
        let call = &self.call;
        let all = call.record(py, |recorder, slots| {
            recorder.judge(
                slots.handle(mask.snapshot())?,
                surestep::runtime::deferred::recorder::Purpose::Inspect,
                "a mask",
            )?;
            let all = recorder.share(slots.handle(self.slot)?)?;
            Ok(slots.add(all, false))
        })?;
        let operands = [Deferred::wrap(py, call, all, false)?, mask.snapshot.bind(py).clone().into_any()];
        // What is not selected may be tainted, and must not count.
        let zero = pyo3::types::PyBool::new(py, false).to_owned().into_any();
        let rank =
            operands[0].getattr("ndim")?.extract::<usize>()? - operands[1].getattr("ndim")?.extract::<usize>()?;
        let index = std::iter::once(py.Ellipsis()).chain(std::iter::repeat_with(|| py.None()).take(rank));
        let keeps = operands[1].get_item(pyo3::types::PyTuple::new(py, index.collect::<Vec<_>>())?)?;
        let clean = py.import("numpy")?.call_method1("where", (keeps, &operands[0], zero))?;
        let fallback = Fallback { name: "x[mask]", is_quiet: true, writes: Writes::Unknown };
        let picked = fallback.run(call, &operator_function(py, "getitem")?, &[clean, operands[1].clone()], None)?;
        let picked = Deferred::of(&picked).expect("NumPy gives a new array");
        call.with(py, |state| state.slots.swap(self.slot, picked.slot))?;
        self.set_may_be_selection(false);
        Ok(())
    }
}
