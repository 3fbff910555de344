//! State regions.

use surestep_pointwise::{AdmissionError, Profile, Program, RegionPlan, Rules, RunError};

#[test]
fn admission_checks_the_profile_the_base_and_the_end() {
    let program = Program::parse("b = tanh(a)").unwrap();
    let admit = |rules, base, available| RegionPlan::admit(&program, rules, base, available).map(drop);
    assert_eq!(admit(Rules::default(), 8, 24), Ok(()));
    assert!(matches!(admit(Profile::Exact.into(), 8, 24), Err(AdmissionError::Profile { .. })));
    assert_eq!(admit(Rules::default(), 4, 24), Err(AdmissionError::Misaligned { base: 4 }));
    for (base, available) in [(8, 23), (u64::MAX - 15, u64::MAX)] {
        assert_eq!(
            admit(Rules::default(), base, available),
            Err(AdmissionError::OutOfRegion { base, bytes: 16, available })
        );
    }
}

#[test]
fn slots_change_together_or_not_at_all() {
    let plan = RegionPlan::admit(&Program::parse("a = a - 1; b = 1/a").unwrap(), Rules::default(), 0, 16).unwrap();
    let mut memory = [2.0, f64::NAN].map(f64::to_ne_bytes);
    plan.interpret(memory.as_flattened_mut()).unwrap();
    assert!(matches!(plan.interpret(memory.as_flattened_mut()), Err(RunError::Refused(_))));
    assert_eq!(memory.map(f64::from_ne_bytes), [1.0, 1.0]);
    assert_eq!(plan.interpret(&mut [0; 15]), Err(RunError::ShortMemory { end: 16, len: 15 }));
}
