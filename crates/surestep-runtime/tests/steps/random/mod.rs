//! Random steps against a naive evaluation, bit for bit, however they are laid out and run.
//!
//! A case that fails is made as simple as it can be, printed, and saved. `SURESTEP_CASE=that_file` runs it alone in
//! [`saved_cases_agree_with_the_oracle`], and it can be edited. `PROPTEST_CASES` sets how many cases each test tries, and
//! `SURESTEP_FIRST_CASE` the number of the first.

mod case;
mod check;
mod inputs;
mod oracle;
mod patterns;
mod writer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{env, fs, thread};

use fastrand::Rng;
use surestep_ir::{Nonfinite, Storage};
use surestep_native::Isa;

use self::case::{Case, Published, Setting};
use self::check::Expected;
use self::inputs::{Input, Placement};
use self::writer::Writer;

/// Those on either side of a vector, of the chains of a fold, and of one and several of its blocks.
const EXTENTS: &[usize] =
    &[1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 33, 64, 70, 70, 130, 300, 512, 513, 600, 1100, 2500, 4700, 9000];

struct PrintOnPanic(String);

impl Drop for PrintOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            println!("while elaborating:\n{}", self.0);
        }
    }
}

fn random_shape(rng: &mut Rng, elements: std::ops::RangeInclusive<u128>) -> Vec<usize> {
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
fn random_inputs(rng: &mut Rng, shape: &[usize]) -> Vec<Input> {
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

fn random_case(rng: &mut Rng, shape: &[usize]) -> Case {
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
    names.retain(|name| {
        lines.iter().any(|line| line.split(|own: char| !own.is_alphanumeric()).any(|word| word == name.name))
    });
    for position in 0..rng.usize(1..=3).min(names.len()) {
        let name = names.remove(if position == 0 { names.len() - 1 } else { rng.usize(..names.len()) });
        let narrowed = rng.choice(["float32", "bfloat16"]).filter(|_| name.storage == Storage::F64 && rng.u8(..8) == 0);
        outputs.push(Published { name: name.name, narrowed: narrowed.map(str::to_owned), is_streamed: false });
    }
    let policy = rng
        .choice([Nonfinite::Allow, Nonfinite::Allow, Nonfinite::Outputs])
        .filter(|_| rng.u8(..5) < 2)
        .unwrap_or_default();
    Case {
        setting: Setting { policy, isa: Isa::best().name().to_owned(), threads: 1, limit: None },
        inputs,
        outputs,
        lines,
    }
}

/// The same step, laid out and run in some other way.
fn rearranged(rng: &mut Rng, case: &Case, isa: Isa, streams_all: bool) -> Case {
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

fn everywhere(rng: &mut Rng, case: &Case) -> Vec<Case> {
    let is_small = case.inputs.iter().all(|input| input.shape.iter().product::<usize>() <= 1000);
    let isas = Isa::available().filter(|&isa| is_small || isa != Isa::Interpreter || isa == Isa::best());
    isas.map(|isa| rearranged(rng, case, isa, false)).collect()
}

/// The message of the panic, if there is one.
fn failure(work: impl FnOnce()) -> Option<String> {
    let payload = catch_unwind(AssertUnwindSafe(work)).err()?;
    Some(payload.downcast::<String>().map_or_else(|other| format!("{:?}", other.downcast_ref::<&str>()), |text| *text))
}

fn simplest(mut case: Case, mut message: String) -> (Case, String) {
    let fails =
        |case: Case| Some((failure(|| Expected::of(&case).iter().for_each(|expected| expected.check(&case)))?, case));
    while let Some(found) = case.simpler().into_iter().find_map(fails) {
        (message, case) = found;
    }
    (case, message)
}

/// Checks the `variants` of each of a number of cases, which all give the same.
fn check_cases(test: &str, count: u64, shape: fn(&mut Rng) -> Vec<usize>, variants: fn(&mut Rng, &Case) -> Vec<Case>) {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count, mut passed) = (number("SURESTEP_FIRST_CASE", 0), number("PROPTEST_CASES", count), 0);
    let mut reports = vec![];
    for seed in first..first + count {
        let rng = &mut Rng::with_seed(seed ^ (test.len() as u64) << 32);
        let shape = shape(rng);
        let case = random_case(rng, &shape);
        // It stays there if the process dies.
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{seed}.py"));
        fs::write(&path, case.to_string()).unwrap();
        let mut expected = None;
        let mut found = failure(|| expected = Some(Expected::of(&case).expect("it is a program")))
            .map(|message| (case.clone(), message));
        if let Some(expected) = expected {
            passed += u64::from(expected.passes());
            found = variants(rng, &case).into_iter().find_map(|variant| {
                fs::write(&path, variant.to_string()).unwrap();
                failure(|| expected.check(&variant)).map(|message| (variant, message))
            });
        }
        let Some((case, message)) = found.map(|(case, message)| simplest(case, message)) else {
            fs::remove_file(path).unwrap();
            continue;
        };
        fs::write(&path, case.to_string()).unwrap();
        reports.push(format!("SURESTEP_CASE={}\n{case}{message}\n", path.display()));
        if reports.len() == 8 {
            break;
        }
    }
    assert!(reports.is_empty(), "these cases fail:\n\n{}", reports.join("\n"));
    assert!(
        count < 100 || (count / 3..count * 19 / 20).contains(&passed),
        "{passed} of {count} steps are meant to pass"
    );
}

#[test]
fn small_steps_agree_with_the_oracle() {
    check_cases("small", 1500, |rng| random_shape(rng, 1..=1000), everywhere);
}

#[test]
fn steps_of_many_tiles_agree_with_the_oracle() {
    check_cases("many-tiles", 150, |rng| random_shape(rng, 4000..=150_000), everywhere);
}

/// More than 512 blocks are folded in blocks themselves.
#[test]
fn steps_along_very_long_axes_agree_with_the_oracle() {
    check_cases("long", 20, |rng| vec![rng.usize(262_000..300_000)], everywhere);
}

#[test]
fn the_figure_in_a_memory_refusal_suffices_and_changes_no_bit() {
    check_cases(
        "little-memory",
        150,
        |rng| random_shape(rng, 1..=150_000),
        |rng, case| {
            let streams_all = rng.u8(..4) != 0;
            let mut case = rearranged(rng, case, Isa::best(), streams_all);
            case.setting.limit = rng.choice([0, 0, 40_000, 380_000, 2_000_000]);
            vec![case]
        },
    );
}

/// Those that once failed, or else the one that `SURESTEP_CASE` names.
#[test]
fn saved_cases_agree_with_the_oracle() {
    let text = env::var("SURESTEP_CASE")
        .map_or(include_str!("saved.txt").to_owned(), |path| fs::read_to_string(path).unwrap());
    for text in text.split("\n\n") {
        let mut case = Case::parse(text);
        println!("{case}");
        if Isa::available().all(|isa| isa.name() != case.setting.isa) {
            case.setting.isa = Isa::best().name().to_owned();
        }
        Expected::of(&case).expect("it is a program").check(&case);
    }
}

/// Otherwise a slip in a pattern, or a function that has gone, would only make the other tests weaker.
#[test]
fn every_pattern_makes_programs() {
    let rng = &mut Rng::with_seed(1);
    let mut is_kept = |add: &dyn Fn(&mut Writer<'_>) -> bool| {
        (0..60).any(|_| {
            let inputs = random_inputs(rng, &[6, 6]);
            add(&mut Writer::new(rng, &inputs))
        })
    };
    let expressions = patterns::EXPRESSIONS.iter().flat_map(|(_, group)| *group);
    let mut unused: Vec<_> =
        expressions.filter(|pattern| !is_kept(&|writer| writer.add_expression(&[pattern]))).collect();
    unused.extend(patterns::STORES.iter().filter(|pattern| !is_kept(&|writer| writer.add_store(&[pattern]))));
    unused.extend(patterns::ROUNDS.iter().filter(|pattern| !is_kept(&|writer| writer.add_loop_of(&[pattern]))));
    assert!(unused.is_empty(), "no program has {unused:#?}");
}
