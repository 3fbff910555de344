//! The stream decides as one plain validator a plan does.
//!
//! Two streams get the same events. While the leader takes one, its twin still shows the store as it was.

use proptest::prelude::*;
use surestep_fusion::checker::{Decision, LinearPolicy, Validator, ValidatorState};
use surestep_fusion::{Ending, Execution, Group, Limits, Status, Stream, TensorId, Trigger};

use crate::tokens::{Token, UNFUSABLE, call, greedy, run_chain, scripted, tensor};

#[derive(Clone, Copy, Debug)]
enum Event {
    /// Reads the newest tensor, and makes the next.
    Record {
        token: u32,
        last_use: bool,
    },
    /// Drops the tensor before the newest, if it is still there.
    Drop,
    Sync,
}

/// Closes and groups by the toss of a coin, so that plans and triggers overlap in every way.
fn erratic(limits: Limits, seed: u32) -> Stream<Token> {
    let coin = |mut state: u32| {
        move |sides: usize| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) as usize % sides
        }
    };
    let (mut close, mut length) = (coin(seed), coin(!seed));
    let status = move |_| if close(4) == 0 { Status::Closed("a whim") } else { Status::Open };
    Stream::new(limits).with_fuser(scripted("erratic", status, move |offered| {
        let taken = &offered[..length(offered.len() + 1)];
        taken.chunks(2).map(|pair| Group::fused(pair.iter().map(|&(position, _)| position))).collect()
    }))
}

struct Driver {
    stream: Stream<Token>,
    newest: u64,
    previous: Option<u64>,
}

impl Driver {
    fn take(&mut self, event: Event, run: impl FnMut(Execution<'_, Token>)) {
        match event {
            Event::Record { token, last_use } => {
                let read = tensor(self.newest);
                let input = if last_use { read.last_use() } else { read.read() };
                self.previous = (!last_use).then_some(self.newest);
                self.newest += 1;
                self.stream.record(call(token, &[input], &[tensor(self.newest)]), run).unwrap();
            }
            Event::Drop => {
                if let Some(id) = self.previous.take() {
                    let _ = self.stream.drop_tensor(TensorId(id), run).unwrap();
                }
            }
            Event::Sync => self.stream.sync(run).unwrap(),
        }
    }
}

fn check(events: &[Event], limits: Limits, seed: u32) {
    let [mut leader, mut twin] = [(); 2].map(|()| Driver { stream: erratic(limits, seed), newest: 0, previous: None });
    for &event in events {
        let (mut runs, mut store_changed) = (0, false);
        leader.take(event, |execution| {
            if !store_changed {
                let flush = matches!(event, Event::Sync) || execution.queued().len() >= limits.queue;
                let expected = LinearPolicy::new(twin.stream.plans()).decide(execution.queued(), flush);
                let hit = Decision::Execute(execution.plan().id());
                assert_eq!(if execution.is_hit() { hit } else { Decision::Explore }, expected);
            }
            store_changed |= !execution.is_hit();
            runs += 1;
        });

        let (queued, statistics) = (leader.stream.queued(), leader.stream.statistics());
        if !queued.is_empty() {
            assert!(!matches!(event, Event::Sync) && queued.len() < limits.queue);
            let searched = statistics.offers > twin.stream.statistics().offers;
            let newest_is_drop = queued.get(queued.len() - 1).unwrap().kind().is_none();
            match LinearPolicy::new(leader.stream.plans()).decide(queued, false) {
                Decision::Execute(plan) => panic!("{plan} was due"),
                Decision::Defer => assert!(store_changed || !searched, "a fuser was called too soon"),
                Decision::Explore => assert!(searched || newest_is_drop || matches!(event, Event::Drop) && runs == 0),
            }
        }
        check_store(&leader.stream, limits);
        twin.take(event, |_| {});
    }
}

fn check_store(stream: &Stream<Token>, limits: Limits) {
    let (plans, mut operations): (Vec<_>, _) = (stream.plans().collect(), 0);
    for (number, stored) in plans.iter().enumerate() {
        assert!(plans[..number].iter().all(|other| other.plan.body() != stored.plan.body()));
        assert!((1..=limits.triggers_per_plan.max(1)).contains(&stored.triggers.len()));
        operations += stored.plan.body().len();
        for (number, trigger) in stored.triggers.iter().enumerate() {
            assert!(!stored.triggers[..number].contains(trigger));
            if let Trigger::OnOperations(list) | Trigger::OnSync(list) = trigger {
                operations += list.len();
            }
        }
    }
    assert_eq!((stream.statistics().stored_plans, stream.statistics().stored_operations), (plans.len(), operations));
    assert!(plans.len() <= limits.plans.max(1));
    assert!(operations <= limits.stored_operations || plans.len() == 1 && plans[0].triggers.len() == 1);
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let record = (0..2u32, prop::bool::weighted(0.8)).prop_map(|(token, last_use)| Event::Record { token, last_use });
    prop::collection::vec(prop_oneof![6 => record, 2 => Just(Event::Drop), 1 => Just(Event::Sync)], 1..300)
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn the_index_decides_as_linear_validators_do(events in events(), seed: u32) {
        check(&events, Limits::default(), seed);
    }

    #[test]
    fn and_does_so_while_evicting(
        events in events(),
        seed: u32,
        (plans, triggers_per_plan, stored_operations, queue) in (0..12usize, 0..5usize, 0..60usize, 0..10usize),
    ) {
        check(&events, Limits { plans, triggers_per_plan, stored_operations, queue }, seed);
    }
}

#[test]
fn a_validator_ends_found_or_invalidated_and_stays_so() {
    let mut stream = greedy(Limits::default());
    run_chain(&mut stream, &[1, 2]).unwrap();
    run_chain(&mut stream, &[1, 3, 4]).unwrap();
    let plans: Vec<_> = stream.plans().collect();
    let states = |id, operations_of: usize| {
        let mut validator = Validator::new(id);
        let added = plans[operations_of].plan.body().iter().cycle().take(3).enumerate();
        let states = added.map(|(position, operation)| {
            validator.update(plans.as_slice(), position, operation);
            validator.state()
        });
        states.collect::<Vec<_>>()
    };
    use ValidatorState::{Found, Invalidated, Validating};
    assert_eq!(states(0, 0), [Validating, Found { size: 2 }, Found { size: 2 }]);
    assert_eq!(states(0, 1), [Validating, Invalidated, Invalidated]);
    assert_eq!(states(2, 0), [Invalidated; 3]);
}

#[test]
fn a_body_that_is_the_whole_queue_runs_at_a_sync_and_gains_that_trigger() {
    let mut stream = greedy(Limits::default());
    run_chain(&mut stream, &[1, UNFUSABLE]).unwrap();
    let offers = stream.statistics().offers;
    stream.record(call(1, &[tensor(0).last_use()], &[tensor(1)]), |_| panic!("it must wait")).unwrap();
    let mut endings = Vec::new();
    stream.sync(|execution| endings.push(execution.ending(&execution.plan().kernels()[0]))).unwrap();
    assert_eq!((endings, stream.statistics().offers), (vec![Ending::Sync], offers));

    let plans: Vec<_> = stream.plans().collect();
    let [Trigger::OnOperations(list), Trigger::OnSync(none)] = plans[0].triggers[..] else { panic!() };
    assert_eq!((list.get(0).unwrap().to_string().as_str(), none.len()), ("t2 = Token(1000)(t1)", 0));
    assert_eq!(plans[1].triggers, [Trigger::Always]);
}
