//! Each ledger operation, beside an insert into a `BTreeMap<u64, u64>` with as many entries as there are leases.
//!
//! Entries leave and come back in one long random cycle, so neither side finds its path in the cache from the step
//! before.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use fastrand::Rng;
use surestep_resource::{Budget, Lease, Ledger};

use crate::inputs::Input;

/// Times one operation on each of a batch of this many leases.
type Operation = fn(&mut Running, usize) -> Duration;

const OPERATIONS: [(&str, Operation); 6] = [
    ("btreemap_insert", btreemap_insert),
    ("reserve", |running, size| release_and_reserve(running, size).1),
    ("release", |running, size| release_and_reserve(running, size).0),
    ("free", free),
    ("set_until", set_until),
    ("earliest_fit", earliest_fit),
];

pub(crate) fn bench(criterion: &mut Criterion, inputs: &[Input]) {
    for input in inputs {
        let mut running = LazyCell::new(|| Running::new(input));
        let mut group = criterion.benchmark_group(format!("ledger/{}", input.name));
        group.sampling_mode(SamplingMode::Flat);
        for (name, operation) in OPERATIONS {
            group.bench_function(name, |bencher| {
                let running = &mut *running;
                let batch = running.leases.absent.clamp(1, 1000);
                bencher.iter_custom(|count| {
                    let count = count as usize;
                    (0..count).step_by(batch).map(|done| operation(running, batch.min(count - done))).sum()
                });
            });
        }
    }
}

/// Items in random order, of which a moving tenth is absent.
struct Cycle<T> {
    items: Vec<T>,
    first_absent: usize,
    absent: usize,
}

impl<T: Clone> Cycle<T> {
    fn new(mut items: Vec<T>, rng: &mut Rng) -> Self {
        rng.shuffle(&mut items);
        Self { first_absent: 0, absent: items.len() / 10, items }
    }

    fn copy(&self, skip: usize, size: usize) -> Vec<T> {
        (skip..skip + size).map(|offset| self.items[(self.first_absent + offset) % self.items.len()].clone()).collect()
    }

    /// The items to remove, and the items to add after that.
    fn turn(&mut self, size: usize) -> (Vec<T>, Vec<T>) {
        let moves = (self.copy(self.absent, size), self.copy(0, size));
        self.first_absent += size;
        moves
    }

    fn any_present(&self, size: usize, rng: &mut Rng) -> Vec<T> {
        self.copy(rng.usize(self.absent..=self.items.len() - size), size)
    }
}

struct Running {
    leases: Cycle<Lease>,
    ledger: Ledger,
    keys: Cycle<u64>,
    map: BTreeMap<u64, u64>,
    rng: Rng,
}

impl Running {
    fn new(input: &Input) -> Self {
        let mut rng = Rng::with_seed(1);
        let schedule = input.schedule();
        let keys = Cycle::new(schedule.leases.iter().map(|_| rng.u64(..)).collect(), &mut rng);
        let leases = Cycle::new(schedule.leases, &mut rng);
        let (mut ledger, mut map) = (Ledger::new(schedule.graph, Budget::DEFAULT).unwrap(), BTreeMap::new());
        leases.items[leases.absent..].iter().for_each(|lease| ledger.reserve(lease.clone()).unwrap());
        keys.items[keys.absent..].iter().for_each(|&key| _ = map.insert(key, key));
        Self { leases, ledger, keys, map, rng }
    }
}

fn time<T, R>(items: impl IntoIterator<Item = T>, mut operation: impl FnMut(T) -> R) -> Duration {
    let start = Instant::now();
    items.into_iter().for_each(|item| _ = black_box(operation(item)));
    start.elapsed()
}

fn btreemap_insert(Running { keys, map, .. }: &mut Running, size: usize) -> Duration {
    let (leaving, coming) = keys.turn(size);
    leaving.iter().for_each(|key| _ = map.remove(key));
    time(&coming, |&key| map.insert(key, key))
}

fn release_and_reserve(Running { leases, ledger, .. }: &mut Running, size: usize) -> (Duration, Duration) {
    let (leaving, mut coming) = leases.turn(size);
    let release = time(&leaving, |lease| ledger.release(&lease.identity).unwrap());
    (release, time(coming.drain(..), |lease| ledger.reserve(lease).unwrap()))
}

fn free(Running { leases, ledger, rng, .. }: &mut Running, size: usize) -> Duration {
    time(&leases.any_present(size, rng), |lease| ledger.free(lease.domain, lease.interval()).unwrap())
}

/// The mean of shortening a lease to one tick and extending it again.
fn set_until(Running { leases, ledger, rng, .. }: &mut Running, size: usize) -> Duration {
    let leases = leases.any_present(size, rng);
    let shorten = time(&leases, |lease| ledger.set_until(&lease.identity, lease.begin + 1).unwrap());
    (shorten + time(&leases, |lease| ledger.set_until(&lease.identity, lease.until).unwrap())) / 2
}

/// Asks for a little more than is free, so that every request has to wait.
fn earliest_fit(Running { leases, ledger, rng, .. }: &mut Running, size: usize) -> Duration {
    let mut requests = leases.any_present(size, rng);
    requests.iter_mut().for_each(|lease| lease.amount += ledger.free(lease.domain, lease.interval()).unwrap());
    time(&requests, |lease| {
        ledger.earliest_fit(lease.domain, lease.amount, lease.until - lease.begin, lease.begin).unwrap()
    })
}
