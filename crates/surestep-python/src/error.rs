//! `Refused`, and for every other error the exception that NumPy or Python would raise.

use pyo3::exceptions::{
    PyAttributeError, PyFloatingPointError, PyIndexError, PyKeyError, PyMemoryError, PyNotImplementedError,
    PyOverflowError, PyRuntimeError, PySyntaxError, PyTypeError, PyValueError, PyZeroDivisionError,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{IntoPyObjectExt, create_exception, import_exception};
use surestep::ir::trace::Fault;
use surestep::ir::{AdmissionError, Function, Place, ProgramError, ProgramErrorKind, Scalar, ShapeErrorKind, Storage};
use surestep::pointwise::{Origin, Refusal};
use surestep::runtime::StepError;

use crate::frame::Frame;

create_exception!(
    surestep,
    Refused,
    PyFloatingPointError,
    "A call met a NaN, an infinity or an integer overflow, and changed nothing.

`operation` gave the first bad `value` from `operands`, at index `element` of its own result, and is written at `file`
and `line`."
);
import_exception!(numpy.exceptions, AxisError);

pub(crate) fn step_error(py: Python<'_>, error: StepError) -> PyErr {
    let message = error.to_string();
    match error {
        StepError::Refused(refusal) => refused(py, &refusal).unwrap_or_else(|failure| failure),
        StepError::Program(error) => program_error(error),
        StepError::Admission(error) => admission_error(&error),
        StepError::Axes { axes, shape, .. } => {
            let rank = shape.len() as isize;
            let all_exist = axes.iter().all(|axis| (-rank..rank).contains(axis));
            if all_exist { PyValueError::new_err(message) } else { AxisError::new_err(message) }
        }
        StepError::Subscript { .. } | StepError::Index { .. } => PyIndexError::new_err(message),
        StepError::Requirement { fault, .. } => unmet_requirement(&fault, message),
        StepError::Shapes { .. }
        | StepError::Empty { .. }
        | StepError::Operands { .. }
        | StepError::Rank { .. }
        | StepError::Extent { .. }
        | StepError::Destination { .. }
        | StepError::ReadOnly { .. }
        | StepError::Size(_) => PyValueError::new_err(message),
        StepError::Storage { .. } | StepError::Arguments { .. } => PyTypeError::new_err(message),
        StepError::OverLimit { .. }
        | StepError::MemoryHeld { .. }
        | StepError::Arena(_)
        | StepError::Allocation(_)
        | StepError::Device(surestep::cuda::Error::OutOfMemory { .. }) => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

pub(crate) fn program_error(error: ProgramError) -> PyErr {
    use ProgramErrorKind::*;
    let message = error.to_string();
    match &error.kind {
        Expected(_) | Character(_) | Unsupported { .. } | Number(_) | Unclosed | Empty => {
            PySyntaxError::new_err(message)
        }
        UnknownFunction { .. } | Arity { .. } | Keyword { .. } => PyTypeError::new_err(message),
        UnknownConstant { .. } => PyAttributeError::new_err(message),
        Call { fault, .. } => call_error(fault, message),
        HugeInteger => PyOverflowError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

fn admission_error(error: &AdmissionError) -> PyErr {
    let message = error.to_string();
    match error {
        AdmissionError::Call { fault, .. } => call_error(fault, message),
        AdmissionError::Shape(error) if error.kind == ShapeErrorKind::Mask => PyIndexError::new_err(message),
        AdmissionError::Unbound { name, .. } => PyKeyError::new_err(name.clone()),
        AdmissionError::NotBoolean { .. } | AdmissionError::NotComplex { .. } => PyTypeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

fn call_error(fault: &Fault, message: String) -> PyErr {
    match fault {
        Fault::UnknownMember { .. } => PyAttributeError::new_err(message),
        Fault::UnsupportedFunction | Fault::Unsupported(_) | Fault::NotKnown | Fault::UnknownAliasing => {
            PyNotImplementedError::new_err(message)
        }
        Fault::DoesNotFit { .. } => PyOverflowError::new_err(message),
        Fault::UnknownFunction { .. }
        | Fault::Keyword(_)
        | Fault::Repeated(_)
        | Fault::Missing(_)
        | Fault::Arguments { .. }
        | Fault::NotAValue(_)
        | Fault::Undefined { .. }
        | Fault::Cast { .. } => PyTypeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// A requirement is known only by its words.
fn unmet_requirement(fault: &str, message: String) -> PyErr {
    if fault.starts_with("does not fit") {
        PyOverflowError::new_err(message)
    } else if fault.starts_with("is the sum of the weights") {
        PyZeroDivisionError::new_err(message)
    } else {
        PyValueError::new_err(message)
    }
}

/// The facts are plain attributes, which pickle with any exception.
fn refused(py: Python<'_>, refusal: &Refusal) -> PyResult<PyErr> {
    let (operation, operands) = cause(&refusal.origin);
    let operands = operands.into_iter().map(|operand| number(py, operand)).collect::<PyResult<Vec<_>>>()?;
    let (file, line) = match &refusal.place {
        Place::File { path, line } => Some((path.into_bound_py_any(py)?, line.into_bound_py_any(py)?)),
        _ => Frame::current(py).map(|frame| frame.file_and_line()).transpose()?,
    }
    .unzip();
    let error = Refused::new_err(refusal.to_string());
    let exception = error.value(py);
    exception.setattr("element", PyTuple::new(py, &refusal.origin_index)?)?;
    exception.setattr("operation", operation)?;
    exception.setattr("operands", PyTuple::new(py, operands)?)?;
    exception.setattr("value", refusal.value)?;
    exception.setattr("file", file)?;
    exception.setattr("line", line)?;
    Ok(error)
}

/// The name of the operation, and its operands.
fn cause(origin: &Origin) -> (&str, Vec<Scalar>) {
    match origin {
        Origin::Operation(op, operands) => (op.name(), operands.iter().map(|&operand| operand.into()).collect()),
        Origin::Typed(operation, operands) => match operation.function {
            Function::Op(op) => (op.name(), operands.clone()),
            Function::Combine(_) => ("reduce", operands.clone()),
            _ => ("astype", operands.clone()),
        },
        Origin::Outer(function) | Origin::OuterOverflow(function, _) => (function, vec![]),
        Origin::Input(_) => ("input", vec![]),
        _ => ("literal", vec![]),
    }
}

fn number(py: Python<'_>, scalar: Scalar) -> PyResult<Py<PyAny>> {
    match scalar.to_integer() {
        _ if scalar.storage == Storage::Bool => scalar.is_true().into_py_any(py),
        Some(integer) if scalar.storage.is_integer() => integer.into_py_any(py),
        _ => scalar.to_f64().into_py_any(py),
    }
}
