//! The interpreter's integers and casts, against Rust's own.

use surestep_pointwise::arbitrary::REAL;
use surestep_pointwise::{Function, Op, Operation, Scalar, Storage, Tracked, bf16, f16};

use crate::operations::samples;

fn evaluate(function: impl Into<Function>, a: Scalar, b: Scalar) -> (Scalar, bool) {
    let result = Operation::new(function, a.storage).evaluate([a, b, a].map(Tracked::of));
    (result.value, result.is_tainted)
}

macro_rules! integer_tests {
    ($($integer:ident)*) => {$(
        #[test]
        #[allow(unused_comparisons, clippy::absurd_extreme_comparisons, reason = "the types with no sign share this")]
        fn $integer() {
            let values = samples(Scalar::from(0 as $integer).storage);
            for (&x, &y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
                let (a, b) = (x.bits as $integer, y.bits as $integer);
                let check = |op: Op, (value, is_tainted): ($integer, bool)| {
                    assert_eq!(evaluate(op, x, y), (value.into(), is_tainted), "{op}({a}, {b})");
                };
                check(Op::Add, a.overflowing_add(b));
                check(Op::Subtract, a.overflowing_sub(b));
                check(Op::Multiply, a.overflowing_mul(b));
                check(Op::Negate, a.overflowing_neg());
                check(Op::Abs, if a < 0 { a.overflowing_neg() } else { (a, false) });
                let count = u32::try_from(b).unwrap_or(u32::MAX);
                check(Op::LeftShift, (a.unbounded_shl(count), false));
                check(Op::RightShift, (a.unbounded_shr(count), false));
                if count < u32::MAX {
                    check(Op::Power, a.overflowing_pow(count));
                }
                if b == 0 {
                    [Op::FloorDivide, Op::Remainder, Op::Fmod].into_iter().for_each(|op| check(op, (0, true)));
                    continue;
                }
                let ((quotient, overflows), rest) = (a.overflowing_div(b), a.wrapping_rem(b));
                let is_floored = rest != 0 && (rest < 0) != (b < 0);
                check(Op::Fmod, (rest, false));
                check(Op::Remainder, (if is_floored { rest + b } else { rest }, false));
                check(Op::FloorDivide, (quotient - $integer::from(is_floored), overflows));
            }
            for x in values {
                let a = x.bits as $integer;
                assert_eq!(evaluate(Function::Cast(Storage::F32), x, x).0, (a as f32).into());
                assert_eq!(evaluate(Function::Cast(Storage::F64), x, x).0, (a as f64).into());
                assert_eq!(evaluate(Function::Cast(Storage::I16), x, x), ((a as i16).into(), false));
                assert_eq!(evaluate(Function::Cast(Storage::U64), x, x), ((a as u64).into(), false));
            }
            for x in [Storage::F64, Storage::F32, Storage::F16].into_iter().flat_map(samples) {
                let (number, integer) = (x.to_f64(), x.to_f64() as $integer);
                let fits = number.is_finite() && number as i128 == i128::from(integer);
                let cast = Function::Cast(Scalar::from(integer).storage);
                assert_eq!(evaluate(cast, x, x), (integer.into(), !fits), "{number}");
            }
        }
    )*};
}

integer_tests!(i8 u8 i16 u16 i32 u32 i64 u64);

/// Values just past a tie of the short type, which a first rounding would move onto it.
fn near_ties() -> [(Scalar, Scalar); 6] {
    [
        ((1.0 + 2f64.powi(-11) + 2f64.powi(-40)).into(), f16::from_bits(0x3c01).into()),
        ((-1.0 - 2f64.powi(-8) - 2f64.powi(-40)).into(), bf16::from_bits(0xbf81).into()),
        ((2f64.powi(-25) + 2f64.powi(-70)).into(), f16::from_bits(1).into()),
        (((1_i64 << 62) + (1 << 38) + 1).into(), 2f32.powi(62).next_up().into()),
        (((1_u64 << 63) + (1 << 55) + 1).into(), bf16::from_bits(0x5f01).into()),
        ((-(1_i32 << 30) - (1 << 22) - 1).into(), bf16::from_bits(0xce81).into()),
    ]
}

#[test]
fn a_cast_rounds_once() {
    use crate::machine::{Element, Machine};
    use crate::{FEATURES, apply, load, publish};

    for (from, to) in near_ties() {
        assert_eq!(from.cast(to.storage), to, "{from}");
        let formula = publish(Default::default(), |formula| {
            let term = load(formula, 0, from.storage);
            apply(formula, Function::Cast(to.storage), &[term])
        });
        for features in FEATURES {
            Machine::new(formula.clone(), features).check(&Element { loads: vec![from], scalars: vec![] });
        }
    }
}

#[test]
fn a_scalar_comes_back_from_memory() {
    for value in REAL.iter().copied().flat_map(samples) {
        let mut bytes = vec![0; value.storage.width()];
        value.write(&mut bytes, Default::default());
        assert_eq!(Scalar::read(value.storage, &bytes, Default::default()), value);
    }
}
