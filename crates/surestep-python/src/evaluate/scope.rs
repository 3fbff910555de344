//! Where the names in an expression get their values.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};

use super::expression::Expression;
use super::operand::{Operand, Operands};
use crate::frame::Frame;

/// Searched in this order. A mapping that is not given is the caller's own.
pub(super) struct Scope<'a, 'py> {
    pub(super) names: Option<&'a Bound<'py, PyDict>>,
    pub(super) local_dict: Option<&'a Bound<'py, PyAny>>,
    pub(super) global_dict: Option<&'a Bound<'py, PyAny>>,
}

impl<'py> Scope<'_, 'py> {
    /// The parsed text, and the value of each of its inputs.
    pub(super) fn bind(self, text: &Bound<'py, PyString>) -> PyResult<(Bound<'py, Expression>, Operands<'py>)> {
        let mut operands = Operands::new();
        let expression = self.visit_inputs(text, &mut |value| Operand::new(&value).map(|new| operands.push(new)))?;
        Ok((expression, operands))
    }

    /// Parses the text, and calls `visit` with the object of each of its inputs.
    pub(super) fn visit_inputs(
        self,
        text: &Bound<'py, PyString>,
        visit: &mut impl FnMut(Bound<'py, PyAny>) -> PyResult<()>,
    ) -> PyResult<Bound<'py, Expression>> {
        let py = text.py();
        if self.local_dict.is_none()
            && let Some(frame) = Frame::current(py)
        {
            return frame.with_locals(|locals| Scope { local_dict: Some(locals), ..self }.visit_inputs(text, visit))?;
        }
        let mut expression = Expression::cached(text, &[])?;
        let mut hidden = vec![];
        for &constant in &expression.get().constants {
            // A module that has imported `float32` from NumPy still means the type.
            if self.find(&PyString::new(py, constant))?.is_some_and(|value| !value.is_instance_of::<PyType>()) {
                hidden.push(constant);
            }
        }
        if !hidden.is_empty() {
            expression = Expression::cached(text, &hidden)?;
        }
        for name in &expression.get().input_objects {
            visit(self.find(name.bind(py))?.ok_or_else(|| PyKeyError::new_err(name.clone_ref(py)))?)?;
        }
        Ok(expression)
    }

    fn find(&self, name: &Bound<'py, PyString>) -> PyResult<Option<Bound<'py, PyAny>>> {
        for mapping in [self.names.map(Bound::as_any), self.local_dict].into_iter().flatten() {
            if let Some(value) = look_up(mapping, name)? {
                return Ok(Some(value));
            }
        }
        match (self.global_dict, Frame::current(name.py())) {
            (Some(globals), _) => look_up(globals, name),
            (None, Some(frame)) => look_up(&frame.globals()?, name),
            (None, None) => Ok(None),
        }
    }
}

fn look_up<'py>(mapping: &Bound<'py, PyAny>, name: &Bound<'py, PyString>) -> PyResult<Option<Bound<'py, PyAny>>> {
    if let Ok(dict) = mapping.cast_exact::<PyDict>() {
        return dict.get_item(name);
    }
    match mapping.get_item(name) {
        Err(error) if error.is_instance_of::<PyKeyError>(name.py()) => Ok(None),
        found => found.map(Some),
    }
}
