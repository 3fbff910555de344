//! How a result is laid out, converted and judged.

use numpy::npyffi::{NPY_CASTING, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use surestep::ir::{Nonfinite, broadcast};

use super::form::Form;
use super::operand::Operand;
use crate::arrays::{Order, is_writable, plain_array};
use crate::dtypes::dtype_of;
use crate::runtime::nonfinite_named;

#[derive(Clone, Copy)]
pub(super) struct Options {
    /// `None` follows the operands.
    order: Option<Order>,
    casting: NPY_CASTING,
    pub(super) nonfinite: Nonfinite,
}

impl Options {
    pub(super) fn new(order: &str, casting: &str, nonfinite: &str) -> PyResult<Self> {
        let order = match order {
            "K" | "A" => None,
            "C" => Some(Order::RowMajor),
            "F" => Some(Order::ColumnMajor),
            _ => return Err(PyValueError::new_err(format!("order must be 'K', 'A', 'C' or 'F', not {order:?}"))),
        };
        let casting = match casting {
            "no" => NPY_CASTING::NPY_NO_CASTING,
            "equiv" => NPY_CASTING::NPY_EQUIV_CASTING,
            "safe" => NPY_CASTING::NPY_SAFE_CASTING,
            "same_kind" => NPY_CASTING::NPY_SAME_KIND_CASTING,
            "unsafe" => NPY_CASTING::NPY_UNSAFE_CASTING,
            _ => {
                let choices = "'no', 'equiv', 'safe', 'same_kind' or 'unsafe'";
                return Err(PyValueError::new_err(format!("casting must be {choices}, not {casting:?}")));
            }
        };
        Ok(Self { order, casting, nonfinite: nonfinite_named(nonfinite)? })
    }

    /// Left to the operands, it is column-major if some of them are, and none is row-major.
    pub(super) fn order(self, operands: &[Operand<'_>]) -> Order {
        let has = |order| operands.iter().any(|operand| operand.order() == Some(order));
        match self.order {
            Some(order) => order,
            None if has(Order::ColumnMajor) && !has(Order::RowMajor) => Order::ColumnMajor,
            None => Order::RowMajor,
        }
    }

    /// `out`, if a result of this form may be stored in it.
    pub(super) fn check_out<'a, 'py>(
        self,
        out: &'a Bound<'py, PyAny>,
        form: &Form,
    ) -> PyResult<&'a Bound<'py, PyUntypedArray>> {
        let py = out.py();
        let out = plain_array(out)?.ok_or_else(|| PyTypeError::new_err("`out` must be an array"))?;
        if !is_writable(out) {
            return Err(PyValueError::new_err("`out` is read-only"));
        }
        let (from, to) = (dtype_of(py, form.storage)?, out.dtype());
        // SAFETY: both are live types.
        if unsafe { PY_ARRAY_API.PyArray_CanCastTypeTo(py, from.as_dtype_ptr(), to.as_dtype_ptr(), self.casting) } == 0
        {
            return Err(PyTypeError::new_err(format!("`casting` does not allow storing {from} in an array of {to}")));
        }
        if broadcast(&form.shape, out.shape()).is_none_or(|shape| *shape != *out.shape()) {
            let (shape, given) = (&form.shape, out.shape());
            return Err(PyValueError::new_err(format!("the result has shape {shape:?}, but `out` has {given:?}")));
        }
        Ok(out)
    }
}
