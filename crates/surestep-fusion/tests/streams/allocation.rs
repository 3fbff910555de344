//! Cached work allocates nothing, and endless new work does not grow the heap.

use allocation_counter::measure;
use surestep_fusion::Limits;

use crate::library::Device;
use crate::tokens::{UNFUSABLE, greedy, run_chain};
use crate::workload::{NullLibrary, Op, chain};

#[test]
fn cached_steps_do_not_allocate() {
    let tails = [&[][..], &[Op::Opaque], &[Op::Opaque, Op::Add], &[Op::Variant(1)], &[Op::Variant(2)]];
    let steps: Vec<_> = tails.iter().flat_map(|tail| [chain(10, tail), chain(700, tail)]).collect();
    for drops in [false, true] {
        let mut library = NullLibrary::new(drops);
        let mut pass = |shape: &[usize]| {
            for step in &steps {
                library.step(step, shape);
                library.sync();
            }
        };
        assert_ne!(measure(|| pass(&[4, 4])).count_total, 0);
        assert_eq!(measure(|| pass(&[5, 9])).count_total, 0);
        assert!(library.statistics().hits >= library.statistics().misses);
    }
}

#[test]
fn ten_thousand_rounds_of_creating_and_dropping_keep_nothing() {
    let device = Device::default();
    let rounds = |count| {
        for _ in 0..count {
            let array = device.array(&[2, 2], |_| 1.0);
            drop((array.clone().exp() + array).sum(0));
            device.take_runs();
        }
    };
    rounds(10);
    assert_eq!(measure(|| rounds(10_000)).bytes_current, 0);
    assert!(device.0.borrow().executor.memory.is_empty());
}

#[test]
fn plans_that_never_repeat_do_not_grow_the_heap() {
    let mut stream = greedy(Limits { plans: 16, triggers_per_plan: 4, ..Limits::default() });
    let mut rounds = |numbers: std::ops::Range<u32>| {
        for number in numbers {
            run_chain(&mut stream, &[number % 100, number / 100, UNFUSABLE]).unwrap();
            run_chain(&mut stream, &[1, UNFUSABLE + number]).unwrap();
        }
    };
    let filled = measure(|| rounds(0..100)).bytes_current;
    // A hash table may double once to make room for its tombstones.
    assert!(measure(|| rounds(100..5000)).bytes_current < filled / 10);
}
