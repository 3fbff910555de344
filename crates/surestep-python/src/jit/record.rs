//! Records a call, if Surestep has it for these arguments.
//!
//! If not, or if the arguments are wrong, nothing is recorded. The caller then leaves the call to NumPy, which does it
//! or raises its own error.

use std::rc::Rc;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyTuple};
use surestep::ir::trace::Literal;
use surestep::ir::{Op, Storage};
use surestep::runtime::deferred::recorder::{Function, Number, Operand, Purpose, Recorder, Returned, Token};
use surestep::runtime::{Phase, StepError};

use super::array::Deferred;
use super::call::{Call, Slot, SlotId, Slots};
use super::numbers::{literal_to_python, number_of, to_python};
use super::operands::{Added, Operands, Role};
use super::selection::recipe_for;
use super::site::Here;
use super::views::{Form, Location};
use crate::error::step_error;

/// A call that has read this many single elements works on NumPy's scalars, which are slow to mix with deferred ones.
const SCALAR_LOOP_READS: u32 = 4;
/// There, a single value that comes from no more elements than this is computed at once.
const MOST_EAGER_ELEMENTS: usize = 1 << 14;

/// `None` if nothing was recorded.
pub(super) type Recorded<'py> = PyResult<Option<Bound<'py, PyAny>>>;

/// A result whose arrays have slots, and no Python objects yet.
enum Placed {
    Array(SlotId),
    Scalar(SlotId),
    Number(Number),
    Literal(Literal),
    None,
    Items(Vec<Placed>, bool),
}

/// Whether an error is in the arguments of the call that gave it, so that the transaction goes on.
fn is_in_arguments(error: &StepError) -> bool {
    error.phase() == Phase::Checking
}

/// `add` adds the arguments. It may be called twice.
#[inline]
pub(super) fn record<'py>(
    py: Python<'py>,
    call: &Rc<Call>,
    function: Function<&str>,
    add: impl Fn(&mut Operands<'_, 'py>) -> Added,
) -> Recorded<'py> {
    let mut operands = Operands::new(call);
    loop {
        if !add(&mut operands)? {
            return Ok(None);
        }
        let (mut target, is_scalar_loop) = (None, call.elements_read.get() >= SCALAR_LOOP_READS);
        let outcome = call.with(py, |state| {
            let returned = operands.lend(state, |recorder, arguments, imports| {
                let returned = recorder.call(&Here(py), function, arguments)?;
                if let Some(position) = operands.real_target {
                    let handle = &imports.handles[position];
                    target = Some((
                        Form::of(handle, false),
                        Location::from(recorder.expose(handle, Purpose::Publish, "out")?),
                    ));
                }
                match returned {
                    Returned::Scalar(handle) if is_scalar_loop && is_small(arguments) => eager(recorder, handle),
                    other => Ok(Err(other)),
                }
            })?;
            Ok(returned.map_or_else(|returned| place(&mut state.slots, returned), Placed::Number))
        })?;
        match outcome {
            Ok(placed) => {
                let result = wrap(py, call, placed)?;
                return match target.zip(operands.real_target) {
                    Some(((form, location), position)) => {
                        store_in_real(&operands.real(position).array, &form, location).map(Some)
                    }
                    None => Ok(Some(result)),
                };
            }
            Err(StepError::Admission(error)) if error.needs_literals() && operands.has_scalars => {
                operands = Operands::new(call);
                operands.asks_scalars = true;
            }
            Err(error) if is_in_arguments(&error) => return Ok(None),
            Err(error) => return Err(step_error(py, error)),
        }
    }
}

/// The same for the usual call, which gives one array or none from a few arrays and numbers. It is spared the lists that
/// any other needs. `None` may also mean that the call is not of that kind.
#[inline]
pub(super) fn record_simple<'py>(
    call: &Rc<Call>,
    function: Function<&str>,
    op: Option<Op>,
    objects: &[&Bound<'py, PyAny>],
) -> Recorded<'py> {
    const MOST: usize = 3;
    let (py, mut arrays, mut numbers) = (objects[0].py(), [None; MOST], [None; MOST]);
    if objects.len() > MOST {
        return Ok(None);
    }
    for (position, object) in objects.iter().enumerate() {
        match Deferred::of(object) {
            Some(own) if Rc::ptr_eq(&own.call, call) && !own.may_be_selection() => arrays[position] = Some(own.slot),
            Some(_) => return Ok(None),
            None => match number_of(object)? {
                None => return Ok(None),
                number => numbers[position] = number,
            },
        }
    }
    let is_scalar_loop = call.elements_read.get() >= SCALAR_LOOP_READS;
    let outcome = call.with(py, |state| {
        let ((recorder, slots), mut operands) = (state.parts()?, [Operand::Token(Token::None); MOST]);
        for (position, operand) in operands.iter_mut().enumerate() {
            if let Some(slot) = arrays[position] {
                *operand = Operand::Array(slots.handle(slot)?);
            } else if let Some(number) = numbers[position] {
                *operand = role_in(op, position).operand(number);
            }
        }
        let operands = &operands[..objects.len()];
        Ok(match recorder.call(&Here(py), function, operands)? {
            Returned::Scalar(handle) if is_scalar_loop && is_small(operands) => {
                eager(recorder, handle)?.map_or_else(|returned| place(slots, returned), Placed::Number)
            }
            Returned::Array(handle) if handle.storage() == Storage::Bool => {
                let recipe = op.and_then(|op| recipe_for(recorder, slots, op, arrays.into_iter().zip(numbers)));
                let slot = slots.add(handle, false);
                if let Slot::Live(live) = slots.get_mut(slot) {
                    live.recipe = recipe;
                }
                Placed::Array(slot)
            }
            returned => place(slots, returned),
        })
    })?;
    match outcome {
        Ok(placed) => wrap(py, call, placed).map(Some),
        Err(error) if is_in_arguments(&error) => Ok(None),
        Err(error) => Err(step_error(py, error)),
    }
}

#[inline]
fn is_small(arguments: &[Operand<'_>]) -> bool {
    arguments
        .iter()
        .all(|argument| !matches!(argument, Operand::Array(array) if array.layout().len() > MOST_EAGER_ELEMENTS))
}

/// The value of a scalar, unless that may not pass the policy.
#[inline]
fn eager(
    recorder: &mut Recorder,
    handle: surestep::runtime::deferred::recorder::Handle,
) -> Result<Result<Number, Returned>, StepError> {
    let Some(number) = recorder.element(&handle, &[])? else { return Ok(Err(Returned::Scalar(handle))) };
    recorder.release(handle);
    Ok(Ok(number))
}

#[cold]
fn store_in_real<'py>(target: &Bound<'py, PyAny>, form: &Form, location: Location) -> PyResult<Bound<'py, PyAny>> {
    static COPYTO: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    // SAFETY: the location was exposed for this form, with its owner.
    let elements = unsafe { form.at(target.py(), location, None) }?;
    COPYTO.import(target.py(), "numpy", "copyto")?.call1((target, elements))?;
    Ok(target.clone())
}

#[inline]
fn place(slots: &mut Slots, returned: Returned) -> Placed {
    match returned {
        Returned::Array(handle) => Placed::Array(slots.add(handle, false)),
        Returned::Scalar(handle) => Placed::Scalar(slots.add(handle, true)),
        Returned::Literal(literal) => Placed::Literal(literal),
        Returned::None => Placed::None,
        Returned::Items { items, is_list } => {
            Placed::Items(items.into_iter().map(|item| place(slots, item)).collect(), is_list)
        }
    }
}

#[inline]
fn wrap<'py>(py: Python<'py>, call: &Rc<Call>, placed: Placed) -> PyResult<Bound<'py, PyAny>> {
    match placed {
        Placed::Array(slot) => Deferred::wrap(py, call, slot, false),
        Placed::Scalar(slot) => Deferred::wrap(py, call, slot, true),
        Placed::Number(number) => to_python(py, number),
        Placed::Literal(literal) => literal_to_python(py, literal),
        Placed::None => Ok(py.None().into_bound(py)),
        Placed::Items(items, is_list) => {
            let items = items.into_iter().map(|item| wrap(py, call, item)).collect::<PyResult<Vec<_>>>()?;
            Ok(if is_list { PyList::new(py, items)?.into_any() } else { PyTuple::new(py, items)?.into_any() })
        }
    }
}

/// `target[...] = value`. It tells whether that was recorded.
pub(super) fn assign<'py>(
    py: Python<'py>,
    call: &Rc<Call>,
    target: SlotId,
    indices: &[surestep::ir::Index],
    value: &Bound<'py, PyAny>,
) -> Added {
    // `x[1:] += v` changes the view, and then stores the view in itself.
    if let Some(own) = Deferred::of(value).filter(|own| Rc::ptr_eq(&own.call, call) && !own.may_be_selection())
        && call.look(py, |state| is_view_at(&state.slots, own.slot, target, indices))? == Some(true)
    {
        return Ok(true);
    }
    let mut operands = Operands::new(call);
    operands.add_slot(target);
    if !operands.add(value, Role::Value)? {
        return Ok(false);
    }
    let outcome = call.with(py, |state| {
        operands.lend(state, |recorder, arguments, _| {
            let [Operand::Array(whole), value @ ..] = arguments else { unreachable!("the target comes first") };
            let view = recorder.subscript(&Here(py), whole, indices)?;
            let outcome = recorder.assign(&Here(py), &view, value);
            recorder.release(view);
            outcome
        })
    })?;
    match outcome {
        Ok(()) => Ok(true),
        Err(error) if is_in_arguments(&error) => Ok(false),
        Err(error) => Err(step_error(py, error)),
    }
}

#[inline]
fn is_view_at(slots: &Slots, view: SlotId, whole: SlotId, indices: &[surestep::ir::Index]) -> Option<bool> {
    let (view, whole) = (slots.handle(view).ok()?, slots.handle(whole).ok()?);
    let is_related = view.shares_with(whole) && view.part() == whole.part() && whole.is_writable();
    Some(is_related && whole.layout().subscript(indices).ok()?.is_same(view.layout()))
}

/// The role of the operand at a position of an elementwise operation.
#[inline]
pub(super) fn role_in(op: Option<Op>, position: usize) -> Role {
    if op == Some(Op::Power) && position == 1 { Role::Exponent } else { Role::Value }
}

/// A function or method with any arguments. A method's object comes first among the `positional` ones.
pub(super) fn record_named<'py>(
    py: Python<'py>,
    call: &Rc<Call>,
    function: Function<&str>,
    is_elementwise: bool,
    positional: &[Bound<'py, PyAny>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> Recorded<'py> {
    let (Function::Named(name) | Function::Method(name)) = function else { unreachable!("it has a name") };
    if let ("dot" | "matmul", [left, right], None) = (name, positional, keywords)
        && let Some(product) = record_simple(call, function, None, &[left, right])?
    {
        return Ok(Some(product));
    }
    let op = if matches!(name, "power" | "pow" | "float_power") { Some(Op::Power) } else { None };
    let has_values = is_elementwise || matches!(name, "where" | "clip" | "fill");
    let add = |operands: &mut Operands<'_, 'py>, takes_selections| {
        operands.takes_selections = takes_selections;
        for (position, argument) in positional.iter().enumerate() {
            let is_value = has_values || position == 1 && matches!(name, "full" | "full_like" | "fill_diagonal");
            if !operands.add(argument, if is_value { role_in(op, position) } else { Role::Option })? {
                return Ok(false);
            }
        }
        keywords.map_or(Ok(true), |keywords| operands.add_keywords(keywords))
    };
    let has_selection = positional.first().and_then(Deferred::of).is_some_and(Deferred::may_be_selection);
    if has_selection && let Some(result) = record(py, call, function, |operands| add(operands, true))? {
        return Ok(Some(result));
    }
    let Some(result) = record(py, call, function, |operands| add(operands, false))? else { return Ok(None) };
    // NumPy gives `out` itself, and not another view of it.
    match keywords.map(|keywords| keywords.get_item("out")).transpose()?.flatten().filter(|out| !out.is_none()) {
        Some(out) if out.is_exact_instance_of::<PyTuple>() => out.get_item(0).map(Some),
        out => Ok(Some(out.unwrap_or(result))),
    }
}
