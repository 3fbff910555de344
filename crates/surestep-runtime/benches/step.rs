//! A step on owned arrays: the cost of its checks, and default threading against one thread.

#![allow(missing_docs)]

use std::num::NonZeroUsize;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use surestep_cpu::Topology;
use surestep_pointwise::{Nonfinite, Program};
use surestep_runtime::{Runtime, State};

const PROGRAMS: [(&str, &str); 2] = [
    ("cubic", "y = ((0.25*x + 0.75)*x - 1.5)*x - 2"),
    ("gelu", "y = 0.5*x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))"),
];

fn steps(criterion: &mut Criterion) {
    let serial = Runtime::new().with_topology(Topology::discover().with_threads(NonZeroUsize::MIN));
    let runtimes =
        [("allow", serial.clone().with_rules(Nonfinite::Allow)), ("one_thread", serial), ("default", Runtime::new())];
    for ((name, text), len) in
        PROGRAMS.into_iter().flat_map(|program| (0..8).map(move |power| (program, 10_usize.pow(power))))
    {
        let mut state = State::new();
        state.set("x", Runtime::new().array(&Vec::from_iter((0..len).map(|index| index as f64 / len as f64))).unwrap());
        let mut group = criterion.benchmark_group(format!("{name}/{len}"));
        group.throughput(Throughput::Elements(len as u64));
        for (way, runtime) in &runtimes {
            let mut step = runtime.compile(&Program::parse(text).unwrap(), &state, &["y"]).unwrap();
            // The first two runs make the two buffers of the output.
            (0..2).for_each(|_| step.run(&mut state).unwrap());
            group.bench_function(*way, |bencher| bencher.iter(|| step.run(&mut state).unwrap()));
        }
    }
}

criterion_group!(benches, steps);
criterion_main!(benches);
