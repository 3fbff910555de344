//! NumPy's meaning, as calls that append to a [`TypedProgram`].
//!
//! A [`Tracer`] does for an [`Object`] what Python and NumPy do for a value, but it records the work instead of doing
//! it. So the type and shape of every result are known at once, and its elements are not.
//!
//! ```
//! use surestep_ir::trace::{Object, Tracer};
//! use surestep_ir::{Op, Profile, Storage};
//!
//! let tracer = Tracer::new(Profile::Portable);
//! let x = tracer.input(0, "x", Storage::F32, &[5, 3], false)?;
//! let half = tracer.operator(Op::Multiply, &[x, Object::from(0.5)])?;
//! let y = tracer.call("sum", &[half], &[("axis", Object::from(0))])?;
//! let y = tracer.result(&y, None)?;
//! assert_eq!((y.storage, &y.shape[..]), (Storage::F32, &[3][..]));
//! # Ok::<(), surestep_ir::AdmissionError>(())
//! ```
//!
//! Inside, there are three layers:
//!
//! | Layer | Is | Knows of |
//! |---|---|---|
//! | [`Object`] | Whatever a Python expression can be | Aliasing, tuples, slices and types |
//! | `Operand` and `Tensor` | The numbers in one at some moment | Weak types, promotion and complex values |
//! | `Real` | One value of the program | Only the [kinds](crate::typed::Kind) of value |

mod alias;
mod cells;
mod complex;
mod constant;
mod convert;
mod fault;
mod foreign;
mod graph;
mod index;
mod interface;
mod library;
mod object;
mod operand;
mod operators;
mod pins;
mod power;
mod promotion;
mod real;
mod rearrange;
mod repeat;
mod segments;
mod selection;
mod tensor;
mod ufunc;

use std::cell::{Cell, RefCell};

use surestep_float::with_default_mode;

pub use self::cells::Array;
pub(crate) use self::cells::CellId;
use self::cells::Cells;
pub use self::complex::MAX_COMPLEX_POWER;
pub use self::constant::{Constant, Literal};
pub use self::fault::Fault;
use self::graph::Graph;
pub use self::interface::{Trace, Traced};
pub use self::library::{check_attribute, check_call, check_method, dtype_named};
pub use self::object::{Object, Range, Sequence};
use self::pins::Pins;
pub use self::segments::{Alias, TaintState};
pub use self::selection::Selection;
#[cfg(doc)]
use crate::typed::TypedProgram;
use crate::{AdmissionError, MAX_OPERATIONS, Place, Profile, ProgramErrorKind, ShapeError, ShapeErrorKind};

/// The most calls on one [`Tracer`]. It bounds the time that unrolled loops take where they add no values.
const MAX_CALLS: usize = 16 * MAX_OPERATIONS;

pub(crate) type Result<T> = std::result::Result<T, AdmissionError>;

/// Builds a [`TypedProgram`] from operations with NumPy's meaning.
///
/// An [`Object`] belongs to the tracer that made it. The methods of another may panic on it.
#[derive(Debug)]
pub struct Tracer {
    profile: Profile,
    graph: RefCell<Graph>,
    cells: RefCell<Cells>,
    pins: RefCell<Pins>,
    calls: Cell<usize>,
    is_in_call: Cell<bool>,
}

impl Tracer {
    /// One with no values yet, which admits what `profile` does.
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            graph: RefCell::new(Graph::new()),
            cells: RefCell::new(Cells::new()),
            pins: RefCell::default(),
            calls: Cell::new(0),
            is_in_call: Cell::new(false),
        }
    }

    /// Gives this place to the values and errors of the calls that follow.
    pub fn at(&self, place: Place) {
        self.graph.borrow_mut().move_to(place);
    }

    /// Does the work of one public call, whose values and errors get this name. A call within it is a mere part of it.
    fn labelled<T>(&self, name: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_call.replace(true) {
            return work();
        }
        self.graph.borrow_mut().rename(name);
        self.cells.borrow_mut().start_call();
        let result = with_default_mode(work);
        self.is_in_call.set(false);
        // An operator on `Real`s cannot return an error, and any later error may be a mere effect of its fault.
        if let Some(error) = self.graph.borrow_mut().first_error.take() {
            return Err(*error);
        }
        self.count_call()?;
        result
    }

    fn count_call(&self) -> Result<()> {
        self.calls.set(self.calls.get() + 1);
        if self.calls.get() > MAX_CALLS || self.graph.borrow().is_too_large() {
            return Err(AdmissionError::Expansion { kind: ProgramErrorKind::TooManyOperations, place: self.place() });
        }
        Ok(())
    }

    fn place(&self) -> Place {
        self.graph.borrow().place.clone()
    }

    fn function(&self) -> &'static str {
        self.graph.borrow().name
    }

    /// The error for a fault in the present call.
    pub(crate) fn error(&self, fault: Fault) -> AdmissionError {
        AdmissionError::Call { function: self.function().into(), fault: Box::new(fault), place: self.place() }
    }

    /// The error for an argument that is not what it must be, such as "a whole number as the axis".
    pub(crate) fn expected(&self, what: &'static str) -> AdmissionError {
        self.error(Fault::Expected(what))
    }

    /// The error for a use that NumPy allows and this does not, such as "with uneven bins".
    pub(crate) fn unsupported(&self, how: &'static str) -> AdmissionError {
        self.error(Fault::Unsupported(how))
    }

    /// The error for operands with these shapes.
    pub(crate) fn shape_error(&self, kind: ShapeErrorKind, shapes: &[&[usize]]) -> AdmissionError {
        let shapes = shapes.iter().map(|shape| shape.to_vec()).collect();
        AdmissionError::Shape(Box::new(ShapeError {
            kind,
            function: self.function().into(),
            shapes,
            place: self.place(),
        }))
    }

    pub(crate) fn not_complex(&self) -> AdmissionError {
        AdmissionError::NotComplex { operation: self.function().into(), place: self.place() }
    }
}
