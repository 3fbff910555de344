//! What the kernel says of threads and pages.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use rustix::thread::{CpuSet, gettid, sched_getaffinity};
use surestep_cpu::{Buffer, DomainId, Machine, Topology};

use crate::{eventually, machine_of, on_all};

fn own_cpus() -> Vec<u32> {
    let mask = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).map(|cpu| cpu as u32).collect()
}

/// Two domains of one real CPU each, numbered 0 and 1, with three threads each.
fn split_machine() -> Option<Machine> {
    let [first, second, ..] = own_cpus()[..] else {
        assert!(std::env::var_os("CI").is_none(), "this test needs two CPUs");
        eprintln!("skipped: this test needs two CPUs");
        return None;
    };
    let topology = Topology::from_nodes([(DomainId(0), [first]), (DomainId(1), [second])]).unwrap();
    Some(Machine::new(topology.with_threads(3.try_into().unwrap())))
}

#[test]
fn work_is_confined_and_the_callers_mask_comes_back() {
    let Some(machine) = split_machine() else { return };
    let before = own_cpus();
    for id in [0, 1] {
        let (pool, other) = (machine.pool(DomainId(id)).unwrap(), machine.pool(DomainId(1 - id)).unwrap());
        let confined = |_| assert_eq!(own_cpus(), pool.domain().cpus());
        other.enter(|| {
            on_all(pool, 3, confined);
            assert_eq!(own_cpus(), other.domain().cpus());
        });
        pool.run(10_000_000, &confined);
        pool.run(100, &|_| assert_eq!(own_cpus(), before));
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(10_000_000, &|_| panic!("on purpose")))).is_err());
        assert_eq!(own_cpus(), before);
    }
}

#[test]
fn discovery_from_a_pinned_thread_sees_the_whole_process() {
    let Some(machine) = split_machine() else { return };
    let whole = Topology::discover();
    // The harness may run a test on the main thread, whose mask is the process's.
    let pinned =
        || assert_eq!((Topology::discover(), &own_cpus()[..]), (whole, machine.default_pool().domain().cpus()));
    std::thread::scope(|scope| _ = scope.spawn(|| machine.default_pool().enter(pinned)));
}

#[test]
fn an_idle_worker_sleeps() {
    let machine = machine_of(2);
    let worker = OnceLock::new();
    on_all(machine.default_pool(), 2, |index| _ = (index == 1).then(|| worker.set(gettid())));
    let status = || fs::read_to_string(format!("/proc/self/task/{}/status", worker.wait().as_raw_nonzero())).unwrap();
    eventually(|| status().contains("State:\tS"));
}

/// A field of the mapping that holds `buffer`.
fn mapping_field(buffer: &[u8], field: &str) -> String {
    let holds_buffer = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(range.contains(&buffer.as_ptr().addr()))
    };
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let mut lines = maps.lines().skip_while(|line| holds_buffer(line) != Some(true));
    lines.find_map(|line| line.strip_prefix(field)).unwrap().trim().to_owned()
}

/// On x86-64 only, since the other targets are tested under qemu-user, which drops the advice and makes up `smaps`.
#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a native run")]
fn a_large_buffer_is_touched_at_once_and_asks_for_huge_pages() {
    let Some(machine) = split_machine() else { return };
    let buffer = Buffer::<u8>::zeroed(machine.pool(DomainId(1)).unwrap(), 9 << 20).unwrap();
    let resident_kib: usize = mapping_field(&buffer, "Rss:").trim_end_matches(" kB").parse().unwrap();
    assert!(resident_kib >= 9 << 10, "{resident_kib}");
    let has_huge_pages = fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap();
    assert_eq!(mapping_field(&buffer, "VmFlags:").contains("hg"), has_huge_pages);
    let on_one_domain = Buffer::<u8>::zeroed(machine_of(1).default_pool(), 9 << 20).unwrap();
    assert_eq!(mapping_field(&on_one_domain[4 << 20..], "VmFlags:").contains("hg"), has_huge_pages);
}
