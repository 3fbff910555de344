//! Kernels beside the same loop from rustc, the cost of checks, rollback and a call, and the time to compile.
//!
//! Build with `RUSTFLAGS="-C target-cpu=native"`, so that rustc's loop is its best for this CPU.

#![allow(missing_docs)]

use std::hint::black_box;
use std::ops::{Add, Mul};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use surestep_native::{Kernel, Staging};
use surestep_pointwise::{Element, Nonfinite, Plan, Program, Role, Signature, Storage};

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
fn rustc_cubic<T: Copy + Into<U>, U: Copy + From<f32> + Add<Output = U> + Mul<Output = U>>(xs: &[T], ys: &mut [U]) {
    let [a, b, c, d] = [0.25, 0.75, -1.5, -2.0].map(U::from);
    for (y, x) in ys.iter_mut().zip(xs.iter().map(|&x| x.into())) {
        *y = ((a * x + b) * x + c) * x + d;
    }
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

fn to_float32<T: Element + Into<f32>>(criterion: &mut Criterion, element: T) {
    let signature = Signature::new().with("x", Role::Input, T::STORAGE).with("y", Role::Output, Storage::F32);
    let kernel = compile(&format!("x = float32(x); {CUBIC}"), signature, Nonfinite::Refuse);
    for len in [1 << 10, 1 << 16, 1 << 23] {
        let (x, mut y) = (vec![element; len], vec![1_f32; len]);
        let mut group = criterion.benchmark_group(format!("{}_to_float32/{len}", T::STORAGE));
        group.bench_function("rustc", |bencher| bencher.iter(|| rustc_cubic(black_box(&x), &mut y)));
        group.bench_function("aside", |bencher| {
            bencher.iter(|| kernel.run_aside(&mut [(&x).into(), (&mut y).into()]).unwrap())
        });
    }
}

/// Bytes and float32 in one loop.
fn flags(criterion: &mut Criterion) {
    let signature = Signature::new().with("flags", Role::Input, Storage::U8).with("x", Role::Input, Storage::F32);
    let text = "y = where((flags >> 3 & 3) == 2, x, 0.5*x)";
    let kernel = compile(text, signature.with("y", Role::Output, Storage::F32), Nonfinite::Refuse);
    let (flags, x, mut y) = (Vec::from_iter((0..4096).map(|i| i as u8)), vec![0.5_f32; 4096], vec![1_f32; 4096]);
    criterion.bench_function("flags/4096", |bencher| {
        bencher.iter(|| kernel.run_aside(&mut [(&flags).into(), (&x).into(), (&mut y).into()]).unwrap())
    });
}

fn storages(criterion: &mut Criterion) {
    to_float32(criterion, 0.5_f32);
    to_float32(criterion, 3_u16);
}

fn short_runs(criterion: &mut Criterion) {
    let text = "y = (x*w + x)*(x - w) + (x*2 + 1)*(w - 3) + x";
    let kernel = compile(text, Signature::new().input("x").input("w").output("y"), Nonfinite::Refuse);
    for len in [1, 7, 8, 31, 64] {
        let (x, w, mut y, mut staging) = (ramp(len), ramp(len), ramp(len), Staging::new());
        let mut group = criterion.benchmark_group(format!("short/{len}"));
        group.bench_function("aside", |bencher| {
            bencher.iter(|| kernel.run_aside(black_box(&mut [(&x).into(), (&w).into(), (&mut y).into()])).unwrap())
        });
        group.bench_function("in_place", |bencher| {
            bencher
                .iter(|| kernel.run(black_box(&mut [(&x).into(), (&w).into(), (&mut y).into()]), &mut staging).unwrap())
        });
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

criterion_group!(benches, checks, updates, storages, flags, short_runs, compiling);
criterion_main!(benches);
