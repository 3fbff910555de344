//! A complex value is tainted if either part is.

use surestep_pointwise::Nonfinite::{Allow, Outputs, Refuse};
use surestep_pointwise::{Complex64, RunError};

use super::{c, evaluate};

#[test]
fn the_strictest_policy_that_passes() {
    let (zero, gap) = (Complex64::ZERO, c(1.0, f64::NAN));
    let cases = [
        ("sqrt(z)", zero, Refuse),
        ("log(z)", zero, Allow),
        ("1/z", zero, Allow),
        ("1/z", c(0.0, 1e-310), Allow),
        ("exp(z)", c(1400.0, 1e-310), Allow),
        ("exp(z)", c(710.0, 0.785), Refuse),
        ("real(exp(z))", c(710.0, 1.5), Outputs),
        ("log(z)", c(f64::MAX, f64::MAX), Refuse),
        ("t = 1/z; y = where(z != 0, real(t), 0)", zero, Refuse),
        ("t = 1/z; u = t + 1; y = where(z != 0, imag(u), 0)", zero, Refuse),
        ("t = 1/z; y = z", zero, Outputs),
        ("where(isnan(z), 0, z)", gap, Refuse),
        ("real(z)", gap, Outputs),
        ("z == 0", gap, Outputs),
        ("z**0", gap, Outputs),
        ("z != inf", zero, Refuse),
        ("imag(1/x)", zero, Outputs),
        ("real(complex(1, nan))", zero, Outputs),
    ];
    for (text, z, expected) in cases {
        let passes = [Refuse, Outputs, Allow].into_iter().find(|&policy| evaluate(text, z, zero, policy).is_ok());
        assert_eq!(passes, Some(expected), "{text} on {z}");
    }
}

#[test]
fn a_refusal_points_at_the_complex_operation() {
    let outcome = evaluate("a = z - w\ny = 2 + w/a", c(1.0, 1.0), c(1.0, 1.0), Refuse);
    let Err(RunError::Refused(refusal)) = outcome else { panic!("{outcome:?}") };
    assert_eq!((refusal.name.as_str(), refusal.place.line_and_column()), ("y.real", Some((2, 9))));
}
