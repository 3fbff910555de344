//! Plans on types other than float64.

use insta::assert_snapshot;
use proptest::prelude::*;
use surestep_pointwise::arbitrary::{Case, Column, complex_cases, seeded, stored_cases};
use surestep_pointwise::{
    AdmissionError, Argument, Complex32, Complex64, Element, Nonfinite, Plan, Program, Role, Rules, RunError,
    Signature, Storage, f16,
};

fn admit(text: &str, signature: Signature) -> Result<Plan, AdmissionError> {
    Plan::admit(&Program::parse(text).unwrap(), signature, Rules::default())
}

/// `y` for one array `x`, and an integer `n` and a float `s` that are scalars.
fn run<X: Element, Y: Element + Default>(text: &str, x: &[X], n: i64, policy: Nonfinite) -> Result<Vec<Y>, RunError> {
    let scalars = Signature::new().with("n", Role::Scalar, Storage::I64).scalar("s");
    let plan = admit(text, scalars.with("x", Role::Input, X::STORAGE).with("y", Role::Output, Y::STORAGE)).unwrap();
    let mut y = vec![Y::default(); x.len()];
    plan.with_nonfinite(policy).interpret(&mut [n.into(), 0.9.into(), x.into(), (&mut y).into()])?;
    Ok(y)
}

#[track_caller]
fn check<X: Element, Y: Element + Default + PartialEq>(text: &str, x: X, expected: Y) {
    assert_eq!(run(text, &[x], 1000, Nonfinite::Refuse), Ok(vec![expected]), "{text}");
}

#[test]
fn answers_are_numpys() {
    check("y = (x == 0.9) & (x == s)", 0.9_f32, true);
    check("y = where(x == -999.9, 0, x)", -999.9_f32, 0_f32);
    check("y = (x*1000000000 + 999999999) // 1000 % 1000000", 1_700_000_001_i64, 999_999_i64);
    check("y = x == 9007199254740993", 1_i64 << 53, false);
    check("y = x // n", 1_700_000_000_123_456_789_i64, 1_700_000_000_123_456_i64);
    check("y = (x + x)*5.0", true, 5.0);
    check("y = (x & 8) != 0", 24_u16, true);
    check("y = x + 1 + 1", f16::from_f32(2048.0), f16::from_f32(2048.0));
    check("y = x*1j", Complex32::new(1.0, 2.0), Complex32::new(-2.0, 1.0));
    check("y = zeros_like(x); y += x[:]", 3_u8, 3_u8);
    assert_eq!(run("y = x + x", &[200_u8], 0, Nonfinite::Allow), Ok(vec![144_u8]));
}

#[test]
fn an_output_takes_a_cast_of_the_same_kind_or_a_higher_one() {
    check("y = x", true, 1_i8);
    check("y = x + 1", 5_i64, 6_i8);
    check("y = x", -3_i16, Complex32::new(-3.0, 0.0));
    check("y = x/3", 1.0, f16::from_bits(0x3555));
}

#[test]
fn scalars_may_be_complex_or_true() {
    let scalars = Signature::new().with("z", Role::Scalar, Storage::Complex128).with("b", Role::Scalar, Storage::Bool);
    let plan = admit("y = where(b & True, z*y, 0)", scalars.with("y", Role::Update, Storage::Complex64)).unwrap();
    let mut y = [Complex32::new(1.0, 2.0)];
    plan.interpret(&mut [Complex64::new(2.0, 1.0).into(), 0.5.into(), (&mut y).into()]).unwrap();
    assert_eq!(y, [Complex32::new(0.0, 5.0)]);
    assert!(matches!(plan.interpret(&mut [2.0.into(), 1.0.into(), (&mut y).into()]), Err(RunError::Kind { .. })));
}

#[test]
fn nothing_may_depend_on_the_length() {
    #[rustfmt::skip]
    let texts = [
        "y = x/len(x)", "y = x[::-1]", "y = x[:2]", "y = x - mean(x)", "y = x + arange(x.size)", "y = x*(x.size > 5)",
        "y = x*(x.size % 2)", "y = x*1\nfor i in range(x.size % 3):\n    y *= 2", "y = x**(x.size % 3)", "y = x*sqrt(x.size)",
        "y = mean(ones_like(x))*x", "y = x*len(zeros_like(x))", "y = x*(1*x).shape[0]", "y = var(x) + x", "y = x*np.size(x)",
    ];
    for text in texts {
        let outcome = admit(text, Signature::new().input("x").output("y"));
        assert!(matches!(outcome, Err(AdmissionError::NotElementwise { .. })), "{text}: {:?}", outcome.map(drop));
    }
}

#[test]
fn loops_are_written_out() {
    check("y = x*1\nfor i in range(1, 2001):\n    y += i", 5_i32, 5 + 1000 * 2001);
    check(
        "a, y = x, x\nfor i in range(9):\n    for j in range(9):\n        a, y = y, a + y",
        1_u64,
        99_194_853_094_755_497_u64,
    );
    let endless = admit("y = x*1\nfor i in range(10**12):\n    y += 1", Signature::new().input("x").output("y"));
    assert!(matches!(endless, Err(AdmissionError::Expansion { .. })));
}

#[test]
fn a_plan_that_cannot_fail_says_so() {
    let bytes = || Signature::new().with("x", Role::Input, Storage::U8).with("y", Role::Output, Storage::U8);
    assert!(!admit("y = x ^ (x >> 1)", bytes()).unwrap().can_refuse());
    let sum = admit("y = x + 1", bytes()).unwrap();
    assert!(sum.can_refuse() && !sum.with_nonfinite(Nonfinite::Outputs).can_refuse());
}

#[test]
fn faults() {
    let refuse = Nonfinite::Refuse;
    let faults = [
        run::<u8, u8>("y = x + x", &[1, 200], 0, refuse).unwrap_err(),
        run::<i32, i32>("y = 1 + x % n", &[7], 0, refuse).unwrap_err(),
        run::<f32, i16>("y = x.astype(int16)", &[0.5, 40000.5], 0, refuse).unwrap_err(),
        run::<f32, f32>("y = 1/exp(x)", &[100.1], 0, refuse).unwrap_err(),
        run::<i64, i8>("y = x", &[300], 0, refuse).unwrap_err(),
        run::<f64, f64>("y = where(x > 0, x, -inf)", &[1.0, -1.0], 0, refuse).unwrap_err(),
        run::<u8, u8>("y = x + n", &[1], 256, Nonfinite::Allow).unwrap_err(),
        // No policy would let the second element through, so that is the one to mend.
        run::<i8, i8>("y = int8(2)**x", &[100, -1], 0, refuse).unwrap_err(),
    ];
    assert_snapshot!(faults.map(|fault| fault.to_string()).join("\n\n"));
}

fn is_all_or_nothing(Case { plan, columns }: Case) -> Result<(), TestCaseError> {
    let run = |plan: &Plan| {
        let mut after = columns.clone();
        let verdict = plan.interpret(&mut after.iter_mut().map(Column::argument).collect::<Vec<Argument<'_>>>());
        (verdict, after)
    };
    let ((verdict, after), (lenient_verdict, lenient)) = (run(&plan), run(&plan.with_nonfinite(Nonfinite::Allow)));
    match verdict {
        Ok(()) => prop_assert_eq!(after, lenient),
        Err(RunError::Refused(refusal)) => {
            prop_assert!(plan.can_refuse() && after == columns);
            prop_assert_eq!(run(&plan.with_nonfinite(refusal.allowed_by)).0, Ok(()));
        }
        Err(unmet) => prop_assert!(after == columns && matches!(unmet, RunError::Unmet(_)) && lenient_verdict.is_err()),
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_policy_changes_only_the_verdict(case in prop_oneof![9 => stored_cases(20, 1..=4), 1 => complex_cases(4)]) {
        is_all_or_nothing(case)?;
    }
}
