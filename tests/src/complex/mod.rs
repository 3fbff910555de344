//! The worst errors of the complex operations.

mod truth;

use fastrand::Rng;
use rug::Float;
use surestep_pointwise::{Plan, Program, Rules, RunError, Signature};

use self::Unit::{EachPart, Modulus};
use self::truth::*;
use crate::arguments::within;
use crate::oracle::error_in_ulps;
use crate::{Format, Worst};

/// A complex expression in `z` and `w`, and its promised error.
pub struct ComplexBound {
    /// The program text.
    pub text: &'static str,
    /// In last places.
    pub ulps: f64,
    unit: Unit,
    truth: fn(&Complex, &Complex) -> Complex,
}

/// Whose last place an error is counted in.
#[derive(Clone, Copy)]
enum Unit {
    EachPart,
    Modulus,
    /// Each part's, unless `w` lies nearly on an axis.
    Quotient,
    /// The modulus's, times one more than the modulus of this exponent. Its rounding shows in its exponential.
    Exponential(fn(&Complex, &Complex) -> Complex),
}

const fn bound(text: &'static str, ulps: f64, unit: Unit, truth: fn(&Complex, &Complex) -> Complex) -> ComplexBound {
    ComplexBound { text, ulps, unit, truth }
}

/// The promises of the language's manual.
pub const COMPLEX_BOUNDS: &[ComplexBound] = &[
    bound("z*w", 1.0, Modulus, product),
    bound("z/w", 5.0, Unit::Quotient, quotient),
    bound("sqrt(z)", 3.0, EachPart, |z, _| sqrt(z)),
    bound("sign(z)", 3.0, EachPart, |z, _| sign(z)),
    bound("exp(z)", 5.0, EachPart, |z, _| exp(z)),
    bound("log(z)", 5.0, EachPart, |z, _| log(z)),
    bound("sin(z)", 6.0, EachPart, |z, _| turned(sinh, z)),
    bound("cos(z)", 6.0, EachPart, |z, _| cos(z)),
    bound("sinh(z)", 6.0, EachPart, |z, _| sinh(z)),
    bound("cosh(z)", 6.0, EachPart, |z, _| cosh(z)),
    bound("log2(z)", 6.0, EachPart, |z, _| log_to_base(z, 2.0)),
    bound("log10(z)", 6.0, EachPart, |z, _| log_to_base(z, 10.0)),
    bound("arctan(z)", 6.0, EachPart, |z, _| turned(arctanh, z)),
    bound("arctanh(z)", 6.0, EachPart, |z, _| arctanh(z)),
    bound("tan(z)", 10.0, EachPart, |z, _| turned(tanh, z)),
    bound("tanh(z)", 10.0, EachPart, |z, _| tanh(z)),
    bound("arcsin(z)", 10.0, EachPart, |z, _| turned(arcsinh, z)),
    bound("arccos(z)", 10.0, EachPart, |z, _| arccos(z)),
    bound("arcsinh(z)", 10.0, EachPart, |z, _| arcsinh(z)),
    bound("arccosh(z)", 10.0, EachPart, |z, _| arccosh(z)),
    bound("expm1(z)", 6.0, Modulus, |z, _| expm1(z)),
    bound("log1p(z)", 6.0, Modulus, |z, _| log1p(z)),
    bound("z**7", 14.0, Modulus, |z, _| whole_power(z, 7)),
    bound("z**-7", 35.0, Modulus, |z, _| quotient(&whole_power(z, 0), &whole_power(z, 7))),
    bound("exp2(z)", 6.0, Unit::Exponential(|[_, b], _| [exactly(0.0), b.clone()]), |z, _| exp2(z)),
    bound("z**w", 6.0, Unit::Exponential(|z, w| product(w, &log(z))), power),
];

/// Parts of any size, of like size, near the unit circle, near an axis, and near the thresholds of `exp`.
fn random_value(format: Format, random: &mut Rng) -> [f64; 2] {
    let edges = format.pick(
        [0.0, 1e-45, f32::MIN_POSITIVE.into(), 1.0, 88.0, 191.0, 3e38, f32::MAX.into()],
        [0.0, 5e-324, f64::MIN_POSITIVE, 1.0, 709.0, 1454.0, 1e308, f64::MAX],
    );
    let (least, overflow) = (format.least_exponent() - 1, format.overflow_exponent());
    let mut sized = |low: i32, high: i32| within(random, low.into()..high.into()).exp2().min(format.greatest());
    let (any, other, near) = (sized(least, overflow), sized(least, overflow), sized(format.pick(-50, -120), 0));
    let angle = within(random, 0.0..1.6);
    let parts = match random.usize(0..9) {
        0 => [any, other],
        1 => [any * angle.cos(), any * angle.sin()],
        2 => [any, any * near],
        3 => [angle.cos(), angle.sin()],
        4 => [near.cos(), near.sin()],
        5 => [within(random, format.pick(70.0..200.0, 600.0..1500.0)), if random.bool() { any } else { angle }],
        6 => [edges[random.usize(0..8)], if random.bool() { any } else { edges[random.usize(0..8)] }],
        7 => [near * angle.cos(), near * angle.sin()],
        _ => [within(random, 0.0..4.0), within(random, 0.0..4.0)],
    };
    let [a, b] = parts.map(|part| format.round(if random.bool() { part } else { -part }));
    if random.bool() { [a, b] } else { [b, a] }
}

impl ComplexBound {
    /// Tries `points` seeded random operands under the default policy. A wrong verdict is an infinite error.
    pub fn survey(&self, format: Format, points: usize, seed: u64) -> Worst {
        let plan = self.plan(format);
        let (mut random, mut worst) = (Rng::with_seed(seed), Worst::default());
        for _ in 0..points {
            let [z, w] = [(); 2].map(|()| random_value(format, &mut random));
            let (mut re, mut im) = ([0.0], [0.0]);
            let mut arguments =
                [z[0].into(), z[1].into(), w[0].into(), w[1].into(), (&mut re).into(), (&mut im).into()];
            let found = match plan.interpret(&mut arguments) {
                Ok(()) => Some([re[0], im[0]]),
                Err(RunError::Refused(_)) => None,
                Err(error) => panic!("{error}"),
            };
            let ulps = self.error(format, found, &z.map(exactly), &w.map(exactly));
            if ulps > worst.ulps {
                worst = Worst { ulps, at: if self.text.contains('w') { [z, w].concat() } else { z.to_vec() } };
            }
        }
        worst
    }

    fn plan(&self, format: Format) -> Plan {
        let (float, text) = (format.name(), self.text);
        let operands = format!("z = complex({float}(a), {float}(b)); w = complex({float}(c), {float}(d))");
        let program = Program::parse(&format!("{operands}; y = {text}; re = y.real; im = y.imag"));
        let signature = ["a", "b", "c", "d"].into_iter().fold(Signature::new(), Signature::scalar);
        let plan = Plan::admit(
            &program.expect("the table holds valid text"),
            signature.output("re").output("im"),
            Rules::default(),
        );
        plan.expect("the table holds complex expressions")
    }

    /// `found` is `None` if it was refused.
    fn error(&self, format: Format, found: Option<[f64; 2]>, z: &Complex, w: &Complex) -> f64 {
        let truth = (self.truth)(z, w);
        let [c, d] = w.each_ref().map(|part| part.to_f64().abs());
        let (of_modulus, allowance) = match self.unit {
            EachPart => (false, 1.0),
            Modulus => (true, 1.0),
            Unit::Quotient => (c.min(d) * 100f64.exp2() <= c.max(d), 1.0),
            Unit::Exponential(exponent) => (true, 1.0 + modulus(&exponent(z, w)).to_f64().clamp(0.0, f64::MAX)),
        };
        let size = |part: &Float| if of_modulus { modulus(&truth) } else { part.clone().abs() };
        let Some(found) = found else {
            let distance_to_overflow = |part| {
                let size = size(part);
                if size < format.greatest() { error_in_ulps(format, f64::INFINITY, &size) } else { 0.0 }
            };
            return truth.iter().map(distance_to_overflow).fold(f64::INFINITY, f64::min) / allowance;
        };
        let error = |(found, part): (f64, &Float)| {
            let ulps = ((part.clone() - found) >> format.last_place(&size(part))).to_f64().abs();
            if ulps.is_nan() { f64::INFINITY } else { ulps }
        };
        let ulps = found.into_iter().zip(&truth).map(error).fold(0.0, f64::max);
        // At a pole the allowance means nothing, and the value is exact or refused.
        if allowance.is_nan() { ulps } else { ulps / allowance }
    }
}
