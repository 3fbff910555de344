//! Fused runs give the bits of eager evaluation, and leave exactly the live arrays in memory.
//!
//! The example frees an input as soon as a kernel says that it is at its last use, so a wrong claim panics.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use surestep_fusion::{Limits, Stream};

use crate::library::fuser::Pointwise;
use crate::library::operation::{Buffer, Op};
use crate::library::{Array, Device};

#[derive(Clone, Debug)]
enum Step {
    /// For each axis, which of the extents it takes.
    Create(Vec<usize>),
    Apply {
        kind: Op,
        first: Index,
        second: Index,
        consume: bool,
    },
    Drop(Index),
    Sync,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let sum = |axis| Op::Sum { axis };
    let kinds = vec![Op::Add, Op::Add, Op::Add, Op::Scale, Op::Scale, Op::Exp, Op::Log, sum(0), sum(1), Op::Transpose];
    let apply = (select(kinds), any::<(Index, Index, bool)>())
        .prop_map(|(kind, (first, second, consume))| Step::Apply { kind, first, second, consume });
    let step = prop_oneof![
        2 => prop::collection::vec(0..3usize, 0..4).prop_map(Step::Create),
        12 => apply,
        3 => any::<Index>().prop_map(Step::Drop),
        1 => Just(Step::Sync),
    ];
    prop::collection::vec(step, 1..60)
}

/// The payload of a NaN is not defined.
fn bits(values: &[f64]) -> Vec<Option<u64>> {
    values.iter().map(|value| (!value.is_nan()).then_some(value.to_bits())).collect()
}

fn check(device: &Device, steps: &[Step], extents: [usize; 3], factor: f64) {
    let mut live: Vec<(Array, Buffer)> = Vec::new();
    for (number, step) in steps.iter().enumerate() {
        match *step {
            Step::Create(ref axes) => {
                let shape: Vec<_> = axes.iter().map(|&axis| extents[axis]).collect();
                let value = |index| (index + number + 1) as f64 / 64.0;
                live.push((device.array(&shape, value), Buffer::new(&shape, value)));
            }
            Step::Sync => device.sync(),
            _ if live.is_empty() => {}
            Step::Drop(which) => drop(live.remove(which.index(live.len()))),
            Step::Apply { kind, first, second, consume } => {
                let picks = [first, second].map(|pick| pick.index(live.len()));
                let picks = &picks[..1 + usize::from(kind == Op::Add)];
                let buffers: Vec<_> = picks.iter().map(|&pick| &live[pick].1).collect();
                let shapes: Vec<_> = buffers.iter().map(|buffer| buffer.shape.as_slice()).collect();
                let Some(shape) = kind.result_shape(&shapes) else { continue };
                let scalars = &[factor / (number + 1) as f64][..usize::from(kind == Op::Scale)];
                let expected = kind.evaluate(&buffers, scalars, &shape);
                let arguments: Vec<_> = picks.iter().map(|&pick| live[pick].0.clone()).collect();
                if consume {
                    live.remove(picks[0]);
                }
                live.push((Array::apply(kind, &arguments, scalars), expected));
            }
        }
    }
    device.sync();
    assert_eq!(device.0.borrow().executor.memory.len(), live.len());
    for (array, expected) in &live {
        assert_eq!(bits(&array.values()), bits(&expected.values));
    }
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn cached_plans_serve_new_sizes_and_scalars(steps in steps()) {
        let device = Device::default();
        check(&device, &steps, [1, 2, 3], 0.5);
        let offers = device.statistics().offers;
        check(&device, &steps, [1, 4, 0], -3.0);
        prop_assert_eq!(device.statistics().offers, offers);
    }

    #[test]
    fn plans_made_on_equal_extents_stay_right_when_they_differ(steps in steps()) {
        let device = Device::default();
        check(&device, &steps, [1, 2, 2], 0.5);
        check(&device, &steps, [1, 3, 2], 0.5);
    }

    #[test]
    fn tight_limits_change_no_value(
        programs in prop::collection::vec(steps(), 1..4),
        (plans, triggers_per_plan, stored_operations, queue) in (0..6usize, 0..3usize, 0..30usize, 0..12usize),
    ) {
        let limits = Limits { plans, triggers_per_plan, stored_operations, queue };
        let device = Device::new(Stream::new(limits).with_fuser(Pointwise::default()));
        for steps in programs.iter().chain(&programs) {
            check(&device, steps, [1, 2, 3], 0.5);
        }
    }

    #[test]
    fn without_a_fuser_each_operation_runs_alone(steps in steps()) {
        let device = Device::new(Stream::default());
        check(&device, &steps, [1, 2, 3], 0.5);
        prop_assert!(device.take_runs().iter().all(|run| run.matches("not fused").count() == 1));
    }
}

#[test]
fn scalars_keep_their_slots_around_a_reduction_that_is_reused_and_reduced_again() {
    let device = Device::default();
    for (before, after) in [(2.0, 10.0), (10.0, 2.0), (3.0, 3.0)] {
        let rows = (device.array(&[3, 2], |index| index as f64) * before).sum(1);
        let column = (rows.clone() + rows.sum(0) * after).transpose();
        assert_eq!(column.values(), [1.0, 5.0, 9.0].map(|row| row * before + 15.0 * before * after));
    }
}
