//! `f = exp((a + b) * s)` and its neighbours, through one store. `transpose` stands for whatever cannot be fused.

use crate::library::{Array, Device};

fn f(a: &Array, b: &Array, s: f64) -> Array {
    ((a.clone() + b.clone()) * s).exp()
}

/// Each plan run since the last call, such as `miss Add Exp -> 1`: its kernels' operations and output counts.
fn runs(device: &Device) -> Vec<String> {
    let summary = |explanation: String| {
        let kernels = explanation.split("\n  kernel ").skip(1).map(|kernel| {
            let outputs = kernel.lines().next().unwrap().split_once("->").unwrap().1.matches('t').count();
            let operations = kernel.lines().filter_map(|line| line.strip_prefix("    t")?.split([' ', '(']).nth(2));
            format!("{} -> {outputs}", operations.collect::<Vec<_>>().join(" "))
        });
        let verdict = if explanation.contains(": hit") { "hit" } else { "miss" };
        format!("{verdict} {}", kernels.collect::<Vec<_>>().join("; "))
    };
    device.take_runs().into_iter().map(summary).collect()
}

/// Builds a result, syncs while it is alive, and checks the plans. A pass of hits must call no fuser.
#[track_caller]
fn check<T>(device: &Device, build: impl FnOnce() -> T, before_sync: &[&str], at_sync: &[&str]) {
    let offers = device.statistics().offers;
    let _result = build();
    assert_eq!(runs(device), before_sync);
    device.sync();
    assert_eq!(runs(device), at_sync);
    let all_hits = before_sync.iter().chain(at_sync).all(|run| run.starts_with("hit"));
    assert_eq!(device.statistics().offers == offers, all_hits);
}

type Scenario = fn(&Device, &Array, &Array);

fn array(device: &Device, shape: &[usize]) -> Array {
    device.array(shape, |index| index as f64 / 8.0)
}

/// Runs a scenario on the store that the earlier ones left.
fn run_through(number: usize) {
    let device = Device::default();
    let (a, b) = (array(&device, &[4, 8]), array(&device, &[4, 8]));
    SCENARIOS[..number].iter().for_each(|scenario| scenario(&device, &a, &b));
}

const SCENARIOS: [Scenario; 9] = [
    |device, a, b| {
        check(device, || f(a, b, 2.0), &[], &["miss Add Scale Exp -> 1"]);
        check(device, || f(a, b, 2.0), &[], &["hit Add Scale Exp -> 1"]);
    },
    |device, a, b| {
        check(device, || f(a, b, -7.0), &[], &["hit Add Scale Exp -> 1"]);
        for shape in [[5, 9], [0, 8]] {
            let (a, b) = (array(device, &shape), array(device, &shape));
            check(device, || f(&a, &b, 2.0), &[], &["hit Add Scale Exp -> 1"]);
        }
    },
    |device, a, _| {
        check(device, || f(a, a, 2.0), &[], &["miss Add Scale Exp -> 1"]);
        let row = array(device, &[1, 8]);
        check(device, || f(a, &row, 2.0), &[], &["miss Add Scale Exp -> 1"]);
    },
    |device, a, b| {
        let sum = a.clone() + b.clone();
        check(device, || (sum.clone() * 2.0).exp(), &[], &["miss Add Scale Exp -> 2"]);
    },
    |device, a, b| {
        let build = || {
            let sum = a.clone() + b.clone();
            let result = (sum.clone() * 2.0).exp();
            drop(sum);
            result
        };
        check(device, build, &[], &["miss Add Scale Exp -> 1"]);
    },
    |device, a, b| {
        let plans = device.statistics().stored_plans;
        check(device, || f(a, b, 2.0).transpose(), &["miss Add Scale Exp -> 1", "miss Transpose -> 1"], &[]);
        assert_eq!(device.statistics().stored_plans, plans + 1, "the plan for f only gains a trigger");
        check(device, || f(a, b, 2.0).transpose(), &["hit Add Scale Exp -> 1", "hit Transpose -> 1"], &[]);
    },
    |device, a, b| check(device, || (a.clone() + b.clone()) * 2.0, &[], &["miss Add Scale -> 1"]),
    |device, a, b| {
        check(device, || f(a, b, 2.0).log(), &[], &["miss Add Scale Exp Log -> 1"]);
        check(device, || f(a, b, 2.0).log(), &[], &["hit Add Scale Exp Log -> 1"]);
    },
    |device, a, b| {
        let build = || {
            let (p, q) = (a.clone().exp(), b.clone().transpose());
            (p.log(), q)
        };
        check(device, build, &[], &["miss Transpose -> 1; Exp Log -> 1"]);
    },
];

#[test]
fn a_chain_is_one_kernel_at_the_sync_and_then_cached() {
    run_through(1);
}

#[test]
fn new_scalars_and_sizes_hit() {
    run_through(2);
}

#[test]
fn aliased_or_broadcast_operands_miss() {
    run_through(3);
}

#[test]
fn a_kept_intermediate_is_an_output() {
    run_through(4);
}

#[test]
fn an_intermediate_dropped_before_the_sync_is_not() {
    run_through(5);
}

#[test]
fn an_unfusable_reader_decides_the_kernel_before_any_sync() {
    run_through(6);
}

#[test]
fn a_prefix_of_a_body_gets_its_own_plan() {
    run_through(7);
}

#[test]
fn a_stored_body_does_not_cut_a_longer_chain_short() {
    run_through(8);
}

#[test]
fn operations_fuse_across_an_unrelated_one() {
    run_through(9);
}

#[test]
fn extents_equal_by_chance_neither_split_the_cache_nor_join_kernels() {
    let device = Device::default();
    for (first, second, verdict) in [([4, 4], [4, 4], "miss"), ([4, 8], [3, 2], "hit")] {
        let (a, b) = (array(&device, &first), array(&device, &second));
        check(&device, || (a.exp(), b.log()), &[], &[&format!("{verdict} Exp -> 1; Log -> 1")]);
    }
}

#[test]
fn a_chain_of_hundreds_of_operations_is_one_kernel() {
    let device = Device::default();
    let (a, b) = (array(&device, &[3]), array(&device, &[3]));
    let result = (0..400).fold(a, |value, _| (value + b.clone()) * 0.5);
    assert_eq!(result.values(), b.values());
    assert_eq!((device.statistics().operations, device.statistics().kernels), (800, 1));
}

#[test]
fn a_run_explains_itself() {
    let device = Device::default();
    let (a, b) = (array(&device, &[4, 8]), array(&device, &[1, 8]));
    let _total = f(&a, &b, 2.0).sum(0).log();
    device.sync();
    insta::assert_snapshot!(format!("{}\n{}", device.take_runs().join("\n"), device.statistics()), @r"
    plan 0: miss, fused by pointwise
      kernel 0: (t0[4, 8], t1[1, 8]) -> (t4[4, 8])
        t2 = Add(t0, t1)
        t3 = Scale(t2, s0)
        t4 = Exp(t3)
        ended: an unfusable operation reads a result
      releases t2, t3
      next: t5 = Sum { axis: 0 }(t4)
    plan 1: miss
      kernel 0: (t0[4, 8]) -> (t1[1, 8])
        t1 = Sum { axis: 0 }(t0)
        not fused
      releases t0
    plan 2: miss, fused by pointwise
      kernel 0: (t0[1, 8]) -> (t1[1, 8])
        t1 = Log(t0)
        ended: a sync
      releases t0
    operations: 5, kernels: 3, hits: 0, misses: 3, plans stored: 3, evicted: 0
    ");
}
