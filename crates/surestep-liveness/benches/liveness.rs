//! Liveness and packing of generated traces. `peers.py` times real ones.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use fastrand::Rng;
use surestep_liveness::{Buffer, Tensor, Trace, pack};
use surestep_resource::{DomainId, EndpointId};

/// Each operation reads two of the latest results, and may write its own over the first.
fn trace(operations: usize) -> Trace {
    let (mut rng, mut trace) = (Rng::with_seed(0), Trace::new());
    let mut tensors = vec![trace.input(Tensor::unnamed(4096))];
    for _ in 0..operations {
        let reads = [(); 2].map(|()| tensors[rng.usize(tensors.len().saturating_sub(16)..tensors.len())]);
        let result = trace.temporary(Tensor::unnamed(1024 << rng.u32(..4)).aligned(64));
        trace.operation(reads, [result]).may_reuse(reads[0], result);
        tensors.push(result);
    }
    trace
}

fn traces(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("trace");
    for operations in [10, 1000, 100_000, 1_000_000] {
        let trace = trace(operations);
        group.sample_size(10).throughput(Throughput::Elements(3 * operations as u64));
        group.bench_function(BenchmarkId::new("leases", operations), |bencher| {
            bencher.iter(|| Vec::from_iter(black_box(&trace).analyze().unwrap().leases(EndpointId(0), DomainId(0))));
        });
        if operations <= 100_000 {
            let liveness = trace.analyze().unwrap();
            group.bench_function(BenchmarkId::new("pack", operations), |bencher| {
                bencher.iter(|| black_box(&liveness).pack().unwrap());
            });
        }
    }
}

/// Random lifetimes are the worst case for first fit: they leave holes of every size.
fn random_lifetimes(criterion: &mut Criterion) {
    let (mut group, mut rng) = (criterion.benchmark_group("random"), Rng::with_seed(0));
    for longest in [40, 10_000] {
        let buffer = |start| Buffer::new(start..start + rng.u64(1..=longest), rng.u64(1..=64) << rng.u32(..16));
        let buffers: Vec<_> = (0..10_000).map(buffer).collect();
        group.sample_size(10).bench_function(BenchmarkId::new("longest", longest), |bencher| {
            bencher.iter(|| pack(black_box(&buffers)).unwrap());
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    traces(&mut criterion);
    random_lifetimes(&mut criterion);
    criterion.final_summary();
}
