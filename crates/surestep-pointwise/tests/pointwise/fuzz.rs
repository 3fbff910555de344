//! Damaged text and stored programs give a program or a message, and never a panic.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use surestep_pointwise::arbitrary::{seeded, texts};
use surestep_pointwise::primitive::{Features, Pass};
use surestep_pointwise::{Op, Plan, Program, Rules, Signature};

/// What must hold of any program, however it was made.
fn is_sound(program: &Program) {
    let inputs = || program.slots().iter().filter(|slot| slot.is_input()).map(|slot| slot.name());
    assert_eq!(&serde_json::from_str::<Program>(&serde_json::to_string(program).unwrap()).unwrap(), program);
    let read_back = |program: &Program| Program::parse_with_inputs(&program.to_string(), inputs()).unwrap();
    let parsed = read_back(program);
    assert_eq!(read_back(&read_back(&parsed)), read_back(&parsed));

    let is_in_parts = |name: &str| name == "z" && program.slot("z.real").is_none();
    // With no outputs, the verdict is that of the assignments that nothing reads.
    let verdict = |program| {
        let names = inputs().flat_map(|name| if is_in_parts(name) { vec!["z.real", "z.imag"] } else { vec![name] });
        let plan = Plan::admit(program, names.fold(Signature::new(), Signature::scalar), Rules::default());
        let plan = plan.map_err(|error| error.to_string().lines().next().map(String::from))?;
        plan.lower(Pass::Screen, Features::default()).unwrap();
        let outcome = plan.interpret(&mut plan.parameters().iter().map(|_| 0.5.into()).collect::<Vec<_>>());
        Ok::<_, Option<String>>(outcome.map_err(|error| error.to_string()).is_ok())
    };
    assert_eq!(verdict(program).ok(), verdict(&parsed).ok(), "{program}");
}

fn stored_programs() -> impl Strategy<Value = String> {
    let name = || select(&["x", "y", "z", "x", "y", "inf", "True", "_2", "__3", "None", "z.real", "µ", ""][..]);
    let op = prop_oneof![4 => select(Op::ALL), 1 => Just(Op::Complex), 1 => Just(Op::Power)];
    let bits = prop_oneof![any::<u64>(), select(&[0.0, -0.0, 2.0, -1.0, f64::INFINITY][..]).prop_map(f64::to_bits)];
    let node = (0..16, name(), bits, op, any::<[u8; 3]>());
    prop::collection::vec(node, 0..10).prop_map(|nodes| {
        let nodes = nodes.into_iter().enumerate().map(|(index, (kind, name, bits, op, picks))| {
            let operands = picks.map(|pick| if pick == 255 { u32::MAX } else { u32::from(pick) % (index as u32 + 1) });
            match kind {
                0..2 => json!({ "input": name }),
                2..4 => json!({ "bits": bits }),
                4 => json!({ "boolean": bits == 0 }),
                5 => json!({ "apply": [op, operands[..bits as usize % 4]] }),
                6..12 => json!({ "apply": [op, operands[..op.arity()]] }),
                _ => json!({ "assign": [name, operands[0]] }),
            }
        });
        let nodes: Vec<_> = [json!({ "input": "x" })].into_iter().chain(nodes).collect();
        json!({ "version": 1, "nodes": nodes }).to_string()
    })
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text(text in prop_oneof![4 => texts(), 1 => r"([xy1ej.(),=;<&~*+\-#\\λ \n\r\[\]]|sin\(|np\.|\*\*){0,16}"]) {
        match Program::parse(&text) {
            Ok(program) => is_sound(&program),
            Err(error) => prop_assert!(error.to_string().len() < 5000),
        }
    }

    #[test]
    fn any_stored_program(stored in stored_programs()) {
        if let Ok(program) = serde_json::from_str(&stored) {
            is_sound(&program);
        }
    }
}
