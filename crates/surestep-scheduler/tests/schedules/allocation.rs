//! A run allocates nothing.

use surestep_scheduler::{Cost, Procedure, Scheduler, Weights};

use crate::notation::{StatedNops, stream};

#[test]
fn a_run_allocates_nothing() {
    let ops = stream("i@1 #c l+M@2 l+V r?V u- u-M w!V@1 l+B l+S u- j?B u-");
    for procedure in Procedure::all(1) {
        let with_streams = || {
            let mut scheduler = Scheduler::new(procedure, Cost::Weighted(Weights::default()));
            for _ in 0..5 {
                scheduler.add_stream(ops.iter().cycle().take(ops.len() * 200));
            }
            scheduler
        };
        let mut scheduler = with_streams();
        scheduler.add_scheduler(with_streams()).unwrap();

        let mut issued = 0;
        let allocations = allocation_counter::measure(|| issued = scheduler.run(&mut StatedNops).flatten().count());
        assert_eq!((issued, allocations.count_total), (ops.len() * 2000, 0), "under {procedure}");
    }
}
