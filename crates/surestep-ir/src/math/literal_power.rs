//! `x**y` for a small `y` that is known ahead. Whole and half powers are multiplied out in two words, and others need
//! a less precise logarithm than [`power`] has.

use surestep_float::is_whole;

use super::coefficients::{LN_2_SPLIT, LOG};
use super::exponential::Reduced;
use super::format::PerFormat;
use super::logarithm::Split;
use super::pair::Pair;
use super::polynomial;
use super::power::power;
use crate::primitive::word::{Engine, Word, power_of_two};

/// Past this, multiplying out takes as long as a logarithm.
const LARGEST_MULTIPLIED: f64 = 64.0;
/// Past this, the shorter logarithm would cost over a quarter of a last place.
const LARGEST_FRACTIONAL: f64 = 8.0;
/// From here, a whole power of a float32 is multiplied out in float64. That takes fewer steps than two words do, and
/// has no rare cases, where the narrow range would make them common.
const LEAST_WIDENED: f64 = 5.0;
/// Results from 2 to minus this up to 2 to this have low words that keep enough bits.
const USUAL_BINADES: PerFormat<f64> = PerFormat { single: 116.0, double: 900.0 };

/// Whether there is a shorter method for this exponent.
pub(crate) fn takes(y: f64) -> bool {
    y != 0.0 && y.abs() <= if is_multiplied(y) { LARGEST_MULTIPLIED } else { LARGEST_FRACTIONAL }
}

fn is_multiplied(y: f64) -> bool {
    is_whole(2.0 * y) && y != 0.5
}

pub(super) fn literal_power<E: Engine>(x: Word<E>, exponent: Word<E>) -> Word<E> {
    let Some(y) = exponent.known().map(|bits| x.width.float(bits)).filter(|&y| takes(y)) else {
        return power(x, exponent);
    };
    if x.is_single() && is_whole(y) && y.abs() >= LEAST_WIDENED {
        let product = plain_power(x.widen_float(), y.abs() as u32);
        return if y < 0.0 { 1.0 / product } else { product }.narrow_float();
    }
    let base = if is_whole(y) { x.abs() } else { x };
    let magnitude = match y {
        -0.5 => Pair { high: x, low: x.lift(0.0) }.over(multiplied(x, 1.5)).rounded(),
        ..0.0 if is_multiplied(y) => reciprocal(multiplied(base, -y)),
        _ if is_multiplied(y) => multiplied(base, y).rounded(),
        ..0.0 => by_logarithm(x, y),
        _ => x.equal(0.0).select(0.0, by_logarithm(x, y)),
    };
    let binades = (USUAL_BINADES.of(x) / y.abs().max(1.5)) as i32;
    // One less in the bits of a zero is a NaN, so a positive power of zero is not rare.
    let tiny = if y > 0.0 { base.integer_add(u64::MAX) } else { base }.less(power_of_two(-binades));
    let is_odd = is_whole(y) && !is_whole(y / 2.0);
    let usual = if is_odd { magnitude.with_sign_of(x) } else { magnitude };
    // A NaN survives multiplying out, but not the integer steps of a logarithm.
    let limit = power_of_two(binades);
    let huge = if is_multiplied(y) { base.greater(limit) } else { !base.less_equal(limit) };
    usual.unless(tiny | huge, || power(x, exponent))
}

/// For a whole or half `y` of at least 1.
fn multiplied<E: Engine>(x: Word<E>, y: f64) -> Pair<E> {
    if is_whole(y) {
        return whole_power(x, y as u32);
    }
    let root = x.sqrt();
    let Pair { high, low } = Pair::product(x, root);
    // What the root lacks is `(x - root²) / (2 root)`, and `x / root` is the root again.
    let three_halves = Pair { high, low: x.minus_product(root, root).mul_add(root * 0.5, low) };
    match y {
        1.5 => three_halves,
        2.5 => three_halves.times_word(x.abs()),
        _ => three_halves.times(whole_power(x.abs(), y as u32 - 1)),
    }
}

fn whole_power<E: Engine>(x: Word<E>, n: u32) -> Pair<E> {
    match n {
        1 => Pair { high: x, low: x.lift(0.0) },
        2 => Pair::product(x, x),
        _ if n % 2 == 1 => whole_power(x, n - 1).times_word(x),
        _ => {
            let half = whole_power(x, n / 2);
            let Pair { high, low } = Pair::product(half.high, half.high);
            Pair { high, low: half.low.mul_add(half.high + half.high, low) }
        }
    }
}

fn plain_power<E: Engine>(x: Word<E>, n: u32) -> Word<E> {
    let mut product = x;
    for bit in (0..n.ilog2()).rev() {
        product = product * product;
        if n >> bit & 1 == 1 {
            product = product * x;
        }
    }
    product
}

fn reciprocal<E: Engine>(Pair { high, low }: Pair<E>) -> Word<E> {
    let rough = 1.0 / high;
    high.lift(1.0).minus_product(rough, high).minus_product(rough, low).mul_add(rough, rough)
}

/// With `log(x) = k ln 2 + 2s + s³ P(s²)` to five bits more than a word has, where `s = (m - 1) / (m + 1)`.
fn by_logarithm<E: Engine>(x: Word<E>, y: f64) -> Word<E> {
    let Split { k, m, .. } = Split::normal(x);
    let f = m - 1.0;
    let s = f / (m + 1.0);
    let (z, twice) = (s * s, s + s);
    // The rounding of `s` takes `residual / (1 + s)` from the logarithm.
    let residual = (f - twice).minus_product(s, f);
    let tail = polynomial(z, LOG.of(z)).mul_add(z * s, residual.minus_product(s - z, residual));
    let [ln_2_high, ln_2_low] = LN_2_SPLIT.of(x);
    let binades = k * ln_2_high;
    let high = binades + (twice + tail);
    let low = k.mul_add(ln_2_low, ((binades - high) + twice) + tail);
    let Pair { high, low } = Pair { high, low }.times_word(x.lift(y));
    let reduced = Reduced::new(high);
    reduced.precise_fraction(low).rounded() * reduced.power()
}
