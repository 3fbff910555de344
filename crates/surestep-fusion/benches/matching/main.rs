//! The cost of recording, converting and matching operations. Throughput is in operations.

mod workload;

use criterion::{BenchmarkId, Criterion, Throughput};
use workload::{NullLibrary, Op, chain};

const SHAPE: &[usize] = &[4, 8];

/// Times the steps in rotation, each followed by a sync, and checks that none of them missed.
fn time_cached(bencher: &mut criterion::Bencher<'_>, library: &mut NullLibrary, steps: &[Vec<Op>], shape: &[usize]) {
    let misses = library.statistics().misses;
    let mut steps = steps.iter().cycle();
    bencher.iter(|| {
        library.step(steps.next().expect("there is a step"), shape);
        library.sync();
    });
    assert_eq!(library.statistics().misses, misses);
}

fn warmed(steps: &[Vec<Op>], shape: &[usize], drops: bool) -> NullLibrary {
    let mut library = NullLibrary::new(drops);
    for step in steps {
        library.step(step, shape);
        library.sync();
    }
    library
}

fn cached(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cached");
    let cases: [(&str, usize, Op, &[usize], bool); 6] = [
        ("rank 1", 10, Op::Exp, &[8], false),
        ("rank 2", 10, Op::Exp, SHAPE, false),
        ("rank 4", 10, Op::Exp, &[2, 3, 4, 5], false),
        ("rank 2", 1000, Op::Exp, SHAPE, false),
        ("ends unfusable", 10, Op::Opaque, SHAPE, false),
        ("a drop after each", 10, Op::Exp, SHAPE, true),
    ];
    for (name, length, last, shape, drops) in cases {
        let steps = [chain(length, &[last])];
        let mut library = warmed(&steps, shape, drops);
        group.throughput(Throughput::Elements(length as u64));
        group.bench_function(BenchmarkId::new(name, length), |bencher| {
            time_cached(bencher, &mut library, &steps, shape)
        });
    }
}

fn stored_plans(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stored plans");
    group.throughput(Throughput::Elements(10));
    for (ending, unfusable) in [("sync", 0), ("unfusable", 1)] {
        for count in [1, 4000] {
            let step = |variant| chain(10, &[Op::Variant(variant), Op::Opaque][..1 + unfusable]);
            let steps: Vec<_> = (0..count).map(step).collect();
            let mut library = warmed(&steps, SHAPE, false);
            for (usage, used) in [("one in use", &steps[..1]), ("all in turn", &steps)] {
                let id = BenchmarkId::new(format!("{ending}, {usage}"), count);
                group.bench_function(id, |bencher| time_cached(bencher, &mut library, used, SHAPE));
            }
        }
    }
}

/// Every step is new, so each searches, stores a plan and, once the store is full, evicts one.
fn misses(criterion: &mut Criterion) {
    let (mut library, mut step, mut variant) = (NullLibrary::new(false), chain(10, &[]), 0);
    criterion.benchmark_group("miss").throughput(Throughput::Elements(10)).bench_function("full store", |bencher| {
        bencher.iter(|| {
            variant += 1;
            step[0] = Op::Variant(variant);
            library.step(&step, SHAPE);
            library.sync();
        });
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    cached(&mut criterion);
    stored_plans(&mut criterion);
    misses(&mut criterion);
    criterion.final_summary();
}
