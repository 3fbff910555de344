//! The descent alone, since through the public interface first fit or gluing would hide a false proof.

#[path = "../../../tests/liveness/checker.rs"]
mod checker;
#[path = "../../../tests/liveness/generate.rs"]
mod generate;

use self::checker::{optimum, verify};
use self::generate::{dissected, for_seeds, mixed};
use super::*;
use crate::{Buffer, Limit};

/// `None` if the descent proves that the buffers do not fit.
fn peak_within(buffers: &[Buffer], capacity: u64, rng: &mut Rng) -> Option<u64> {
    let problem = Problem::new(buffers).ok().filter(|problem| problem.lower_bound() <= capacity)?;
    let mut allowances = (0..).map(|restart| 1 << restart);
    match descend(&problem, capacity, 1, |_| allowances.next(), rng, &mut Meter::new(Limit::Work(1 << 34), None)) {
        Outcome::Found(offsets) => Some(verify(buffers, &offsets)),
        Outcome::Exhausted => None,
        Outcome::Undecided => panic!("the descent did not finish"),
    }
}

#[test]
fn it_agrees_with_trying_every_offset() {
    for_seeds(1000, |rng| {
        let buffers = mixed(rng, 7, 8, 4, false);
        let optimum = optimum(&buffers);
        assert_eq!(peak_within(&buffers, optimum, rng), Some(optimum));
        assert_eq!(optimum.checked_sub(1).and_then(|less| peak_within(&buffers, less, rng)), None);
    });
}

#[test]
fn it_never_rules_out_a_packing_that_exists() {
    for_seeds(1000, |rng| {
        let buffers = dissected(rng, 30, 24);
        assert!(peak_within(&buffers, 24, rng).is_some_and(|peak| peak <= 24));
    });
}
