//! Initial locks, errors, observers, costs and names.

use surestep_scheduler::Dependency::{self, Branch, M0, Scc, Vcc};
use surestep_scheduler::Procedure::{self, RoundRobin};
use surestep_scheduler::{Cost, Effects, LockOp, LockState, Observer, Preview, Scheduler, StreamId, Weights};

use crate::notation::{Op, Program, outcome, stream};

fn holding(procedure: Procedure, dependency: Dependency, streams: &[&str]) -> String {
    let mut scheduler = Scheduler::holding(procedure, Cost::Nops, dependency);
    for text in streams {
        scheduler.add_stream(stream(text));
    }
    outcome(&mut scheduler)
}

#[test]
fn stream_zero_may_start_out_holding_a_lock() {
    assert_eq!(holding(RoundRobin, Vcc, &["a1?V a2-", "b1!V", "c1"]), "a1 c1 a2 b1");
    assert_eq!(holding(RoundRobin, Branch, &["a1 a2- a3", "#x b1"]), "#x a1 a2 b1 a3");
    for procedure in (0..8).flat_map(Procedure::all) {
        assert_eq!(holding(procedure, Scc, &["a1@5 a2-@5", "b1"]), "a1 a2 b1");
    }
}

#[test]
fn an_initial_lock_must_be_released() {
    for dependency in Dependency::ALL {
        for streams in [&[][..], &[""], &["a1", "b1"]] {
            assert_eq!(
                holding(RoundRobin, dependency, streams),
                format!("stream 0: the stream ended holding {dependency}")
            );
        }
    }
}

#[test]
fn a_scheduler_tells_its_name_and_locks() {
    let mut scheduler = Program::parse(RoundRobin, "a1+M a2- | (b1+V b2-)").scheduler();
    assert_eq!((scheduler.name(), scheduler.procedure(), scheduler.cost()), ("round-robin", RoundRobin, Cost::Nops));
    scheduler.run(&mut ()).take(2).for_each(drop);
    assert_eq!([M0, Vcc].map(|held| scheduler.lock_state().holder(held)), [0, 1].map(|id| Some(StreamId::new(id))));
    assert_eq!(outcome(&mut scheduler), "a2 b2");
    assert_eq!(scheduler.lock_state(), &LockState::new());
}

#[test]
fn an_error_ends_the_iterator_and_stays() {
    let mut scheduler = Program::parse(RoundRobin, "a1 a2- | b1 b2").scheduler();
    let steps: Vec<_> = scheduler.run(&mut ()).collect();
    assert_eq!(steps.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false]);
    assert_eq!(scheduler.step(&mut ()).err(), steps[1].clone().err());
}

#[test]
fn recording_out_of_turn_names_the_holder() {
    let error = LockState::holding(M0).record(StreamId::new(usize::MAX), &Effects::lock(Branch)).unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("stream {}, `lock Branch`: may not issue while stream 0 holds M0", usize::MAX)
    );
}

/// Signs what it previews and amends, and keeps what it records.
struct Signer(u32, Vec<String>);

impl Observer<Op> for Signer {
    fn preview(&self, _: StreamId, _: &Op, preview: &mut Preview) {
        preview.nops = preview.nops * 10 + self.0;
    }

    fn amend(&mut self, _: StreamId, op: &mut Op) {
        op.name += &format!(".{}", self.0);
    }

    fn record(&mut self, stream: StreamId, op: &Op) {
        self.1.push(format!("{}:{op}", stream.index()));
    }
}

#[test]
fn observers_amend_in_order_and_record_the_final_form() {
    let [mut first, second, third] = [1, 2, 3].map(|number| Signer(number, Vec::new()));
    let mut rest: [Box<dyn Observer<Op>>; 2] = [Box::new(second), Box::new(third)];
    let mut observers = (&mut first, &mut rest[..]);

    let mut preview = Preview::default();
    observers.preview(StreamId::new(0), &Op::default(), &mut preview);
    assert_eq!(preview.nops, 123);

    let mut scheduler = Program::parse(RoundRobin, "a #x | b").scheduler();
    let names: Vec<_> = scheduler.run(&mut observers).map(|issued| issued.unwrap().instruction.name).collect();
    assert_eq!(names, ["a.1.2.3", "#x", "b.1.2.3"]);
    assert_eq!(first.1, ["0:a.1.2.3", "1:b.1.2.3"]);
}

#[test]
fn an_observer_cannot_slip_a_write_past_the_locks() {
    struct Meddler;
    impl Observer<Op> for Meddler {
        fn amend(&mut self, _: StreamId, op: &mut Op) {
            op.writes.push(Vcc);
        }

        fn record(&mut self, _: StreamId, _: &Op) {}
    }
    let error = Program::parse(RoundRobin, "a1").scheduler().step(&mut Meddler).unwrap_err();
    assert_eq!(error.to_string(), "stream 0, instruction 0, `a1`: an observer changed its effects");
}

#[test]
fn each_cost_prices_its_own_fields() {
    let preview = Preview { nops: 1, wait_strictness: 2, stall_cycles: 3, queue_depth: 4, register_pressure: 5 };
    let weights =
        Weights { nops: 10_000, wait_strictness: 1000, stall_cycles: 100, queue_depth: 10, register_pressure: 1 };
    let costs = [Cost::Uniform, Cost::Nops, Cost::NopsAndWaits, Cost::Weighted(weights)];
    assert_eq!(costs.map(|cost| cost.of(&preview)), [0, 1, 3, 12_345]);
    assert_eq!(costs.map(|cost| cost.to_string()), ["uniform", "nops", "nops-and-waits", "weighted"]);
}

#[test]
fn everything_displays() {
    assert_eq!(StreamId::new(7).to_string(), "stream 7");
    assert_eq!(Dependency::ALL.map(|dependency| dependency.to_string()), ["Branch", "M0", "VCC", "SCC"]);
    let ops = [LockOp::Lock(M0), LockOp::Unlock(Scc), LockOp::UnlockTop];
    assert_eq!(ops.map(|op| op.to_string()), ["lock M0", "unlock SCC", "unlock"]);
    let procedures = Procedure::all(0).map(|procedure| procedure.to_string());
    assert_eq!(procedures, ["sequential", "round-robin", "random", "priority", "cooperative"]);
    assert_eq!(Effects::NONE.to_string(), "no effects");
}
