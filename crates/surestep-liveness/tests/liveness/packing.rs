//! The default packer.

use surestep_liveness::{Buffer, Defect, Gap, Obstacle, PackError, Packing, pack};

use crate::checker::{highest_load, verify};
use crate::generate::{for_seeds, mixed};

pub(crate) fn checked(buffers: &[Buffer], packing: Result<Packing, PackError>) -> Packing {
    let packing = packing.unwrap();
    assert_eq!(verify(buffers, packing.offsets()), packing.peak());
    assert!((highest_load(buffers)..=packing.peak()).contains(&packing.lower_bound()));
    packing
}

fn packed(buffers: &[Buffer]) -> Packing {
    checked(buffers, pack(buffers))
}

#[test]
fn small_packings_are_valid() {
    for_seeds(1000, |rng| {
        let count = rng.usize(..40);
        packed(&mixed(rng, count, 20, 50, true));
    });
}

#[test]
fn large_packings_are_valid() {
    for_seeds(12, |rng| {
        let count = rng.usize(1000..3000);
        let mut buffers = mixed(rng, count, 5000, 5000, true);
        // The generator's pins tower over the rest, which would let any try end at the bound.
        buffers.retain(|buffer| buffer.pinned.is_none_or(|offset| offset < 100_000));
        packed(&buffers);
    });
}

#[test]
fn valid_hints_are_never_made_worse_and_others_do_no_harm() {
    for_seeds(300, |rng| {
        let mut buffers = mixed(rng, 30, 20, 50, true);
        let search = surestep_liveness::Search::new(surestep_liveness::Limit::Work(100_000));
        let earlier = search.run(&buffers).unwrap();
        buffers.iter_mut().zip(earlier.offsets()).for_each(|(buffer, &offset)| buffer.hint = Some(offset));
        assert!(packed(&buffers).peak() <= earlier.peak());
        for buffer in &mut buffers {
            buffer.hint = rng.bool().then(|| rng.u64(..) >> rng.u32(..64));
        }
        packed(&buffers);
        buffers.iter_mut().for_each(|buffer| buffer.hint = Some(rng.u64(..) >> rng.u32(1..64)));
        packed(&buffers);
    });
}

#[test]
fn touching_lifetimes_share_bytes_and_the_top_buffer_needs_no_padding() {
    assert_eq!(packed(&[Buffer::new(0..5, 8), Buffer::new(5..u64::MAX, 8)]).offsets(), [0, 0]);
    let padded = packed(&[Buffer::new(0..2, 10).aligned(64), Buffer::new(1..3, 60).aligned(64)]);
    assert_eq!((padded.offsets(), padded.peak(), padded.is_optimal()), (&[64, 0][..], 74, true));
    assert_eq!(packed(&[]).peak(), 0);
}

#[test]
fn overlapping_pins_are_named() {
    let buffers =
        [Buffer::new(0..9, 4).pinned_at(8), Buffer::new(0..4, 8).pinned_at(0), Buffer::new(3..6, 2).pinned_at(6)];
    assert_eq!(pack(&buffers), Err(PackError::CannotFit(Obstacle::PinsOverlap { first: 1, second: 2, time: 3 })));
}

#[test]
fn pins_are_named_in_the_order_given_whichever_is_lower() {
    let idle = |start: u64| Buffer::new(0..9, 8).with_gap(Gap::idle(start..start + 4));
    let buffers = [idle(0).pinned_at(7), Buffer::new(0..9, 1).pinned_at(20), idle(3).pinned_at(0)];
    assert_eq!(pack(&buffers), Err(PackError::CannotFit(Obstacle::PinsOverlap { first: 0, second: 2, time: 7 })));
}

/// Each short buffer would pass every one of the holes, none of which holds it.
#[test]
fn buffers_go_above_a_comb_of_pins_once_its_holes_prove_too_small() {
    const TEETH: u64 = 12_000;
    let pins = (0..TEETH).rev().map(|tooth| Buffer::new(0..TEETH, 8).pinned_at(16 * tooth));
    let buffers = Vec::from_iter((0..TEETH).map(|time| Buffer::new(time..time + 1, 9)).chain(pins));
    assert_eq!(pack(&buffers).unwrap().offsets()[..TEETH as usize], [16 * TEETH - 8; TEETH as usize]);
}

#[test]
fn each_defect_names_its_buffer() {
    let plain = || Buffer::new(2..8, 16);
    let reversed = std::ops::Range { start: 8, end: 2 };
    let cases = [
        (Buffer::new(reversed.clone(), 1), Defect::Reversed(reversed)),
        (plain().aligned(0), Defect::ZeroAlignment),
        (plain().aligned(4).pinned_at(6), Defect::MisalignedPin { offset: 6, alignment: 4 }),
        (plain().with_gap(Gap::idle(1..3)), Defect::MisplacedGap(1..3)),
        (plain().with_gap(Gap::idle(3..6)).with_gap(Gap::idle(5..7)), Defect::MisplacedGap(5..7)),
        (plain().with_gap(Gap { during: 3..4, in_use: 8..17 }), Defect::MisplacedWindow(8..17)),
        (Buffer::new(0..1, (1 << 63) - 16), Defect::Overflow),
        (plain().aligned(u64::MAX), Defect::Overflow),
        (plain().pinned_at(u64::MAX), Defect::Overflow),
    ];
    for (buffer, defect) in cases {
        assert_eq!(pack(&[plain(), buffer]), Err(PackError::Invalid { buffer: 1, defect }));
    }
}
