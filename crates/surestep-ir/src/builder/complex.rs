//! Complex values in a builder.

use std::ops;

use num_complex::Complex64;

use super::{Boolean, Builder, Expression, IntoExpression, Number};
use crate::Op;
use crate::node::Literal;

/// A complex value in a [`Builder`]. `+ - * /` mix it with a [`Number`], an `f64` or a [`Complex64`].
///
/// ```
/// use surestep_ir::{Builder, Complex64};
///
/// let builder = Builder::new();
/// let wave = (Complex64::I * builder.read("phase")).exp();
/// builder.assign("y", (wave * builder.read_complex("z").conj()).real());
/// assert_eq!(builder.finish()?.to_string(), "y = real(exp(1j*phase)*conj(z))\n");
/// # Ok::<(), surestep_ir::ProgramError>(())
/// ```
pub type Complex<'b> = Expression<'b, Complex64>;

impl Builder {
    /// Like [`read`](Self::read), for a slot that holds complex numbers. An input is complex only if it is bound so.
    #[track_caller]
    pub fn read_complex(&self, name: &str) -> Complex<'_> {
        self.read(name).cast()
    }
}

impl<'b> IntoExpression<'b, Complex64> for Complex64 {
    fn into_expression(self, builder: &'b Builder) -> Complex<'b> {
        if self.re.to_bits() == 0 && self.im.is_sign_positive() && !self.im.is_nan() {
            return builder.constant(Literal::Imaginary(self.im.to_bits()));
        }
        builder.literal(self.re).complex(self.im)
    }
}

macro_rules! methods {
    ($($method:ident $op:ident $result:ident,)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`].")]
        #[track_caller]
        pub fn $method(self) -> $result<'b> {
            self.builder.apply(Op::$op, &[self.cast()]).cast()
        }
    )*};
}

impl<'b> Complex<'b> {
    /// The same complex value, for what takes a number of any type, such as a foreign function. It converts nothing.
    pub fn as_number(self) -> Number<'b> {
        self.cast()
    }

    methods! {
        conj Conj Complex, square Square Complex, reciprocal Reciprocal Complex, sqrt Sqrt Complex, exp Exp Complex,
        log Log Complex, real Real Number, imag Imag Number, abs Abs Number, angle Angle Number, isnan IsNan Boolean,
        isinf IsInf Boolean, isfinite IsFinite Boolean,
    }

    /// [`Op::Power`] with a whole exponent.
    #[track_caller]
    pub fn power(self, exponent: i32) -> Self {
        self.builder.combine(Op::Power, self, exponent)
    }

    /// [`Op::Equal`], with a real or a complex value.
    #[track_caller]
    pub fn equal<T>(self, other: impl IntoExpression<'b, T>) -> Boolean<'b> {
        self.builder.combine(Op::Equal, self, other)
    }

    /// [`Op::NotEqual`], with a real or a complex value.
    #[track_caller]
    pub fn not_equal<T>(self, other: impl IntoExpression<'b, T>) -> Boolean<'b> {
        self.builder.combine(Op::NotEqual, self, other)
    }
}

impl Builder {
    #[track_caller]
    fn combine<'b, L, R, T>(
        &'b self,
        op: Op,
        left: impl IntoExpression<'b, L>,
        right: impl IntoExpression<'b, R>,
    ) -> Expression<'b, T> {
        self.apply(op, &[left.into_expression(self).cast(), right.into_expression(self).cast()]).cast()
    }
}

/// Each pair of operand types ends with the position of the one that knows its builder.
macro_rules! operators {
    ($($left:ty, $right:ty, $owner:tt;)*) => {$(
        operators!($left, $right, $owner: Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
    )*};
    ($left:ty, $right:ty, $owner:tt: $($trait:ident $method:ident $op:ident),*) => {$(
        impl<'b> ops::$trait<$right> for $left {
            type Output = Complex<'b>;

            #[track_caller]
            fn $method(self, right: $right) -> Complex<'b> {
                (self, right).$owner.builder.combine(Op::$op, self, right)
            }
        }
    )*};
}

operators! {
    Complex<'b>, Complex<'b>, 0;
    Complex<'b>, Complex64, 0;
    Complex<'b>, Number<'b>, 0;
    Complex<'b>, f64, 0;
    Number<'b>, Complex<'b>, 0;
    Number<'b>, Complex64, 0;
    Complex64, Complex<'b>, 1;
    Complex64, Number<'b>, 1;
    f64, Complex<'b>, 1;
}

impl ops::Neg for Complex<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.apply(Op::Negate, &[self.cast()]).cast()
    }
}
