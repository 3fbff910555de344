//! Kernels beside the same loop from rustc, the cost of checks and rollback, and the time to compile.
//!
//! Build with `RUSTFLAGS="-C target-cpu=native"`, so that rustc's loop is its best for this CPU.

#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use surestep_native::{Kernel, Staging};
use surestep_pointwise::{Nonfinite, Plan, Program, Signature};

const CUBIC: &str = "y = ((0.25*x + 0.75)*x - 1.5)*x - 2";
const GELU: &str = "y = 0.5*x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))";

fn compile(text: &str, signature: Signature, policy: Nonfinite) -> Kernel {
    Kernel::compile(&Plan::admit(&Program::parse(text).unwrap(), signature, policy.into()).unwrap()).unwrap()
}

fn x_to_y() -> Signature {
    Signature::new().input("x").output("y")
}

fn ramp(len: usize) -> Vec<f64> {
    (0..len).map(|index| index as f64 / len as f64 - 0.5).collect()
}

#[inline(never)]
fn rustc_cubic(xs: &[f64], ys: &mut [f64]) {
    ys.iter_mut().zip(xs).for_each(|(y, x)| *y = ((0.25 * x + 0.75) * x - 1.5) * x - 2.0);
}

fn checks(criterion: &mut Criterion) {
    for (name, text) in [("cubic", CUBIC), ("gelu", GELU)] {
        let [checked, unchecked] = [Nonfinite::Refuse, Nonfinite::Allow].map(|policy| compile(text, x_to_y(), policy));
        for len in [1 << 10, 1 << 16, 1 << 23] {
            let (x, mut y, mut staging) = (ramp(len), ramp(len), Staging::new());
            let mut group = criterion.benchmark_group(format!("{name}/{len}"));
            group.throughput(Throughput::Elements(len as u64));
            if text == CUBIC {
                group.bench_function("rustc", |bencher| bencher.iter(|| rustc_cubic(black_box(&x), &mut y)));
            }
            for (way, kernel) in [("allow", &unchecked), ("aside", &checked)] {
                group.bench_function(way, |bencher| {
                    bencher.iter(|| kernel.run_aside(&mut [(&x).into(), (&mut y).into()]).unwrap())
                });
            }
            group.bench_function("in_place", |bencher| {
                bencher.iter(|| checked.run(&mut [(&x).into(), (&mut y).into()], &mut staging).unwrap());
            });
        }
    }
}

fn updates(criterion: &mut Criterion) {
    for len in [1 << 10, 1 << 16, 1 << 23] {
        let (x, mut y, mut staging) = (ramp(len), ramp(len), Staging::new());
        for policy in [Nonfinite::Allow, Nonfinite::Refuse] {
            let kernel = compile("y = 0.9*y + 0.1*x*x", Signature::new().input("x").update("y"), policy);
            criterion.bench_function(&format!("update/{len}/{policy}"), |bencher| {
                bencher.iter(|| kernel.run(&mut [(&x).into(), (&mut y).into()], &mut staging).unwrap());
            });
        }
    }
}

fn compiling(criterion: &mut Criterion) {
    let chain = |operations: usize| format!("y = x\n{}", "y = y*x + 0.5\n".repeat(operations / 2));
    let texts = [
        ("cubic", CUBIC.to_owned()),
        ("gelu", GELU.to_owned()),
        ("chain_10000", chain(10_000)),
        ("chain_100000", chain(100_000)),
    ];
    for (name, text) in texts {
        criterion.bench_function(&format!("compile/{name}"), |bencher| {
            bencher.iter(|| compile(&text, x_to_y(), Nonfinite::Refuse))
        });
    }
}

criterion_group!(benches, checks, updates, compiling);
criterion_main!(benches);
