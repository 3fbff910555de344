//! All six stages of admission, beside a bare sort of the same begins and ends.

use std::cell::LazyCell;
use std::hint::black_box;

use criterion::{BatchSize, Criterion, SamplingMode};
use surestep_resource::{Budget, Lease};

use crate::inputs::Input;

pub(crate) fn bench(criterion: &mut Criterion, inputs: &[Input]) {
    for input in inputs {
        let schedule = LazyCell::new(|| input.schedule());
        let mut group = criterion.benchmark_group(format!("admission/{}", input.name));
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function("check", |bencher| {
            let schedule = &*schedule;
            bencher.iter(|| black_box(schedule).check(Budget::DEFAULT).unwrap());
        });
        // Collecting the events is not counted, and only their times are compared.
        let events = LazyCell::new(|| schedule.leases.iter().flat_map(events).collect::<Vec<_>>());
        group.bench_function("sort", |bencher| {
            let sort = |events: &mut Vec<(u64, i64)>| events.sort_unstable_by_key(|&(time, _)| time);
            let batch = BatchSize::NumIterations((10_000 / events.len() as u64).max(1));
            bencher.iter_batched_ref(|| events.clone(), sort, batch);
        });
    }
}

fn events(lease: &Lease) -> [(u64, i64); 2] {
    [(lease.begin, lease.amount.cast_signed()), (lease.until, -lease.amount.cast_signed())]
}
