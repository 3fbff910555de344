//! What a jitted function returns, with its deferred arrays left open.

use std::rc::Rc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList, PyString, PyTuple, PyType};
use smallvec::SmallVec;
use surestep::ir::Place;
use surestep::runtime::deferred::recorder::{Provenance, Purpose, RawArray};

use super::arguments::Container;
use super::array::Deferred;
use super::call::{Call, SlotId};
use super::numbers::number_of;
use super::operands::exact_array;
use super::views::{owner_of, raw};
use crate::arrays::Lent;

const DEEPEST: usize = 32;
const RESULT: &str = "the result";

pub(super) enum Outline {
    /// The deferred array with this position among those that were found.
    Deferred(usize),
    /// An object that is returned as it is.
    Object(Py<PyAny>),
    /// A tuple, with its class if it is a named one.
    Tuple(Vec<Outline>, Option<Py<PyType>>),
    List(Vec<Outline>),
    Dict(Vec<(Py<PyAny>, Outline)>),
}

/// Looks through a result, and holds each number and array in it to the policy.
pub(super) struct Finder<'a, 'py> {
    call: &'a Rc<Call>,
    containers: &'a [Container<'py>],
    pub(super) slots: Vec<SlotId>,
    /// Nothing in it but its deferred arrays can change, or be told from a copy.
    pub(super) is_constant: bool,
}

impl<'a, 'py> Finder<'a, 'py> {
    pub(super) fn new(call: &'a Rc<Call>, containers: &'a [Container<'py>]) -> Self {
        Self { call, containers, slots: vec![], is_constant: true }
    }

    pub(super) fn outline(&mut self, object: &Bound<'py, PyAny>, depth: usize) -> PyResult<Outline> {
        let py = object.py();
        if let Some(deferred) = Deferred::of(object).filter(|own| Rc::ptr_eq(&own.call, self.call)) {
            deferred.resolve(py)?;
            self.slots.push(deferred.slot);
            return Ok(Outline::Deferred(self.slots.len() - 1));
        }
        if let Some(container) = self.containers.iter().find(|container| container.copy.is(object)) {
            self.is_constant = false;
            return Ok(Outline::Object(container.original.clone().unbind()));
        }
        let (found, outline) = (self.slots.len(), self.outline_items(object, depth)?);
        match outline {
            // A container with nothing deferred in it may be one that the caller knows.
            Some(outline)
                if self.slots.len() > found || object.is_instance_of::<PyTuple>() && !self.containers.is_empty() =>
            {
                return Ok(outline);
            }
            Some(_) => self.is_constant &= object.is_instance_of::<PyTuple>(),
            None => self.judge_real(object)?,
        }
        Ok(Outline::Object(object.clone().unbind()))
    }

    /// `None` if it is no tuple, list or dict.
    pub(super) fn outline_items(&mut self, object: &Bound<'py, PyAny>, depth: usize) -> PyResult<Option<Outline>> {
        if depth >= DEEPEST {
            return Ok(None);
        }
        if let Ok(items) = object.cast_exact::<PyDict>() {
            let items = items.iter().map(|(key, item)| Ok((key.unbind(), self.outline(&item, depth + 1)?)));
            return Ok(Some(Outline::Dict(items.collect::<PyResult<_>>()?)));
        }
        let (is_list, is_plain) = (object.is_exact_instance_of::<PyList>(), object.is_exact_instance_of::<PyTuple>());
        if !(is_list || is_plain || object.is_instance_of::<PyTuple>() && object.hasattr("_make")?) {
            return Ok(None);
        }
        let items = object.try_iter()?.map(|item| self.outline(&item?, depth + 1)).collect::<PyResult<_>>()?;
        Ok(Some(if is_list {
            Outline::List(items)
        } else {
            Outline::Tuple(items, (!is_plain).then(|| object.get_type().unbind()))
        }))
    }

    /// Python or NumPy may have made a NaN that no kernel has seen.
    fn judge_real(&mut self, object: &Bound<'py, PyAny>) -> PyResult<()> {
        let provenance = || Provenance::Function("Python or NumPy".into(), Place::Unknown);
        let (py, number, lent) = (object.py(), number_of(object)?, exact_array(object).and_then(Lent::new));
        self.is_constant &= number.is_some()
            || object.is_none()
            || object.is_exact_instance_of::<PyString>()
            || object.is_exact_instance_of::<PyBytes>()
            || object.is_exact_instance_of::<PyInt>();
        if number.is_none_or(|number| number.is_finite()) && lent.is_none() {
            return Ok(());
        }
        self.call.record(py, |recorder, _| {
            let handle = match (&lent, &number) {
                // SAFETY: the owner keeps the array, and it is read before Python goes on.
                (Some(lent), _) => unsafe { recorder.borrow(raw(lent), provenance(), owner_of(&lent.array)) },
                // SAFETY: these are the bytes of one element.
                (_, Some(number)) => unsafe {
                    let first = number.bits.as_ptr().cast_mut().cast();
                    recorder
                        .copy_in(RawArray { first, storage: number.storage, shape: &[], strides: &[] }, provenance())
                },
                _ => unreachable!("it is one or the other"),
            }?;
            let verdict = recorder.judge(&handle, Purpose::Publish, RESULT);
            recorder.release(handle);
            verdict
        })
    }

    /// Runs what is pending, and judges each deferred array that was found but for the `arguments` themselves. If the call
    /// `will_commit`, this may store in those already, and tells whether it did.
    pub(super) fn judge(&self, py: Python<'_>, arguments: &[SlotId], will_commit: bool) -> PyResult<bool> {
        self.call.record(py, |recorder, slots| {
            let results = self.slots.iter().filter(|slot| !arguments.contains(slot));
            let results = results.map(|&slot| slots.handle(slot)).collect::<Result<SmallVec<[_; 4]>, _>>()?;
            let has_stored = will_commit && recorder.sync_to_commit(&results, false)?;
            recorder.sync()?;
            results.iter().try_for_each(|result| recorder.judge(result, Purpose::Publish, RESULT))?;
            Ok(has_stored)
        })
    }
}

impl Outline {
    /// `arrays` has the real one for each that was found.
    pub(super) fn fill<'py>(&self, py: Python<'py>, arrays: &[Bound<'py, PyAny>]) -> PyResult<Bound<'py, PyAny>> {
        let fill_all = |items: &[Self]| items.iter().map(|item| item.fill(py, arrays)).collect::<PyResult<Vec<_>>>();
        Ok(match self {
            &Self::Deferred(position) => arrays[position].clone(),
            Self::Object(object) => object.bind(py).clone(),
            Self::Tuple(items, None) => PyTuple::new(py, fill_all(items)?)?.into_any(),
            Self::Tuple(items, Some(class)) => class.bind(py).call_method1("_make", (fill_all(items)?,))?,
            Self::List(items) => PyList::new(py, fill_all(items)?)?.into_any(),
            Self::Dict(items) => {
                let filled = PyDict::new(py);
                for (key, item) in items {
                    filled.set_item(key, item.fill(py, arrays)?)?;
                }
                filled.into_any()
            }
        })
    }
}
