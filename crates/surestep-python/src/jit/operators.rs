//! Python's operators on deferred arrays.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{intern, types::PyModule};
use surestep::ir::Op;
use surestep::runtime::deferred::recorder::Function;

use super::array::Deferred;
use super::fallback::{Fallback, Writes};
use super::numbers::number_of;
use super::operands::{Operands, Role, exact_array};
use super::record::{Recorded, record, record_simple, role_in};
use super::selection::{common_mask, with_mask};

/// A function of the module `operator`.
pub(super) fn operator_function<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE.get_or_try_init(py, || py.import("operator").map(Bound::unbind))?.bind(py).getattr(name)
}

/// An elementwise operation. If its arrays are all selections by one mask, its result is one too.
pub(super) fn record_elementwise<'py>(
    own: &Deferred,
    function: Function<&str>,
    op: Option<Op>,
    operands: &[&Bound<'py, PyAny>],
) -> Recorded<'py> {
    let (py, call) = (operands[0].py(), &own.call);
    if let Some(result) = record_simple(call, function, op, operands)? {
        return Ok(Some(result));
    }
    let has_selection = operands.iter().any(|operand| Deferred::of(operand).is_some_and(Deferred::may_be_selection));
    let mask = if has_selection { common_mask(call, operands.iter().copied())? } else { None };
    // An exponent that is not selected may be one that NumPy refuses.
    let mask =
        mask.filter(|_| op != Some(Op::Power) || Deferred::of(operands[1]).is_none_or(|exponent| exponent.is_scalar));
    let result = record(py, call, function, |list: &mut Operands<'_, 'py>| {
        for (position, &operand) in operands.iter().enumerate() {
            match Deferred::of(operand).filter(|_| mask.is_some()) {
                Some(whole) => list.add_slot(whole.slot),
                None if list.add(operand, role_in(op, position))? => {}
                None => return Ok(false),
            }
        }
        Ok(true)
    })?;
    match (result, mask) {
        (Some(values), Some(mask)) if !values.is_none() => with_mask(values, mask).map(Some),
        (result, _) => Ok(result),
    }
}

/// `name` is that of the operator in the module `operator`.
#[inline]
pub(super) fn operate<'py>(
    own: &Deferred,
    op: Op,
    name: &str,
    operands: &[&Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyAny>> {
    if !own.call.has_ended()
        && let Some(result) = record_elementwise(own, Function::Operator(op), Some(op), operands)?
    {
        return Ok(result);
    }
    leave(own, name, operands, Writes::Unknown)
}

/// `target += value` and its kin.
#[inline]
pub(super) fn operate_in_place<'py>(
    target: &Bound<'py, Deferred>,
    op: Op,
    name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<()> {
    let (own, operands) = (target.get(), [target.as_any(), value]);
    if own.call.has_ended() || record_elementwise(own, Function::InPlace(op), Some(op), &operands)?.is_none() {
        leave(own, name, &operands, Writes::First)?;
    }
    Ok(())
}

/// An operator that the language has as a function, such as `@`.
#[inline]
pub(super) fn operate_as<'py>(
    own: &Deferred,
    function: &str,
    name: &str,
    operands: &[&Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyAny>> {
    let add_all = |list: &mut Operands<'_, 'py>| {
        operands.iter().try_fold(true, |all, operand| Ok(all && list.add(operand, Role::Value)?))
    };
    if !own.call.has_ended() {
        if let Some(result) = record_simple(&own.call, Function::Named(function), None, operands)? {
            return Ok(result);
        }
        if let Some(result) = record(operands[0].py(), &own.call, Function::Named(function), add_all)? {
            return Ok(result);
        }
    }
    leave(own, name, operands, Writes::Unknown)
}

#[cold]
fn leave<'py>(
    own: &Deferred,
    name: &str,
    operands: &[&Bound<'py, PyAny>],
    writes: Writes,
) -> PyResult<Bound<'py, PyAny>> {
    let py = operands[0].py();
    let function = if name == "divmod" {
        py.import("builtins")?.getattr(intern!(py, "divmod"))?
    } else {
        operator_function(py, name)?
    };
    // Comparing with `None` or a string computes nothing, and neither does repeating a list.
    let is_numeric = |operand: &&Bound<'py, PyAny>| {
        Deferred::of(operand).is_some()
            || exact_array(operand).is_some()
            || number_of(operand).is_ok_and(|number| number.is_some())
            || operand.hasattr("shape").unwrap_or(false)
    };
    let fallback = Fallback {
        name: &format!("the operator {}", name.trim_end_matches('_')),
        is_quiet: !operands.iter().all(is_numeric),
        writes,
    };
    fallback.run(&own.call, &function, &Vec::from_iter(operands.iter().map(|&operand| operand.clone())), None)
}
