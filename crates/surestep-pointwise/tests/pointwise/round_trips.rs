//! Text and serde keep a program's meaning.

use proptest::prelude::*;
use surestep_pointwise::arbitrary::{Case, Column, cases, seeded};
use surestep_pointwise::{Plan, Program, RunError};

/// The data after a run, and the element that refused.
fn outcome(plan: &Plan, mut columns: Vec<Column>) -> (Vec<Column>, Option<usize>) {
    let verdict = plan.interpret(&mut columns.iter_mut().map(Column::argument).collect::<Vec<_>>());
    (columns, if let Err(RunError::Refused(refusal)) = verdict { Some(refusal.element) } else { None })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn display_parses_back(Case { plan, columns } in cases(40, 1..=3)) {
        let parsed = Program::parse(&plan.program().to_string()).unwrap();
        prop_assert_eq!(&Program::parse(&parsed.to_string()).unwrap(), &parsed);
        let again = Plan::admit(&parsed, plan.parameters().iter().cloned().collect(), plan.rules()).unwrap();
        prop_assert_eq!(outcome(&again, columns.clone()), outcome(&plan, columns));
    }

    #[test]
    fn serde_keeps_it_exactly(case in cases(40, 0..=0)) {
        let json = serde_json::to_string(case.plan.program()).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Program>(&json).unwrap(), case.plan.program());
    }
}

#[test]
fn format_1_opens() {
    let stored = r#"{"version":1,"nodes":[{"input":"x"},{"bits":4611686018427387904},{"apply":["multiply",[0,1]]},
        {"assign":["y",2]},{"boolean":true},{"assign":["z",4]}]}"#;
    assert_eq!(serde_json::from_str::<Program>(stored).unwrap(), Program::parse("y = x*2.0; z = True").unwrap());
}

#[test]
fn a_stored_program_is_checked() {
    let fault = |nodes| {
        serde_json::from_str::<Program>(&format!(r#"{{"version":1,"nodes":[{nodes}]}}"#)).unwrap_err().to_string()
    };
    assert_eq!(fault(r#"{"apply":["negate",[0]]}"#), "node 0: an operand is not part of this program");
    assert_eq!(fault(r#"{"input":"x"},{"apply":["add",[0]]}"#), "node 1: `add` takes 2 arguments, not 1");
}
