//! Inputs and outputs of each type: conversions against their plain definitions, refusals, undo logs and streaming.

use surestep_native::{Isa, Kernel, Staging};
use surestep_pointwise::arbitrary::{Case, Column};
use surestep_pointwise::{
    Argument, Complex32, Complex64, Nonfinite, Op, Part, Plan, Profile, Program, Role, Rules, RunError, Scalar,
    Signature, SliceMut, Storage,
};

use crate::agreement::agrees;

const POLICIES: [Nonfinite; 3] = [Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow];
/// Runs of these lengths take an element, part of a vector, one and several at a time, on each instruction set.
const LENGTHS: [usize; 5] = [1, 3, 5, 19, 300];

fn plan(text: &str, input: Storage, output: Storage, rules: impl Into<Rules>) -> Plan {
    let signature = Signature::new().with("x", Role::Input, input).with("y", Role::Output, output);
    Plan::admit(&Program::parse(text).unwrap(), signature, rules.into()).unwrap()
}

/// Under this profile, every input becomes a float64.
fn exact(nonfinite: Nonfinite) -> Rules {
    let mut rules = Rules::from(nonfinite);
    rules.profile = Profile::Exact;
    rules
}

fn kernels(plan: &Plan) -> impl Iterator<Item = Kernel> {
    Isa::available().map(|isa| Kernel::compile_for(plan, isa).unwrap())
}

/// Every pattern of up to 16 bits. For wider ones, runs of ones at every place, and their neighbours.
fn patterns(storage: Storage) -> Vec<u8> {
    let bits = 8 * storage.width() as u32;
    let runs = (0..bits).flat_map(|low| (low..bits).map(move |high| u64::MAX >> (63 - high) & u64::MAX << low));
    let words: Vec<u64> = match bits {
        ..=16 => (0..1 << bits).collect(),
        _ => runs.flat_map(|run| [run, !run, run - 1, run.wrapping_add(1), run.wrapping_neg()]).collect(),
    };
    words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(storage.width())).collect()
}

#[test]
fn every_pattern_is_widened_as_it_is_decoded() {
    for &storage in Storage::ALL.iter().filter(|storage| !storage.is_complex()) {
        let (bytes, width) = (patterns(storage), storage.width());
        let expected =
            Column::F64(bytes.chunks(width).map(|one| Scalar::read(storage, one, Part::Real).to_f64()).collect());
        for kernel in kernels(&plan("y = x", storage, Storage::F64, Nonfinite::Allow)) {
            for len in LENGTHS {
                let mut found = vec![7.0; bytes.len() / width];
                for (x, y) in bytes.chunks(len * width).zip(found.chunks_mut(len)) {
                    let mut x = Column::Stored(storage, x.to_vec());
                    kernel.run_aside(&mut [x.argument(), y.into()]).unwrap();
                }
                assert!(Column::F64(found) == expected, "{storage} on {}, {len} at a time", kernel.isa());
            }
        }
    }
}

#[test]
fn exactly_the_integers_that_would_round_are_refused() {
    for storage in [Storage::I64, Storage::U64] {
        let kernels: Vec<_> = kernels(&plan("y = x", storage, Storage::F64, exact(Nonfinite::Allow))).collect();
        for (number, &bytes) in patterns(storage).as_chunks::<8>().0.iter().enumerate() {
            let integer: i128 = if storage == Storage::I64 {
                i64::from_le_bytes(bytes).into()
            } else {
                u64::from_le_bytes(bytes).into()
            };
            let len = LENGTHS[number / 5 % 5];
            let expected = (integer as f64 as i128 != integer).then(|| (Some(integer), vec![len - 1]));
            let mut x = Column::Stored(storage, [&vec![0; 8 * (len - 1)], &bytes[..]].concat());
            for kernel in &kernels {
                let found = kernel.run_aside(&mut [x.argument(), (&mut vec![0.0; len]).into()]).err().map(|error| {
                    let RunError::Unmet(unmet) = error else { panic!("{error}") };
                    (unmet.subject.to_integer(), unmet.index)
                });
                assert_eq!(found, expected);
            }
        }
    }
}

#[test]
fn the_lowest_inexact_integer_comes_before_any_other_refusal() {
    let mut x = vec![1_i64; 40_000];
    (x[3], x[20_001], x[39_000]) = (0, (1 << 53) + 1, i64::MAX);
    let x = Column::Stored(Storage::I64, bytemuck::cast_slice(&x).to_vec());
    for (text, policy) in ["y = 1/x", "unread = x; y = 2"].into_iter().flat_map(|text| POLICIES.map(|p| (text, p))) {
        let plan = plan(text, Storage::I64, Storage::F64, exact(policy));
        let mut columns = vec![x.clone(), Column::F64(vec![7.0; 40_000])];
        let outcome = plan.interpret(&mut columns.iter_mut().map(Column::argument).collect::<Vec<_>>());
        assert!(matches!(&outcome, Err(RunError::Unmet(unmet)) if unmet.index == [20_001]), "{outcome:?}");
        assert!(columns[1] == Column::F64(vec![7.0; 40_000]));
        agrees(&Case { plan, columns });
    }
}

#[test]
fn outputs_are_rounded_once() {
    let singles = patterns(Storage::F32);
    let singles = singles.as_chunks().0.iter().map(|&bytes| f64::from(f32::from_le_bytes(bytes)).to_bits());
    // Each float32, the tie above it, and the neighbours of both.
    let nudged = singles
        .flat_map(|bits| [-1, 0, 1, (1 << 28) - 1, 1 << 28, (1 << 28) + 1].map(|by| bits.wrapping_add_signed(by)));
    let x: Vec<_> = nudged.map(f64::from_bits).chain([1e300, -1e-300, 2_f64.powi(-150)]).collect();
    let single = x.iter().flat_map(|&x| (x as f32).to_le_bytes());
    let half = x
        .iter()
        .flat_map(|&x| ((Op::RoundBf16.evaluate([x; 3]) as f32).to_bits() >> 16).to_le_bytes().into_iter().take(2));
    for (storage, expected) in [(Storage::F32, single.collect::<Vec<_>>()), (Storage::Bf16, half.collect())] {
        for kernel in kernels(&plan("y = x", Storage::F64, storage, Nonfinite::Allow)) {
            for len in LENGTHS {
                let mut found = vec![0; expected.len()];
                for (x, y) in x.chunks(len).zip(found.chunks_mut(len * storage.width())) {
                    kernel.run_aside(&mut [x.into(), Argument::Write(SliceMut::from_bytes(storage, y))]).unwrap();
                }
                let [found, expected] = [found, expected.clone()].map(|bytes| Column::Stored(storage, bytes));
                assert!(found == expected, "{storage} on {}, {len} at a time", kernel.isa());
            }
        }
    }
}

#[test]
fn overflow_on_narrowing_is_refused_from_the_tie_upward() {
    for (storage, digits) in [(Storage::F32, 24), (Storage::Bf16, 8)] {
        let tie = 2_f64.powi(128) - 2_f64.powi(127 - digits);
        for (policy, len) in POLICIES[..2].iter().flat_map(|&policy| LENGTHS.map(|len| (policy, len))) {
            // Large numbers of the other sign must not hide it.
            let kernels: Vec<_> = kernels(&plan("y = x", Storage::F64, storage, policy)).collect();
            for (kernel, other) in kernels.iter().flat_map(|kernel| [1.0, -1e37, -8e37].map(|other| (kernel, other))) {
                let (mut x, mut y) = (vec![other; len], Column::Stored(storage, vec![0; len * storage.width()]));
                x[len / 2] = tie.next_down();
                kernel.run_aside(&mut [(&x).into(), y.argument()]).unwrap();
                x[len / 2] = tie;
                let Err(RunError::Refused(refusal)) = kernel.run_aside(&mut [(&x).into(), y.argument()]) else {
                    panic!("{storage} on {}", kernel.isa())
                };
                assert_eq!(refusal.element, len / 2);
                assert!(refusal.to_string().contains(&format!("{tie:?}")), "{refusal}");
            }
        }
    }
}

#[test]
fn a_refusal_puts_back_every_bit_of_a_narrow_output() {
    for storage in [Storage::F32, Storage::Bf16, Storage::Bool, Storage::U8, Storage::I16] {
        // Signalling NaNs and bytes above 1 would not survive widening.
        let before =
            patterns(storage).repeat(8)[..1500 * storage.width()].iter().map(|byte| byte | 0x80).collect::<Vec<_>>();
        let before = [&[0x01, 0x00, 0x81, 0x7f], &before[4..]].concat();
        let mut x = vec![1.0; 1500];
        x[1490] = f64::NAN;
        for kernel in kernels(&plan("y = x > 0", Storage::F64, storage, Nonfinite::Refuse)) {
            let mut y = before.clone();
            let arguments = &mut [(&x).into(), Argument::Write(SliceMut::from_bytes(storage, &mut y))];
            assert!(kernel.run(arguments, &mut Staging::new()).is_err());
            assert!(y == before, "{storage} on {}", kernel.isa());
        }
    }
}

#[test]
fn float32_larger_than_the_cache_is_streamed_at_any_alignment() {
    const LEN: usize = 4_300_003;
    let x: Vec<_> = (0..LEN).map(|i| i as u16).collect();
    let mut room = vec![0_f32; LEN + 16];
    let plan = plan("y = x/3", Storage::U16, Storage::F32, Nonfinite::Refuse);
    for (kernel, skew) in kernels(&plan).filter(|kernel| kernel.isa() != Isa::Interpreter).zip([1, 11]) {
        room.fill(-1.0);
        kernel.run_aside(&mut [(&x).into(), (&mut room[skew..][..LEN]).into()]).unwrap();
        assert!(x.iter().zip(&room[skew..]).all(|(&x, &y)| y == (f64::from(x) / 3.0) as f32));
        assert_eq!([room[skew - 1], room[skew + LEN]], [-1.0; 2]);
    }
}

#[test]
fn bytes_larger_than_the_cache_are_streamed_and_logged_at_any_alignment() {
    const LEN: usize = 13_000_003;
    let mut x: Vec<_> = (0..LEN).map(|i| (i % 251) as u8).collect();
    let mut room = vec![0_u8; LEN + 64];
    let plan = plan("y = x + 5", Storage::U8, Storage::U8, Nonfinite::Refuse);
    for (kernel, skew) in kernels(&plan).filter(|kernel| kernel.isa() != Isa::Interpreter).zip([1, 43]) {
        room.fill(3);
        x[LEN - 2] = 251;
        assert!(kernel.run(&mut [(&x).into(), (&mut room[skew..][..LEN]).into()], &mut Staging::new()).is_err());
        assert!(room.iter().all(|&y| y == 3));
        x[LEN - 2] = 250;
        kernel.run_aside(&mut [(&x).into(), (&mut room[skew..][..LEN]).into()]).unwrap();
        assert!(x.iter().zip(&room[skew..]).all(|(&x, &y)| y == x + 5));
        assert_eq!([room[skew - 1], room[skew + LEN]], [3; 2]);
    }
}

#[test]
fn complex64_is_updated_by_a_complex_scalar() {
    let signature =
        Signature::new().with("a", Role::Scalar, Storage::Complex128).with("z", Role::Update, Storage::Complex64);
    let plan = Plan::admit(&Program::parse("z = z + a").unwrap(), signature, Rules::default()).unwrap();
    for kernel in kernels(&plan) {
        for len in LENGTHS.into_iter().chain([5001]) {
            let numbers =
                |re: f32, im: f32| Vec::from_iter((0..len).map(|i| Complex32::new(re + i as f32, im - i as f32)));
            let mut z = numbers(0.0, 0.0);
            let a = Argument::Complex(Complex64::new(0.5, 3.0));
            kernel.run(&mut [a, (&mut z).into()], &mut Staging::new()).unwrap();
            assert_eq!(z, numbers(0.5, 3.0), "on {}", kernel.isa());
        }
    }
}
