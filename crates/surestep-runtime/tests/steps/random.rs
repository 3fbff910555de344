//! Random steps: against a naive `ndarray` evaluation, and fused against unfused.

use std::num::NonZeroUsize;

use ndarray::{ArrayD, Axis, Zip};
use proptest::prelude::*;
use surestep_native::Isa;
use surestep_pointwise::arbitrary::seeded;
use surestep_pointwise::{Builder, Number, Storage};
use surestep_runtime::{Lazy, Output, OutputForm, Runtime, State, StepError, keepdims};

use crate::{Tape, filled, on_threads};

/// Each element with its taint.
type Naive = ArrayD<(f64, bool)>;
/// An operation, two earlier values, and whether a sync follows.
type Choice = (u8, usize, usize, bool);

fn binary(a: &Naive, b: &Naive, f: impl Fn((f64, bool), (f64, bool)) -> (f64, bool)) -> Option<Naive> {
    let extent = |x: &Naive, back: usize| x.shape().iter().rev().nth(back).copied().unwrap_or(1);
    let wider = |back| if extent(a, back) == 1 { extent(b, back) } else { extent(a, back) };
    let shape: Vec<_> = (0..a.ndim().max(b.ndim())).rev().map(wider).collect();
    let is_small = shape.iter().product::<usize>() < 300_000;
    Some(Zip::from(a.broadcast(&*shape).filter(|_| is_small)?).and(b.broadcast(shape)?).map_collect(|&a, &b| f(a, b)))
}

/// `None` if the shapes do not suit.
fn apply<'b>(
    op: u8,
    pick: usize,
    (x, a): &(Number<'b>, Naive),
    (y, b): &(Number<'b>, Naive),
) -> Option<(Number<'b>, Naive)> {
    let (x, y, axis) = (*x, *y, pick.checked_rem(a.ndim()));
    let signed = axis.map(|axis| axis as isize);
    let fold = |start: f64, f: fn(f64, f64) -> f64| {
        Some(a.fold_axis(Axis(axis?), (start, false), |all, next| (f(all.0, next.0), all.1 | next.1)))
    };
    let greatest = |a: f64, b: f64| if a.is_nan() || a > b { a } else { b };
    let (lazy, naive) = match op {
        0 => (x + y, binary(a, b, |a, b| (a.0 + b.0, a.1 | b.1))?),
        1 => (x - y, binary(a, b, |a, b| (a.0 - b.0, a.1 | b.1))?),
        2 => (x.greater(y).as_number(), binary(a, b, |a, b| ((a.0 > b.0).into(), a.1 | b.1))?),
        3 => ((6.0 / (x.abs() + 0.0)).floor(), a.mapv(|a| ((6.0 / a.0.abs()).floor(), a.1))),
        4 => (x.isfinite().choose(x, y), binary(a, b, |a, b| if a.0.is_finite() { a } else { b })?),
        5 => (x.sum(signed?), fold(0.0, |a, b| a + b)?),
        6 => (x.sum(keepdims(signed?)), fold(0.0, |a, b| a + b)?.insert_axis(Axis(axis?))),
        7 if !a.is_empty() => (x.max(keepdims(signed?)), fold(f64::NEG_INFINITY, greatest)?.insert_axis(Axis(axis?))),
        8 => (x.sum(..), ndarray::arr0(a.fold((0.0, false), |all, next| (all.0 + next.0, all.1 | next.1))).into_dyn()),
        9 => (x.transpose(), a.t().to_owned()),
        10 => (x.flip(signed?), a.slice_axis(Axis(axis?), ndarray::Slice::new(0, None, -1)).to_owned()),
        11 => {
            let every_other = a.slice_axis(Axis(axis?), ndarray::Slice::new(a.shape()[axis?].min(1) as isize, None, 2));
            (x.slice_by(signed?, 1.., NonZeroUsize::new(2)?), every_other.to_owned())
        }
        12 if a.ndim() > 1 => {
            let add =
                |a: &Naive, axis| a.fold_axis(Axis(axis), (0.0, false), |all, next| (all.0 + next.0, all.1 | next.1));
            (x.sum([-1, 0]), add(&add(a, a.ndim() - 1), 0))
        }
        13 => {
            let order: Vec<_> = (0..a.ndim()).map(|at| (at + pick) % a.ndim()).collect();
            (x.permute(&Vec::from_iter(order.iter().map(|&at| at as isize))), a.clone().permuted_axes(order))
        }
        _ => {
            let any = a.map_axis(Axis(axis?), |lane| {
                let is_settled = lane.iter().any(|a| a.0 != 0.0 && !a.1);
                (lane.iter().any(|a| a.0 != 0.0).into(), !is_settled && lane.iter().any(|a| a.1))
            });
            (x.any(signed?).as_number(), any)
        }
    };
    Some((lazy, naive.mapv(|(value, tainted): (f64, bool)| (value, tainted || !value.is_finite()))))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Fused,
    Synced,
    Streamed { by_columns: bool },
}

const TOO_LARGE: &str = "over the limit";

/// The two outputs' bits or the refusal's message, and the naive outputs.
fn run(
    runtime: &Runtime,
    shape: &[usize],
    choices: &[Choice],
    way: Way,
    scale: f64,
) -> (Result<Vec<Vec<u64>>, String>, Vec<Naive>) {
    let column: Vec<_> = shape.iter().enumerate().map(|(axis, &extent)| if axis == 0 { extent } else { 1 }).collect();
    let inputs = [("a", shape), ("b", &shape[shape.len().min(1)..]), ("c", &column)].map(|(name, shape)| {
        let array = filled(shape, |index| ((index * index + 3.0) % 23.0 - 7.0) * scale).into_ndarray::<f64>().unwrap();
        let in_order = if way == (Way::Streamed { by_columns: true }) { array.t() } else { array.view() };
        (name, Tape::of(&Vec::from_iter(in_order.iter().copied())), array)
    });
    let (mut state, builder, mut values) = (State::new(), Builder::new(), vec![]);
    for (name, tape, array) in &inputs {
        match way {
            Way::Streamed { by_columns } => state.set(name, tape.value(Storage::F64, array.shape(), by_columns)),
            _ => state.set(name, array.view()),
        };
        values.push((builder.read(name), array.mapv(|value| (value, false))));
    }
    for &(op, first, second, sync) in choices {
        let recent = |pick: usize| &values[values.len() - 1 - pick % values.len().min(4)];
        let Some((lazy, naive)) = apply(op, second, recent(first), recent(second)) else { continue };
        values.push((if sync && way == Way::Synced { lazy.materialize() } else { lazy }, naive));
    }
    let published = values.split_off(values.len() - 2);
    ["y", "z"].iter().zip(&published).for_each(|(name, value)| builder.assign(name, value.0));
    let naive: Vec<_> = published.into_iter().map(|value| value.1).collect();
    let (tapes, is_streamed) = ([Tape::default(), Tape::default()], matches!(way, Way::Streamed { .. }));
    let wanted = ["y", "z"].map(|name| if is_streamed { Output::new(name).streamed() } else { name.into() });
    let (mut step, mut outputs) = (runtime.compile(&builder.finish().unwrap(), &state, &wanted).unwrap(), State::new());
    let sinks: Vec<_> = tapes.iter().filter(|_| is_streamed).map(|tape| tape as _).collect();
    let outcome = match step.stream(&state, &mut outputs, &sinks) {
        Err(StepError::OverLimit { .. }) => Err(TOO_LARGE.into()),
        Err(StepError::Refused(refusal)) => Err(format!("element {} {refusal}", refusal.element)),
        other => other.map_err(|error| panic!("{error}")),
    };
    let bits = |((form, naive), tape): ((OutputForm<'_>, &Naive), &Tape)| {
        assert_eq!(form.shape, naive.shape());
        let kept = outputs
            .get(form.name)
            .map(|value| value.elements::<f64>().map_or_else(|| Tape::of(value.elements::<bool>().unwrap()), Tape::of));
        let tape = kept.as_ref().unwrap_or(tape);
        let truths = || tape.elements::<u8>().into_iter().map(|truth| f64::from(truth).to_bits()).collect();
        if form.storage == Storage::Bool { truths() } else { tape.elements() }
    };
    (outcome.map(|()| step.outputs().zip(&naive).zip(&tapes).map(bits).collect()), naive)
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let extents = prop::sample::select(&[0, 1, 2, 3, 3, 5, 8, 13, 13, 70, 70, 600, 1100, 2500][..]);
    prop::collection::vec(extents, 0..4)
        .prop_filter("too large", |shape| shape.iter().filter(|&&n| n > 0).product::<usize>() < 200_000)
}

fn choices() -> impl Strategy<Value = Vec<Choice>> {
    prop::collection::vec((prop_oneof![0..8_u8, 0..15_u8], 0..12_usize, 0..12_usize, any::<bool>()), 1..10)
}

proptest! {
    #![proptest_config(seeded(400))]

    /// The numbers are whole, so the order of a sum does not matter.
    #[test]
    fn steps_agree_with_ndarray(shape in shapes(), choices in choices()) {
        let (outcome, naive) = run(&Runtime::new(), &shape, &choices, Way::Fused, 1.0);
        match (outcome, naive.iter().filter_map(|array| array.iter().position(|element| element.1)).min()) {
            (Ok(bits), None) => {
                prop_assert!(bits.iter().flatten().map(|&bits| f64::from_bits(bits)).eq(naive.iter().flatten().map(|element| element.0)));
            }
            (Err(message), Some(element)) => prop_assert!(message.starts_with(&format!("element {element} ")) && message.contains("divide(6.0, 0.0)"), "{}", message),
            (outcome, element) => prop_assert!(false, "{:?} against {:?}", outcome.err(), element),
        }
    }

    #[test]
    fn syncs_threads_and_instruction_sets_change_nothing(shape in shapes(), choices in choices()) {
        let other = on_threads(3).with_isa(Isa::available().filter(|&isa| isa != Isa::Interpreter).last().unwrap_or(Isa::Interpreter));
        prop_assert!(run(&on_threads(1), &shape, &choices, Way::Fused, 0.1).0 == run(&other, &shape, &choices, Way::Synced, 0.1).0);
    }

    #[test]
    fn streaming_changes_nothing(shape in shapes(), choices in choices(), by_columns: bool, threads in 1..4_usize) {
        let streamed = run(&on_threads(threads), &shape, &choices, Way::Streamed { by_columns }, 0.1).0;
        prop_assert!(run(&on_threads(1), &shape, &choices, Way::Fused, 0.1).0 == streamed);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Most of these fit only if they store no value of the full shape.
    #[test]
    fn recomputing_changes_nothing(choices in choices(), shape in prop::sample::select(&[[400, 120], [6, 8000]][..])) {
        let way = Way::Streamed { by_columns: false };
        let tight = run(&on_threads(1).with_memory_limit(380_000), &shape, &choices, way, 0.1).0;
        prop_assert!(tight == Err(TOO_LARGE.into()) || tight == run(&on_threads(1), &shape, &choices, Way::Fused, 0.1).0);
    }
}
