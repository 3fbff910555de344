//! Fork and join beside pool libraries, and threaded loops beside one thread.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::{black_box, spin_loop};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, criterion_group, criterion_main};
use rayon::prelude::*;
use surestep_cpu::{Buffer, Machine, Topology};

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    BackToBack,
    /// With time between calls for workers to fall asleep.
    Paused,
    /// Back to back, while other threads want all CPUs but one.
    Crowded,
}

/// The time in `calls` calls, without the pauses.
fn time(calls: u64, pace: Pace, mut call: impl FnMut()) -> Duration {
    let mut batch = |calls| {
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        start.elapsed()
    };
    match pace {
        Pace::Paused => (0..calls).map(|_| thread::sleep(Duration::from_millis(1))).map(|()| batch(1)).sum(),
        Pace::BackToBack | Pace::Crowded => batch(calls),
    }
}

fn at_each_pace(group: &mut BenchmarkGroup<WallTime>, name: &str, mut call: impl FnMut()) {
    for (label, pace) in [("back to back", Pace::BackToBack), ("paused", Pace::Paused), ("crowded", Pace::Crowded)] {
        let done = AtomicBool::new(false);
        let mut rivals = if pace == Pace::Crowded { 1..Machine::global().topology().threads() } else { 0..0 };
        thread::scope(|scope| {
            group.sampling_mode(SamplingMode::Flat).bench_function(format!("{label}/{name}"), |bencher| {
                for _ in &mut rivals {
                    scope.spawn(|| while !black_box(&done).load(Relaxed) {});
                }
                bencher.iter_custom(|calls| time(calls, pace, &mut call));
            });
            done.store(true, Relaxed);
        });
    }
}

/// A team that polls about as long as our workers do, and likewise leaves the caller's mask alone.
fn threadteam(threads: usize) -> threadteam::Team {
    let pool = threadteam::Pool::builder().threads(threads).pin_participants(false).spin_polls(10_000);
    pool.acquire_timeout(Duration::from_secs(1)).build().unwrap().into_team(threads).unwrap()
}

fn fork_join(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("fork_join");
    let pool = Machine::global().default_pool();
    let threads = pool.threads();
    let empty = |index: usize| _ = black_box(index);

    at_each_pace(&mut group, "surestep", || pool.broadcast(threads, &empty));
    // An empty job is over before a worker arrives. This one is the full round trip.
    at_each_pace(&mut group, "surestep, all threads", || {
        let arrived = AtomicUsize::new(0);
        pool.broadcast(threads, &|index| {
            arrived.fetch_add(1, Relaxed);
            while index == 0 && arrived.load(Relaxed) < threads {
                spin_loop();
            }
        });
    });

    let rayon = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    at_each_pace(&mut group, "rayon", || rayon.install(|| (0..threads).into_par_iter().for_each(empty)));
    // Spindle holds workers only inside a scope, which a function called from a user's thread has to enter each time.
    at_each_pace(&mut group, "spindle", || {
        rayon.install(|| spindle::with_lock(threads, || spindle::for_each_raw(threads, empty)));
    });
    {
        use paralight::prelude::*;
        let mut paralight = ThreadPoolBuilder {
            num_threads: ThreadCount::try_from(threads).unwrap(),
            range_strategy: RangeStrategy::Fixed,
            cpu_pinning: CpuPinningPolicy::No,
        }
        .build();
        let indices = Vec::from_iter(0..threads);
        at_each_pace(&mut group, "paralight", || {
            IntoExactParallelRefSource::par_iter(&indices[..]).with_thread_pool(&mut paralight).for_each(|&i| empty(i));
        });
    }
    let team = threadteam(threads);
    at_each_pace(&mut group, "threadteam", || team.exec(threads).fork(threads, |index, _| empty(index)));
}

#[inline(never)]
fn scale(xs: &mut [f64]) {
    xs.iter_mut().for_each(|x| *x = *x * 0.5 + 1.0);
}

#[inline(never)]
fn roots(xs: &mut [f64]) {
    xs.iter_mut().for_each(|x| *x = (0..4).fold(*x, |x, _| (x + 2.0).sqrt()));
}

fn sizes(criterion: &mut Criterion) {
    let pool = Machine::global().default_pool();
    let threads = pool.threads();
    let rayon = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let team = threadteam(threads);
    for (name, kernel, ns_per_item) in [("scale", scale as fn(&mut [f64]), 0.1), ("roots", roots, 4.0)] {
        for len in [1, 100, 1_000, 3_000, 10_000, 50_000, 100_000, 1_000_000, 10_000_000] {
            let mut xs = Buffer::<f64>::zeroed(pool, len).unwrap();
            let mut group = criterion.benchmark_group(format!("{name}/{len}"));
            at_each_pace(&mut group, "one thread", || kernel(black_box(&mut xs)));
            at_each_pace(&mut group, "surestep", || {
                pool.for_each_chunk(black_box(&mut xs), black_box(ns_per_item), |_, chunk| kernel(chunk));
            });
            // The libraries also share out chunks as threads come free.
            let chunk_len = len.div_ceil(4 * threads);
            at_each_pace(&mut group, "rayon", || rayon.install(|| xs.par_chunks_mut(chunk_len).for_each(kernel)));
            at_each_pace(&mut group, "threadteam", || {
                let chunks = Mutex::new(xs.chunks_mut(chunk_len));
                let claim = || chunks.lock().unwrap().next();
                team.exec(threads).fork(threads, |_, _| std::iter::from_fn(claim).for_each(kernel));
            });
        }
    }
}

fn start_up(criterion: &mut Criterion) {
    criterion.bench_function("discover", |bencher| bencher.iter(|| Machine::new(Topology::discover())));
}

criterion_group!(benches, start_up, fork_join, sizes);
criterion_main!(benches);
