//! Writing, storing and admitting complex programs.

use insta::assert_snapshot;
use surestep_pointwise::{
    AdmissionError, Builder, Complex64, Place, Plan, Profile, Program, RegionPlan, Rules, RunError, Signature,
};

use super::{admit, c, run};

fn parse(text: &str) -> Program {
    Program::parse(text).unwrap()
}

#[test]
fn faults() {
    let texts = ["y = 1 + floor(z)", "z % w"];
    let mut faults = texts.map(|text| admit(&parse(text), Rules::default()).unwrap_err()).to_vec();
    faults.push(admit(&parse("y = x*x + z"), Profile::Exact.into()).unwrap_err());
    let x = || Signature::new().input("x");
    faults.push(Plan::admit(&parse("x = 1j*x"), x().output("x"), Rules::default()).unwrap_err());
    faults.push(Plan::admit(&parse("y = abs(z)"), x().input("z.real").output("y"), Rules::default()).unwrap_err());
    assert_snapshot!(faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn text_and_serde_round_trip() {
    let text = "y = (1 - 2j)*z**-3 + -0.0015j**2/complex(-0.0, inf) + real(conj(z + 1e300j))**2 + complex(0, -1)\n";
    let program = parse(text);
    assert_eq!(program.to_string(), text);
    assert_eq!(parse("y = -np.conj(z).imag**2"), parse("y = -(conj(z).imag**2)"));
    assert_eq!(serde_json::from_str::<Program>(&serde_json::to_string(&program).unwrap()).unwrap(), program);
}

#[test]
fn the_builder_writes_the_same_and_keeps_its_lines() {
    let builder = Builder::new();
    let (z, x) = (builder.read_complex("z"), builder.read("x"));
    let (quotient, line) = (x / z, line!());
    let mixed = (2.0 * -quotient - c(1.0, 2.0)).power(5) + Complex64::I * x.complex(z.abs()).sqrt();
    builder.assign("y", z.not_equal(1.0).choose(mixed, Complex64::I));
    let program = builder.finish().unwrap();
    assert_eq!(
        program.to_string(),
        "y = where(z != 1.0, (2.0*-(x/z) - complex(1.0, 2.0))**5 + 1j*sqrt(complex(x, abs(z))), 1j)\n"
    );

    let outcome = run(&admit(&program, Rules::default()).unwrap(), Complex64::ZERO, Complex64::ONE);
    let Err(RunError::Refused(refusal)) = outcome else { panic!("{outcome:?}") };
    assert!(matches!(refusal.place, Place::Rust(place) if (place.file(), place.line()) == (file!(), line)));
}

#[test]
fn a_region_holds_real_slots_only() {
    let plan = RegionPlan::admit(&parse("r = 1j*x; r = abs(r + 4)"), Rules::default(), 0, 16).unwrap();
    let mut memory = [3.0, 0.0].map(f64::to_ne_bytes);
    plan.interpret(memory.as_flattened_mut()).unwrap();
    assert_eq!((plan.offset_of("r"), f64::from_ne_bytes(memory[1])), (Some(8), 5.0));
    let error = RegionPlan::admit(&parse("r = 1j*x"), Rules::default(), 0, 16).unwrap_err();
    assert_eq!(error, AdmissionError::ComplexOutput("r".into()));
}

#[test]
fn the_limit_counts_real_operations() {
    let error = admit(&parse(&vec!["z"; 50_000].join("/")), Rules::default()).unwrap_err();
    assert!(matches!(error, AdmissionError::Expansion { place: Place::Text { .. }, .. }), "{error}");
}
