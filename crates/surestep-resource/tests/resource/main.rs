//! Holds the crate to a plain quadratic model, and pins its messages and its JSON form.

mod admission;
mod generate;
mod json;
mod ledger;
mod model;
mod reasons;
mod route;

use proptest::prelude::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `property` on the same `cases` every time, and shrinks a failure.
fn for_all<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
