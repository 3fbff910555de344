//! After any sequence of operations, a ledger answers as batch admission and the model do.

use std::ops::Range;

use fastrand::Rng;
use proptest::collection::vec;
use proptest::prelude::*;
use surestep_resource::{
    AdmissionError, Budget, DomainId, EndpointId, Fit, Lease, Ledger, LedgerError, Name, Schedule,
};

use crate::admission::on_one_pool;
use crate::generate::{self, Edit, Scale};
use crate::{for_all, model};

#[derive(Clone, Debug)]
enum Operation {
    Reserve(Lease),
    ReserveAll(Vec<Lease>),
    Release(Name),
    SetUntil(Name, u64),
    /// Asks what is free for this lease, and when it would fit.
    Ask(Lease),
}

fn operation(scale: Scale) -> impl Strategy<Value = Operation> {
    const IDENTITIES: u64 = 24;
    let identity = || (0..IDENTITIES).prop_map(|id| generate::name("lease", id));
    let lease = move || {
        (scale.lease(IDENTITIES), proptest::option::weighted(0.15, Edit::any())).prop_map(|(mut lease, edit)| {
            edit.inspect(|edit| edit.lease(&mut lease));
            lease
        })
    };
    prop_oneof![
        lease().prop_map(Operation::Reserve),
        vec(lease(), 0..4).prop_map(Operation::ReserveAll),
        identity().prop_map(Operation::Release),
        (identity(), 0..=scale.ticks).prop_map(move |(identity, tick)| Operation::SetUntil(identity, scale.time(tick))),
        scale.lease(1).prop_map(Operation::Ask),
    ]
}

/// A ledger, and the plain schedule that it should equal.
struct Pair {
    ledger: Ledger,
    schedule: Schedule,
    budget: Budget,
}

impl Pair {
    fn new(schedule: Schedule, budget: Budget) -> Self {
        Self { ledger: schedule.clone().admit(budget).unwrap().into(), schedule, budget }
    }

    fn apply(&mut self, operation: Operation) {
        let mut next = self.schedule.clone();
        let find = |identity: &Name| next.leases.iter().position(|lease| lease.identity == *identity);
        let verdict = match operation {
            Operation::Reserve(lease) => {
                next.leases.push(lease.clone());
                self.ledger.reserve(lease)
            }
            Operation::ReserveAll(group) => {
                next.leases.extend_from_slice(&group);
                self.ledger.reserve_all(group)
            }
            Operation::Release(identity) => {
                let expected = find(&identity).map(|position| next.leases.swap_remove(position));
                assert_eq!(self.ledger.release(&identity), expected.ok_or(LedgerError::UnknownLease(identity)));
                Ok(())
            }
            Operation::SetUntil(identity, until) => {
                let verdict = self.ledger.set_until(&identity, until);
                let Some(position) = find(&identity) else {
                    return assert_eq!(verdict, Err(LedgerError::UnknownLease(identity)));
                };
                next.leases[position].until = until;
                verdict
            }
            Operation::Ask(lease) => return self.ask(&lease),
        };
        match (verdict, next.check(self.budget)) {
            (Ok(()), Ok(_)) => self.schedule = next,
            (Err(LedgerError::CapacityExceeded { lease, overload }), Err(AdmissionError::CapacityExceeded(excess))) => {
                assert_eq!(overload, excess.overload);
                assert!(model::live(&next.leases, overload.domain, overload.at).any(|live| live.identity == lease));
            }
            (Err(LedgerError::BudgetExceeded(ours)), Err(AdmissionError::BudgetExceeded(theirs))) => {
                assert_eq!(ours, theirs);
            }
            (Err(LedgerError::InvalidLease(_)), Err(AdmissionError::InvalidLease(_)))
            | (Err(LedgerError::CapacityUnavailable(_)), Err(AdmissionError::CapacityUnavailable(_))) => {}
            verdicts => panic!("{verdicts:?}"),
        }
    }

    fn ask(&self, &Lease { domain, amount, begin, until, .. }: &Lease) {
        let leases = &self.schedule.leases;
        let limit = model::limit(&self.schedule.graph, domain).unwrap();
        let loads: Vec<_> =
            leases.iter().map(|lease| (lease.begin, model::load(leases, domain, lease.begin))).collect();
        let free = |during: Range<u64>| {
            let later = loads.iter().filter(|(at, _)| during.contains(at)).map(|&(_, load)| load);
            limit - later.fold(model::load(leases, domain, during.start), u128::max) as u64
        };
        assert_eq!(self.ledger.free(domain, begin..until), Ok(free(begin..until)));

        let duration = until - begin;
        let starts = leases.iter().map(|lease| lease.until).filter(|&at| at > begin).chain([begin]);
        let fits = |&at: &u64| at.checked_add(duration).is_some_and(|end| free(at..end) >= amount);
        let expected =
            if amount > limit { Fit::Never } else { starts.filter(fits).min().map_or(Fit::Blocked, Fit::At) };
        assert_eq!(self.ledger.earliest_fit(domain, amount, duration, begin), Ok(expected));
    }

    fn assert_same_leases(&self) {
        let mut expected = self.schedule.clone();
        expected.leases.sort_by_key(|lease| (lease.begin, lease.identity.clone()));
        assert_eq!(self.ledger.to_schedule(), expected);
    }
}

#[test]
fn any_operations_agree_with_batch_admission() {
    let cases = Scale::any(30).prop_flat_map(|scale| (Just(scale), vec(operation(scale), 0..150), 4..40_u64));
    for_all(400, cases, |(scale, operations, most_leases)| {
        let schedule = Schedule { graph: generate::graph(scale.domains, scale.limit), ..Schedule::default() };
        let budget = Budget { entries: schedule.entries() + most_leases, ..Budget::DEFAULT };
        let mut pair = Pair::new(schedule, budget);
        for operation in operations {
            pair.apply(operation);
            pair.assert_same_leases();
        }
    });
}

/// Grows the tree to several levels and shrinks it to nothing, so that nodes split, share and merge at each level.
#[test]
fn a_large_ledger_agrees_as_it_grows_and_empties() {
    const COUNT: u64 = 1500;
    for (seed, limit) in [(1, 4000), (2, u64::MAX), (3, (1 << 62) - 1)] {
        let mut rng = Rng::with_seed(seed);
        let mut lease = |id, share: u64| {
            let (begin, scale) = (rng.u64(..20_000), rng.u32(..13));
            let during = begin..begin + rng.u64(1..=1 << scale);
            Lease::memory(generate::name("t", id), EndpointId(0), DomainId(0), rng.u64(1..limit / share), during)
        };
        let mut pair = Pair::new(on_one_pool(limit, []), Budget::DEFAULT);
        for id in 0..COUNT {
            pair.apply(Operation::Reserve(lease(id, 12)));
            let other = lease(id / 2, 1);
            pair.apply(if id % 16 == 0 {
                Operation::Ask(other)
            } else {
                Operation::SetUntil(other.identity, other.until)
            });
        }
        assert!((800..COUNT as usize).contains(&pair.ledger.leases().len()), "some must fit, and some not");
        pair.assert_same_leases();
        if seed == 3 {
            pair = Pair::new(pair.ledger.to_schedule(), Budget::DEFAULT);
        }
        let mut held = if seed == 1 { pair.ledger.to_schedule().leases } else { pair.schedule.leases.clone() };
        if seed == 3 {
            held.reverse();
        }
        for (count, old) in held.into_iter().enumerate() {
            pair.apply(Operation::Release(old.identity));
            if count % 16 == 0 {
                pair.apply(Operation::Ask(lease(0, 1)));
            }
        }
        assert_eq!(pair.ledger.free(DomainId(0), 0..u64::MAX), Ok(limit));
    }
}

#[test]
fn never_is_told_from_not_now() {
    let ledger = Pair::new(on_one_pool(8, [(8, 0..5), (4, 7..u64::MAX)]), Budget::DEFAULT).ledger;
    let fit = |amount, duration, from| ledger.earliest_fit(DomainId(0), amount, duration, from).unwrap();
    assert_eq!([fit(8, 2, 0), fit(4, 9, 0), fit(8, 3, 0)], [Fit::At(5), Fit::At(5), Fit::Blocked]);
    assert_eq!([fit(9, 1, 0), fit(1, 2, u64::MAX - 1)], [Fit::Never; 2]);
}

#[test]
fn each_refusal_says_why() {
    let mut ledger = Pair::new(on_one_pool(8, [(3, 0..5), (5, 2..9), (4, 9..12)]), Budget::DEFAULT).ledger;
    let (pool, held) = (DomainId(0), ledger.get("t0").unwrap().clone());
    assert_eq!(ledger.largest_live(pool, 4, 1), [ledger.get("t1").unwrap()]);
    let refusals = [
        ledger.reserve(held).unwrap_err(),
        ledger.set_until("t1", 10).unwrap_err(),
        ledger.release("t9").unwrap_err(),
        ledger.free(pool, 4..4).unwrap_err(),
        ledger.free(DomainId(1), 0..1).unwrap_err(),
        ledger.free(DomainId(2), 0..1).unwrap_err(),
        ledger.earliest_fit(DomainId(3), 1, 1, 0).unwrap_err(),
        ledger.earliest_fit(pool, 0, 1, 0).unwrap_err(),
        ledger.earliest_fit(pool, 1, 0, 0).unwrap_err(),
    ];
    insta::assert_snapshot!(refusals.map(|error| error.to_string()).join("\n"));
}
