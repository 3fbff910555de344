//! The search for a function's worst error.

use fastrand::Rng;
use surestep_ir::{Op, Operation, Scalar};

use crate::Format;
use crate::arguments::{hard_cases, random_case};
use crate::oracle::{error_in_ulps, true_value};

/// The promised error in last places of either format, and the operations that it covers.
#[rustfmt::skip]
pub const BOUNDS: &[(f64, &[Op])] = &[
    (0.5, &[Op::Fmod, Op::Remainder]),
    (1.0, &[Op::Exp, Op::Exp2, Op::Log, Op::Log2, Op::Power, Op::LiteralPower]),
    (2.0, &[
        Op::Expm1, Op::Log10, Op::Log1p, Op::Sin, Op::Cos, Op::Tan, Op::Arcsin, Op::Arccos, Op::Arctan, Op::Arctan2,
        Op::Sinh, Op::Cosh, Op::Tanh, Op::Arcsinh, Op::Arccosh, Op::Arctanh, Op::Hypot, Op::Cbrt, Op::Rsqrt, Op::Erf,
        Op::Erfc, Op::Sigmoid,
    ]),
    (3.0, &[Op::Cube, Op::FourthPower]),
];

/// The largest error found, and where.
#[derive(Clone, Debug, Default)]
pub struct Worst {
    /// In last places of the true value.
    pub ulps: f64,
    /// The operands.
    pub at: Vec<f64>,
}

/// Tries the hard cases and `points` seeded random ones.
pub fn survey(op: Op, format: Format, points: usize, seed: u64) -> Worst {
    let mut random = Rng::with_seed(seed);
    let mut worst = Worst::default();
    for (a, b) in hard_cases(op, format).into_iter().chain((0..points).map(|_| random_case(op, format, &mut random))) {
        let operands = [a, b, 0.0].map(|operand| Scalar::from_f64(format.storage(), operand));
        let [a, b, _] = operands.map(Scalar::to_f64);
        let found = Operation::new(op, format.storage()).value(operands).to_f64();
        let ulps = error_in_ulps(format, found, &true_value(op, a, b));
        if ulps > worst.ulps {
            worst = Worst { ulps, at: [a, b][..op.arity()].to_vec() };
        }
    }
    worst
}
