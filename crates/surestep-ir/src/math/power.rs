//! `x**y` as `exp(y log x)`, with the logarithm to 65 bits, or 34 in float32.

use super::coefficients::{LN_2_SPLIT, POWER_LOG, TWO_THIRDS_LOW};
use super::exponential::{OVERFLOW, Reduced, UNDERFLOW};
use super::logarithm::{Split, is_unusual};
use super::pair::Pair;
use super::polynomial;
use crate::primitive::Rounding;
use crate::primitive::word::{Engine, Word};

pub(super) fn power<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    let base = x.abs();
    let is_whole = |value: Word<E>| value.round(Rounding::Nearest).equal(value);
    let keeps_sign = is_whole(y) & !is_whole(y * 0.5);
    let has_no_real_value = x.less(0.0) & !is_whole(y);

    let unusual_base = is_unusual(base);
    let Pair { high, low } = precise_log(Split::new(base, unusual_base)).times_word(y);
    let out_of_range = !high.abs().less_equal(-UNDERFLOW.of(x));
    let [high, low] = out_of_range.rarely([high, low], || [high.at_least(UNDERFLOW).at_most(OVERFLOW), x.lift(0.0)]);
    let reduced = Reduced::new(high);
    let finite = reduced.precise_fraction(low).rounded().scale(reduced.k);

    let magnitude = finite.unless(unusual_base | out_of_range | has_no_real_value, || {
        let is_extreme = base.equal(0.0) | base.is_nonfinite();
        let extreme = y.less(0.0).select(1.0 / base, y.is_nan().select(y, base));
        let general = is_extreme.select(extreme, has_no_real_value.select(f64::NAN, finite));
        (y.equal(0.0) | x.equal(1.0) | x.equal(-1.0) & is_whole(y)).select(1.0, general)
    });
    magnitude ^ (x & keeps_sign.select(-0.0, 0.0))
}

/// `k ln 2 + 2s + s³ (2/3 + s² P(s²))`, where `s = (m - 1) / (m + 1)`.
fn precise_log<E: Engine>(Split { k, m, .. }: Split<E>) -> Pair<E> {
    let f = m - 1.0;
    let reciprocal = 1.0 / (m + 1.0);
    let s = f * reciprocal;
    let s_low = f.minus_product(s, 2.0).minus_product(s, f) * reciprocal;

    let square = Pair::product(s, s);
    let higher_terms =
        polynomial(square.high, POWER_LOG.of(m)).mul_add(square.high, square.low.mul_add(0.4, TWO_THIRDS_LOW));
    let cubic = square.times_word(s).times(Pair::ordered_sum(m.lift(2.0 / 3.0), higher_terms));
    // The series has the slope 2 / (1 - s²).
    let from_s_low = s_low * polynomial(square.high, &[2.0; 3]);

    let [ln_2_high, ln_2_low] = LN_2_SPLIT.of(m);
    let linear = Pair::ordered_sum(k * ln_2_high, s + s);
    let sum = Pair::ordered_sum(linear.high, cubic.high);
    Pair::ordered_sum(sum.high, k.mul_add(ln_2_low, (from_s_low + cubic.low) + (linear.low + sum.low)))
}
