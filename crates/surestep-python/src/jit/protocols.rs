//! All that Python and NumPy ask of an array, each passed on to the file that does it.

// PyO3 writes such functions, and the lint sees them because the macro below is this crate's own.
#![allow(unsafe_op_in_unsafe_fn)]

use numpy::PyUntypedArray;
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};
use smallvec::SmallVec;
use surestep::ir::Op;
use surestep::runtime::deferred::recorder::{Function, Handle};

use super::array::{Deferred, DeferredArray};
use super::elements::Items;
use super::functions::{call_function, call_method, call_ufunc};
use super::indexing::{get_item, set_item};
use super::operators::{operate, operate_as, operate_in_place};
use super::record::record;
use super::site::is_users;
use super::views::Form;
use crate::dtypes::dtype_of;
use crate::frame::Frame;

type Object<'py> = Bound<'py, PyAny>;
type Outcome<'py> = PyResult<Bound<'py, PyAny>>;

impl Deferred {
    /// An attribute that its handle can tell.
    #[inline]
    fn describe<'py, T: IntoPyObject<'py>>(
        &self,
        py: Python<'py>,
        name: &str,
        look: impl FnOnce(&Handle) -> T,
    ) -> Outcome<'py> {
        if self.call.has_ended() {
            self.real(py)?.getattr(name)
        } else {
            self.with_handle(py, look)?.into_bound_py_any(py)
        }
    }

    /// An attribute that is an array.
    fn view<'py>(&self, py: Python<'py>, name: &str) -> Outcome<'py> {
        if !self.call.has_ended() {
            self.resolve(py)?;
            let add = |operands: &mut super::operands::Operands<'_, 'py>| {
                operands.add_slot(self.slot);
                Ok(true)
            };
            if let Some(view) = record(py, &self.call, Function::Attribute(name), add)? {
                return Ok(view);
            }
        }
        self.forwarded(py, false)?.getattr(name)
    }

    fn builtin<'py>(&self, py: Python<'py>, name: &str) -> Outcome<'py> {
        py.import(intern!(py, "builtins"))?.call_method1(name, (self.value(py)?,))
    }
}

macro_rules! protocols {
    (
        operators { $($forward:ident $reflected:ident $in_place:ident: $op:ident $name:literal $in_place_name:literal,)* }
        methods { $($method:ident)* }
    ) => {
        #[pymethods]
        impl Deferred {
            $(
                fn $forward<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
                    operate(own.get(), Op::$op, $name, &[own.as_any(), other])
                }

                fn $reflected<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
                    operate(own.get(), Op::$op, $name, &[other, own.as_any()])
                }
            )*

            $(
                #[pyo3(signature = (*arguments, **keywords))]
                fn $method<'py>(own: &Bound<'py, Self>, arguments: &Bound<'py, PyTuple>, keywords: Option<&Bound<'py, PyDict>>) -> Outcome<'py> {
                    call_method(own, stringify!($method), arguments, keywords)
                }
            )*

            fn __pow__<'py>(own: &Bound<'py, Self>, other: &Object<'py>, modulus: Option<&Object<'py>>) -> Outcome<'py> {
                match modulus {
                    Some(modulus) => own.get().value(own.py())?.pow(other, modulus),
                    None => operate(own.get(), Op::Power, "pow", &[own.as_any(), other]),
                }
            }

            fn __rpow__<'py>(own: &Bound<'py, Self>, other: &Object<'py>, modulus: Option<&Object<'py>>) -> Outcome<'py> {
                match modulus {
                    Some(modulus) => other.pow(own.get().value(own.py())?, modulus),
                    None => operate(own.get(), Op::Power, "pow", &[other, own.as_any()]),
                }
            }

            fn __matmul__<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
                operate_as(own.get(), "matmul", "matmul", &[own.as_any(), other])
            }

            fn __rmatmul__<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
                operate_as(own.get(), "matmul", "matmul", &[other, own.as_any()])
            }

            fn __divmod__<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
                operate_as(own.get(), "divmod", "divmod", &[own.as_any(), other])
            }

            fn __rdivmod__<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
                operate_as(own.get(), "divmod", "divmod", &[other, own.as_any()])
            }

            fn __neg__<'py>(own: &Bound<'py, Self>) -> Outcome<'py> {
                operate(own.get(), Op::Negate, "neg", &[own.as_any()])
            }

            fn __pos__<'py>(own: &Bound<'py, Self>) -> Outcome<'py> {
                if own.get().is_scalar { Ok(own.clone().into_any()) } else { operate_as(own.get(), "positive", "pos", &[own.as_any()]) }
            }

            fn __abs__<'py>(own: &Bound<'py, Self>) -> Outcome<'py> {
                operate(own.get(), Op::Abs, "abs", &[own.as_any()])
            }

            fn __invert__<'py>(own: &Bound<'py, Self>) -> Outcome<'py> {
                operate(own.get(), Op::Not, "invert", &[own.as_any()])
            }

            fn __richcmp__<'py>(own: &Bound<'py, Self>, other: &Object<'py>, comparison: CompareOp) -> Outcome<'py> {
                let (op, name) = match comparison {
                    CompareOp::Lt => (Op::Less, "lt"),
                    CompareOp::Le => (Op::LessEqual, "le"),
                    CompareOp::Eq => (Op::Equal, "eq"),
                    CompareOp::Ne => (Op::NotEqual, "ne"),
                    CompareOp::Gt => (Op::Greater, "gt"),
                    CompareOp::Ge => (Op::GreaterEqual, "ge"),
                };
                operate(own.get(), op, name, &[own.as_any(), other])
            }

            fn __getitem__<'py>(own: &Bound<'py, Self>, key: &Object<'py>) -> Outcome<'py> {
                get_item(own, key)
            }

            #[pyo3(signature = (ufunc, method, *inputs, **keywords))]
            fn __array_ufunc__<'py>(
                &self,
                ufunc: &Object<'py>,
                method: &str,
                inputs: &Bound<'py, PyTuple>,
                keywords: Option<&Bound<'py, PyDict>>,
            ) -> Outcome<'py> {
                let inputs: SmallVec<[_; 3]> = inputs.iter().collect();
                call_ufunc(self.live_among(&inputs), ufunc, method, &inputs, keywords)
            }

            fn __array_function__<'py>(
                &self,
                function: &Object<'py>,
                _types: &Object<'py>,
                arguments: &Bound<'py, PyTuple>,
                keywords: &Bound<'py, PyDict>,
            ) -> Outcome<'py> {
                call_function(self, function, arguments, keywords)
            }

            /// Compiled code has asked for it, which may keep it or write to it.
            #[pyo3(signature = (dtype = None, copy = None))]
            fn __array__<'py>(&self, py: Python<'py>, dtype: Option<&Object<'py>>, copy: Option<bool>) -> Outcome<'py> {
                if !self.call.has_ended()
                    && let Some(function) = self.call.notes.library_function(py)
                {
                    self.call.notes.left_to_numpy(py, &function)?;
                }
                let (array, keywords) = (self.forwarded(py, copy != Some(true) && !self.is_scalar)?, PyDict::new(py));
                keywords.set_item(intern!(py, "copy"), copy.filter(|&copy| copy || !self.is_scalar))?;
                // This must be NumPy's own, whoever is calling.
                py.import(intern!(py, "numpy"))?.dict().as_any().get_item(intern!(py, "array"))?.call((array, dtype), Some(&keywords))
            }

            fn __bool__(&self, py: Python<'_>) -> PyResult<bool> {
                self.value(py)?.is_truthy()
            }

            fn __int__<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.builtin(py, "int")
            }

            fn __float__(&self, py: Python<'_>) -> PyResult<f64> {
                self.value(py)?.extract()
            }

            fn __complex__<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.builtin(py, "complex")
            }

            fn __index__<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                // NumPy tries this on any index, and that must not ask for a whole array.
                if !self.call.has_ended() && !self.with_handle(py, |handle| handle.shape().is_empty() && handle.storage().is_integer())? {
                    return Err(PyTypeError::new_err("only integer scalar arrays can be converted to a scalar index"));
                }
                super::operators::operator_function(py, "index")?.call1((self.value(py)?,))
            }

            fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
                if self.is_scalar { self.value(py)?.hash() } else { Err(PyTypeError::new_err("unhashable type: 'numpy.ndarray'")) }
            }

            #[pyo3(signature = (digits = None))]
            fn __round__<'py>(&self, py: Python<'py>, digits: Option<&Object<'py>>) -> Outcome<'py> {
                py.import(intern!(py, "builtins"))?.call_method1("round", (self.value(py)?, digits))
            }

            fn __trunc__<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                py.import("math")?.call_method1("trunc", (self.value(py)?,))
            }

            fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
                self.forwarded(py, false)?.repr()
            }

            fn __str__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
                self.forwarded(py, false)?.str()
            }

            fn __format__<'py>(&self, py: Python<'py>, specification: &Object<'py>) -> Outcome<'py> {
                self.forwarded(py, false)?.call_method1("__format__", (specification,))
            }

            /// It pickles as the array that it stands for.
            fn __reduce_ex__<'py>(&self, py: Python<'py>, _protocol: &Object<'py>) -> PyResult<(Object<'py>, (Object<'py>,))> {
                Ok((py.import("copy")?.getattr("copy")?, (self.forwarded(py, false)?,)))
            }

            fn __copy__<'py>(own: &Bound<'py, Self>) -> Outcome<'py> {
                if own.get().is_scalar { Ok(own.clone().into_any()) } else { own.call_method0("copy") }
            }

            fn __deepcopy__<'py>(own: &Bound<'py, Self>, _memo: &Object<'py>) -> Outcome<'py> {
                Self::__copy__(own)
            }

            /// So `isinstance` answers the user's code as it would without `jit`. A library gets the truth, and so converts it.
            #[getter]
            fn __class__<'py>(own: &Bound<'py, Self>) -> PyResult<Bound<'py, PyType>> {
                let (py, package) = (own.py(), &own.get().call.notes.habits.package);
                let is_asked_by_user = |frame: &Frame<'_>| is_users(frame, package) || !frame.is_function().unwrap_or(true);
                match Frame::current(py) {
                    // The abstract classes of `numbers` ask from a frame of their own.
                    _ if own.get().is_scalar => own.get().class(py),
                    Some(frame) if is_asked_by_user(&frame) => own.get().class(py),
                    Some(frame) if own.get().call.notice_shuffle(&frame)? => Ok(py.get_type::<PyList>()),
                    _ => Ok(own.get_type()),
                }
            }

            #[getter]
            fn shape<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                if self.call.has_ended() {
                    return self.real(py)?.getattr("shape");
                }
                PyTuple::new(py, self.with_handle(py, |handle| handle.layout().shape.clone())?).map(Bound::into_any)
            }

            #[getter]
            fn ndim<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.describe(py, "ndim", |handle| handle.shape().len())
            }

            #[getter]
            fn size<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.describe(py, "size", |handle| handle.layout().len())
            }

            #[getter]
            fn itemsize<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.describe(py, "itemsize", |handle| handle.storage().width())
            }

            #[getter]
            fn nbytes<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.describe(py, "nbytes", |handle| handle.layout().len() * handle.storage().width())
            }

            #[getter]
            fn strides<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                if self.call.has_ended() {
                    return self.real(py)?.getattr("strides");
                }
                PyTuple::new(py, self.with_handle(py, |handle| Form::of(handle, false))?.strides()).map(Bound::into_any)
            }

            #[getter]
            fn dtype<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                if self.call.has_ended() {
                    return self.real(py)?.getattr("dtype");
                }
                let storage = self.call.record(py, |_, slots| Ok(slots.handle(self.slot)?.storage()))?;
                Ok(dtype_of(py, storage)?.clone().into_any())
            }

            #[getter(T)]
            fn transposed<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.view(py, "T")
            }

            #[getter(mT)]
            fn transposed_matrices<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.view(py, "mT")
            }

            #[getter(real)]
            fn real_part<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.view(py, "real")
            }

            #[getter(imag)]
            fn imaginary_part<'py>(&self, py: Python<'py>) -> Outcome<'py> {
                self.view(py, "imag")
            }

            /// Any other method, or an attribute such as `flat`, through which NumPy may write.
            fn __getattr__<'py>(own: &Bound<'py, Self>, name: &str) -> Outcome<'py> {
                let (py, class) = (own.py(), own.get().class(own.py())?);
                // NumPy looks for these on any object, and must go on to `__array__`.
                let attribute = class.getattr_opt(name)?.filter(|_| !name.starts_with("__array_") || own.get().call.has_ended());
                match attribute {
                    _ if attribute.is_some() && own.get().call.has_ended() => own.get().real(py)?.getattr(name),
                    Some(method) if method.is_callable() => Method { object: own.clone().unbind(), name: name.into() }.into_bound_py_any(py),
                    Some(_) => own.get().forwarded(py, !own.get().is_scalar)?.getattr(name),
                    None => Err(PyAttributeError::new_err(format!("'{}' object has no attribute '{name}'", class.fully_qualified_name()?))),
                }
            }
        }

        #[pymethods]
        impl DeferredArray {
            $(
                fn $in_place<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
                    operate_in_place(own.as_super(), Op::$op, $in_place_name, other)
                }
            )*

            fn __ipow__<'py>(own: &Bound<'py, Self>, other: &Object<'py>, _modulus: Option<&Object<'py>>) -> PyResult<()> {
                operate_in_place(own.as_super(), Op::Power, "ipow", other)
            }

            fn __imatmul__<'py>(own: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
                own.set_item(own.py().Ellipsis(), own.matmul(other)?)
            }

            fn __setitem__<'py>(own: &Bound<'py, Self>, key: &Object<'py>, value: &Object<'py>) -> PyResult<()> {
                set_item(own.as_super(), key, value)
            }

            fn __setattr__<'py>(own: &Bound<'py, Self>, name: &str, value: &Object<'py>) -> PyResult<()> {
                let (py, array) = (own.py(), own.as_super().get());
                match name {
                    _ if array.call.has_ended() => array.real(py)?.setattr(name, value),
                    "real" | "imag" => array.view(py, name)?.set_item(py.Ellipsis(), value),
                    "flat" => array.forwarded(py, true)?.setattr(name, value),
                    "shape" => array.take_shape(&own.call_method1("reshape", (value,))?),
                    _ if py.get_type::<PyUntypedArray>().hasattr(name)? => {
                        Err(PyAttributeError::new_err(format!("'{name}' of an array cannot be set inside a jitted function")))
                    }
                    _ => Err(PyAttributeError::new_err(format!("'numpy.ndarray' object has no attribute '{name}'"))),
                }
            }

            fn __len__(own: &Bound<'_, Self>) -> PyResult<usize> {
                let (py, array) = (own.py(), own.as_super().get());
                if array.call.has_ended() {
                    return array.real(py)?.len();
                }
                array.with_handle(py, |handle| handle.shape().first().copied())?.ok_or_else(|| PyTypeError::new_err("len() of unsized object"))
            }

            fn __iter__(own: &Bound<'_, Self>) -> PyResult<Items> {
                Ok(Items { array: own.as_super().clone().unbind(), positions: 0..own.len()?, is_reversed: false })
            }

            fn __reversed__(own: &Bound<'_, Self>) -> PyResult<Items> {
                Ok(Items { is_reversed: true, ..Self::__iter__(own)? })
            }

            fn __contains__<'py>(own: &Bound<'py, Self>, value: &Object<'py>) -> PyResult<bool> {
                own.rich_compare(value, CompareOp::Eq)?.call_method0("any")?.is_truthy()
            }
        }
    };
}

protocols! {
    operators {
        __add__ __radd__ __iadd__: Add "add" "iadd",
        __sub__ __rsub__ __isub__: Subtract "sub" "isub",
        __mul__ __rmul__ __imul__: Multiply "mul" "imul",
        __truediv__ __rtruediv__ __itruediv__: Divide "truediv" "itruediv",
        __floordiv__ __rfloordiv__ __ifloordiv__: FloorDivide "floordiv" "ifloordiv",
        __mod__ __rmod__ __imod__: Remainder "mod" "imod",
        __and__ __rand__ __iand__: And "and_" "iand",
        __or__ __ror__ __ior__: Or "or_" "ior",
        __xor__ __rxor__ __ixor__: Xor "xor" "ixor",
        __lshift__ __rlshift__ __ilshift__: LeftShift "lshift" "ilshift",
        __rshift__ __rrshift__ __irshift__: RightShift "rshift" "irshift",
    }
    // The commonest, which are spared the failed look-up that comes before `__getattr__`.
    methods { all any argmax argmin astype conj copy dot item max mean min ravel reshape sum transpose }
}

impl Deferred {
    /// The first operand whose call goes on, or else itself.
    #[inline]
    fn live_among<'a>(&'a self, operands: &'a [Object<'_>]) -> &'a Self {
        if !self.call.has_ended() {
            return self;
        }
        operands.iter().filter_map(Self::of).find(|other| !other.call.has_ended()).unwrap_or(self)
    }

    /// `x.shape = ...`, given the result of `reshape`.
    fn take_shape(&self, reshaped: &Object<'_>) -> PyResult<()> {
        let (py, other) = (reshaped.py(), Self::of(reshaped).expect("a deferred array's reshape is one"));
        let is_view = self.call.record(py, |_, slots| {
            let is_view = slots.handle(self.slot)?.shares_with(slots.handle(other.slot)?);
            if is_view {
                slots.swap(self.slot, other.slot);
            }
            Ok(is_view)
        })?;
        if is_view {
            Ok(())
        } else {
            Err(PyAttributeError::new_err(
                "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with the desired shape.",
            ))
        }
    }
}

/// A method of a deferred array.
#[pyclass(frozen, module = "surestep._native")]
struct Method {
    object: Py<Deferred>,
    name: String,
}

#[pymethods]
impl Method {
    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(&self, arguments: &Bound<'py, PyTuple>, keywords: Option<&Bound<'py, PyDict>>) -> Outcome<'py> {
        call_method(self.object.bind(arguments.py()), &self.name, arguments, keywords)
    }
}
