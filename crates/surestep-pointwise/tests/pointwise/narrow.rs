//! Outputs that are stored narrower than they are computed.

use insta::assert_snapshot;
use surestep_pointwise::{AdmissionError, Plan, Profile, Program, Role, Rules, Signature, Storage};

fn admit(text: &str, signature: Signature) -> Result<Plan, AdmissionError> {
    Plan::admit(&Program::parse(text).unwrap(), signature, Profile::Exact.into())
}

#[test]
fn only_the_published_value_is_rounded() {
    let plan = admit("y = x/3; z = y", Signature::new().input("x").with("y", Role::Output, Storage::F32).output("z"));
    let (mut y, mut z) = ([0_f32], [0.0]);
    plan.unwrap().interpret(&mut [(&[1.0]).into(), (&mut y).into(), (&mut z).into()]).unwrap();
    assert_eq!((y, z), ([1.0 / 3.0], [1.0 / 3.0]));
}

#[test]
fn faults_name_the_array() {
    let y = |storage| Signature::new().input("x").with("y", Role::Output, storage);
    let plan = Plan::admit(&Program::parse("t = x*x\ny = t + 1").unwrap(), y(Storage::F32), Rules::default()).unwrap();
    let wide = admit("y = x", Signature::new().with("x", Role::Input, Storage::U64).output("y")).unwrap();
    let faults = [
        admit("y = x", y(Storage::I32)).unwrap_err().to_string(),
        admit("y = x", y(Storage::Bool)).unwrap_err().to_string(),
        plan.interpret(&mut [(&[1e20]).into(), (&mut [0_f32]).into()]).unwrap_err().to_string(),
        wide.interpret(&mut [(&[0, u64::MAX]).into(), (&mut [0.0; 2]).into()]).unwrap_err().to_string(),
    ];
    assert_snapshot!(faults.join("\n\n"));
}
