//! `hypot` and `cbrt`.

use super::coefficients::{INVERSE_CBRT, INVERSE_CBRT_OF_TWOS};
use super::logarithm::{Split, is_unusual};
use super::pair::Pair;
use super::polynomial;
use crate::primitive::word::{Engine, ROUNDER, Word, power_of_two};

pub(super) fn hypot<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    let (a, b) = (x.abs(), y.abs());
    // In order, so that the result is symmetric. A NaN on either side stays in one of them.
    let (small, large) = (a.at_most(b), b.at_least(a));
    let length = |small: Word<E>, large: Word<E>| large.mul_add(large, small * small).sqrt();
    let size = small.at_least(large);
    let (tiny, huge) = (size.less(power_of_two(-480)), !(a + b).less(power_of_two(500)));
    length(small, large).unless(tiny & size.greater(0.0) | huge, || {
        let factor = tiny.select(power_of_two(600), power_of_two(-600));
        let finite = length(small * factor, large * factor) * tiny.select(power_of_two(-600), power_of_two(600));
        (a.equal(f64::INFINITY) | b.equal(f64::INFINITY)).select(f64::INFINITY, finite)
    })
}

pub(super) fn cbrt<E: Engine>(x: Word<E>) -> Word<E> {
    let unusual = is_unusual(x.abs());
    let Split { k, m, .. } = Split::new(x.abs(), unusual);
    let biased = k.mul_add(1.0 / 3.0, ROUNDER + 1023.0);
    let twos = k.minus_product(biased - (ROUNDER + 1023.0), 3.0);
    let cube = m * ((twos + (ROUNDER + 1023.0)) << 52);
    // An inverse root to 17 bits, then to 48, so that the last Newton step needs no division.
    let rough = polynomial(m, &INVERSE_CBRT) * polynomial(twos, &INVERSE_CBRT_OF_TWOS);
    let error = x.lift(1.0).minus_product(cube * rough, rough * rough);
    let inverse = (rough * error).mul_add(error.mul_add(2.0 / 9.0, 1.0 / 3.0), rough);
    let inverse_square = inverse * inverse;
    let root = cube * inverse_square;
    let square = Pair::product(root, root);
    let residual = cube.minus_product(square.high, root).minus_product(square.low, root);
    let result = (residual.mul_add(inverse_square * (1.0 / 3.0), root) * (biased << 52)).with_sign_of(x);
    result.unless(unusual, || (x.equal(0.0) | x.is_nonfinite()).select(x, result))
}
