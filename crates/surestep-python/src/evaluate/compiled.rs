//! An expression that is called like a function.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};

use super::expression::Expression;
use super::operand::Operand;
use super::options::Options;

/// An expression that takes its inputs by position, in the order of `input_names`.
///
/// That order is alphabetical, unless `signature` lists a `(name, type)` for each. Types follow the arguments.
#[pyclass(frozen, module = "surestep")]
pub(crate) struct NumExpr {
    text: Py<PyString>,
    expression: Py<Expression>,
    names: Vec<String>,
    /// For each input of the expression, the position of its argument.
    positions: Vec<usize>,
}

type Signature<'py> = Vec<(String, Bound<'py, PyAny>)>;

#[pymethods]
impl NumExpr {
    #[new]
    #[pyo3(signature = (text, signature=None))]
    fn new(text: Bound<'_, PyString>, signature: Option<Signature<'_>>) -> PyResult<Self> {
        let mut names: Vec<_> = signature.into_iter().flatten().map(|(name, _)| name).collect();
        let mut hidden = Expression::cached(&text, &[])?.get().constants.clone();
        hidden.retain(|constant| names.iter().any(|name| name == constant));
        let expression = Expression::cached(&text, &hidden)?.unbind();
        let inputs = &expression.get().inputs;
        if names.is_empty() {
            names.clone_from(inputs);
        }
        let position = |input| {
            let position = names.iter().position(|name| name == input);
            position.ok_or_else(|| PyValueError::new_err(format!("the signature lacks `{input}`")))
        };
        let positions = inputs.iter().map(position).collect::<PyResult<_>>()?;
        Ok(Self { text: text.unbind(), expression, names, positions })
    }

    /// The name of each argument.
    #[getter]
    fn input_names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.names)
    }

    #[pyo3(signature = (*arguments, out=None, order="K", casting="same_kind", nonfinite="allow"))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
        order: &str,
        casting: &str,
        nonfinite: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        if arguments.len() != self.names.len() {
            let (names, given) = (self.names.join(", "), arguments.len());
            return Err(PyTypeError::new_err(format!("the expression takes ({names}), but was given {given}")));
        }
        let operands = self.positions.iter().map(|&position| Operand::new(&arguments.get_item(position)?));
        let options = Options::new(order, casting, nonfinite)?;
        self.expression.get().run(arguments.py(), operands.collect::<PyResult<_>>()?, out, options)
    }

    /// The expression itself, for code that calls `expression.run(...)`.
    #[getter]
    fn run(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Py<PyString>, Signature<'py>)) {
        let signature = self.names.iter().map(|name| (name.clone(), py.None().into_bound(py))).collect();
        (py.get_type::<Self>(), (self.text.clone_ref(py), signature))
    }
}
