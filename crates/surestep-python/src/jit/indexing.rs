//! `x[key]`, read and assigned. Loops over single elements spend their time here.

use std::num::NonZeroIsize;

use pyo3::prelude::*;
use pyo3::types::{PyInt, PySlice, PyTuple};
use pyo3::{ffi, types::PyBool};
use smallvec::SmallVec;
use surestep::ir::Index;
use surestep::runtime::deferred::recorder::{Function, Number, Token};

use super::array::Deferred;
use super::call::SlotId;
use super::elements::Position;
use super::fallback::{Fallback, Writes};
use super::numbers::{is_numpy_scalar, number_of, small_integer, stored_as, to_python};
use super::operands::{Operands, Role};
use super::operators::operator_function;
use super::record::{assign, record};
use super::selection::select;
use super::site::Here;

/// A recorded store through an array of indices copies its target. So NumPy does one in place, if the target has at least
/// this many elements and this many for each index.
const LARGE_TARGET: usize = 1 << 12;
const SPARSENESS: usize = 16;

/// A subscript with no array in it.
#[derive(Default)]
struct Basic {
    indices: SmallVec<[Index; 4]>,
    /// Its entries, for as long as all are single positions.
    positions: SmallVec<[isize; 4]>,
    has_ellipsis: bool,
}

enum Item {
    Number(Number),
    Deferred(SlotId),
}

impl Basic {
    /// Tells whether the key is basic.
    #[inline(always)]
    fn parse(&mut self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let Ok(entries) = key.cast_exact::<PyTuple>() else { return self.add(key) };
        for entry in entries.iter_borrowed() {
            if !self.add(&entry)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn add(&mut self, entry: &Bound<'_, PyAny>) -> PyResult<bool> {
        let position = if entry.is_exact_instance_of::<PyInt>() {
            small_integer(entry)
        } else if entry.is_exact_instance_of::<PySlice>() {
            let (mut start, mut stop, mut step) = (0, 0, 0);
            // SAFETY: it is a slice, and the GIL is held.
            if unsafe { ffi::PySlice_Unpack(entry.as_ptr(), &mut start, &mut stop, &mut step) } < 0 {
                return Err(PyErr::fetch(entry.py()));
            }
            self.indices.push(Index::Slice(
                Some(start),
                Some(stop),
                NonZeroIsize::new(step).expect("Python refuses a step of zero"),
            ));
            return Ok(true);
        } else if entry.is_none() {
            self.indices.push(Index::NewAxis);
            return Ok(true);
        } else if entry.is(entry.py().Ellipsis()) {
            self.indices.push(Index::Ellipsis);
            return Ok(!std::mem::replace(&mut self.has_ellipsis, true));
        } else {
            other_position(entry)?
        };
        let Some(position) = position else { return Ok(false) };
        self.indices.push(Index::At(position));
        self.positions.push(position);
        Ok(true)
    }

    /// Whether it names one element of an array with this many axes.
    #[inline]
    fn is_element(&self, rank: usize) -> bool {
        self.positions.len() == rank && self.indices.len() == rank
    }
}

/// The value of an integer scalar, which is asked for if it is deferred.
fn other_position(entry: &Bound<'_, PyAny>) -> PyResult<Option<isize>> {
    let scalar = match Deferred::of(entry) {
        Some(deferred) if deferred.is_scalar => deferred.value(entry.py())?,
        _ if is_numpy_scalar(entry) && !entry.is_instance_of::<PyBool>() => entry.clone(),
        _ => return Ok(None),
    };
    let integer = number_of(&scalar)?.filter(|number| number.storage.is_integer());
    Ok(integer.and_then(|number| number.scalar(surestep::ir::Part::Real).to_integer()?.try_into().ok()))
}

#[inline]
pub(super) fn get_item<'py>(object: &Bound<'py, Deferred>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if let Some(position) = Position::of(key)
        && let Some(element) = object.get().read_element(key.py(), &position)?
    {
        return Ok(element);
    }
    get_any(object, key)
}

#[inline(never)]
fn get_any<'py>(object: &Bound<'py, Deferred>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, array, mut basic) = (object.py(), object.get(), Basic::default());
    let call = &array.call;
    if !call.has_ended() {
        array.resolve(py)?;
        if basic.parse(key)? {
            let view = call.look(py, |state| {
                let (recorder, slots) = state.parts().ok()?;
                let handle = slots.handle(array.slot).ok().filter(|handle| !basic.is_element(handle.shape().len()))?;
                let view = recorder.subscript(&Here(py), handle, &basic.indices).ok()?;
                Some(slots.add(view, false))
            })?;
            if let Some(view) = view {
                let view = Deferred::wrap(py, call, view, false)?;
                return if call.is_shuffling(py) { view.call_method0("copy") } else { Ok(view) };
            }
            if let Some(element) = get_element(py, array, &basic)? {
                return Ok(element);
            }
        } else if let Some(selection) = select(array, key)? {
            return Ok(selection);
        } else if let Some(result) = record(py, call, Function::GetItem, |operands| with_key(operands, array, key))? {
            return Ok(result);
        }
    }
    let fallback = Fallback { name: "a subscript", is_quiet: true, writes: Writes::Unknown };
    fallback.run(call, &operator_function(py, "getitem")?, &[object.clone().into_any(), key.clone()], None)
}

/// `None` if the subscript is wrong.
fn get_element<'py>(py: Python<'py>, array: &Deferred, basic: &Basic) -> PyResult<Option<Bound<'py, PyAny>>> {
    let call = &array.call;
    if basic.positions.len() == basic.indices.len()
        && let Some(position) = Position::new(&basic.positions)
        && let Some(element) = array.read_element(py, &position)?
    {
        return Ok(Some(element));
    }
    let item = call.record(py, |recorder, slots| {
        let handle = slots.handle(array.slot)?;
        if !basic.is_element(handle.shape().len()) {
            return Ok(None);
        }
        // A tape has no room for values, and NumPy's scalars do not compute with Surestep's bits.
        if !recorder.is_taping()
            && !call.notes.habits.is_strict
            && let Some(number) = recorder.element(handle, &basic.positions)?
        {
            return Ok(Some(Item::Number(number)));
        }
        let Ok(view) = recorder.subscript(&Here(py), handle, &basic.indices) else { return Ok(None) };
        let element = recorder.copy(&Here(py), &view);
        recorder.release(view);
        Ok(Some(Item::Deferred(slots.add(element?, true))))
    })?;
    match item {
        Some(Item::Number(number)) => {
            call.elements_read.set(call.elements_read.get().saturating_add(1));
            call.notes.asked(py);
            to_python(py, number).map(Some)
        }
        Some(Item::Deferred(slot)) => Deferred::wrap(py, call, slot, true).map(Some),
        None => Ok(None),
    }
}

fn with_key<'py>(operands: &mut Operands<'_, 'py>, array: &Deferred, key: &Bound<'py, PyAny>) -> PyResult<bool> {
    operands.add_slot(array.slot);
    operands.add(key, Role::Option)
}

#[inline]
pub(super) fn set_item<'py>(
    object: &Bound<'py, Deferred>,
    key: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
) -> PyResult<()> {
    if let Some(position) = Position::of(key)
        && object.get().write_element(&position, value)?
    {
        return Ok(());
    }
    set_any(object, key, value)
}

#[inline(never)]
fn set_any<'py>(object: &Bound<'py, Deferred>, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> PyResult<()> {
    let (py, array) = (object.py(), object.get());
    if !array.call.has_ended() && record_store(array, key, value)? {
        return Ok(());
    }
    let fallback = Fallback { name: "an assignment", is_quiet: true, writes: Writes::First };
    let arguments = [object.clone().into_any(), key.clone(), value.clone()];
    fallback.run(&array.call, &operator_function(py, "setitem")?, &arguments, None).map(drop)
}

#[inline]
fn record_store<'py>(array: &Deferred, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> PyResult<bool> {
    let (py, call, mut basic) = (key.py(), &array.call, Basic::default());
    array.resolve(py)?;
    if !basic.parse(key)? {
        return record_advanced_store(array, key, value);
    }
    if basic.positions.len() == basic.indices.len()
        && let Some(number) = number_of(value)?
        && call.record(py, |recorder, slots| {
            let handle = slots.handle(array.slot)?;
            stored_as(number, handle.storage())
                .map_or(Ok(false), |number| recorder.set_element(handle, &basic.positions, &number))
        })?
    {
        return Ok(true);
    }
    assign(py, call, array.slot, &basic.indices, value)
}

fn record_advanced_store<'py>(array: &Deferred, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> PyResult<bool> {
    let (py, call) = (key.py(), &array.call);
    let selection = Deferred::of(value).map(|value| Ok::<_, PyErr>((value, value.mask(py)?))).transpose()?;
    if let (Some((values, Some(mask))), Some(given)) = (selection, Deferred::of(key))
        && mask.is(py, given)?
        && record(py, call, Function::SetItem, |operands| {
            operands.add_slot(array.slot);
            operands.add_slot(given.slot);
            operands.add_plain(Token::Selection);
            operands.add_slot(values.slot);
            operands.add_slot(given.slot);
            Ok(true)
        })?
        .is_some()
    {
        return Ok(true);
    }
    if is_sparse(array, key)? {
        return Ok(false);
    }
    Ok(record(py, call, Function::SetItem, |operands| {
        Ok(with_key(operands, array, key)? && operands.add(value, Role::Value)?)
    })?
    .is_some())
}

/// Whether a key picks few of the elements of a large array.
fn is_sparse(array: &Deferred, key: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = key.py();
    let (shape, is_taping) = array
        .call
        .record(py, |recorder, slots| Ok((slots.handle(array.slot)?.layout().shape.clone(), recorder.is_taping())))?;
    if is_taping || shape.iter().product::<usize>() < LARGE_TARGET {
        return Ok(false);
    }
    let entries = key.cast_exact::<PyTuple>().map_or_else(|_| vec![key.clone()], |entries| entries.iter().collect());
    let (mut picked, mut named) = (1_usize, 1_usize);
    for (entry, &extent) in entries.iter().zip(&shape) {
        if entry.is_instance_of::<PySlice>() {
            continue;
        }
        if entry.is_none() || entry.is(py.Ellipsis()) {
            return Ok(false);
        }
        let size = entry.getattr("size").and_then(|size| size.extract()).or_else(|_| entry.len());
        (picked, named) = (picked.max(size.unwrap_or(1)), named * extent);
    }
    Ok(picked.saturating_mul(SPARSENESS) <= named)
}
