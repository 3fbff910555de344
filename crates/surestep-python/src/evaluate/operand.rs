//! The value of a name in an expression.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use smallvec::SmallVec;
use surestep::ir::{Complex64, Given, Scalar, Storage};
use surestep::runtime::Argument;

use crate::arrays::{Lent, Order};

pub(super) type Operands<'py> = SmallVec<[Operand<'py>; 4]>;

/// Python's numbers take the type of the arrays that they meet. NumPy's scalars keep theirs, as arrays without axes.
#[derive(Clone)]
pub(super) enum Operand<'py> {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Complex(Complex64),
    Array(Lent<'py>),
}

impl<'py> Operand<'py> {
    pub(super) fn new(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(float) = object.cast_exact::<PyFloat>() {
            Self::Float(float.value())
        } else if let Ok(boolean) = object.cast_exact::<PyBool>() {
            Self::Boolean(boolean.is_true())
        } else if object.is_instance_of::<PyInt>()
            && let Ok(integer) = object.extract()
        {
            Self::Integer(integer)
        } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
            Self::Complex(Complex64::new(complex.real(), complex.imag()))
        } else {
            Self::Array(Lent::converted(object)?)
        })
    }

    pub(super) fn array(&self) -> Option<&Lent<'py>> {
        if let Self::Array(lent) = self { Some(lent) } else { None }
    }

    /// `None` if it lies in both orders, as a vector does, or in neither.
    pub(super) fn order(&self) -> Option<Order> {
        let array = &self.array()?.array;
        match (array.is_c_contiguous(), array.is_fortran_contiguous()) {
            (true, false) => Some(Order::RowMajor),
            (false, true) => Some(Order::ColumnMajor),
            _ => None,
        }
    }

    pub(super) fn given<'a>(&'a self, name: &'a str) -> Given<'a> {
        let weak = |storage, value: Option<Scalar>| Given {
            name,
            storage,
            shape: &[],
            is_row_major: true,
            is_weak: true,
            value,
        };
        match self {
            &Self::Boolean(boolean) => weak(Storage::Bool, Some(boolean.into())),
            &Self::Integer(integer) => weak(Storage::I64, Some(integer.into())),
            &Self::Float(float) => weak(Storage::F64, Some(float.into())),
            Self::Complex(_) => weak(Storage::Complex128, None),
            Self::Array(Lent { array, storage, shape, .. }) => Given {
                name,
                storage: *storage,
                shape,
                is_row_major: array.is_c_contiguous(),
                is_weak: false,
                value: None,
            },
        }
    }

    /// # Safety
    /// As for [`Lent::argument`].
    pub(super) unsafe fn argument(&self) -> Argument<'_> {
        match self {
            &Self::Boolean(boolean) => boolean.into(),
            &Self::Integer(integer) => integer.into(),
            &Self::Float(float) => float.into(),
            &Self::Complex(complex) => complex.into(),
            // SAFETY: passed on.
            Self::Array(lent) => unsafe { lent.argument(false) },
        }
    }
}
