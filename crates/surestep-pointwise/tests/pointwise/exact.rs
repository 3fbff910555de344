//! Operations with one right answer, against plain definitions.

use proptest::prelude::*;
use surestep_pointwise::arbitrary::{numbers, seeded};
use surestep_pointwise::nest::Term;
use surestep_pointwise::{Op, Plan, Program, Rules, Signature};

use crate::same;

/// The nearer of the two bfloat16 neighbours. `half` narrows an `f64` through fewer bits, which rounds twice.
fn nearest_bf16(x: f64) -> f64 {
    let value =
        |bits: u16| if bits == 0x7f80 { 2_f64.powi(128) } else { surestep_pointwise::bf16::from_bits(bits).to_f64() };
    let all: Vec<u16> = (0..0x7f80).collect();
    let below = all.partition_point(|&bits| value(bits) <= x.abs()).max(1) as u16 - 1;
    let middle = (value(below) + value(below + 1)) / 2.0;
    let bits = below + u16::from(x.abs() > middle || x.abs() == middle && below % 2 == 1);
    if x.is_nan() { x } else { surestep_pointwise::bf16::from_bits(bits).to_f64().copysign(x) }
}

/// Python's `divmod`, and NumPy's answer for a zero divisor.
fn floor_divide(a: f64, b: f64) -> f64 {
    let rest = a % b;
    let quotient = (a - rest) / b - f64::from(rest != 0.0 && (rest < 0.0) != (b < 0.0));
    match quotient {
        _ if b == 0.0 => a / b,
        0.0 => 0_f64.copysign(a / b),
        _ => quotient.floor() + f64::from(quotient - quotient.floor() > 0.5),
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn match_their_definitions(a in numbers(), b in numbers()) {
        let either_nan = a.is_nan() || b.is_nan();
        let cases = [
            (Op::Fmod, a % b),
            (Op::FloorDivide, floor_divide(a, b)),
            (Op::Minimum, if either_nan { f64::NAN } else if b < a { b } else { a }),
            (Op::Maximum, if either_nan { f64::NAN } else if b > a { b } else { a }),
            (Op::Nextafter, if either_nan { f64::NAN } else if b > a { a.next_up() } else if b < a { a.next_down() } else { b }),
            (Op::Copysign, if b.is_nan() { a.abs() } else { a.copysign(b) }),
            (Op::Signbit, f64::from(a.is_sign_negative() && !a.is_nan())),
            (Op::Sign, if a == 0.0 { 0.0 } else { a.signum() }),
            (Op::PositiveGate, if a > 0.0 { b } else { 0.0 }),
            (Op::RoundF32, (a as f32).into()),
            (Op::IsInf, a.is_infinite().into()),
            (Op::NotEqual, (a != b).into()),
            (Op::Clip, a.clamp(-1.0, 2.0)),
        ];
        for (op, expected) in cases {
            let found = op.evaluate(if op == Op::Clip { [a, -1.0, 2.0] } else { [a, b, 0.0] });
            prop_assert!(same(found, expected), "{} gave {:?}, not {:?}", op, found, expected);
        }
    }

    #[test]
    fn float32_rounds_once(bits in any::<u32>(), shift in 0..32, tie in 0..=1_i64, nudge in -1..=1_i64) {
        let (near, next) = (f32::from_bits(bits >> shift), f32::from_bits(bits >> shift).next_up());
        let x = if tie == 1 { f64::from(near).midpoint(next.into()) } else { near.into() };
        let x = f64::from_bits(x.to_bits().wrapping_add_signed(nudge));
        prop_assert!(same(Op::RoundF32.evaluate([x; 3]), (x as f32).into()), "{:e}", x);
    }

    #[test]
    fn bfloat16_rounds_once(high in any::<u16>(), low in prop_oneof![Just(0x8000), any::<u16>()], nudge in -1..=1_i64, other in numbers()) {
        let near = f64::from(f32::from_bits(u32::from(high) << 16 | u32::from(low)));
        for x in [f64::from_bits(near.to_bits().wrapping_add_signed(nudge)), other] {
            prop_assert!(same(Op::RoundBf16.evaluate([x; 3]), nearest_bf16(x)), "{:e}", x);
        }
    }
}

#[test]
fn a_power_takes_the_method_that_suits_its_exponent() {
    #[rustfmt::skip]
    let cases = [
        ("x**5", Op::LiteralPower), ("x**-63.5", Op::LiteralPower), ("x**(1/3)", Op::LiteralPower), ("x**(1/2)", Op::Sqrt),
        ("x**65", Op::Power), ("x**8.1", Op::Power), ("x**0", Op::Power), 
        ("literal_power(x, y)", Op::Power),
    ];
    for (text, expected) in cases {
        let program = Program::parse(text).unwrap();
        let signature = Signature::new().input("x").input("y").output(program.last_assigned());
        let plan = Plan::admit(&program, signature, Rules::default()).unwrap();
        let formula = plan.formula();
        assert!(
            matches!(formula[formula.stores[0].term], Term::Apply(last, _) if last.function == expected.into()),
            "{text}"
        );
        assert_eq!(Program::parse(&program.to_string()).unwrap(), program);
    }
}

#[test]
fn a_literal_power_that_binary64_can_hold_is_exact() {
    let cases = [
        (-3.0, 5.0, -243.0),
        (10.0, 22.0, 1e22),
        (9.0, 2.5, 243.0),
        (4.0, -1.5, 0.125),
        (16.0, -0.5, 0.25),
        (81.0, 0.25, 3.0),
    ];
    for (x, y, expected) in cases {
        assert_eq!(Op::LiteralPower.evaluate([x, y, 0.0]), expected, "{x}**{y}");
    }
}
