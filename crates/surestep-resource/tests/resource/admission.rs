//! Admission gives the model's verdicts and the model's figures.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;
use surestep_resource::{AdmissionError, Budget, Domain, DomainId, EndpointId, Lease, Schedule, Step, Usage};

use crate::generate::{self, Edit};
use crate::{for_all, model};

pub(crate) fn on_one_pool(limit: u64, leases: impl IntoIterator<Item = (u64, std::ops::Range<u64>)>) -> Schedule {
    let lease =
        |((bytes, during), id)| Lease::memory(generate::name("t", id), EndpointId(0), DomainId(0), bytes, during);
    Schedule {
        graph: generate::graph(1, limit),
        placements: vec![],
        leases: leases.into_iter().zip(0..).map(lease).collect(),
    }
}

#[test]
fn verdicts_equal_the_models_and_every_rule_is_reached() {
    let reached = RefCell::new(BTreeSet::new());
    let shortfall = || prop_oneof![15 => Just(0_u64), 1 => Just(1)];
    let cases = (generate::valid(), vec(Edit::any(), 0..3), shortfall(), shortfall());
    for_all(12_000, cases, |(mut schedule, edits, entries_short, pairs_short)| {
        edits.iter().for_each(|edit| edit.apply(&mut schedule));
        let n = model::entries(&schedule);
        let budget = Budget { entries: n - entries_short, pairs: n * n - pairs_short };
        let verdict = schedule.check(budget);
        let error = serde_json::to_string(&verdict.as_ref().err()).unwrap().parse::<Value>().unwrap();
        assert_eq!(error["failure"].as_str(), model::failure(&schedule, budget));

        let detail = &error["detail"];
        let words = [&error["failure"], &detail["entry"]["kind"], &detail["rule"], &detail["field"]];
        reached.borrow_mut().insert(words.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
        let admitted = schedule.admit(budget).map(|admitted| admitted.usage().to_vec());
        assert_eq!(admitted.map_err(AdmissionError::from), verdict);
    });
    let mut reached = reached.into_inner();
    assert!(reached.remove(""), "no schedule was admitted");
    insta::assert_snapshot!("rules_reached", Vec::from_iter(reached).join("\n"));
}

#[test]
fn peaks_and_overloads_equal_the_models() {
    for_all(4000, generate::valid(), |schedule| {
        let Schedule { graph, leases, .. } = &schedule;
        let on = |domain| leases.iter().filter(move |lease| lease.domain == domain);
        let peak =
            |domain| on(domain).map(|lease| (model::load(leases, domain, lease.begin), Reverse(lease.begin))).max();
        match schedule.check(Budget::DEFAULT) {
            Ok(usage) => {
                let pools = graph.domains.iter().filter(|domain| matches!(domain, Domain::Capacity { .. }));
                let expected = pools.map(Domain::id).map(|domain| {
                    let (peak, peak_at) = peak(domain).map_or((0, None), |(load, at)| (load as u64, Some(at.0)));
                    let headroom = model::limit(graph, domain).map(|limit| limit - peak);
                    Usage { domain, leases: on(domain).count(), peak, peak_at, headroom }
                });
                assert_eq!(usage, expected.collect::<Vec<_>>());
            }
            Err(AdmissionError::CapacityExceeded(excess)) => {
                let begins = graph.domains.iter().flat_map(|domain| on(domain.id()));
                let over = begins.filter(|lease| model::over(&schedule, lease.domain, lease.begin));
                let &Lease { domain, begin: at, .. } = over.min_by_key(|lease| lease.begin).unwrap();
                let found = &excess.overload;
                assert_eq!((found.domain, found.at, found.load), (domain, at, model::load(leases, domain, at)));
                assert_eq!((Some(found.limit), excess.peak), (model::limit(graph, domain), peak(domain).unwrap().0));
                let mut live: Vec<_> = model::live(leases, domain, at).cloned().collect();
                live.sort_by_key(|lease| (Reverse(lease.amount), lease.identity.clone()));
                assert_eq!((excess.live, &excess.largest[..]), (live.len(), &live[..live.len().min(5)]));
            }
            Err(other) => panic!("{other}"),
        }
    });
}

#[test]
fn loads_step_exactly_where_the_models_do() {
    for_all(2000, (generate::valid(), vec(Edit::any(), 0..3)), |(mut schedule, edits)| {
        edits.iter().for_each(|edit| edit.apply(&mut schedule));
        let leases = &schedule.leases;
        let times: BTreeSet<_> = leases.iter().flat_map(|lease| [lease.begin, lease.until]).collect();
        let domains: BTreeSet<_> = leases.iter().map(|lease| lease.domain).collect();
        let steps = |domain| {
            let before = |at: u64| at.checked_sub(1).map_or(0, |at| model::load(leases, domain, at));
            let steps = times.iter().map(|&at| Step { at, load: model::load(leases, domain, at) });
            (domain, steps.filter(|step| step.load != before(step.at)).collect::<Vec<_>>())
        };
        let expected: Vec<_> = domains.into_iter().map(steps).filter(|(_, steps)| !steps.is_empty()).collect();
        assert_eq!(schedule.loads(), expected);
    });
}

#[test]
fn touching_leases_and_a_full_domain_pass() {
    let usage = on_one_pool(8, [(8, 0..4), (8, 4..u64::MAX)]).check(Budget::DEFAULT).unwrap();
    assert_eq!(usage[1], Usage { domain: DomainId(0), leases: 2, peak: 8, peak_at: Some(0), headroom: Some(0) });
}

#[test]
fn a_sum_past_the_largest_limit_is_exceeded() {
    let check = |extra| on_one_pool(u64::MAX, [(u64::MAX - 1, 0..2), (extra, 1..3)]).check(Budget::DEFAULT);
    assert_eq!(check(1).unwrap()[1].peak, u64::MAX);
    let Err(AdmissionError::CapacityExceeded(excess)) = check(2) else { panic!("it was not exceeded") };
    assert_eq!((excess.overload.at, excess.overload.load, excess.overload.shortfall()), (1, 1 << 64, 1));
}

#[test]
fn the_earliest_repeated_identity_is_named_at_every_size() {
    for count in [4, 9, 17, 40, 1000, 300_000] {
        let mut schedule = on_one_pool(1, (0..count).map(|at| (1, at..at + 1)));
        assert_eq!(schedule.check(Budget::DEFAULT).unwrap()[1].leases, count as usize);
        let half = count as usize / 2;
        for later in half..count as usize {
            schedule.leases[later].identity = schedule.leases[(later - 1) % half].identity.clone();
        }
        let first = half - 1;
        assert_eq!(
            schedule.check(Budget::DEFAULT).unwrap_err().to_string(),
            format!(
                "invalid lease: leases[{half}] (\"t{first}\"): `identity` must be distinct, but index {first} has the same one"
            )
        );
    }
}
