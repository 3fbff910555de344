//! Random cases, and ways to run one.

use std::ops::RangeInclusive;

use fastrand::Rng;
use surestep_ir::{Nonfinite, Program, Storage};
use surestep_native::Isa;

use super::case::{Case, Published, Setting};
use super::inputs::{Input, Placement};
use super::writer::Writer;

/// Those on either side of a vector, of the chains of a fold, and of one and several of its blocks.
const EXTENTS: &[usize] =
    &[1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 33, 64, 70, 70, 130, 300, 512, 513, 600, 1100, 2500, 4700, 9000];

fn random_shape(rng: &mut Rng, elements: RangeInclusive<u128>) -> Vec<usize> {
    loop {
        let rank = rng.choice([0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 5]).unwrap();
        let mut shape: Vec<_> = (0..rank).map(|_| *rng.choice(EXTENTS).unwrap()).collect();
        if rank > 1 && rng.u8(..6) == 0 {
            shape[rank - 1] = shape[0];
        }
        if elements.contains(&shape.iter().map(|&extent| extent as u128).product()) {
            if rank > 0 && rng.u8(..40) == 0 {
                shape[rng.usize(..rank)] = 0;
            }
            return shape;
        }
    }
}

/// `a` and `b` have this shape, `c` and `d` broadcast to it, `s` and `n` are weak, and `i` and `j` serve as indices.
pub(super) fn random_inputs(rng: &mut Rng, shape: &[usize]) -> Vec<Input> {
    let storage = |rng: &mut Rng| match rng.u8(..3) {
        0 => Storage::F64,
        1 => Storage::F32,
        _ => *rng.choice(Storage::ALL).unwrap(),
    };
    let (usual, may_be_spoiled) = (storage(rng), rng.u8(..3) == 0);
    let with_ones: Vec<_> = shape.iter().map(|&extent| if rng.bool() { 1 } else { extent }).collect();
    let (indices, mut inputs) = (rng.choice([1, 3, 20, 70]).unwrap(), vec![]);
    let shapes = [&[indices][..], &[2, indices], &[], &[], &with_ones, &shape[shape.len().min(1)..], shape, shape];
    for (name, shape) in ["i", "j", "n", "s", "d", "c", "b", "a"].into_iter().zip(shapes) {
        let (storage, placement) = match name {
            "i" | "j" => (rng.choice([Storage::I64, Storage::I64, Storage::I32]).unwrap(), Placement::RowMajor),
            "n" => (Storage::I64, Placement::Weak),
            "s" => (if rng.u8(..20) == 0 { Storage::Complex128 } else { Storage::F64 }, Placement::Weak),
            _ => (if rng.u8(..4) == 0 { storage(rng) } else { usual }, Placement::RowMajor),
        };
        let len: usize = shape.iter().product();
        let spoiled = if may_be_spoiled && len > 3 { rng.choice([0, 0, 1, 1, 3, len / 10]).unwrap() } else { 0 };
        let (name, dtype) = (name.to_owned(), storage.name().to_owned());
        inputs.push(Input { name, dtype, shape: shape.to_vec(), placement, seed: rng.u16(..1000), spoiled });
    }
    inputs
}

pub(super) fn random_policy(rng: &mut Rng) -> Nonfinite {
    match rng.u8(..8) {
        0 | 1 => Nonfinite::Allow,
        2 => Nonfinite::Outputs,
        _ => Nonfinite::Refuse,
    }
}

pub(super) fn random_case_of_size(rng: &mut Rng, elements: RangeInclusive<u128>) -> Case {
    let shape = random_shape(rng, elements);
    random_case(rng, &shape)
}

pub(super) fn random_case(rng: &mut Rng, shape: &[usize]) -> Case {
    let inputs = random_inputs(rng, shape);
    let len = if rng.u8(..8) == 0 { rng.usize(1..40) } else { rng.usize(1..10) };
    let mut own_rng = rng.fork();
    let mut writer = Writer::new(&mut own_rng, &inputs);
    for attempt in 0.. {
        if writer.lines.len() >= len || attempt > 10 * len && !writer.lines.is_empty() {
            break;
        }
        writer.grow();
    }
    let Writer { lines, mut names, .. } = writer;
    let mut outputs = vec![];
    let program = Program::parse(&lines.join("\n")).unwrap();
    names.retain(|name| program.slot(&name.name).is_some());
    for position in 0..rng.usize(1..=3).min(names.len()) {
        let name = names.remove(if position == 0 { names.len() - 1 } else { rng.usize(..names.len()) });
        let narrowed = rng.choice(["float32", "bfloat16"]).filter(|_| name.storage == Storage::F64 && rng.u8(..8) == 0);
        outputs.push(Published { name: name.name, narrowed: narrowed.map(str::to_owned), is_streamed: false });
    }
    let policy = random_policy(rng);
    Case {
        setting: Setting { policy, isa: Isa::best().name().to_owned(), threads: 1, limit: None },
        inputs,
        outputs,
        lines,
    }
}

/// The same step, laid out and run in some other way.
pub(super) fn rearranged(rng: &mut Rng, case: &Case, isa: Isa, streams_all: bool) -> Case {
    let mut case = case.clone();
    (case.setting.isa, case.setting.threads) = (isa.name().to_owned(), rng.usize(1..=3));
    for input in case.inputs.iter_mut().filter(|input| input.placement != Placement::Weak) {
        input.placement = if streams_all { rng.choice(Placement::STREAMED).unwrap() } else { Placement::random(rng) };
    }
    let streams_some = rng.u8(..4) == 0;
    for output in &mut case.outputs {
        output.is_streamed = streams_all || streams_some && rng.bool();
    }
    case
}

pub(super) fn everywhere(rng: &mut Rng, case: &Case) -> Vec<Case> {
    let is_small = case.inputs.iter().all(|input| input.shape.iter().product::<usize>() <= 1000);
    let isas = Isa::available().filter(|&isa| is_small || isa != Isa::Interpreter || isa == Isa::best());
    isas.map(|isa| rearranged(rng, case, isa, false)).collect()
}
