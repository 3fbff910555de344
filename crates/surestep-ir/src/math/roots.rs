//! `hypot` and `cbrt`.

use super::coefficients::{INVERSE_CBRT, INVERSE_CBRT_OF_TWOS};
use super::format::{PerFormat, ROUNDER, powers_of_two};
use super::logarithm::{Split, is_unusual};
use super::polynomial;
use crate::primitive::word::{Engine, Word};

/// Keeps half of a number's digits.
const UPPER_HALF: PerFormat<u64> = PerFormat { single: u64::MAX << 12, double: u64::MAX << 27 };
/// `((1 - error)^(-2/3) - 1) / error`.
const SERIES: PerFormat<&[f64]> =
    PerFormat { single: &[2.0 / 3.0, 5.0 / 9.0], double: &[2.0 / 3.0, 5.0 / 9.0, 40.0 / 81.0] };

pub(super) fn hypot<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    let (a, b) = (x.abs(), y.abs());
    // In order, so that the result is symmetric. A NaN on either side stays in one of them.
    let (small, large) = (a.at_most(b), b.at_least(a));
    let length = |small: Word<E>, large: Word<E>| large.mul_add(large, small * small).sqrt();
    let size = small.at_least(large);
    let (tiny, huge) = (size.less(powers_of_two(-50, -480)), !(a + b).less(powers_of_two(60, 500)));
    length(small, large).unless(tiny & size.greater(0.0) | huge, || {
        let (up, down) = (powers_of_two(100, 600), powers_of_two(-100, -600));
        let factor = tiny.select(up, down);
        let finite = length(small * factor, large * factor) * tiny.select(down, up);
        (a.equal(f64::INFINITY) | b.equal(f64::INFINITY)).select(f64::INFINITY, finite)
    })
}

pub(super) fn cbrt<E: Engine>(x: Word<E>) -> Word<E> {
    let unusual = is_unusual(x.abs());
    let Split { k, m, .. } = Split::new(x.abs(), unusual);
    let thirds = k.mul_add(1.0 / 3.0, ROUNDER);
    let twos = k.minus_product(thirds - ROUNDER, 3.0);
    let cube = m.integer_add((twos + ROUNDER).shifted_to_exponent());
    // An inverse root cut short so that its square is exact. Then exact cubes give exact roots.
    let inverse = (polynomial(m, INVERSE_CBRT.of(x)) * polynomial(twos, &INVERSE_CBRT_OF_TWOS.of(x))) & UPPER_HALF;
    let rough = cube * (inverse * inverse);
    let error = x.lift(1.0).minus_product(rough, inverse);
    let root = (rough * error).mul_add(polynomial(error, SERIES.of(x)), rough);
    let result = root.integer_add(thirds.shifted_to_exponent()).with_sign_of(x);
    result.unless(unusual, || (x.equal(0.0) | x.is_nonfinite()).select(x, result))
}
