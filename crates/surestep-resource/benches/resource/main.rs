//! Times admission, the ledger and routes, each beside the standard library's nearest operation.
//!
//! `SURESTEP_LIFETIMES` may name a folder of folders of `id,lower,upper,size` CSV files, which are then timed too.

mod admission;
mod inputs;
mod ledger;
mod route;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200))
        .nresamples(2000)
        .configure_from_args();
    let inputs = inputs::all();
    admission::bench(&mut criterion, &inputs);
    ledger::bench(&mut criterion, &inputs);
    route::bench(&mut criterion);
    criterion.final_summary();
}
