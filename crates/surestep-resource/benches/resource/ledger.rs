//! Each ledger operation, beside an insert into a `BTreeMap<u64, u64>` with as many entries as there are leases.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use fastrand::Rng;
use surestep_resource::{Budget, Lease, Ledger};

use crate::inputs::Input;

pub(crate) fn bench(criterion: &mut Criterion, inputs: &[Input]) {
    for input in inputs {
        let mut full = LazyCell::new(|| Full::new(input));
        let mut group = criterion.benchmark_group(format!("ledger/{}", input.name));
        group.sampling_mode(SamplingMode::Flat);
        let operations: [(&str, Operation); 6] = [
            ("btreemap_insert", btreemap_insert),
            ("reserve", |full, batch| release_and_reserve(full, batch).1),
            ("release", |full, batch| release_and_reserve(full, batch).0),
            ("free", free),
            ("set_until", set_until),
            ("earliest_fit", earliest_fit),
        ];
        for (name, operation) in operations {
            group.bench_function(name, |bencher| {
                let full = &mut *full;
                bencher.iter_custom(|count| full.repeat(count, operation));
            });
        }
    }
}

/// Times one operation on each of the leases at these positions, and leaves everything as it was.
type Operation = fn(&mut Full, &[usize]) -> Duration;

struct Full {
    leases: Vec<Lease>,
    ledger: Ledger,
    /// A distinct key for each lease.
    keys: Vec<u64>,
    map: BTreeMap<u64, u64>,
    rng: Rng,
}

impl Full {
    fn new(input: &Input) -> Self {
        let mut rng = Rng::with_seed(1);
        let mut schedule = input.schedule();
        rng.shuffle(&mut schedule.leases);
        let leases = schedule.leases;
        let mut ledger = Ledger::new(schedule.graph, Budget::DEFAULT).unwrap();
        let keys: Vec<_> = leases.iter().map(|_| rng.u64(..)).collect();
        let mut map = BTreeMap::new();
        leases.iter().for_each(|lease| ledger.reserve(lease.clone()).unwrap());
        keys.iter().for_each(|&key| _ = map.insert(key, key));
        Self { leases, ledger, keys, map, rng }
    }

    /// Works in batches of up to a tenth of the leases, so that the size stays near its nominal value.
    fn repeat(&mut self, count: u64, operation: Operation) -> Duration {
        let held = self.leases.len();
        let most = (held / 10).clamp(1, 1000);
        let sizes = (0..count as usize).step_by(most).map(|done| most.min(count as usize - done));
        sizes
            .map(|size| {
                let first = self.rng.usize(..held);
                let batch: Vec<_> = (first..first + size).map(|position| position % held).collect();
                operation(self, &batch)
            })
            .sum()
    }

    fn pick(&self, batch: &[usize]) -> Vec<Lease> {
        batch.iter().map(|&position| self.leases[position].clone()).collect()
    }
}

fn time<T, R>(items: impl IntoIterator<Item = T>, mut operation: impl FnMut(T) -> R) -> Duration {
    let start = Instant::now();
    items.into_iter().for_each(|item| _ = black_box(operation(item)));
    start.elapsed()
}

/// As with `reserve`, each entry was removed just before.
fn btreemap_insert(full: &mut Full, batch: &[usize]) -> Duration {
    let keys: Vec<_> = batch.iter().map(|&position| full.keys[position]).collect();
    keys.iter().for_each(|key| _ = full.map.remove(key));
    time(&keys, |&key| full.map.insert(key, key))
}

fn release_and_reserve(full: &mut Full, batch: &[usize]) -> (Duration, Duration) {
    let mut leases = full.pick(batch);
    let release = time(&leases, |lease| full.ledger.release(&lease.identity).unwrap());
    (release, time(leases.drain(..), |lease| full.ledger.reserve(lease).unwrap()))
}

fn free(full: &mut Full, batch: &[usize]) -> Duration {
    time(&full.pick(batch), |lease| full.ledger.free(lease.domain, lease.interval()).unwrap())
}

/// The mean of shortening a lease to one tick and extending it again.
fn set_until(full: &mut Full, batch: &[usize]) -> Duration {
    let leases = full.pick(batch);
    let shorten = time(&leases, |lease| full.ledger.set_until(&lease.identity, lease.begin + 1).unwrap());
    (shorten + time(&leases, |lease| full.ledger.set_until(&lease.identity, lease.until).unwrap())) / 2
}

fn earliest_fit(full: &mut Full, batch: &[usize]) -> Duration {
    time(&full.pick(batch), |lease| {
        full.ledger.earliest_fit(lease.domain, lease.amount, lease.until - lease.begin, lease.begin).unwrap()
    })
}
