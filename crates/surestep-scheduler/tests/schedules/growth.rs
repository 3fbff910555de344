//! Lazy streams, streams added during a run, and the limits of nesting.

use std::cell::RefCell;
use std::iter;

use surestep_scheduler::Procedure::{self, RoundRobin, Sequential};
use surestep_scheduler::{Cost, Dependency, MAX_NESTING, NestError, Observer, Scheduler, Siblings, StreamId};

use crate::notation::{Op, Program, outcome, stream};

/// Yields `text`, and appends the stream `added` just before the instruction called `before`.
fn forking(
    text: &str,
    before: &'static str,
    added: &'static str,
) -> impl FnMut(&mut Siblings<Op>) -> Option<Op> + use<> {
    let mut ops = stream(text).into_iter();
    move |siblings| {
        let op = ops.next()?;
        if op.name == before {
            siblings.add_stream(stream(added));
        }
        Some(op)
    }
}

fn after_steps(procedure: Procedure, text: &str, steps: usize) -> Scheduler<'static, Op> {
    let mut scheduler = Program::parse(procedure, text).scheduler();
    assert_eq!(scheduler.run(&mut ()).take(steps).flatten().count(), steps);
    scheduler
}

#[test]
fn an_item_is_pulled_only_after_the_one_before_is_recorded_and_handed_out() {
    struct Logger<'a>(&'a RefCell<Vec<String>>);
    impl Observer<Op> for Logger<'_> {
        fn record(&mut self, _: StreamId, op: &Op) {
            self.0.borrow_mut().push(format!("record:{op}"));
        }
    }
    let log = RefCell::new(Vec::new());
    let mut scheduler = Scheduler::new(RoundRobin, Cost::Uniform);
    for text in ["a1 #x a2", "b1"] {
        scheduler.add_stream(stream(text).into_iter().inspect(|op| log.borrow_mut().push(format!("pull:{op}"))));
    }
    assert!(log.borrow().is_empty());
    for issued in scheduler.run(&mut Logger(&log)) {
        log.borrow_mut().push(issued.unwrap().instruction.name);
    }
    assert_eq!(log.borrow().join(" "), "pull:a1 pull:b1 record:a1 a1 pull:#x #x pull:a2 record:b1 b1 record:a2 a2");
}

#[test]
fn endless_streams_are_scheduled_on_demand() {
    for procedure in Procedure::all(0) {
        let mut scheduler = Scheduler::new(procedure, Cost::Nops);
        scheduler.add_stream(iter::repeat(Op::parse("#c")));
        scheduler.add_stream(iter::repeat(Op::parse("b")));
        assert_eq!(scheduler.run(&mut ()).take(100).flatten().count(), 100);
    }
}

#[test]
fn a_stream_is_not_read_past_its_end() {
    let mut items = [Some(Op::parse("a1")), None, Some(Op::parse("ghost"))].into_iter();
    let mut scheduler = Scheduler::new(RoundRobin, Cost::Uniform);
    scheduler.add_generator(move |_| items.next().flatten());
    scheduler.add_stream(stream("b1 b2 b3"));
    assert_eq!(outcome(&mut scheduler), "a1 b1 b2 b3");
}

#[test]
fn every_procedure_takes_a_stream_during_a_run() {
    for procedure in Procedure::all(3) {
        assert!(procedure.supports_added_streams());
        let mut scheduler = after_steps(procedure, "a1+V a2 a3-", 1);
        assert_eq!(scheduler.add_stream(stream("#x b1!V")), StreamId::new(1));
        assert_eq!(outcome(&mut scheduler), "#x a2 a3 b1");
    }
}

#[test]
fn an_added_stream_joins_the_current_sweep() {
    let mut scheduler = after_steps(RoundRobin, "a1 a2 | b1 b2", 2);
    scheduler.add_stream(stream("c1 c2"));
    assert_eq!(outcome(&mut scheduler), "c1 a2 b2 c2");
}

#[test]
fn a_finished_scheduler_takes_more() {
    let mut scheduler = Program::parse(RoundRobin, "a1").scheduler();
    assert_eq!(outcome(&mut scheduler), "a1");
    assert_eq!(scheduler.add_scheduler(Program::parse(Sequential, "b1 b2 | c1").scheduler()), Ok(StreamId::new(1)));
    assert_eq!(outcome(&mut scheduler), "b1 b2 c1");
}

#[test]
fn admission_waits_for_the_turn_to_end() {
    let mut scheduler = Scheduler::new(RoundRobin, Cost::Uniform);
    scheduler.add_generator(forking("a1+B a2 a3- a4", "a2", "#x b1"));
    assert_eq!(outcome(&mut scheduler), "a1 a2 a3 #x b1 a4");
}

#[test]
fn a_generator_appends_to_its_own_scheduler() {
    let mut inner = Scheduler::new(Sequential, Cost::Uniform);
    inner.add_generator(forking("b1 b2", "b1", "c1 c2"));
    let mut outer = Program::parse(RoundRobin, "a1 a2 a3 a4").scheduler();
    outer.add_scheduler(inner).unwrap();
    assert_eq!(outcome(&mut outer), "a1 b1 a2 b2 a3 c1 a4 c2");
}

#[test]
fn an_added_generator_may_add_more() {
    let mut scheduler = Scheduler::new(Sequential, Cost::Uniform);
    scheduler.add_generator(|siblings| {
        siblings.add_generator(forking("b1 b2", "b2", "c1"));
        None
    });
    assert_eq!(outcome(&mut scheduler), "b1 b2 c1");
}

#[test]
fn nesting_works_up_to_its_limit() {
    let wrap = |inner, _| {
        let mut outer = Scheduler::new(Procedure::Priority, Cost::Nops);
        outer.add_scheduler(inner).map(|_| outer)
    };
    let nest = |depth| (1..depth).try_fold(Program::parse(RoundRobin, "a1 a2 | b1").scheduler(), wrap);
    assert_eq!(outcome(&mut nest(MAX_NESTING).unwrap()), "a1 b1 a2");
    assert_eq!(nest(MAX_NESTING + 1).err(), Some(NestError::TooDeep));
}

#[test]
fn only_a_fresh_scheduler_nests() {
    let mut outer = Scheduler::new(RoundRobin, Cost::Uniform);
    assert_eq!(outer.add_scheduler(after_steps(RoundRobin, "a1 a2", 1)), Err(NestError::Started));
    let holding = Scheduler::holding(RoundRobin, Cost::Uniform, Dependency::M0);
    assert_eq!(outer.add_scheduler(holding), Err(NestError::Holding(Dependency::M0)));
    assert_eq!(outcome(&mut outer), "");
}
