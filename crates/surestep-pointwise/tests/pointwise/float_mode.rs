//! No entry point depends on the caller's floating-point mode, or changes it.

use surestep_float::testing::same_in_every_mode;
use surestep_pointwise::primitive::{Features, Pass, Primitive, Rounding, Width};
use surestep_pointwise::{Builder, Nonfinite, Op, Plan, Program, Rules, Scalar, Signature, Storage};

const TEXT: &str = "y = x**(1/3) + x**5e-324 + 0.1*0.3*x + x/1e308 + 1e-310*0.5 + abs(exp(x*1j)) + 1/3";

fn plan(text: &str, rules: Rules) -> Plan {
    Plan::admit(&Program::parse(text).unwrap(), Signature::new().input("x").output("y"), rules).unwrap()
}

#[test]
fn parsing_building_storing_and_printing() {
    let stored = serde_json::to_string(&Program::parse(TEXT).unwrap()).unwrap();
    same_in_every_mode(|| {
        let builder = Builder::new();
        let third = builder.literal(1.0) / 3.0;
        builder.assign("y", builder.apply(Op::Power, &[builder.read("x"), third]));
        let programs =
            [Program::parse(TEXT).unwrap(), serde_json::from_str(&stored).unwrap(), builder.finish().unwrap()];
        programs.map(|program| (program.to_string(), program))
    });
}

#[test]
fn admitting_and_folding() {
    same_in_every_mode(|| {
        let plan = plan(TEXT, Rules::default());
        [Pass::Screen, Pass::Complete].map(|pass| plan.lower(pass, Features::default()).unwrap().definitions)
    });
}

#[test]
fn single_operations_and_conversions() {
    same_in_every_mode(|| {
        let operands = [[0.1, 0.3, 0.7], [1e-310, 3.0, 1e-320], [1e300, 1e300, -1.0]];
        let results = Op::ALL.iter().flat_map(|op| operands.map(|operands| op.evaluate(operands)));
        results.map(f64::to_bits).collect::<Vec<_>>()
    });
    for primitive in [Primitive::Divide, Primitive::MultiplyAdd, Primitive::Round(Rounding::Nearest)] {
        same_in_every_mode(|| primitive.evaluate(Width::Bits64, [0.1, 0.3, 0.7].map(f64::to_bits)));
    }
    for storage in [Storage::F32, Storage::F16, Storage::Bf16] {
        let least = Scalar { storage, bits: 1 };
        assert_eq!(same_in_every_mode(|| least.cast(Storage::F64).cast(storage)), least);
        same_in_every_mode(|| [Scalar::from_f64(storage, 0.1), Scalar::from(u64::MAX / 3).cast(storage)]);
    }
    same_in_every_mode(|| Scalar::from(u64::MAX / 3).cast(Storage::F64));
}

#[test]
fn results_and_verdicts_of_the_interpreter() {
    let run = |plan: &Plan, x: f64| {
        let mut y = [0.0_f64];
        let verdict = plan.interpret(&mut [(&[x]).into(), (&mut y).into()]);
        verdict.map(|()| y[0].to_bits()).map_err(|refusal| refusal.to_string())
    };
    let (lenient, square) = (plan(TEXT, Nonfinite::Allow.into()), plan("y = x*x + 1/x", Rules::default()));
    assert!(same_in_every_mode(|| run(&lenient, 0.7)).is_ok());
    assert!(same_in_every_mode(|| run(&square, 1e300)).is_err());
    assert!(same_in_every_mode(|| run(&square, 1e-310)).unwrap_err().contains("1e-310"));
}
