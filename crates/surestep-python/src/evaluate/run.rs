//! Runs an expression, and gets its result to where the caller wants it.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use smallvec::SmallVec;
use surestep::ir::{Nonfinite, Storage};
use surestep::runtime::Argument;

use super::blocks;
use super::expression::Expression;
use super::form::Form;
use super::operand::{Operand, Operands};
use super::options::Options;
use crate::arrays::Lent;
use crate::dtypes::storage_in_any_byte_order;
use crate::error::step_error;
use crate::runtime::get_num_threads;

impl Expression {
    pub(super) fn run<'py>(
        &self,
        py: Python<'py>,
        mut operands: Operands<'py>,
        out: Option<&Bound<'py, PyAny>>,
        options: Options,
    ) -> PyResult<Bound<'py, PyAny>> {
        let form = self.form(py, &operands)?;
        let out = out.map(|out| options.check_out(out, &form)).transpose()?;
        // The step converts to the type of `out`, so that it can refuse what does not fit. NumPy does the rare rest: it
        // swaps bytes, broadcasts, steps over gaps and casts to a lower kind.
        let storage = out.and_then(|out| storage_in_any_byte_order(&out.dtype()));
        let storage = storage.filter(|&to| kind(to) >= kind(form.storage)).unwrap_or(form.storage);
        let (mut result, copy_to) = match out.and_then(Lent::new) {
            Some(out) if out.array.is_contiguous() && out.storage == storage && out.shape == form.shape => (out, None),
            _ => (Lent::empty(py, storage, &form.shape, options.order(&operands))?, out),
        };
        // Column-major arrays are the transposes of row-major ones, which kernels write straight. A refusal would name
        // the transposed element, so this is only for calls that cannot be refused.
        if options.nonfinite == Nonfinite::Allow && !result.array.is_c_contiguous() && form.is_elementwise {
            let rank = form.shape.len();
            result.transpose(rank);
            for operand in &mut operands {
                if let Operand::Array(lent) = operand
                    && !lent.shape.is_empty()
                {
                    lent.transpose(rank.max(lent.shape.len()));
                }
            }
        }
        self.call(&operands, &result, &form, options.nonfinite)?;
        let Some(out) = copy_to else { return Ok(result.array.into_any()) };
        out.set_item(py.Ellipsis(), result.array)?;
        Ok(out.clone().into_any())
    }

    fn call(&self, operands: &[Operand<'_>], result: &Lent<'_>, form: &Form, nonfinite: Nonfinite) -> PyResult<()> {
        let py = result.array.py();
        let may_overlap = operands.iter().filter_map(Operand::array).any(|lent| lent.may_overlap(result));
        let step = self.step(py, nonfinite, may_overlap)?;
        let cannot_fail = nonfinite == Nonfinite::Allow && !form.has_requirements;
        let outcome = if may_overlap
            && cannot_fail
            && form.is_elementwise
            && let Some(blocks) = blocks::cut(operands, result, get_num_threads(py)?)
        {
            // SAFETY: the step writes aside, and the calls take turns.
            let mut calls = Vec::from_iter(blocks.iter().map(|(operands, result)| unsafe { lend(operands, result) }));
            py.detach(|| calls.iter_mut().try_for_each(|arguments| step.call(&mut arguments[..])))
        } else {
            // SAFETY: the step writes aside if an operand overlaps the result.
            let arguments = &mut unsafe { lend(operands, result) }[..];
            if form.takes_long { py.detach(|| step.call(arguments)) } else { step.call(arguments) }
        };
        outcome.map_err(|error| step_error(py, error))
    }
}

/// # Safety
/// As for [`Lent::argument`], where only the result is written.
unsafe fn lend<'a>(operands: &'a [Operand<'_>], result: &'a Lent<'_>) -> SmallVec<[Argument<'a>; 8]> {
    // SAFETY: passed on.
    unsafe { operands.iter().map(|operand| operand.argument()).chain([result.argument(true)]).collect() }
}

/// Orders truth values, integers, floats and complex numbers.
fn kind(storage: Storage) -> (bool, bool, bool) {
    (storage.is_complex(), storage.is_float(), storage.is_integer())
}
