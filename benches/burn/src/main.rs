//! Gives surestep-fusion and burn-fusion the same cached streams, and prints the time for one operation.
//!
//! burn matches on a server thread while the caller records, so it has two cores to surestep's one. A sync costs it a
//! round trip between them, so most rows end each step with an unfusable operation and sync once a batch.

mod peer;
#[path = "../../../crates/surestep-fusion/benches/matching/workload.rs"]
mod workload;

use std::time::{Duration, Instant};

use peer::BurnLibrary;
use workload::{NullLibrary, Op, chain};

const SHAPE: &[usize] = &[4, 8];
const BATCH: Duration = Duration::from_millis(20);
const ROUNDS: usize = 15;

trait Library {
    fn step(&mut self, operations: &[Op]);
    fn sync(&mut self);
    /// Rises whenever a fuser is shown an operation.
    fn offers(&self) -> u64;
}

impl Library for NullLibrary {
    fn step(&mut self, operations: &[Op]) {
        self.step(operations, SHAPE);
    }

    fn sync(&mut self) {
        self.sync();
    }

    fn offers(&self) -> u64 {
        self.statistics().offers
    }
}

struct Case {
    name: &'static str,
    /// All are stored, and they are timed in turn.
    steps: Vec<Vec<Op>>,
    sync_each_step: bool,
}

/// One library at work on one case.
struct Runner<'a, L> {
    library: L,
    case: &'a Case,
    next: usize,
    batch: usize,
}

impl<'a, L: Library> Runner<'a, L> {
    /// Stores every plan, then finds how many steps fill a batch.
    fn warmed(library: L, case: &'a Case) -> Self {
        let mut runner = Self { library, case, next: 0, batch: 1 };
        runner.run(case.steps.len() + 2);
        while runner.run(runner.batch) < BATCH {
            runner.batch *= 2;
        }
        runner
    }

    fn run(&mut self, count: usize) -> Duration {
        let start = Instant::now();
        for step in self.case.steps.iter().cycle().skip(self.next).take(count) {
            self.library.step(step);
            if self.case.sync_each_step {
                self.library.sync();
            }
        }
        self.library.sync();
        self.next = (self.next + count) % self.case.steps.len();
        start.elapsed()
    }

    fn nanoseconds_per_operation(&mut self) -> f64 {
        let offers = self.library.offers();
        let elapsed = self.run(self.batch);
        assert_eq!(self.library.offers(), offers, "a plan was not cached");
        elapsed.as_secs_f64() * 1e9 / (self.batch * self.case.steps[0].len()) as f64
    }
}

fn main() {
    let unsynced = |name, steps| Case { name, steps, sync_each_step: false };
    let variants = |count| (0..count).map(|variant| chain(10, &[Op::Variant(variant), Op::Opaque])).collect();
    let cases = [
        unsynced("10 operations, the last unfusable", vec![chain(10, &[Op::Opaque])]),
        unsynced("100 operations, the last unfusable", vec![chain(100, &[Op::Opaque])]),
        Case { name: "10 operations and a sync", steps: vec![chain(10, &[])], sync_each_step: true },
        unsynced("1 plan with a custom operation", variants(1)),
        unsynced("100 such plans, in turn", variants(100)),
        unsynced("4,000 such plans, in turn", variants(4000)),
    ];
    println!("{:<36}{:>14}{:>14}{:>9}", "ns an operation, best batch", "surestep", "burn-fusion", "ratio");
    for (device, case) in (0..).zip(&cases) {
        let mut ours = Runner::warmed(NullLibrary::new(false), case);
        let mut theirs = Runner::warmed(BurnLibrary::new(device), case);
        let (mut our_best, mut their_best) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..ROUNDS {
            our_best = our_best.min(ours.nanoseconds_per_operation());
            their_best = their_best.min(theirs.nanoseconds_per_operation());
        }
        println!("{:<36}{our_best:>14.1}{their_best:>14.1}{:>8.0}x", case.name, their_best / our_best);
    }
}
