//! The worst errors of the complex operations, whose true values come from their textbook formulas in MPFR.

use fastrand::Rng;
use rug::Float;
use surestep_pointwise::{Interpreter, Plan, Program, Rules, Signature};

use crate::Worst;
use crate::arguments::within;
use crate::oracle::error_in_ulps;

/// Enough to hold the product of two binary64 numbers, with bits to spare when two such products cancel.
const PRECISION: u32 = 256;

type Complex = [Float; 2];

/// A complex expression in `z` and `w`, and its promised error.
pub struct ComplexBound {
    /// The program text.
    pub text: &'static str,
    /// In last places.
    pub ulps: f64,
    /// Whether the last place is that of the result's modulus, given `w`. If not, it is each part's own.
    of_modulus: fn([f64; 2]) -> bool,
    truth: fn(&Complex, &Complex) -> Complex,
}

/// The promises of the language's manual.
pub const COMPLEX_BOUNDS: &[ComplexBound] = &[
    ComplexBound { text: "z*w", ulps: 1.0, of_modulus: |_| true, truth: product },
    ComplexBound { text: "z/w", ulps: 5.0, of_modulus: is_near_an_axis, truth: quotient },
    ComplexBound { text: "sqrt(z)", ulps: 3.0, of_modulus: |_| false, truth: |z, _| sqrt(z) },
    ComplexBound { text: "exp(z)", ulps: 5.0, of_modulus: |_| false, truth: |z, _| exp(z) },
    ComplexBound { text: "log(z)", ulps: 5.0, of_modulus: |_| false, truth: |z, _| log(z) },
    ComplexBound { text: "z**7", ulps: 14.0, of_modulus: |_| true, truth: |z, _| power(z, 7) },
    ComplexBound {
        text: "z**-7",
        ulps: 35.0,
        of_modulus: |_| true,
        truth: |z, _| quotient(&power(z, 0), &power(z, 7)),
    },
];

fn is_near_an_axis(w: [f64; 2]) -> bool {
    let [c, d] = w.map(f64::abs);
    c.min(d) * 100f64.exp2() <= c.max(d)
}

fn product([a, b]: &Complex, [c, d]: &Complex) -> Complex {
    [a.clone() * c - b.clone() * d, a.clone() * d + b.clone() * c]
}

fn quotient(z: &Complex, [c, d]: &Complex) -> Complex {
    let norm = c.clone().square() + d.clone().square();
    product(z, &[c.clone(), -d.clone()]).map(|part| part / &norm)
}

fn power(z: &Complex, exponent: u32) -> Complex {
    (0..exponent).fold([1.0, 0.0].map(exactly), |power, _| product(&power, z))
}

fn sqrt([a, b]: &Complex) -> Complex {
    let larger = ((a.clone().hypot(b) + a.clone().abs()) / 2u8).sqrt();
    let smaller = if larger.is_zero() { exactly(0.0) } else { b.clone().abs() / &larger / 2u8 };
    if *a < 0 { [smaller, larger.copysign(b)] } else { [larger, smaller.copysign(b)] }
}

fn exp([a, b]: &Complex) -> Complex {
    // MPFR's own range ends too.
    let growth = a.clone().clamp(&-3000, &3000).exp();
    [b.clone().cos() * &growth, b.clone().sin() * &growth]
}

fn log([a, b]: &Complex) -> Complex {
    // Wide enough to add any two squares exactly.
    let [x, y] = [a, b].map(|part| Float::with_val(4400, part).square());
    [Float::with_val(PRECISION, (x + y).ln_ref()) / 2u8, b.clone().atan2(a)]
}

fn exactly(value: f64) -> Float {
    Float::with_val(PRECISION, value)
}

/// Parts of any size, of like size, near the unit circle, near an axis, and near the thresholds of `exp`.
fn random_value(random: &mut Rng) -> [f64; 2] {
    const EDGES: [f64; 8] = [0.0, 5e-324, f64::MIN_POSITIVE, 1.0, 709.0, 1454.0, 1e308, f64::MAX];
    let mut sized = |low: f64, high: f64| within(random, low..high).exp2().min(f64::MAX);
    let (any, other, near) = (sized(-1075.0, 1024.0), sized(-1075.0, 1024.0), sized(-120.0, 0.0));
    let angle = within(random, 0.0..1.6);
    let parts = match random.usize(0..8) {
        0 => [any, other],
        1 => [any * angle.cos(), any * angle.sin()],
        2 => [any, any * near],
        3 => [angle.cos(), angle.sin()],
        4 => [near.cos(), near.sin()],
        5 => [within(random, 600.0..1500.0), if random.bool() { any } else { angle }],
        6 => [EDGES[random.usize(0..8)], if random.bool() { any } else { EDGES[random.usize(0..8)] }],
        _ => [within(random, 0.0..4.0), within(random, 0.0..4.0)],
    };
    let [a, b] = parts.map(|part| if random.bool() { part } else { -part });
    if random.bool() { [a, b] } else { [b, a] }
}

impl ComplexBound {
    /// Tries `points` seeded random operands under the default policy. A wrong verdict is an infinite error.
    pub fn survey(&self, points: usize, seed: u64) -> Worst {
        let inputs = ["z.real", "z.imag", "w.real", "w.imag"].into_iter().fold(Signature::new(), Signature::scalar);
        let program = Program::parse(self.text).expect("the table holds valid text");
        let plan = Plan::admit(&program, inputs.output("result.real").output("result.imag"), Rules::default());
        let plan = plan.expect("the table holds complex expressions");
        let (mut interpreter, mut random) = (Interpreter::new(&plan), Rng::with_seed(seed));
        let mut worst = Worst::default();
        for _ in 0..points {
            let [z, w] = [(); 2].map(|()| random_value(&mut random));
            let passes = interpreter.evaluate(|port| Ok([z, w].as_flattened()[port.parameter]));
            let found = passes.then(|| interpreter.results().map(|(_, part)| part).collect());
            let ulps = error(found, (self.of_modulus)(w), &(self.truth)(&z.map(exactly), &w.map(exactly)));
            if ulps > worst.ulps {
                worst = Worst { ulps, at: if self.text.contains('w') { [z, w].concat() } else { z.to_vec() } };
            }
        }
        worst
    }
}

/// `found` is `None` if it was refused.
fn error(found: Option<Vec<f64>>, of_modulus: bool, truth: &Complex) -> f64 {
    let modulus = truth[0].clone().hypot(&truth[1]);
    let size = |part: &Float| if of_modulus { modulus.clone() } else { part.clone().abs() };
    let Some(found) = found else {
        let distance_to_overflow = |part| {
            let size = size(part);
            if size < f64::MAX { error_in_ulps(f64::INFINITY, &size) } else { 0.0 }
        };
        return truth.iter().map(distance_to_overflow).fold(f64::INFINITY, f64::min);
    };
    let error = |(found, part): (f64, &Float)| {
        let last_place = size(part).get_exp().map_or(-1074, |exponent| (exponent - 53).clamp(-1074, 971));
        let ulps = ((part.clone() - found) >> last_place).to_f64().abs();
        if ulps.is_nan() { f64::INFINITY } else { ulps }
    };
    found.into_iter().zip(truth).map(error).fold(0.0, f64::max)
}
