//! Wide programs fit, and those past a limit are refused by name.

use surestep_amdgpu::CompileError;
use surestep_pointwise::{Program, Role, Rules, Signature, Storage};

use super::*;

fn joined(count: usize, separator: &str, term: impl Fn(usize) -> String) -> String {
    (0..count).map(term).collect::<Vec<_>>().join(separator)
}

/// `count` values, all computed before a sine and used after it.
fn live_across_a_sine(count: usize, value: &str) -> Workload {
    let values = joined(count, "\n", |index| format!("a{index} = {}", value.replace('#', &index.to_string())));
    Workload::from_text(&format!("{values}\nout = sin(x) + {}", joined(count, " + ", |index| format!("a{index}"))))
}

fn conditions(count: usize) -> Workload {
    let conditions = joined(count, "\n", |index| format!("c{index} = x > 0.5 + {index}/50"));
    Workload::from_text(&format!(
        "{conditions}\n{}\nout = y",
        joined(count, "\n", |index| format!("y = where(c{index}, y*y, x)"))
    ))
}

#[test]
fn wide_programs_match_the_interpreter() {
    let programs = [
        Workload::from_text(&format!("out = {}", joined(300, " + ", |index| format!("x{index}")))),
        Workload::from_text(&format!("out = {}", joined(300, " + ", |index| format!("x*s{index}")))),
        Workload::from_text(&format!("out = {}", joined(300, " + ", |index| format!("x*(s + {index})")))),
        Workload::from_text(&format!("out = {}", joined(2000, " + ", |index| format!("x*{index}.1")))),
        Workload::from_text(&joined(300, "\n", |index| format!("out{index} = 1/(x + {index})"))),
        live_across_a_sine(40, "1/(x + #)"),
        live_across_a_sine(100, "x + #.1"),
        conditions(38),
    ];
    for workload in programs {
        let kernel = compile(&workload.plan());
        for case in values::spoiled(&workload, 3) {
            assert_matches_interpreter(
                &workload.name,
                &Launch { groups: vec![[0; 3]], ..Launch::of(&kernel, &case) },
                &case,
            );
        }
    }
}

#[test]
fn too_many_live_numbers_are_refused() {
    let error = Kernel::compile(&live_across_a_sine(130, "x + #.1").plan(), Options::default()).unwrap_err();
    assert!(matches!(error, CompileError::VectorRegisters { needed: 260.., available: 256 }), "{error}");
}

#[test]
fn too_many_live_conditions_are_refused() {
    let error = Kernel::compile(&conditions(60).plan(), Options::default()).unwrap_err();
    assert!(matches!(error, CompileError::ScalarRegisters { needed: 120.., available: 102 }), "{error}");
}

#[test]
fn other_storages_are_refused_by_name() {
    let others = Storage::ALL.iter().filter(|s| !matches!(s, Storage::F64 | Storage::F32 | Storage::Bool));
    for &storage in others {
        let signature = Signature::new().with("x", Role::Input, storage).output("y");
        let plan = Plan::admit(&Program::parse("y = real(x)").unwrap(), signature, Rules::default()).unwrap();
        let error = Kernel::compile(&plan, Options::default()).unwrap_err();
        assert_eq!(error, CompileError::Storage { name: "x".into(), storage });
    }
    let error = Kernel::compile(&Workload::from_text("out = float16(x)*3").plan(), Options::default()).unwrap_err();
    assert_eq!(error, CompileError::Arithmetic(Storage::F16));
}

#[test]
fn too_many_arguments_are_refused() {
    let signature = (0..1 << 17).fold(Signature::new(), |signature, index| signature.scalar(&format!("s{index}")));
    let plan = Plan::admit(&Program::parse("y = s0").unwrap(), signature, Rules::default()).unwrap();
    let error = Kernel::compile(&plan, Options::default()).unwrap_err();
    assert_eq!(error, CompileError::Arguments { needed: (1 << 17) + 2, available: 1 << 17 });
}

#[test]
fn too_many_instructions_are_refused() {
    let line = format!("out = {}out{}\n", "sqrt(".repeat(40), ")".repeat(40));
    let plan = Workload::from_text(&line.repeat(5800)).plan();
    assert_eq!(Kernel::compile(&plan, Options::default()).unwrap_err(), CompileError::TooLong);
}

#[test]
fn a_grid_covers_its_count_or_is_refused() {
    let options = Options { max_elements_per_lane: 0, ..Options::default() };
    let kernel = Kernel::compile(&Workload::from_text("out = x").plan(), options).unwrap();
    let grids = [0, 256, 257, 1 << 31, (1 << 31) + 1, 1 << 40, (1 << 40) + 1].map(|count| kernel.grid(count));
    let expected = [[1, 1, 1], [1, 1, 1], [2, 1, 1], [1 << 23, 1, 1], [1 << 23, 2, 1], [1 << 23, 512, 1]];
    assert_eq!(grids[..], [&expected.map(Some)[..], &[None]].concat());
}

#[test]
fn more_elements_a_lane_never_cost_occupancy() {
    for (name, workload, kernel) in workload_kernels() {
        let single =
            Kernel::compile(&workload.plan(), Options { max_elements_per_lane: 1, ..Options::default() }).unwrap();
        assert_eq!(kernel.registers().occupancy(), single.registers().occupancy(), "{name}");
    }
}

#[test]
fn nothing_is_allocated_for_each_instruction() {
    let [short, long] = [100, 10_000].map(|steps| {
        let plan = Workload::from_text(&format!("{}out = x", "x = x/y\n".repeat(steps))).plan();
        allocation_counter::measure(|| drop(compile(&plan))).count_total
    });
    // Each buffer only doubles a few more times.
    assert!(long < short + 150, "{short} allocations grew to {long}");
}
