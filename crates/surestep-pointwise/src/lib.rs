//! Elementwise programs and the loop nests around them, with their checks and reference interpreters.
//!
//! ```
//! use surestep_pointwise::{Plan, Program, Rules, RunError, Signature};
//!
//! let program = Program::parse("y = y + a*log(x)")?;
//! let plan = Plan::admit(&program, Signature::new().scalar("a").input("x").update("y"), Rules::default())?;
//!
//! let mut y = [1.0, 2.0];
//! plan.interpret(&mut [3.0.into(), (&[1.0, 1.0]).into(), (&mut y).into()])?;
//!
//! // The logarithm of -1 is NaN, so neither element changes.
//! let outcome = plan.interpret(&mut [3.0.into(), (&[2.0, -1.0]).into(), (&mut y).into()]);
//! assert!(matches!(outcome, Err(RunError::Refused(refusal)) if refusal.element == 1));
//! assert_eq!(y, [1.0, 2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Write a program | [`Program::parse`] or a [`Builder`]; [`Op`] lists the operations |
//! | Admit it | [`Plan::admit`] for arrays, [`RegionPlan::admit`] for one block of state |
//! | Use complex numbers | [`Complex`], [`Storage::Complex128`] |
//! | Use other types than float64 | [`Signature::with`], [`Storage`] |
//! | Choose what is refused | [`Nonfinite`], [`Profile`] |
//! | Run it without a compiler | [`Plan::interpret`], [`Operation::evaluate`] |
//! | Write a back end | [`primitive`] |
//! | Describe or interpret a loop with strides and reductions | [`nest::Nest`], [`nest::Formula`] |
//!
//! No result depends on the caller's floating-point mode or on the C library.
//!
//! Programs, their text and their math are from [`ir`], and the names that a plan needs are repeated here. A plan holds
//! no reduction or view: `surestep-plan` turns such programs into nests. This crate knows no instruction set, and
//! `surestep-native` compiles plans and nests to vector code.

#![forbid(unsafe_code)]

#[cfg(feature = "proptest")]
pub mod arbitrary;
mod argument;
mod formula;
mod interpret;
mod lower;
pub mod nest;
mod plan;
pub mod primitive;
pub mod product;
mod refusal;
mod region;

pub use argument::{Argument, RunError};
pub use interpret::Interpreter;
pub use plan::Plan;
pub use refusal::{Origin, Refusal, Unmet};
pub use region::RegionPlan;
pub use surestep_ir as ir;
pub use surestep_ir::{
    AdmissionError, Boolean, Builder, Complex, Complex32, Complex64, Element, ElementVisitor, Expression, Facts,
    Function, IntoExpression, MAX_ARGUMENTS, MAX_COMPLEX_POWER, MAX_LOOP_DEPTH, MAX_NESTING, MAX_OPERATIONS,
    MAX_TEXT_BYTES, Nonfinite, Number, Op, Operand, Operation, Parameter, Part, Place, Port, Profile, Program,
    ProgramError, ProgramErrorKind, Role, Rules, Scalar, Signature, Slice, SliceMut, Slot, SlotId, Span, Storage,
    Tracked, bf16, f16, syntax,
};
