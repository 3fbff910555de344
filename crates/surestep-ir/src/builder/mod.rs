//! Programs written with Rust's operators.

mod calls;
mod complex;
mod elementwise;
mod functions;
mod lazy;
mod operand;
mod statements;

use std::cell::RefCell;
use std::marker::PhantomData;

pub use complex::Complex;
pub use lazy::Lazy;
pub use operand::Operand;
use surestep_float::with_default_mode;

use crate::draft::Draft;
use crate::node::{Literal, NodeId};
use crate::place::Site;
use crate::{Op, Place, Program, ProgramError, ProgramErrorKind, syntax};

/// Builds a [`Program`] from Rust expressions. Errors and refusals point to the Rust line.
///
/// ```
/// use surestep_ir::Builder;
///
/// let builder = Builder::new();
/// let p = builder.read("p");
/// builder.assign("h", p.greater(0.0).choose(-p * p.log(), 0.0));
/// assert_eq!(builder.finish()?.to_string(), "h = where(p > 0.0, -p*log(p), 0.0)\n");
/// # Ok::<(), surestep_ir::ProgramError>(())
/// ```
#[derive(Debug, Default)]
pub struct Builder(RefCell<State>);

#[derive(Debug, Default)]
struct State {
    draft: Draft,
    /// The assignment of each assigned value. A later use of the value counts as a read of that assignment.
    assigned: foldhash::HashMap<NodeId, NodeId>,
    first_error: Option<ProgramError>,
}

/// A value in a [`Builder`]: a [`Number`], a [`Boolean`] or a [`Complex`].
#[derive(Clone, Copy, Debug)]
pub struct Expression<'b, T> {
    builder: &'b Builder,
    node: NodeId,
    kind: PhantomData<T>,
}

/// A number or an array of them in a [`Builder`]. Its type is NumPy's for the inputs that it is given, not always `f64`.
///
/// Rust's literals are weak, as Python's are: `x * 2` and `x * 2.0` both leave float32 as it is, and the first also
/// leaves integers.
pub type Number<'b> = Expression<'b, f64>;
/// A truth value in a [`Builder`].
pub type Boolean<'b> = Expression<'b, bool>;

/// What can stand as an operand of type `T`: an [`Expression`], or a literal.
pub trait IntoExpression<'b, T> {
    /// The operand as a value in `builder`.
    #[track_caller]
    fn into_expression(self, builder: &'b Builder) -> Expression<'b, T>;
}

impl Builder {
    /// An empty program.
    pub fn new() -> Self {
        Self::default()
    }

    /// The slot's present value. If nothing has assigned it, it becomes an input.
    #[track_caller]
    pub fn read(&self, name: &str) -> Number<'_> {
        self.add(|state, site| state.draft.read(&syntax::normalize(name), site))
    }

    /// Like [`read`](Self::read), for a slot that holds truth values.
    #[track_caller]
    pub fn read_boolean(&self, name: &str) -> Boolean<'_> {
        self.read(name).cast()
    }

    /// A literal `f64`, `bool` or [`Complex64`](crate::Complex64).
    #[track_caller]
    pub fn literal<'b, T: IntoExpression<'b, T>>(&'b self, value: T) -> Expression<'b, T> {
        value.into_expression(self)
    }

    /// A whole literal, which is exact.
    #[track_caller]
    pub fn integer(&self, value: i64) -> Number<'_> {
        value.into_expression(self)
    }

    /// Assigns a slot. Values read from it earlier keep their meaning. As in NumPy, no array is copied.
    #[track_caller]
    pub fn assign<'b, T: Copy>(&'b self, name: &str, value: Expression<'b, T>) {
        self.add::<T>(|state, site| {
            let operand = self.operand(state, value.cast())?;
            let assignment = state.draft.assign(&syntax::normalize(name), operand, site)?;
            if operand == value.node && state.draft.is_computed(operand) {
                state.assigned.insert(operand, assignment);
            }
            Ok(assignment)
        });
    }

    /// Applies an operation that is chosen at run time. Operand counts and types are checked by
    /// [`finish`](Self::finish).
    #[track_caller]
    pub fn apply<'b>(&'b self, op: Op, operands: &[Number<'b>]) -> Number<'b> {
        self.make(operands, |draft, operands, site| draft.apply(op, operands, site))
    }

    /// The program.
    ///
    /// # Errors
    /// The first call that went wrong: a bad name, a value from another builder, or too many operations. Also if
    /// nothing was assigned.
    pub fn finish(self) -> Result<Program, ProgramError> {
        let State { draft, first_error, .. } = self.0.into_inner();
        first_error.map_or_else(|| draft.finish(None).map_err(|kind| ProgramError { kind, place: Place::Unknown }), Err)
    }

    fn operand(&self, state: &State, value: Number<'_>) -> Result<NodeId, ProgramErrorKind> {
        if !std::ptr::eq(self, value.builder) {
            return Err(ProgramErrorKind::ForeignOperand);
        }
        // The assignment may have been in a loop that has ended.
        let assignment = state.assigned.get(&value.node).filter(|&&node| state.draft.check_operand(node).is_ok());
        Ok(*assignment.unwrap_or(&value.node))
    }

    /// Adds a node on these operands.
    #[track_caller]
    fn make<T>(
        &self,
        operands: &[Number<'_>],
        make: impl FnOnce(&mut Draft, &[NodeId], Site) -> Result<NodeId, ProgramErrorKind>,
    ) -> Expression<'_, T> {
        self.add(|state, site| {
            let operands = operands.iter().map(|&operand| self.operand(state, operand));
            let operands = operands.collect::<Result<smallvec::SmallVec<[_; 3]>, _>>()?;
            make(&mut state.draft, &operands, site)
        })
    }

    #[track_caller]
    fn constant<T>(&self, literal: Literal) -> Expression<'_, T> {
        self.add(|state, site| state.draft.literal(literal, site))
    }

    #[track_caller]
    fn add<T>(&self, make: impl FnOnce(&mut State, Site) -> Result<NodeId, ProgramErrorKind>) -> Expression<'_, T> {
        let state = &mut *self.0.borrow_mut();
        let site = Site::caller();
        let made =
            if state.first_error.is_none() { with_default_mode(|| make(state, site)) } else { Ok(NodeId::default()) };
        let node = made.unwrap_or_else(|kind| {
            state.first_error = Some(ProgramError { kind, place: site.place(None) });
            NodeId::default()
        });
        Expression { builder: self, node, kind: PhantomData }
    }
}

impl<'b, T> Expression<'b, T> {
    fn cast<U>(&self) -> Expression<'b, U> {
        Expression { builder: self.builder, node: self.node, kind: PhantomData }
    }
}

impl<'b, T> IntoExpression<'b, T> for Expression<'b, T> {
    fn into_expression(self, _: &'b Builder) -> Self {
        self
    }
}

impl<'b> IntoExpression<'b, f64> for f64 {
    fn into_expression(self, builder: &'b Builder) -> Number<'b> {
        // The draft gives every NaN the same bits.
        builder.constant(Literal::Float(self.to_bits()))
    }
}

impl<'b> IntoExpression<'b, bool> for bool {
    fn into_expression(self, builder: &'b Builder) -> Boolean<'b> {
        builder.constant(Literal::Boolean(self))
    }
}

macro_rules! whole_literals {
    ($($integer:ty),*) => {$(
        impl<'b> IntoExpression<'b, f64> for $integer {
            fn into_expression(self, builder: &'b Builder) -> Number<'b> {
                builder.constant(Literal::Integer(self as i128))
            }
        }
    )*};
}

whole_literals!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
