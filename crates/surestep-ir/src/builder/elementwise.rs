//! Operators and elementwise methods on real values.

use std::ops;

use super::{Boolean, Complex, Expression, IntoExpression, Number};
use crate::Op;

macro_rules! methods {
    ($result:ident: $($method:ident($($operand:ident),*) $op:ident,)*) => {
        impl<'b> Number<'b> {$(
            #[doc = concat!("[`Op::", stringify!($op), "`].")]
            #[track_caller]
            pub fn $method(self $(, $operand: impl IntoExpression<'b, f64>)*) -> $result<'b> {
                self.builder.apply(Op::$op, &[self $(, $operand.into_expression(self.builder))*]).cast()
            }
        )*}
    };
}

methods! { Number:
    square() Square, reciprocal() Reciprocal, sqrt() Sqrt, rsqrt() Rsqrt, round_bf16() RoundBf16,
    round_f32() RoundF32, fma(b, c) Fma,
    remainder(b) Remainder, fmod(b) Fmod, floor_divide(b) FloorDivide, positive_gate(b) PositiveGate, abs() Abs,
    sign() Sign, copysign(b) Copysign, floor() Floor, ceil() Ceil, trunc() Trunc, round() Round, minimum(b) Minimum,
    maximum(b) Maximum, clip(low, high) Clip, nextafter(b) Nextafter, exp() Exp, exp2() Exp2, expm1() Expm1, log() Log,
    log2() Log2, log10() Log10, log1p() Log1p, power(b) Power, sin() Sin, cos() Cos, tan() Tan, arcsin() Arcsin,
    arccos() Arccos, arctan() Arctan, arctan2(x) Arctan2, sinh() Sinh, cosh() Cosh, tanh() Tanh, arcsinh() Arcsinh,
    arccosh() Arccosh, arctanh() Arctanh, hypot(b) Hypot, cbrt() Cbrt, erf() Erf, erfc() Erfc, sigmoid() Sigmoid,
}

methods! { Number: conj() Conj, real() Real, imag() Imag, angle() Angle, }

methods! { Complex: complex(imag) Complex, }

methods! { Boolean:
    less(b) Less, less_equal(b) LessEqual, greater(b) Greater, greater_equal(b) GreaterEqual, equal(b) Equal,
    not_equal(b) NotEqual, isnan() IsNan, isinf() IsInf, isfinite() IsFinite, signbit() Signbit,
}

impl<'b> Boolean<'b> {
    /// [`Op::Where`]: `chosen` where this is true, else `otherwise`.
    #[track_caller]
    pub fn choose<T>(
        self,
        chosen: impl IntoExpression<'b, T>,
        otherwise: impl IntoExpression<'b, T>,
    ) -> Expression<'b, T> {
        let (chosen, otherwise) = (chosen.into_expression(self.builder), otherwise.into_expression(self.builder));
        self.builder.apply(Op::Where, &[self.cast(), chosen.cast(), otherwise.cast()]).cast()
    }

    /// This value for use in arithmetic. It is still a truth value there, as in NumPy: 0 or 1 beside a number, but the
    /// sum of two is their *or*. To count them, use [`astype`](Self::astype).
    pub fn as_number(self) -> Number<'b> {
        self.cast()
    }
}

/// Each line has the kind of expression, and the Rust types that may stand to the left of one.
macro_rules! operators {
    (left [$($literal:ty),*] $kind:ty, $trait:ident $method:ident) => {$(
        impl<'b> ops::$trait<Expression<'b, $kind>> for $literal {
            type Output = Expression<'b, $kind>;

            #[track_caller]
            fn $method(self, right: Self::Output) -> Self::Output {
                ops::$trait::$method(IntoExpression::<$kind>::into_expression(self, right.builder), right)
            }
        }
    )*};
    ($($kind:ty, $literals:tt: $($trait:ident $method:ident $op:ident),*;)*) => {$($(
        impl<'b, R: IntoExpression<'b, $kind>> ops::$trait<R> for Expression<'b, $kind> {
            type Output = Self;

            #[track_caller]
            fn $method(self, right: R) -> Self {
                self.builder.apply(Op::$op, &[self.cast(), right.into_expression(self.builder).cast()]).cast()
            }
        }

        operators!(left $literals $kind, $trait $method);
    )*)*};
}

// Rust's `%` takes the sign of the dividend and Python's that of the divisor, so both go by name. With a second integer
// type on the left, Rust could not infer the type of `2 * x`.
operators! {
    f64, [f64, i64]: Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide;
    f64, [i64]: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl LeftShift, Shr shr RightShift;
    bool, [bool]: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor;
}

/// `~` in text, which takes integers and truth values.
impl ops::Not for Number<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.apply(Op::Not, &[self])
    }
}

impl ops::Neg for Number<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.apply(Op::Negate, &[self])
    }
}

impl ops::Not for Boolean<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.apply(Op::Not, &[self.cast()]).cast()
    }
}
