//! The bits of each function are part of the language. Their accuracy is measured in the workspace's `tests` crate.

use std::f32::consts::{FRAC_PI_2, PI};

use super::expand;
use crate::Op::{self, *};
use crate::primitive::word::{Engine, Mask, Word};
use crate::primitive::{Features, Primitive, Width};

#[rustfmt::skip]
const FUNCTIONS: &[Op] = &[
    RoundBf16, Remainder, Fmod, FloorDivide, Nextafter, Exp, Exp2, Expm1, Sigmoid, Log, Log2, Log10, Log1p, Power,
    LiteralPower, Sin, Cos, Tan, Arcsin, Arccos, Arctan, Arctan2, Sinh, Cosh, Tanh, Arcsinh, Arccosh, Arctanh, Hypot,
    Cbrt, Erf, Erfc,
];

/// Computes at once, by the methods that a back end with these features would get.
#[derive(Clone, Copy)]
struct Imitation(Features);

impl Engine for Imitation {
    type Value = u64;

    fn constant(self, _: Width, bits: u64) -> u64 {
        bits
    }

    fn apply(self, primitive: Primitive, width: Width, operands: [u64; 3]) -> u64 {
        assert!(self.0.has(primitive, width));
        primitive.evaluate_unguarded(width, operands)
    }

    fn rarely<const N: usize>(
        self,
        when: Mask<Self>,
        usual: [Word<Self>; N],
        special: impl FnOnce() -> [Word<Self>; N],
    ) -> [Word<Self>; N] {
        if when.value != 0 { special() } else { usual }
    }

    fn features(self) -> Features {
        self.0
    }

    fn known(self, value: u64) -> Option<u64> {
        Some(value)
    }
}

/// A hash of every function's results on seeded operands: any bits, small numbers, large ones, and halves.
fn fingerprint(width: Width, features: Features) -> u64 {
    let mut state = 1u64;
    let mut operand = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let fraction = (state as i64) as f64 / i64::MAX as f64;
        let bits = match state >> 20 & 7 {
            0 | 1 => state >> (64 - width.bits()),
            2 => width.float_bits(fraction * 800.0),
            3 => width.float_bits(fraction * 110.0),
            4 => width.float_bits((fraction * 20.0).round() / 2.0),
            5 => width.float_bits(fraction * 6.0),
            _ => width.float_bits(fraction),
        };
        Word::constant(Imitation(features), width, bits)
    };
    let mut hash = 0u64;
    for &op in FUNCTIONS {
        for _ in 0..4000 {
            let result = expand(op, [operand(), operand(), operand()]).value;
            let bits = if width.float(result).is_nan() { 0 } else { result };
            hash = (hash.rotate_left(5) ^ bits).wrapping_mul(0x517c_c1b7_2722_0a95);
        }
    }
    hash
}

#[track_caller]
fn assert_fingerprint(width: Width, expected: u64) {
    let everything = Features { optional: |_, _| true, ..Features::default() };
    assert_eq!([Features::default(), everything].map(|features| fingerprint(width, features)), [expected; 2]);
}

#[test]
fn float64_bits_stay_the_same_with_any_features() {
    assert_fingerprint(Width::Bits64, 858963906094590769);
}

#[test]
fn float32_bits_stay_the_same_with_any_features() {
    assert_fingerprint(Width::Bits32, 14024065957243501825);
}

#[test]
fn a_float32_sine_reaches_one_and_never_passes_it() {
    let single = |op: Op, x: f32| f64::from(expand(op, [Word::from(x); 3]));
    assert_eq!([single(Cos, 0.0), single(Cos, PI), single(Sin, FRAC_PI_2)], [1.0, -1.0, 1.0]);
    for step in -10_000..10_000 {
        let x = FRAC_PI_2 + step as f32 * f32::EPSILON;
        assert!(single(Sin, x) <= 1.0 && single(Cos, x + FRAC_PI_2) >= -1.0, "at {x}");
    }
}
