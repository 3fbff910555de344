//! Random traces, run in a simulated arena in which every read must find the value that was last written.

use fastrand::Rng;
use surestep_liveness::{Tensor, TensorId, Trace};

use crate::generate::for_seeds;
use crate::packing::checked;

#[derive(Default)]
struct Program {
    trace: Trace,
    /// Each tensor's base and that base's bytes.
    tensors: Vec<(TensorId, u64)>,
    initial: Vec<TensorId>,
    operations: Vec<(Vec<TensorId>, Vec<TensorId>)>,
    /// Tensors that must be intact once this event is over.
    held: Vec<(TensorId, u32)>,
}

fn program(rng: &mut Rng, reuses: bool) -> Program {
    let (mut program, last) = (Program::default(), rng.u32(..25));
    let Program { trace, tensors, initial, operations, held } = &mut program;
    let declare = |trace: &mut Trace, tensors: &mut Vec<_>, role: fn(&mut Trace, Tensor) -> TensorId, rng: &mut Rng| {
        let bytes = rng.choice([0, 3, 8, 8, 8]).unwrap();
        let tensor = role(trace, Tensor::unnamed(bytes).aligned(1 << rng.u8(..3)));
        tensors.push((tensor, bytes));
        tensor
    };
    initial.extend([Trace::input, Trace::input, Trace::state].map(|role| declare(trace, tensors, role, rng)));
    held.push((initial[2], last));
    for event in 0..=last {
        let known = tensors.len() as u32;
        let recent = |rng: &mut Rng| TensorId(rng.u32(known.saturating_sub(5)..known));
        let reads: Vec<_> = (0..rng.u8(..4)).map(|_| recent(rng)).collect();
        let mut writes = Vec::new();
        for _ in 0..rng.u8(1..3) {
            let kind = rng.u8(..10);
            let role = if kind == 0 { Trace::output } else { Trace::temporary };
            writes.push(if kind == 1 { recent(rng) } else { declare(trace, tensors, role, rng) });
            held.extend((kind == 0).then(|| (writes[writes.len() - 1], last)));
        }
        let mut operation = trace.operation(reads.clone(), writes.clone());
        for &read in reads.iter().filter(|_| reuses) {
            writes.iter().for_each(|&write| _ = operation.may_reuse(read, write));
        }
        operations.push((reads, writes));
        let tensor = recent(rng);
        match rng.u8(..6) {
            0 => {
                trace.view("", tensor);
                tensors.push(tensors[tensor.index()]);
            }
            1 => {
                held.push((tensor, rng.u32(event..=last)));
                trace.transfer(tensor, held[held.len() - 1].1);
            }
            _ => {}
        }
    }
    program
}

#[test]
fn lifetimes_run_from_the_first_use_to_the_last() {
    for_seeds(500, |rng| {
        let Program { trace, tensors, initial, operations, held } = program(rng, false);
        let liveness = trace.analyze().unwrap();
        let operands = (0..)
            .zip(&operations)
            .flat_map(|(event, (reads, writes))| reads.iter().chain(writes).map(move |&tensor| (tensor, event)));
        let uses: Vec<_> = operands.chain(held).chain(initial.into_iter().map(|tensor| (tensor, 0))).collect();
        for (tensor, &(base, bytes)) in (0..).map(TensorId).zip(&tensors) {
            let events = || uses.iter().filter(|(used, _)| tensors[used.index()].0 == base).map(|&(_, event)| event);
            let found = liveness.lifetime(tensor).unwrap();
            assert_eq!((Some(found.first), Some(found.last)), (events().min(), events().max()));
            assert_eq!((found.tensor, found.bytes), (base, bytes));
        }
    });
}

#[test]
fn no_value_is_overwritten_while_it_is_needed() {
    for_seeds(1000, |rng| {
        let Program { trace, tensors, initial, operations, held } = program(rng, true);
        let liveness = trace.analyze().unwrap();
        let packing = checked(&liveness.buffers(), liveness.pack());
        let mut arena = vec![None; packing.peak() as usize];
        let owner = |tensor: TensorId| Some(tensors[tensor.index()].0);
        let bytes = |tensor: TensorId| {
            let offset = liveness.offset(&packing, tensor).unwrap() as usize;
            offset..offset + tensors[tensor.index()].1 as usize
        };
        let is_intact = |arena: &[_], tensor| arena[bytes(tensor)].iter().all(|&byte| byte == owner(tensor));
        initial.into_iter().for_each(|tensor| arena[bytes(tensor)].fill(owner(tensor)));
        for (event, (reads, writes)) in (0..).zip(operations) {
            assert!(reads.into_iter().all(|tensor| is_intact(&arena, tensor)), "a read at event {event}");
            writes.iter().for_each(|&tensor| arena[bytes(tensor)].fill(owner(tensor)));
            let still_held = held.iter().filter(|&&(_, last)| last == event).map(|&(tensor, _)| tensor);
            assert!(still_held.chain(writes).all(|tensor| is_intact(&arena, tensor)), "after event {event}");
        }
    });
}
