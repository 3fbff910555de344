//! The resolver beside a plain sum of the same inputs.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use surestep_cpu::{DomainId, Input, Policy, resolve};

fn against_a_sum(criterion: &mut Criterion) {
    let few = [(2, 1, 1), (8, 1, 1), (4, 2, 1), (8, 2, 252), (8, 4, 1), (8, 8, 1), (8, 8, 36)];
    for (count, domains, id_step) in few.into_iter().chain([(64, 8, 1), (64, 64, 1)]) {
        let input = |i: u32| Input::new(Some(DomainId(i * 5 % domains * id_step)), 8 * (i as usize * 7919 % 1000 + 1));
        let inputs = Vec::from_iter((0..count).map(input));
        let mut group = criterion.benchmark_group(format!("resolve/{count} inputs, {domains} ids {id_step} apart"));
        group.bench_function("sum", |bencher| {
            bencher.iter(|| black_box(&inputs[..]).iter().map(|input| input.bytes).sum::<usize>());
        });
        let domain = |policy| resolve(policy, black_box(&inputs), DomainId(0), None).ok().map(|choice| choice.domain);
        group.bench_function("dominant", |bencher| bencher.iter(|| domain(Policy::DominantInputBytes)));
        if domains == 1 {
            group.bench_function("single", |bencher| bencher.iter(|| domain(Policy::RequireSingleDomain)));
        }
    }
}

criterion_group!(benches, against_a_sum);
criterion_main!(benches);
