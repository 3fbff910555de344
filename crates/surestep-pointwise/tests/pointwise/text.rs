//! What text means.

use std::f64::consts::{E, PI};

use surestep_pointwise::Op;

use crate::check;

#[test]
fn precedence_is_pythons() {
    #[rustfmt::skip]
    let cases = [
        ("-x**2", -9.0), ("2**x**2", 512.0), ("2**-x", 0.125), ("2**-x*4", 0.5), ("x*(1/2)", 1.5), ("8 - x - 1", 4.0),
        ("24/x/2", 4.0), ("-7 % x", 2.0), ("-7 // x", -3.0), ("+-+x", -3.0), ("1 + x > 3", 1.0), ("1 < x < 4", 1.0),
        ("1 < x < 2", 0.0), ("4 < x < 5 < 6", 0.0), ("(x > 5) | (x > 1) & (x < 2)", 0.0), ("~(x > 5) & (x > 1)", 1.0),
        ("(x > 1) + (x > 2)", 1.0), ("logical_and(x, 0.5)", 1.0), ("np.logical_not(x)", 0.0), ("where(x, 1, 2,)", 1.0),
    ];
    cases.into_iter().for_each(|(text, expected)| check(text, &[("x", 3.0)], expected));
}

#[test]
fn text_as_people_save_it() {
    #[rustfmt::skip]
    let texts = [
        "y = x*2; y += 1", "\u{feff}# doubled\r\n\ty = x*2\r\n  y = y + 1 # and one\r\n\r\n", "y = x*2\ry + 1\r",
        "(x*2 # first\n  + 1)", "x*2 \\\n + 1", "np.add(numpy.multiply(x, 2.), 1_0e-1)", "x*2\u{a0}+ .1E+1;;",
        "y = -1 - 2*x\n-y", "y = x; y **= 2; y -= 1; y //= 1; y %= 100; y *= 7; y /= 8",
    ];
    texts.into_iter().for_each(|text| check(text, &[("x", 3.0)], 7.0));
}

#[test]
fn names_are_unicode_in_any_normal_form() {
    check("2.5e-3*λ", &[("λ", 4.0)], 0.01);
    check("\u{b5} + e\u{301}", &[("\u{3bc}", 1.0), ("\u{e9}", 2.0)], 3.0);
}

#[test]
fn constants_give_way_to_names() {
    check("pi + np.e + True", &[], PI + E + 1.0);
    check("pi + np.pi", &[("pi", 1.0)], 1.0 + PI);
    check("a = pi; pi = 1; a + pi", &[], PI + 1.0);
}

#[test]
fn a_name_may_end_as_a_part_does() {
    check("`y.imag` = 2*`z.real`", &[("z.real", 1.5)], 3.0);
}

#[test]
fn statements_see_earlier_ones() {
    check("x = x*3 - x", &[("x", 2.0)], 4.0);
    check("t = x; x = y; y = t; x - y", &[("x", 1.0), ("y", 5.0)], 4.0);
}

#[test]
fn no_shortcut_changes_a_bit() {
    check("x*y + z", &[("x", 0.1), ("y", 10.0), ("z", -1.0)], 0.0);
    check("copysign(x, 0.0) + copysign(x, -0.0)", &[("x", 1.0)], 0.0);
    check("-x", &[("x", 0.0)], -0.0);
    check("x**0.5", &[("x", -0.0)], -0.0);
    check("x % 3", &[("x", 1e17)], 1.0);
}

#[test]
fn whole_results_are_exact() {
    for n in (0..=22).map(f64::from) {
        let power = 10_f64.powi(n as i32);
        check("10**n", &[("n", n)], power);
        check("log10(x)", &[("x", power)], n);
        check("cbrt(n**3) + hypot(3*n, 4*n)", &[("n", n)], 6.0 * n);
        check("(-3)**n", &[("n", n)], (-3_f64).powi(n as i32));
    }
    (1..200_000).for_each(|n| assert_eq!(Op::Cbrt.evaluate([f64::from(n).powi(3); 3]), f64::from(n)));
    (-1074..1024).for_each(|n| check("log2(exp2(n)) + log2(2**n)", &[("n", n.into())], (2 * n).into()));
    check("exp(x) + cos(x) + cosh(x) + erfc(x) + 2*sigmoid(x) + tanh(x + 30) + erf(x + 7)", &[("x", 0.0)], 7.0);
}
