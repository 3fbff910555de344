//! A program that runs on a device, on Python's numbers and arrays.

use std::sync::{Mutex, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyTuple};
use surestep::ir::{Complex64, Given, Interface, Layout, Nonfinite, Place, Program, Scalar};
use surestep::runtime::{Runtime, State, Step, StepError, Value};

use super::array::on_device;
use super::{Choice, DeviceArray};
use crate::dtypes::dtype_of;
use crate::error::{program_error, step_error};
use crate::runtime::{nonfinite_named, runtime};

/// The compiled part of a function that runs on a GPU.
#[pyclass(frozen, module = "surestep._native")]
pub(crate) struct DeviceProgram {
    program: Program,
    inputs: Vec<String>,
    outputs: Vec<String>,
    choice: Choice,
    runtime: Runtime,
    /// For each line of the text, the file and the line of the Python that it stands for.
    places: Vec<(String, u32)>,
    /// Those that no thread is running. The lock is taken only with the GIL.
    idle: Mutex<Vec<Step>>,
}

#[pymethods]
impl DeviceProgram {
    #[new]
    fn parse(
        py: Python<'_>,
        text: &str,
        inputs: Vec<String>,
        outputs: Vec<String>,
        device: &str,
        nonfinite: &str,
        places: Vec<(String, u32)>,
    ) -> PyResult<Self> {
        let program = Program::parse_with_inputs(text, inputs.iter().map(String::as_str)).map_err(program_error)?;
        Ok(Self {
            places,
            ..Self::new(py, program, inputs, outputs, Choice::named(device)?, nonfinite_named(nonfinite)?)?
        })
    }

    /// The outputs, given a value for each input.
    pub(crate) fn run(&self, py: Python<'_>, values: Vec<Bound<'_, PyAny>>) -> PyResult<Vec<Py<PyAny>>> {
        let mut inputs = State::new();
        for (name, object) in self.inputs.iter().zip(&values) {
            inputs.set(name, value_of(object, self.choice)?);
        }
        let mut step = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let outcome = py.detach(|| self.run_step(&mut step, &inputs));
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(step);
        let outputs = outcome.map_err(|error| step_error(py, self.in_python(error)))?;
        self.outputs
            .iter()
            .map(|name| self.to_python(py, outputs.get(name).expect("the step has published it")))
            .collect()
    }
}

impl DeviceProgram {
    pub(crate) fn new(
        py: Python<'_>,
        program: Program,
        inputs: Vec<String>,
        outputs: Vec<String>,
        choice: Choice,
        nonfinite: Nonfinite,
    ) -> PyResult<Self> {
        let runtime = runtime(py, nonfinite, None)?.with_device(choice.open(py)?);
        Ok(Self { program, inputs, outputs, choice, runtime, places: vec![], idle: Mutex::default() })
    }

    fn run_step(&self, step: &mut Option<Step>, inputs: &State<'_>) -> Result<State<'static>, StepError> {
        let names = || Vec::from_iter(self.outputs.iter().map(String::as_str));
        let step = match step {
            Some(step) => step,
            None => step.insert(self.runtime.compile(&self.program, inputs, &names())?),
        };
        let mut outputs = State::new();
        step.run_into(inputs, &mut outputs)?;
        Ok(outputs)
    }

    /// Has a refusal point to the user's code.
    fn in_python(&self, mut error: StepError) -> StepError {
        if let StepError::Refused(refusal) = &mut error
            && let Some((path, line)) = refusal.place.line_and_column().and_then(|(line, _)| self.places.get(line - 1))
        {
            refusal.place = Place::File { path: path.as_str().into(), line: *line };
        }
        error
    }

    fn to_python(&self, py: Python<'_>, value: &Value<'_>) -> PyResult<Py<PyAny>> {
        match *value {
            Value::Number(number) => number.into_py_any(py),
            Value::Integer(integer) => integer.into_py_any(py),
            Value::Boolean(truth) => truth.into_py_any(py),
            Value::Complex(number) => PyComplex::from_doubles(py, number.re, number.im).into_py_any(py),
            _ => {
                let array = value.device_array().expect("a step on a device publishes its arrays there").clone();
                DeviceArray { array, choice: self.choice }.into_py_any(py)
            }
        }
    }
}

/// Python's numbers stay weak, and all else becomes an array on the device.
fn value_of(object: &Bound<'_, PyAny>, choice: Choice) -> PyResult<Value<'static>> {
    Ok(if let Ok(float) = object.cast_exact::<PyFloat>() {
        float.value().into()
    } else if let Ok(boolean) = object.cast_exact::<PyBool>() {
        boolean.is_true().into()
    } else if let Some(integer) = object.cast::<PyInt>().ok().and_then(|integer| integer.extract().ok()) {
        Value::Integer(integer)
    } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
        Complex64::new(complex.real(), complex.imag()).into()
    } else {
        on_device(object, choice)?.into()
    })
}

/// The shape and the type of each name that `text` assigns or changes, given a value for each of its inputs.
#[pyfunction]
pub(crate) fn describe<'py>(text: &str, inputs: &Bound<'py, PyDict>, device: &str) -> PyResult<Bound<'py, PyDict>> {
    let (py, choice, mut values) = (inputs.py(), Choice::named(device)?, Vec::new());
    for (name, object) in inputs {
        values.push((name.extract::<String>()?, value_of(&object, choice)?));
    }
    let mut given = Vec::new();
    for (name, value) in &values {
        let (array, shape) = (value.device_array(), value.shape());
        let is_row_major = array.is_none_or(|array| Layout::strided(0, shape, array.strides()).as_range().is_some());
        let plain: Option<Scalar> = match *value {
            Value::Number(number) => Some(number.into()),
            Value::Integer(integer) => Some(integer.into()),
            Value::Boolean(truth) => Some(truth.into()),
            _ => None,
        };
        given.push(Given {
            name,
            storage: value.storage(),
            shape,
            is_row_major,
            is_weak: array.is_none(),
            value: plain,
        });
    }
    let program = Program::parse_with_inputs(text, given.iter().map(|input| input.name)).map_err(program_error)?;
    let elaborated =
        program.elaborate(&Interface { inputs: &given, outputs: &[], adds_changed: true }, Nonfinite::Allow.into());
    let forms = PyDict::new(py);
    for output in elaborated.map_err(|error| step_error(py, error.into()))?.outputs {
        forms.set_item(program.name(output.slot), (PyTuple::new(py, &output.shape)?, dtype_of(py, output.storage)?))?;
    }
    Ok(forms)
}
