//! Seeded problems.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use surestep_liveness::{Buffer, Gap};

/// Runs a property on `cases` generators, or on as many as `PROPTEST_CASES` says. A failure names its seed.
pub(crate) fn for_seeds(cases: u32, property: impl Fn(&mut Rng)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&any::<u64>().no_shrink(), |seed| {
        property(&mut Rng::with_seed(seed));
        Ok(())
    });
    outcome.unwrap();
}

/// Buffers with some mix of alignments, gaps, and pins that do not overlap. Without `raised`, windows start at 0.
pub(crate) fn mixed(rng: &mut Rng, count: usize, horizon: u64, largest: u64, raised: bool) -> Vec<Buffer> {
    let alignments: &[u64] = rng.choice([&[1][..], &[1], &[2], &[4], &[1, 2, 4], &[1, 2, 3], &[2, 4]]).unwrap();
    let (has_gaps, has_pins, longest) = (rng.bool(), rng.u8(..3) == 0, rng.u64(1..=horizon));
    let mut next_pin = 0_u64;
    let buffer = |_| {
        let mut at_least_one_mostly = |most| if rng.u8(..20) == 0 { 0 } else { rng.u64(1..=most) };
        let (length, size, start) = (at_least_one_mostly(longest), at_least_one_mostly(largest), rng.u64(..horizon));
        let mut buffer = Buffer::new(start..start + length, size).aligned(*rng.choice(alignments).unwrap());
        let mut time = start;
        while has_gaps && rng.u8(..3) == 0 {
            let from = rng.u64(time..=buffer.live.end);
            time = rng.u64(from..=buffer.live.end);
            let high = if rng.bool() { rng.u64(..=size) } else { 0 };
            buffer.gaps.push(Gap { during: from..time, in_use: if raised { rng.u64(..=high) } else { 0 }..high });
        }
        if has_pins && rng.u8(..6) == 0 {
            let offset = (next_pin + rng.u64(..largest)).next_multiple_of(buffer.alignment);
            (buffer.pinned, next_pin) = (Some(offset), offset + size);
        }
        buffer
    };
    (0..count).map(buffer).collect()
}

/// A square of this side, cut up by straight cuts and pinwheels, less a twentieth of its parts. It fits in `side`.
pub(crate) fn dissected(rng: &mut Rng, count: usize, side: u64) -> Vec<Buffer> {
    let mut parts = vec![(0, side, side)];
    for _ in 0..100 * count {
        let chosen = rng.usize(..parts.len());
        let (start, end, size) = parts[chosen];
        if parts.len() >= count || end - start < 2 || size < 2 {
            continue;
        }
        let (early, low) = (rng.u64(start + 1..end), rng.u64(1..size));
        let (late, high) = (rng.u64(early..end), rng.u64(low..size));
        let cut = match rng.u8(..9) {
            0..4 => vec![(start, early, size), (early, end, size)],
            4..8 => vec![(start, end, low), (start, end, size - low)],
            _ => vec![
                (start, late, low),
                (late, end, high),
                (early, end, size - high),
                (start, early, size - low),
                (early, late, high - low),
            ],
        };
        parts.splice(chosen..=chosen, cut);
    }
    rng.shuffle(&mut parts);
    parts.into_iter().skip(count / 20).map(|(start, end, size)| Buffer::new(start..end, size)).collect()
}
