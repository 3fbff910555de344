//! True values of the complex functions, from their textbook formulas in MPFR.

use rug::Float;
use rug::float::Constant;

/// Enough to hold the product of two binary64 numbers, with bits to spare when two such products cancel.
const PRECISION: u32 = 256;
/// Enough to add 1 and any two squares exactly.
const WIDE: u32 = 4400;
/// MPFR's own range ends too. An exponential is cut off here, far past that of binary64.
const REACH: i32 = 3000;

pub(super) type Complex = [Float; 2];

pub(super) fn exactly(value: f64) -> Float {
    Float::with_val(PRECISION, value)
}

fn widened(z: &Complex) -> Complex {
    z.each_ref().map(|part| Float::with_val(WIDE, part))
}

pub(super) fn modulus([a, b]: &Complex) -> Float {
    a.clone().hypot(b)
}

pub(super) fn product([a, b]: &Complex, [c, d]: &Complex) -> Complex {
    [a.clone() * c - b.clone() * d, a.clone() * d + b.clone() * c]
}

pub(super) fn quotient(z: &Complex, [c, d]: &Complex) -> Complex {
    let norm = c.clone().square() + d.clone().square();
    product(z, &[c.clone(), -d.clone()]).map(|part| part / &norm)
}

pub(super) fn whole_power(z: &Complex, exponent: u32) -> Complex {
    (0..exponent).fold([1.0, 0.0].map(exactly), |power, _| product(&power, z))
}

pub(super) fn power(z: &Complex, w: &Complex) -> Complex {
    match (modulus(z).is_zero(), modulus(w).is_zero()) {
        (_, true) => [1.0, 0.0].map(exactly),
        (true, _) => [if w[0] > 0 { 0.0 } else { f64::NAN }; 2].map(exactly),
        _ => exp(&product(w, &log(z))),
    }
}

pub(super) fn sign(z: &Complex) -> Complex {
    let modulus = modulus(z);
    z.clone().map(|part| if modulus.is_zero() { part } else { part / &modulus })
}

pub(super) fn sqrt(z @ [a, b]: &Complex) -> Complex {
    let larger = ((modulus(z) + a.clone().abs()) / 2u8).sqrt();
    let smaller = if larger.is_zero() { larger.clone() } else { b.clone().abs() / &larger / 2u8 };
    if *a < 0 { [smaller, larger.copysign(b)] } else { [larger, smaller.copysign(b)] }
}

pub(super) fn exp([a, b]: &Complex) -> Complex {
    let growth = a.clone().clamp(&-REACH, &REACH).exp();
    [b.clone().cos() * &growth, b.clone().sin() * &growth]
}

pub(super) fn exp2(z: &Complex) -> Complex {
    exp(&z.clone().map(|part| part * Float::with_val(PRECISION, Constant::Log2)))
}

pub(super) fn expm1(z: &Complex) -> Complex {
    let [a, b] = exp(&z.each_ref().map(|part| Float::with_val(1300, part)));
    [a - 1u8, b]
}

pub(super) fn log(z @ [a, b]: &Complex) -> Complex {
    let [x, y] = widened(z).map(Float::square);
    [Float::with_val(PRECISION, (x + y).ln_ref()) / 2u8, Float::with_val(PRECISION, b.atan2_ref(a))]
}

pub(super) fn log_to_base(z: &Complex, base: f64) -> Complex {
    log(z).map(|part| part / exactly(base).ln())
}

pub(super) fn log1p(z: &Complex) -> Complex {
    let [a, b] = widened(z);
    log(&[a + 1u8, b])
}

/// `-i f(iz)`, which makes a circular function of an odd hyperbolic one.
pub(super) fn turned(function: fn(&Complex) -> Complex, [a, b]: &Complex) -> Complex {
    let [c, d] = function(&[-b.clone(), a.clone()]);
    [d, -c]
}

pub(super) fn sinh([a, b]: &Complex) -> Complex {
    let a = a.clone().clamp(&-REACH, &REACH);
    [a.clone().sinh() * b.clone().cos(), a.cosh() * b.clone().sin()]
}

pub(super) fn cosh([a, b]: &Complex) -> Complex {
    let a = a.clone().clamp(&-REACH, &REACH);
    [a.clone().cosh() * b.clone().cos(), a.sinh() * b.clone().sin()]
}

pub(super) fn cos([a, b]: &Complex) -> Complex {
    cosh(&[-b.clone(), a.clone()])
}

pub(super) fn tanh([a, b]: &Complex) -> Complex {
    let [a, b] = [a.clone().clamp(&-REACH, &REACH) * 2u8, b.clone() * 2u8];
    let denominator = a.clone().cosh() + b.clone().cos();
    [a.sinh() / &denominator, b.sin() / &denominator]
}

/// For an odd function that is real on the real axis. The first quadrant decides it, and the signs of zeros the cuts.
fn from_first_quadrant(z @ [a, b]: &Complex, function: fn(Complex) -> Complex) -> Complex {
    let [c, d] = function(widened(z).map(Float::abs));
    [c.copysign(a), d.copysign(b)]
}

pub(super) fn arcsinh(z: &Complex) -> Complex {
    from_first_quadrant(z, |z| {
        let [c, d] = product(&z, &z);
        let [c, d] = sqrt(&[c + 1u8, d]);
        log(&[c + &z[0], d + &z[1]])
    })
}

pub(super) fn arccosh(z: &Complex) -> Complex {
    let [a, b] = widened(z);
    let [c, d] = product(&sqrt(&[a.clone() + 1u8, b.clone()]), &sqrt(&[a.clone() - 1u8, b.clone()]));
    log(&[a + c, b + d])
}

pub(super) fn arccos(z: &Complex) -> Complex {
    let [c, d] = arccosh(z);
    [d.abs(), -c.copysign(&z[1])]
}

pub(super) fn arctanh(z: &Complex) -> Complex {
    from_first_quadrant(z, |[a, b]| {
        let [above, below] = [a.clone() + 1u8, 1u8 - a.clone()].map(|side| side.square() + b.clone().square());
        let run = 1u8 - a.square() - b.clone().square();
        [
            Float::with_val(PRECISION, (above / below).ln_ref()) / 4u8,
            Float::with_val(PRECISION, (b * 2u8).atan2_ref(&run)) / 2u8,
        ]
    })
}
