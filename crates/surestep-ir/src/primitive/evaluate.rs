//! The result of each primitive, which defines it.

use half::f16;
use surestep_float::{ceil, floor, mul_add, round_ties_even, trunc, with_default_mode};

use super::word::{Direct, Word, power_of_two};
use super::{Predicate, Primitive, Relation, Rounding, Sign, Width};

impl Primitive {
    /// Its result on lanes of this width, which have zeros above them. A mask has all of its lane's bits or none, and
    /// operands past the arity are ignored.
    #[inline]
    pub fn evaluate(self, width: Width, operands: [u64; 3]) -> u64 {
        with_default_mode(|| self.evaluate_unguarded(width, operands))
    }

    /// The same, for a caller that has set the default floating-point mode.
    #[inline(always)]
    pub fn evaluate_unguarded(self, width: Width, [a, b, c]: [u64; 3]) -> u64 {
        use Primitive::*;
        // Binary64 has over twice the digits of binary32, so rounding twice is harmless for `+ - * /` and roots.
        let [x, y, z] = [width.float(a), width.float(b), width.float(c)];
        let float = |number: f64| width.float_bits(number);
        let integer = |sign: Sign, lane: u64| width.integer(sign, lane);
        let wrap = |number: i128| number as u64 & width.ones();
        let saturate = |sign: Sign, number: i128| wrap(number.clamp(width.limits(sign).0, width.limits(sign).1));
        let mask = |set: bool| if set { width.ones() } else { 0 };
        let pick = |first: bool| if first { a } else { b };
        match self {
            Add => float(x + y),
            Subtract => float(x - y),
            Multiply => float(x * y),
            Divide => float(x / y),
            Sqrt => float(x.sqrt()),
            MultiplyAdd => fused(width, x, y, z),
            MultiplySubtract => fused(width, x, y, -z),
            NegatedMultiplyAdd => fused(width, -x, y, z),
            Lesser => pick(x < y),
            Greater => pick(x > y),
            Round(Rounding::Nearest) => float(round_ties_even(x)),
            Round(Rounding::Down) => float(floor(x)),
            Round(Rounding::Up) => float(ceil(x)),
            Round(Rounding::TowardZero) => float(trunc(x)),
            Scale => float(scale(width, x, y)),
            And | Both => a & b,
            Or | Either => a | b,
            Xor => a ^ b,
            Not => a ^ width.ones(),
            Blend | Select => a & b | !a & c,
            XorAnd => a ^ (b & c),
            IntegerAdd => a.wrapping_add(b) & width.ones(),
            IntegerSubtract => a.wrapping_sub(b) & width.ones(),
            IntegerMultiply => a.wrapping_mul(b) & width.ones(),
            MultiplyHigh(sign) => wrap(integer(sign, a).wrapping_mul(integer(sign, b)) >> width.bits()),
            MultiplyLowHalves => u64::from(a as u32) * u64::from(b as u32),
            SaturatingAdd(sign) => saturate(sign, integer(sign, a) + integer(sign, b)),
            SaturatingSubtract(sign) => saturate(sign, integer(sign, a) - integer(sign, b)),
            IntegerLesser(sign) => pick(integer(sign, a) < integer(sign, b)),
            IntegerGreater(sign) => pick(integer(sign, a) > integer(sign, b)),
            ShiftLeft(count) => a.wrapping_shl(count.into()) & width.ones(),
            ShiftRight(count) => a.wrapping_shr(count.into()),
            ShiftRightSigned(count) => wrap(integer(Sign::Signed, a) >> count),
            ShiftLeftBy => a.unbounded_shl(b.min(64) as u32) & width.ones(),
            ShiftRightBy(sign) => wrap(integer(sign, a) >> b.min(64)),
            Widen(sign, to) => integer(sign, a) as u64 & to.ones(),
            Narrow(to) => a & to.ones(),
            ResizeMask(to) => u64::from(a != 0) * to.ones(),
            WidenFloat if width == Width::Bits16 => f16::from_bits(a as u16).to_f32().to_bits().into(),
            WidenFloat => x.to_bits(),
            NarrowFloat if width == Width::Bits32 => f16::from_f32(f32::from_bits(a as u32)).to_bits().into(),
            NarrowFloat => Width::Bits32.float_bits(x),
            ToFloat => float(integer(Sign::Signed, a) as i64 as f64),
            ToInteger => x as i64 as u64 & width.ones(),
            Compare(predicate) => mask(predicate.holds(x, y)),
            IntegerCompare(sign, predicate) => mask(predicate.holds(integer(sign, a), integer(sign, b))),
            TestBit => mask(a & b != 0),
            NonFinite => mask(!x.is_finite()),
        }
    }
}

impl Predicate {
    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        self.negated
            != match self.relation {
                Relation::Less => a < b,
                Relation::LessEqual => a <= b,
                Relation::Equal => a == b,
            }
    }
}

#[inline(always)]
fn fused(width: Width, x: f64, y: f64, z: f64) -> u64 {
    if width == Width::Bits64 {
        return mul_add(x, y, z).to_bits();
    }
    // The product is exact. An inexact sum is moved to the neighbour with an odd last bit, which is never a tie.
    let (product, sum) = (x * y, x * y + z);
    let part = sum - product;
    let error = (product - (sum - part)) + (z - part);
    let odd = match (sum.is_finite() && error != 0.0 && sum.to_bits() & 1 == 0, error > 0.0) {
        (false, _) => sum,
        (true, true) => sum.next_up(),
        (true, false) => sum.next_down(),
    };
    width.float_bits(odd)
}

/// Kept out of line, since the expansion that it calls inlines [`Primitive::evaluate`].
#[inline(never)]
fn scale(width: Width, value: f64, power: f64) -> f64 {
    match width {
        Width::Bits64 => Word::<Direct>::from(value).scale(Word::from(power)).into(),
        _ if power.is_nan() => power,
        _ => value * power_of_two(power.clamp(-400.0, 400.0) as i32),
    }
}
