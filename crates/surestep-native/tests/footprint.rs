//! Allocations and mappings. One test, so that no other disturbs the counts.

#![cfg(target_os = "linux")]

use surestep_native::{Kernel, Staging};
use surestep_pointwise::{Plan, Program, Rules, Signature};

fn mappings() -> String {
    std::fs::read_to_string("/proc/self/maps").unwrap()
}

#[test]
fn kernels_leave_nothing_behind() {
    let program = Program::parse("y = where(x > 0, y + a**2.5*log(x), sin(1e30*x))").unwrap();
    let plan = Plan::admit(&program, Signature::new().scalar("a").input("x").update("y"), Rules::default()).unwrap();

    let kernel = Kernel::compile(&plan).unwrap();
    let (x, mut y, mut staging) = (Vec::from_iter((-500..20_001).map(f64::from)), vec![0.0; 20_501], Staging::new());
    let mut run = || kernel.run(&mut [2.0.into(), (&x).into(), (&mut y).into()], &mut staging).unwrap();
    run();
    assert_eq!(allocation_counter::measure(run).count_total, 0);
    assert!(!mappings().contains("rwx"));

    let small =
        Plan::admit(&Program::parse("x + 1").unwrap(), Signature::new().input("x").output("result"), Rules::default());
    let (small, before) = (small.unwrap(), mappings().lines().count());
    let counts = allocation_counter::measure(|| (0..100_000).for_each(|_| drop(Kernel::compile(&small).unwrap())));
    assert_eq!(counts.bytes_current, 0);
    assert_eq!(mappings().lines().count(), before);
}
