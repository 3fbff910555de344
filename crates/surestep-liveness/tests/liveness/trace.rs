//! Each rule of liveness, and each error.

use surestep_liveness::{Hazard, LivenessError, Tensor, TensorId, Trace};

fn events(trace: &Trace, tensor: TensorId) -> Option<(u32, u32)> {
    trace.analyze().unwrap().lifetime(tensor).map(|lifetime| (lifetime.first, lifetime.last))
}

fn message(trace: &Trace) -> String {
    trace.analyze().unwrap_err().to_string()
}

#[test]
fn each_role_has_its_lifetime() {
    let mut trace = Trace::new();
    let (input, state) = (trace.input(Tensor::unnamed(8)), trace.state(Tensor::unnamed(8)));
    let [used, dead, unused, base] = [8; 4].map(|bytes| trace.temporary(Tensor::unnamed(bytes)));
    let output = trace.output(Tensor::unnamed(8));
    let view = trace.view("view", base);
    let nested = trace.view("nested", view);
    trace.operation([], [base]);
    trace.operation([input, state], [used, dead]);
    trace.operation([used], [output]);
    assert_eq!(trace.operation([nested], []).event(), 3);
    trace.operation([], []);
    let found = [input, state, used, dead, output, base, nested].map(|tensor| events(&trace, tensor).unwrap());
    assert_eq!(found, [(0, 1), (0, 4), (1, 2), (1, 1), (2, 4), (0, 3), (0, 3)]);
    assert_eq!(events(&trace, unused), None);
    trace.keep(view);
    assert_eq!(events(&trace, base), Some((0, 4)));
}

#[test]
fn what_is_never_written_is_named() {
    let mut trace = Trace::new();
    let sum = trace.temporary(Tensor::new("sum", 8));
    let mut updated = trace.clone();
    updated.operation([sum], [sum]);
    assert_eq!(message(&updated), r#""sum" is read at event 0, but nothing has written it by then"#);
    let mut sent = trace.clone();
    sent.operation([], []);
    sent.operation([], [sum]);
    sent.transfer(sum, 0);
    assert_eq!(message(&sent), message(&updated));
    trace.output(Tensor::unnamed(8));
    assert_eq!(message(&trace), r#""%1" is an output, but nothing writes it"#);
}

#[test]
fn an_id_from_another_trace_is_an_error() {
    let stranger = TensorId(1);
    let uses: [fn(&mut Trace, TensorId); 5] = [
        |trace, id| _ = trace.operation([id], []),
        |trace, id| _ = trace.operation([], []).may_reuse(TensorId(0), id),
        |trace, id| _ = trace.view("itself", id),
        |trace, id| trace.transfer(id, 0),
        Trace::keep,
    ];
    for misuse in uses {
        let mut trace = Trace::new();
        trace.input(Tensor::unnamed(8));
        misuse(&mut trace, stranger);
        assert_eq!(trace.analyze(), Err(LivenessError::Unknown(stranger)));
    }
}

#[test]
fn a_chain_in_place_is_one_lifetime_that_suits_all() {
    let mut trace = Trace::new();
    let [a, b, c] = [(8, 4), (24, 6), (16, 1)].map(|(bytes, by)| trace.temporary(Tensor::unnamed(bytes).aligned(by)));
    trace.operation([], [a]);
    trace.operation([a, a], [b]).in_place(a, b);
    trace.operation([b], [c]).in_place(b, c);
    trace.operation([c], []);
    let liveness = trace.analyze().unwrap();
    let [only] = liveness.lifetimes() else { panic!("{liveness:?}") };
    assert_eq!((only.tensor, only.interval(), only.bytes, only.alignment), (a, 0..4, 24, 12));
    assert_eq!(liveness.lifetime(c), Some(only));
}

#[test]
fn a_hazard_refuses_in_place_and_declines_reuse() {
    type Case = (fn(&mut Trace) -> [TensorId; 3], fn(&mut Trace, TensorId), Hazard);
    fn tensor() -> Tensor {
        Tensor::unnamed(8)
    }
    // Each declares the operand, what else is read, and the result.
    let plain = |trace: &mut Trace| [trace.input(tensor()), trace.input(tensor()), trace.output(tensor())];
    let cases: [Case; 7] = [
        (plain, |trace, operand| _ = trace.operation([operand], []), Hazard::UsedLater(1)),
        (plain, |trace, operand| trace.transfer(operand, 0), Hazard::Held),
        (plain, Trace::keep, Hazard::Held),
        (|trace| [trace.state(tensor()), trace.input(tensor()), trace.output(tensor())], |_, _| {}, Hazard::Held),
        (
            |trace| [trace.input(tensor()), trace.view("t", TensorId(0)), trace.output(tensor())],
            |_, _| {},
            Hazard::Held,
        ),
        (|trace| [trace.input(tensor()), trace.input(tensor()), trace.state(tensor())], |_, _| {}, Hazard::NotNew),
        (|trace| [trace.input(tensor().external()), TensorId(0), trace.output(tensor())], |_, _| {}, Hazard::External),
    ];
    for (declare, follow, hazard) in cases {
        let (mut required, mut offered) = (Trace::new(), Trace::new());
        let [operand, other, result] = declare(&mut required);
        declare(&mut offered);
        required.operation([operand, other], [result]).in_place(operand, result);
        offered.operation([operand, other], [result]).may_reuse(operand, result);
        follow(&mut required, operand);
        follow(&mut offered, operand);
        assert!(
            matches!(required.analyze(), Err(LivenessError::NotInPlace { reason, .. }) if reason == hazard),
            "{hazard}"
        );
        let liveness = offered.analyze().unwrap();
        assert_ne!(liveness.lifetime(operand), liveness.lifetime(result));
    }
}

#[test]
fn in_place_needs_an_operand_that_is_read() {
    let mut trace = Trace::new();
    let (x, y) = (trace.input(Tensor::new("x", 8)), trace.output(Tensor::new("y", 8)));
    trace.operation([], [y]).in_place(x, y);
    assert_eq!(message(&trace), r#"operation 0 cannot write "y" over "x": it does not read that operand"#);
}
