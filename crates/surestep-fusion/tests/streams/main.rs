//! Streams as their users drive them: through the example's array library, and through bare tokens.

#[path = "../../examples/arrays/library/mod.rs"]
mod library;
#[path = "../../benches/matching/workload.rs"]
mod workload;

mod allocation;
mod errors;
mod fusers;
mod limits;
mod policy;
mod scenarios;
mod tokens;
mod values;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
