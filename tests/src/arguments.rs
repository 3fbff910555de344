//! Arguments that cover each function's range and its hard cases.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};

use rand::Rng;
use rand::rngs::SmallRng;
use surestep_pointwise::Op;

/// Special values, and the points where a function changes its method, overflows or underflows.
#[rustfmt::skip]
const LANDMARKS: &[f64] = &[
    0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 0.840947851345268, 1e-280, 1e-150, 3.725290298461914e-9, 0.25, 0.5, 0.55, FRAC_1_SQRT_2,
    FRAC_PI_4, 1.0, SQRT_2, FRAC_PI_2, 2.0, 3.0, PI, 4.0, 6.0, 10.0, 20.0, 26.5, 27.3, 40.0, 708.0, 709.782712893384,
    710.4758600739439, 745.1332191019411, 1000.0, 1022.0, 1024.0, 1074.0, 1075.0, 549755813888.0, 4503599627370496.0,
    9007199254740992.0, 1e17, 1e22, 1e150, 1e301, f64::MAX, f64::INFINITY, f64::NAN,
    // The binary64 number nearest to a multiple of π/2.
    5.319372648326541e255,
];

/// Every landmark and its neighbours, in both signs, and for two operands every pair of those.
pub(crate) fn hard_cases(op: Op) -> Vec<(f64, f64)> {
    let near = LANDMARKS.iter().flat_map(|&x| [x.next_down(), x, x.next_up()]);
    let values: Vec<_> = near.flat_map(|x| [x, -x]).collect();
    let seconds = if op.arity() == 2 { &values[..] } else { &[0.0] };
    values.iter().flat_map(|&a| seconds.iter().map(move |&b| (a, b))).collect()
}

pub(crate) fn random_case(op: Op, random: &mut SmallRng) -> (f64, f64) {
    let a = any_number(random);
    match (op, random.random_range(0..4)) {
        (Op::Power, 0) => (a, random.random_range(-60..60).into()),
        // Results across the whole range, also from bases whose logarithm is hardest.
        (Op::Power, 1) => (a.abs(), random.random_range(-746.0..710.0) / a.abs().ln()),
        (Op::Power, 2) => {
            let base: f64 = random.random_range(0.68..1.45);
            (base, random.random_range(-746.0..710.0) / base.ln())
        }
        (_, 0 | 1) if op.arity() == 2 => (a, a * random.random_range(-4.0..4.0)),
        (Op::Sin | Op::Cos | Op::Tan, 0) => ((a / FRAC_PI_2).round() * FRAC_PI_2, 0.0),
        (Op::Exp | Op::Expm1 | Op::Sinh | Op::Cosh, 0) => {
            (((a / LN_2).round() + random.random_range(0.48..0.52)) * LN_2, 0.0)
        }
        (Op::Log | Op::Log2 | Op::Log10 | Op::Rsqrt | Op::Arccosh, 0..3) => (a.abs(), 0.0),
        _ => (a, any_number(random)),
    }
}

fn any_number(random: &mut SmallRng) -> f64 {
    let magnitude = match random.random_range(0..10) {
        0 => f64::from_bits(random.random()),
        1 => random.random_range(-60.0..60.0_f64).exp2(),
        2 => {
            let closeness = random.random_range(-50.0..-1.0_f64).exp2() * random.random_range(-1.0..1.0);
            LANDMARKS[random.random_range(0..LANDMARKS.len())] * (1.0 + closeness)
        }
        3 => random.random_range(0.0..1100.0),
        4 => random.random_range(0.0..30.0),
        5 | 6 => random.random_range(0.0..4.0),
        _ => random.random_range(0.0..1.0),
    };
    if random.random() { magnitude } else { -magnitude }
}
