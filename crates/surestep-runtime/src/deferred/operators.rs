//! Rust's operators on deferred arrays. They have Python's meaning, so `%` takes the sign of its divisor.

use std::ops;

use surestep_ir::Op;

use super::recorder::Function;
use super::{Deferred, IntoOperand};

macro_rules! binary {
    ($($operator:ident $method:ident $in_place:ident $in_place_method:ident $op:ident,)*) => {$(
        binary!(@left $operator $method $op: Deferred<'t>, &Deferred<'t>);
        binary!(@right $operator $method $op: f64, i64);

        impl<T: IntoOperand> ops::$in_place<T> for Deferred<'_> {
            #[inline]
            #[track_caller]
            fn $in_place_method(&mut self, other: T) {
                self.update(Op::$op, other);
            }
        }
    )*};
    (@left $operator:ident $method:ident $op:ident: $($array:ty),*) => {$(
        impl<'t, T: IntoOperand> ops::$operator<T> for $array {
            type Output = Deferred<'t>;

            #[inline]
            #[track_caller]
            fn $method(self, other: T) -> Deferred<'t> {
                self.then(Function::Operator(Op::$op), &[self.operand(), other.operand()])
            }
        }
    )*};
    // With more types on the left, Rust could not tell which one a literal has.
    (@right $operator:ident $method:ident $op:ident: $($number:ty),*) => {$(
        impl<'t> ops::$operator<&Deferred<'t>> for $number {
            type Output = Deferred<'t>;

            #[inline]
            #[track_caller]
            fn $method(self, array: &Deferred<'t>) -> Deferred<'t> {
                array.then(Function::Operator(Op::$op), &[self.operand(), array.operand()])
            }
        }

        impl<'t> ops::$operator<Deferred<'t>> for $number {
            type Output = Deferred<'t>;

            #[inline]
            #[track_caller]
            fn $method(self, array: Deferred<'t>) -> Deferred<'t> {
                ops::$operator::$method(self, &array)
            }
        }
    )*};
}

binary! {
    Add add AddAssign add_assign Add,
    Sub sub SubAssign sub_assign Subtract,
    Mul mul MulAssign mul_assign Multiply,
    Div div DivAssign div_assign Divide,
    Rem rem RemAssign rem_assign Remainder,
    BitAnd bitand BitAndAssign bitand_assign And,
    BitOr bitor BitOrAssign bitor_assign Or,
    BitXor bitxor BitXorAssign bitxor_assign Xor,
    Shl shl ShlAssign shl_assign LeftShift,
    Shr shr ShrAssign shr_assign RightShift,
}

macro_rules! unary {
    ($($operator:ident $method:ident $op:ident: $array:ty,)*) => {$(
        impl<'t> ops::$operator for $array {
            type Output = Deferred<'t>;

            #[inline]
            #[track_caller]
            fn $method(self) -> Deferred<'t> {
                self.then(Function::Operator(Op::$op), &[self.operand()])
            }
        }
    )*};
}

unary! {
    Neg neg Negate: Deferred<'t>,
    Neg neg Negate: &Deferred<'t>,
    Not not Not: Deferred<'t>,
    Not not Not: &Deferred<'t>,
}
