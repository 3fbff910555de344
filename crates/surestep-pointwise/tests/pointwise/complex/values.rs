//! Results in ordinary ranges, at zeros and at the ends of the range. `surestep-tests` measures the errors.

use std::f64::consts::PI;

use proptest::prelude::*;
use surestep_pointwise::arbitrary::seeded;
use surestep_pointwise::{Complex64, Nonfinite};

use super::{c, check, evaluate};

const ZERO: Complex64 = Complex64::ZERO;
const INF: f64 = f64::INFINITY;

type Reference = fn(Complex64, Complex64) -> Complex64;

fn twice(x: impl Into<f64> + Copy) -> Complex64 {
    c(x.into(), x.into())
}

const REFERENCES: &[(&str, Reference)] = &[
    ("z + w", |z, w| z + w),
    ("z - w", |z, w| z - w),
    ("z*w", |z, w| z * w),
    ("z/w", |z, w| z / w),
    ("x - z", |z, w| w.re - z),
    ("x*z", |z, w| w.re * z),
    ("z/x", |z, w| z / w.re),
    ("x/z", |z, w| w.re / z),
    ("-conjugate(z)", |z, _| -z.conj()),
    ("square(z)", |z, _| z * z),
    ("reciprocal(z)", |z, _| z.inv()),
    ("z**0 + z**1*1j", |z, _| 1.0 + z * Complex64::I),
    ("z**3", |z, _| z.powi(3)),
    ("z**4", |z, _| z.powi(4)),
    ("z**11", |z, _| z.powi(11)),
    ("z**-6", |z, _| z.powi(-6)),
    ("z**0.5", |z, _| z.sqrt()),
    ("exp(z)", |z, _| z.exp()),
    ("log(z) + 10", |z, _| z.ln() + 10.0),
    ("abs(z)", |z, _| twice(z.norm())),
    ("angle(z)", |z, _| twice(z.arg())),
    ("complex(z.imag, (z + w).real)", |z, w| c(z.im, z.re + w.re)),
    ("where(x > 0, z, x)", |z, w| if w.re > 0.0 { z } else { w.re.into() }),
    ("1.5e-3J*x + 2 - .5j", |_, w| c(2.0, 1.5e-3 * w.re - 0.5)),
    ("z *= w; z = abs(z); z += 1j", |z, w| c((z * w).norm(), 1.0)),
];

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn ordinary_values_match_num_complex([a, b, p, q] in prop::array::uniform4(-4.0..4.0)) {
        for (text, reference) in REFERENCES {
            let (z, w) = (c(a, b), c(p, q));
            let (found, expected) = (evaluate(text, z, w, Nonfinite::Refuse).unwrap(), reference(z, w));
            prop_assert!((found - expected).norm() <= 1e-14 * expected.norm(), "{text}: {found}, not {expected}");
        }
    }

    #[test]
    fn whole_quotients_are_exact([a, b, p, q] in prop::array::uniform4(prop_oneof![-9999..0_i32, 1..9999_i32])) {
        let (z, w) = (c(a.into(), b.into()), c(p.into(), q.into()));
        check("z*w/w", z, w, z);
    }
}

#[test]
fn comparisons_and_classes_look_at_both_parts() {
    for (z, equal) in [(c(1.0, 2.0), true), (c(1.0, 3.0), false), (c(0.0, 2.0), false), (ZERO, false)] {
        check("z == w", z, c(1.0, 2.0), twice(equal));
        check("z != 1 + 2j", z, ZERO, twice(!equal));
    }
    check("z == 3", c(3.0, -0.0), ZERO, twice(true));
    for (z, class) in [(c(1.0, f64::NAN), 1), (c(-INF, 0.0), 2), (c(f64::NAN, INF), 3), (c(1.0, 2.0), 4)] {
        check("isnan(z) + 2*isinf(z) + 4*isfinite(z)", z, ZERO, twice(class));
    }
}

#[test]
fn real_values_are_their_own_real_parts() {
    for (text, expected) in [("real(x)", -2.0), ("conj(x)", -2.0), ("x.imag", 0.0), ("np.angle(x)", PI)] {
        crate::check(text, &[("x", -2.0)], expected);
    }
}

/// As NumPy 2.4 gives them.
#[test]
fn zeros_have_numpys_signs() {
    let (below, above) = (c(-4.0, -0.0), c(-4.0, 0.0));
    #[rustfmt::skip]
    let cases = [
        ("sqrt(z)", below, c(0.0, -2.0)), ("sqrt(z)", above, c(0.0, 2.0)), ("sqrt(z + 0)", below, c(0.0, 2.0)),
        ("sqrt(z - 0)", below, c(0.0, -2.0)), ("sqrt(z)", c(-0.0, -0.0), c(0.0, -0.0)), ("log(z/4)", below, c(0.0, PI)),
        ("log(z)", c(-1.0, -0.0), c(0.0, -PI)), ("1 - z", above, c(5.0, 0.0)), ("z*2", below, c(-8.0, -0.0)),
        ("z*-2", above, c(8.0, -0.0)), ("z/-2", above, c(2.0, -0.0)), ("1/z", below, c(-0.25, -0.0)),
        ("reciprocal(z)", below, c(-0.25, 0.0)), ("z**2", above, c(16.0, -0.0)), ("z**3", below, c(-64.0, -0.0)),
        ("z**4", c(0.0, 2.0), c(16.0, 0.0)), ("z**6", c(1.0, 1.0), c(-0.0, -8.0)),
        ("-2j", ZERO, c(-0.0, -2.0)), ("complex(-0.0, z.imag)", below, c(-0.0, -0.0)), ("exp(z)", -ZERO, c(1.0, -0.0)),
    ];
    cases.into_iter().for_each(|(text, z, expected)| check(text, z, ZERO, expected));
}

fn two_to(re: i32, im: i32) -> Complex64 {
    c(f64::from(re).exp2(), f64::from(im).exp2())
}

#[test]
fn nothing_overflows_or_underflows_early() {
    #[rustfmt::skip]
    let quotients = [
        (two_to(0, 0), two_to(0, 1023), two_to(-1023, -1023).conj()),
        (two_to(0, 0), two_to(-1023, -1023), two_to(1023, -2000)),
        (two_to(1023, -1023), two_to(677, -677), two_to(346, -1008).conj()),
        (two_to(1023, 1023), two_to(0, 0), two_to(1023, -2000)),
        (two_to(1020, -844), two_to(656, -780), two_to(364, -1072).conj()),
        (two_to(-71, 1021), two_to(1001, -323), two_to(-1072, 20)),
        (two_to(-1074, -1074), two_to(-1073, -1074), c(0.6, 0.2)),
        (two_to(1015, -989), two_to(1023, 1023), two_to(-9, -9).conj()),
        (c(f64::MAX, 1e300), c(f64::MAX, 1e300), c(1.0, 0.0)),
        (c(1e300, 1e-300), c(2.0, 0.0), c(5e299, 5e-301)),
    ];
    quotients.into_iter().for_each(|(z, w, expected)| check("z/w", z, w, expected));
    for exponent in [1020, -1074] {
        let (z, scale) = (c(3.0, 4.0), f64::from(exponent).exp2());
        check("abs(z)", z * scale, ZERO, twice(5.0 * scale));
        check("sqrt(z)", z * scale, ZERO, c(2.0, 1.0) * scale.sqrt());
    }
    check("z**-2", two_to(520, -2000), ZERO, two_to(-1040, -2000));
    check("real(log(z))", two_to(0, -200), ZERO, twice((-401f64).exp2()));
}

#[test]
fn infinities_under_allow() {
    #[rustfmt::skip]
    let cases = [
        ("z/0j", c(1.0, -2.0), c(INF, -INF)), ("1/z", c(INF, 1.0), c(0.0, 0.0)), ("log(z)", ZERO, c(-INF, 0.0)),
        ("log(z)", c(-INF, 1.0), c(INF, PI)), ("exp(z)", c(2000.0, 0.0), c(INF, 0.0)), ("exp(z)", c(-INF, 1.0), ZERO),
        ("exp(z)", c(INF, 2.0), c(-INF, INF)), ("sqrt(z)", c(-INF, 1.0), c(0.0, INF)),
        ("sqrt(z)", c(1.0, -INF), c(INF, -INF)), ("abs(z)", c(f64::NAN, INF), twice(INF)),
        ("real(z)", c(1.0, f64::NAN), twice(1.0)), ("z**0", c(f64::NAN, INF), c(1.0, 0.0)),
    ];
    cases.into_iter().for_each(|(text, z, expected)| check(text, z, ZERO, expected));
}
