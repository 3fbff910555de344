//! Buffers beside `Vec`.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;
use std::ops::DerefMut;

use criterion::{Bencher, Criterion, criterion_group, criterion_main};
use surestep_cpu::{Buffer, Machine};

fn buffer(len: usize) -> Buffer<f64> {
    Buffer::zeroed(Machine::global().default_pool(), len).unwrap()
}

fn allocate_and_fill(criterion: &mut Criterion) {
    for len in [16, 10_000, 1_000_000, 10_000_000] {
        let mut group = criterion.benchmark_group(format!("allocate and fill/{len}"));
        group.bench_function("Buffer", |bencher| bencher.iter(|| black_box(&mut buffer(len)[..]).fill(1.0)));
        group.bench_function("Vec", |bencher| bencher.iter(|| black_box(&mut vec![0.0; len][..]).fill(1.0)));
    }
}

fn stream(criterion: &mut Criterion) {
    fn add_three<B: DerefMut<Target = [f64]>>(bencher: &mut Bencher, make: impl Fn() -> B) {
        let mut arrays = [(); 4].map(|()| make());
        arrays.iter_mut().for_each(|array| array.fill(1.0));
        bencher.iter(|| {
            let [a, b, c, sums] = black_box(&mut arrays);
            for (((sum, a), b), c) in sums.iter_mut().zip(a.iter()).zip(b.iter()).zip(c.iter()) {
                *sum = a + b + c;
            }
        });
    }
    for len in [1 << 12, 1 << 18, 1 << 23] {
        let mut group = criterion.benchmark_group(format!("add three/{len}"));
        group.bench_function("Buffer", |bencher| add_three(bencher, || buffer(len)));
        group.bench_function("Vec", |bencher| add_three(bencher, || vec![0.0; len]));
    }
}

criterion_group!(benches, allocate_and_fill, stream);
criterion_main!(benches);
