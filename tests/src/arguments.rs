//! Arguments that cover each function's range and its hard cases.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};
use std::ops::Range;

use fastrand::Rng;
use surestep_pointwise::Op;

use crate::Format;

/// Special values, and the points where a function changes its method, overflows or underflows.
#[rustfmt::skip]
const DOUBLE_LANDMARKS: &[f64] = &[
    0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 0.840947851345268, 1e-280, 1e-150, 3.725290298461914e-9, 0.25, 0.5, 0.55, FRAC_1_SQRT_2,
    FRAC_PI_4, 1.0, SQRT_2, FRAC_PI_2, 2.0, 3.0, PI, 4.0, 6.0, 10.0, 20.0, 26.5, 27.3, 40.0, 670.0, 708.0, 709.782712893384,
    710.4758600739439, 745.1332191019411, 1000.0, 1022.0, 1024.0, 1074.0, 1075.0, 549755813888.0, 4503599627370496.0,
    9007199254740992.0, 1e17, 1e22, 1e150, 1e301, f64::MAX, f64::INFINITY, f64::NAN,
    // The binary64 number nearest to a multiple of π/2.
    5.319372648326541e255,
];

/// The same for float32.
#[rustfmt::skip]
const SINGLE_LANDMARKS: &[f64] = &[
    0.0, 1e-45, 1e-40, f32::MIN_POSITIVE as f64, 8e-28, 8.9e-16, 0.000244140625, 0.1732868, 0.25, 0.5, 0.55, FRAC_1_SQRT_2,
    FRAC_PI_4, 1.0, SQRT_2, FRAC_PI_2, 2.0, 3.0, PI, 4.0, 8.3, 10.0, 10.05, 40.0, 71.0, 88.0, 88.72284, 89.41599, 103.97208,
    126.0, 128.0, 149.0, 150.0, 262144.0, 8388608.0, 16777216.0, 1.1529215e18, 1e22, 1.329228e36, f32::MAX as f64,
    f64::INFINITY, f64::NAN,
    // The binary32 numbers nearest to a multiple of π/2: among the small, and among all.
    252.89821, 7.729179e28,
];

/// The worst operands that surveys of ten million points have found in float64, and then the worst in float32
/// of the functions that come nearest to their bounds.
const WORST_FOUND: &[(Op, f64, f64)] = &[
    (Op::Remainder, 0.8409478513452678, -1.9999999999999998),
    (Op::Exp, 25.31240960008792, 0.0),
    (Op::Exp2, -1022.4012094323626, 0.0),
    (Op::Log, 2.6999818348627045, 0.0),
    (Op::Log2, 0.7030151115233041, 0.0),
    (Op::Power, 0.7078746949907961, 2050.4970661775283),
    (Op::LiteralPower, -1.2736207717126775e-8, 39.0),
    (Op::Expm1, -0.3469096366789071, 0.0),
    (Op::Log10, 0.6653858229937997, 0.0),
    (Op::Log1p, 0.49999999999996564, 0.0),
    (Op::Sin, -90420172911332.88, 0.0),
    (Op::Cos, -8.106236878630257, 0.0),
    (Op::Tan, 14.93894864122883, 0.0),
    (Op::Arcsin, -0.8483042232263773, 0.0),
    (Op::Arccos, 0.5573982320350883, 0.0),
    (Op::Arctan, 0.5500000000073731, 0.0),
    (Op::Arctan2, -965.4999082803212, 3826.4505924923265),
    (Op::Sinh, 0.34723022804586057, 0.0),
    (Op::Cosh, -18.369497911390354, 0.0),
    (Op::Tanh, -18.25687496976439, 0.0),
    (Op::Arcsinh, 1.1383923134720142, 0.0),
    (Op::Arccosh, 1.5215759486496232, 0.0),
    (Op::Arctanh, -0.23761000421227102, 0.0),
    (Op::Hypot, 6.217387351028098e-272, -6.11674827340475e-272),
    (Op::Cbrt, 549754916529.4699, 0.0),
    (Op::Rsqrt, 1.0023087227716838, 0.0),
    (Op::Erf, 0.05534443892070562, 0.0),
    (Op::Erfc, 1.4288834176701196e-8, 0.0),
    (Op::Sigmoid, -3.4394788426348972, 0.0),
    (Op::Cube, -0.7922672903216559, 0.0),
    (Op::FourthPower, 3.3616382759618935, 0.0),
    (Op::Exp, -70.354744, 0.0),
    (Op::Exp2, -126.4965, 0.0),
    (Op::Log, 1.5594472, 0.0),
    (Op::Log2, 1.4057904, 0.0),
    (Op::Sin, 868.58636, 0.0),
    (Op::Cos, 239521.33, 0.0),
    (Op::Tanh, 8.14448, 0.0),
    (Op::Erf, 0.22164546, 0.0),
];

fn landmarks(format: Format) -> &'static [f64] {
    format.pick(SINGLE_LANDMARKS, DOUBLE_LANDMARKS)
}

/// Every landmark and its neighbours, in both signs, and for two operands every pair of those. Then the worst found.
pub(crate) fn hard_cases(op: Op, format: Format) -> Vec<(f64, f64)> {
    let near = landmarks(format).iter().flat_map(|&x| format.around(x));
    let values: Vec<_> = near.flat_map(|x| [x, -x]).collect();
    let literals = (-128..=128).map(|halves| f64::from(halves) / 2.0).chain([-7.9, -0.3, 1e-300, 0.3, 2.4, 7.9]);
    let seconds = match op {
        Op::LiteralPower => literals.collect(),
        _ if op.arity() == 2 => values.clone(),
        _ => vec![0.0],
    };
    let found = WORST_FOUND.iter().filter(|found| found.0 == op).map(|&(_, a, b)| (a, b));
    values.iter().flat_map(|&a| seconds.iter().map(move |&b| (a, b))).chain(found).collect()
}

pub(crate) fn random_case(op: Op, format: Format, random: &mut Rng) -> (f64, f64) {
    let a = any_number(format, random);
    let logarithms = format.pick(-105.0..89.0, -746.0..710.0);
    match (op, random.u8(0..4)) {
        (Op::Power, 0) => (a, random.i8(-60..60).into()),
        // Results across the whole range, also from bases whose logarithm is hardest.
        (Op::Power, 1) => (a.abs(), within(random, logarithms) / a.abs().ln()),
        (Op::Power, 2) => {
            let base = within(random, 0.68..1.45);
            (base, within(random, logarithms) / base.ln())
        }
        (Op::LiteralPower, 0) => (a, f64::from(random.i16(-128..=128)) / 2.0),
        (Op::LiteralPower, 1) => (a, f64::from(random.i16(-12..=12)) / 2.0),
        (Op::LiteralPower, 2) => (a.abs(), within(random, -8.0..8.0)),
        (Op::LiteralPower, _) => (within(random, 0.68..1.45), within(random, 7.0..8.0).copysign(a)),
        (_, 0 | 1) if op.arity() == 2 => (a, a * within(random, -4.0..4.0)),
        (Op::Sin | Op::Cos | Op::Tan, 0) => ((a / FRAC_PI_2).round() * FRAC_PI_2, 0.0),
        (Op::Exp | Op::Expm1 | Op::Sinh | Op::Cosh, 0) => {
            (((a / LN_2).round() + within(random, 0.48..0.52)) * LN_2, 0.0)
        }
        (Op::Log | Op::Log2 | Op::Log10 | Op::Rsqrt | Op::Arccosh, 0..3) => (a.abs(), 0.0),
        _ => (a, any_number(format, random)),
    }
}

fn any_number(format: Format, random: &mut Rng) -> f64 {
    let magnitude = match random.u8(0..10) {
        0 => format.pick(f32::from_bits(random.u32(..)).into(), f64::from_bits(random.u64(..))),
        1 => within(random, -60.0..60.0).exp2(),
        2 => {
            let closeness = within(random, format.pick(-22.0, -50.0)..-1.0).exp2() * within(random, -1.0..1.0);
            landmarks(format)[random.usize(0..landmarks(format).len())] * (1.0 + closeness)
        }
        3 => within(random, 0.0..format.pick(160.0, 1100.0)),
        4 => within(random, 0.0..30.0),
        5 | 6 => within(random, 0.0..4.0),
        _ => within(random, 0.0..1.0),
    };
    format.round(if random.bool() { magnitude } else { -magnitude })
}

pub(crate) fn within(random: &mut Rng, range: Range<f64>) -> f64 {
    range.start + (range.end - range.start) * random.f64()
}
