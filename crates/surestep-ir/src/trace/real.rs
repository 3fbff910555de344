//! One value of the program, with operators, so that formulas read as they would on paper.

use std::ops;

use super::Tracer;
use crate::array::check_limits;
use crate::typed::{Kind, Requirement, ValueId};
use crate::{Function, Op, Operation, Profile, Scalar, Shape, ShapeErrorKind, Storage, broadcast};

/// A value of real numbers or truth values. Nothing here promotes: operands have one type, which an `f64` takes too.
///
/// Its methods cannot fail. Operands that do not broadcast make the tracer's present call fail when it ends.
#[derive(Clone, Copy)]
pub(crate) struct Real<'t> {
    pub(crate) tracer: &'t Tracer,
    pub(crate) id: ValueId,
    pub(crate) storage: Storage,
}

/// A [`Real`], or a number that takes the type of one.
pub(crate) trait IntoReal<'t>: Copy {
    fn own_storage(self) -> Option<Storage>;
    fn into_real(self, tracer: &'t Tracer, storage: Storage) -> Real<'t>;
}

impl<'t> IntoReal<'t> for Real<'t> {
    fn own_storage(self) -> Option<Storage> {
        Some(self.storage)
    }

    fn into_real(self, _: &'t Tracer, _: Storage) -> Self {
        self
    }
}

impl<'t> IntoReal<'t> for f64 {
    fn own_storage(self) -> Option<Storage> {
        None
    }

    fn into_real(self, tracer: &'t Tracer, storage: Storage) -> Real<'t> {
        tracer.constant(Scalar::from_f64(storage, self))
    }
}

impl Tracer {
    /// Appends a value of any kind.
    pub(crate) fn add(&self, kind: Kind, storage: Storage, shape: Shape) -> Real<'_> {
        if let Err(kind) = check_limits(&shape) {
            self.fail_later(kind, &[&shape]);
        }
        Real { tracer: self, id: self.graph.borrow_mut().add(kind, storage, shape), storage }
    }

    pub(crate) fn real(&self, id: ValueId) -> Real<'_> {
        Real { tracer: self, id, storage: self.graph.borrow().program[id].storage }
    }

    /// A single value that is part of the code. An infinity is deliberate, unless the profile refuses every one.
    pub(crate) fn constant(&self, scalar: Scalar) -> Real<'_> {
        let constant = self.add(Kind::Constant(scalar.bits), scalar.storage, Shape::new());
        if scalar.is_infinite() && self.profile != Profile::Exact {
            return constant.apply(Function::Deliberate, &[]);
        }
        constant
    }

    /// A single finite value that depends on shapes. Another one compiles no new code.
    pub(crate) fn parameter(&self, scalar: Scalar) -> Real<'_> {
        self.add(Kind::Parameter(scalar.bits), scalar.storage, Shape::new())
    }

    fn fail_later(&self, kind: ShapeErrorKind, shapes: &[&[usize]]) {
        let error = self.shape_error(kind, shapes);
        self.graph.borrow_mut().first_error.get_or_insert(Box::new(error));
    }
}

macro_rules! methods {
    ($($name:ident $op:ident $($other:ident)*,)*) => {$(
        pub(crate) fn $name(self $(, $other: impl IntoReal<'t>)*) -> Self {
            self.apply(Op::$op, &[$($other.into_real(self.tracer, self.storage)),*])
        }
    )*};
}

impl<'t> Real<'t> {
    pub(crate) fn shape(self) -> Shape {
        Shape::from_slice(&self.tracer.graph.borrow().program[self.id].shape)
    }

    pub(crate) fn rank(self) -> usize {
        self.tracer.graph.borrow().program[self.id].shape.len()
    }

    /// A constant of the same type.
    pub(crate) fn lift(self, number: f64) -> Self {
        number.into_real(self.tracer, self.storage)
    }

    /// Its value, if it is a single constant other than a deliberate infinity.
    pub(crate) fn constant(self) -> Option<Scalar> {
        match self.tracer.graph.borrow().program[self.id].kind {
            Kind::Constant(bits) => Some(Scalar { storage: self.storage, bits }),
            _ => None,
        }
    }

    /// `function` of this and the `others`. All have its type, but for the flags of `where` and `WithTaint`.
    pub(crate) fn apply(self, function: impl Into<Function>, others: &[Self]) -> Self {
        let function = function.into();
        let storage = if function == Function::Op(Op::Where) { others[0].storage } else { self.storage };
        let operation = Operation::new(function, storage);
        debug_assert!(operation.is_defined() && operation.arity() == 1 + others.len(), "{operation:?}");
        let (mut operands, mut shape) = ([self.id; 3], self.shape());
        for (position, other) in (1..).zip(others) {
            debug_assert_eq!(other.storage, operation.operand_storage(position), "{operation:?}");
            operands[position] = other.id;
            let other = other.shape();
            match broadcast(&shape, &other) {
                Some(both) => shape = both,
                None => {
                    self.tracer.fail_later(ShapeErrorKind::Broadcast(shape.to_vec(), other.to_vec()), &[&shape, &other])
                }
            }
        }
        self.tracer.add(Kind::Apply(operation, operands), operation.result(), shape)
    }

    /// As another real type. Integers wrap, and a float that does not fit taints.
    pub(crate) fn cast(self, storage: Storage) -> Self {
        if storage == self.storage { self } else { self.apply(Function::Cast(storage), &[]) }
    }

    /// `a` where this truth value is true, and `b` elsewhere. Two plain numbers are float64.
    pub(crate) fn choose(self, a: impl IntoReal<'t>, b: impl IntoReal<'t>) -> Self {
        let storage = a.own_storage().or(b.own_storage()).unwrap_or(Storage::F64);
        self.apply(Op::Where, &[a.into_real(self.tracer, storage), b.into_real(self.tracer, storage)])
    }

    /// +0 or false, with its shape and taint.
    pub(crate) fn zero_like(self) -> Self {
        if self.constant().is_some_and(Scalar::is_finite) { self.lift(0.0) } else { self.apply(Op::Imag, &[]) }
    }

    /// These integers or truth values, without their taint.
    pub(crate) fn untainted(self) -> Self {
        self.apply(Function::Untainted, &[])
    }

    /// It, tainted also where `other` is.
    pub(crate) fn with_taint_of(self, other: Self) -> Self {
        self.apply(Function::WithTaint, &[other.apply(Function::IsTainted, &[])])
    }

    /// Makes the step fail, under every policy, unless these truth values are all true. The message quotes `subject`
    /// and goes on with `fault`.
    pub(crate) fn require(self, subject: Self, fault: &str) {
        let requirement = Requirement { holds: self.id, subject: subject.id, fault: fault.into() };
        self.tracer.graph.borrow_mut().program.requirements.push(requirement);
    }

    methods! {
        abs Abs,
        sqrt Sqrt,
        exp Exp,
        log Log,
        log1p Log1p,
        sin Sin,
        cos Cos,
        round Round,
        isnan IsNan,
        isinf IsInf,
        isfinite IsFinite,
        less Less other,
        less_equal LessEqual other,
        greater Greater other,
        greater_equal GreaterEqual other,
        equal Equal other,
        not_equal NotEqual other,
        minimum Minimum other,
        maximum Maximum other,
        copysign Copysign sign,
        hypot Hypot other,
        arctan2 Arctan2 run,
        fma Fma factor addend,
        clip Clip low high,
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'t, T: IntoReal<'t>> ops::$trait<T> for Real<'t> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.apply(Op::$op, &[other.into_real(self.tracer, self.storage)])
            }
        }

        impl<'t> ops::$trait<Real<'t>> for f64 {
            type Output = Real<'t>;

            fn $method(self, other: Real<'t>) -> Real<'t> {
                other.lift(self).apply(Op::$op, &[other])
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    BitAnd bitand And,
    BitOr bitor Or,
}

impl ops::Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Op::Negate, &[])
    }
}

impl ops::Not for Real<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Op::Not, &[])
    }
}
