//! Names, outputs and loops on their way to a typed program.

use surestep_ir::typed::{Kind, TypedProgram};
use surestep_ir::{AdmissionError, Given, Interface, Rules, Storage, Wanted};

use crate::{array_inputs, elaborate, infer, parse};

/// The names that are judged because nothing reads them, in loops too.
fn unread(program: &TypedProgram) -> Vec<String> {
    let mut names: Vec<_> = program.unread.iter().map(|unread| unread.name.to_string()).collect();
    for value in program.values() {
        if let Kind::Loop(repeated, _) = &value.kind {
            names.extend(unread(&repeated.body));
        }
    }
    names.sort();
    names.dedup();
    names
}

#[test]
fn assignments_that_nothing_reads_are_judged() {
    for (text, expected) in [
        ("a = 1/x; b = a; y = x", &["b"][..]),
        ("y = 1/x; y = x", &["y"]),
        ("a, y = 1/x, x", &["a"]),
        ("t = 2*x; t /= x; y = x", &["t"]),
        ("v = x[1:]; v /= 0; y = x", &[]),
        ("y = x\nfor _ in range(99): t = 1/y; y = y - y[::-1]", &["t"]),
        ("for _ in range(99): t = 1/x; x = x - x[::-1]\ny = t", &[]),
        ("y = p = x\nfor _ in range(99): t = y; y = y - p[::-1]; p = t", &[]),
        ("y = 1/x\nfor _ in range(0): y = x", &[]),
    ] {
        assert_eq!(unread(&elaborate(&parse(text), &[4], &["y"]).unwrap().program), expected, "{text}");
    }
}

#[test]
fn changed_names_can_be_added_to_the_outputs() {
    let program = parse("v = x[1:]; v *= c[0]; shape = x.shape; n = len(x)\nfor i in range(2): w = v");
    let interface = Interface { inputs: &array_inputs(&program, &[4]), outputs: &[], adds_changed: true };
    let outputs = program.elaborate(&interface, Rules::default()).unwrap().outputs;
    let found: Vec<_> = outputs.iter().map(|output| (program.name(output.slot), output.is_weak)).collect();
    assert_eq!(found, [("x", false), ("v", false), ("n", true), ("w", false)]);
}

#[test]
fn an_output_is_converted_only_within_its_kind() {
    let convert = |text, storage| {
        let program = parse(text);
        let outputs = [Wanted { name: "y", storage: Some(storage) }];
        let interface = Interface { inputs: &array_inputs(&program, &[4]), outputs: &outputs, adds_changed: false };
        program.elaborate(&interface, Rules::default()).map(|elaborated| elaborated.outputs[0].storage)
    };
    assert_eq!(convert("y = x", Storage::Bf16), Ok(Storage::Bf16));
    assert_eq!(convert("y = x > 0", Storage::F32), Ok(Storage::F32));
    assert_eq!(convert("y = x", Storage::Bool), Err(AdmissionError::NotStorable("y".into())));
    assert_eq!(convert("y = 1j*x", Storage::F64), Err(AdmissionError::ComplexOutput("y".into())));
    assert!(convert("y = x", Storage::I32).is_err());
}

#[test]
fn a_plain_number_is_pinned_only_if_a_shape_needs_it() {
    let program = parse("y = zeros(n) + m");
    let number = |name| Given {
        name,
        storage: Storage::I64,
        shape: &[],
        is_row_major: true,
        is_weak: true,
        value: Some(3_i64.into()),
    };
    let outputs = [Wanted { name: "y", storage: None }];
    let interface = Interface { inputs: &[number("m"), number("n")], outputs: &outputs, adds_changed: false };
    let elaborated = program.elaborate(&interface, Rules::default()).unwrap();
    assert_eq!((&elaborated.outputs[0].shape[..], &elaborated.pinned[..]), (&[3][..], &[1][..]));
}

#[test]
fn a_loop_costs_the_same_for_any_count() {
    for body in [
        "x[1:-1] = (x[2:] + x[:-2])/2",
        "v[1:-1] = x[2:] - x[:-2]; x, v = v, x",
        "t = roll(x, 1); x = x + i*t",
        "for _ in range(1000): x = x - x[::-1]",
    ] {
        let size = |count: u64| {
            let program = parse(&format!("for i in range({count}): {body}\ny = x"));
            elaborate(&program, &[64], &["y"]).unwrap().program.values().len()
        };
        assert_eq!(size(1000), size(1_000_000_000_000), "{body}");
    }
}

#[test]
fn a_loop_whose_shapes_change_is_unrolled_up_to_the_limit() {
    assert_eq!(infer(&parse("for i in range(4): x = x[i:]\ny = x"), &[10]).unwrap().1, [4]);
    assert_eq!(infer(&parse("y = x\nfor part in (x, x[1:]): y = append(y, part)"), &[10]).unwrap().1, [29]);
    let fault = infer(&parse("for i in range(10**12): x = append(x, 0)\ny = x"), &[1]).unwrap_err();
    assert!(matches!(fault, AdmissionError::Expansion { .. }), "{fault}");
}

#[test]
fn faults_in_statements() {
    for (text, start) in [
        ("for _ in range(0): t = x\ny = t", "`t` has no value"),
        ("a, y = x.shape", "`unpacking` needs as many values as there are targets"),
        ("y = x.shape[0]; y += x[None]; x += y", "`add` cannot store shape [1, 4] in shape [4]"),
        ("y = concatenate((x, x[None]))", "`concatenate` cannot join shapes [4] and [1, 4] along axis 0"),
        ("y = pad(x, 1, 'mean')", "`pad` needs one of the supported modes"),
    ] {
        let message = infer(&parse(text), &[4]).unwrap_err().to_string();
        assert!(message.starts_with(start), "{text}: {message}");
    }
}
