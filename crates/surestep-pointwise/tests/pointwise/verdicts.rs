//! The taint rule.

use surestep_pointwise::{Nonfinite, RunError};

use crate::evaluate;

#[test]
fn the_strictest_policy_that_passes() {
    use Nonfinite::{Allow, Outputs, Refuse};
    const NAN: f64 = f64::NAN;
    #[rustfmt::skip]
    let cases = [
        ("1/(1/x)", 0.0, Outputs), ("x + log(-2.0)", 1.0, Allow), ("1/(1 + exp(-x))", -800.0, Outputs),
        ("sigmoid(x)", -800.0, Refuse), ("x/2e-310", 0.0, Refuse), ("tanh(x)", f64::INFINITY, Outputs),
        ("where(x > 0, log(x), 0)", -1.0, Refuse), ("where(x > 0, 0, log(x))", -1.0, Allow),
        ("where(x > 0, 1, 0)", NAN, Outputs), ("where(isnan(x), 0, x)", NAN, Refuse),
        ("isfinite(x) & (x > 0)", NAN, Refuse), ("(x > 0) | isnan(x)", NAN, Refuse), ("isnan(x) & (x > 0)", NAN, Outputs),
        ("(x > 0) & (x < 0)", NAN, Outputs), ("clip(x, -inf, inf) < inf", 1.0, Refuse), ("maximum(x, inf)", 1.0, Allow),
        ("x/inf", 1.0, Refuse), ("positive_gate(-1, x)", NAN, Outputs), ("x**0", NAN, Outputs),
        ("unread = 1/x; y = 1", 0.0, Outputs), ("y = 1/x; y = 1", 0.0, Outputs),
        ("a = log(x); where(x > 0, a, 0)", 0.0, Refuse), ("y = 1", NAN, Refuse),
        ("exp(where(x > 0, x, -inf) - 3)", -1.0, Refuse), ("1/(1 + exp(inf*x))", 1.0, Refuse), ("x - inf", 1.0, Allow),
        ("exp(inf*x)", 0.0, Allow), ("exp(x - inf)", -f64::INFINITY, Outputs), ("exp(minimum(x, inf)*-1e300)", 1e10, Outputs),
        ("unread = -inf*x; y = 1", 1.0, Refuse), ("unread = -inf*x; y = 1", 0.0, Outputs),
        ("uint8(x) + uint8(x)", 127.0, Refuse), ("uint8(x) + uint8(x)", 128.0, Outputs), ("uint8(x) << 7", 3.0, Refuse),
        ("int8(int32(x))", 300.0, Refuse), ("int8(x)", 300.0, Outputs), ("int8(x)", -128.9, Refuse),
        ("n = int64(x); 7 // n", 0.0, Outputs), ("n = int64(x); where(n != 0, 7 % n, 0)", 0.0, Refuse),
        ("float16(x)", 65519.0, Refuse), ("float16(x)", 65520.0, Allow),
    ];
    for (text, x, strictest) in cases {
        for policy in [Refuse, Outputs, Allow] {
            match evaluate(text, &[("x", x)], policy) {
                Ok(_) => assert!(policy >= strictest, "{text} at {x} passed {policy}"),
                Err(RunError::Refused(refusal)) => {
                    assert!(policy < strictest && refusal.allowed_by == strictest, "{text} under {policy}: {refusal}");
                }
                Err(other) => panic!("{other}"),
            }
        }
    }
}
