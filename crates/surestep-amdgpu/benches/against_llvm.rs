//! Prints tables that compare with LLVM. An argument picks one: `cycles`, `procedures`, `compile` or
//! `scaling`.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::time::Instant;

use support::launch::{self, Launch};
use support::workloads::{self, Workload};
use support::{assembly::Assembly, llvm, llvm_ir};
use surestep_amdgpu::{Kernel, Options};
use surestep_pointwise::arbitrary::Case;
use surestep_scheduler::Procedure;

/// One whole workgroup at four elements a lane.
const LEN: usize = 1024;

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let tables: [(&str, fn()); 4] =
        [("cycles", cycles), ("procedures", procedures), ("compile", compile), ("scaling", scaling)];
    for (name, print) in tables.into_iter().filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name)) {
        println!("\n{name}\n");
        print();
    }
}

fn print_header(columns: &[&str]) {
    println!("| {} |\n|---{}|", columns.join(" | "), "|--:".repeat(columns.len() - 1));
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let len = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / len).exp()
}

/// The path that a wavefront takes on ordinary data, once its results have been checked.
fn fast_path<'a>(launch: &'a Launch<'_>, case: &Case) -> Vec<&'a str> {
    let (outcome, mut trace) = launch.traced(case).unwrap();
    assert!(outcome.is_some() && outcome == launch::interpret(case));
    // `llvm-mca` warns about the final `s_endpgm`.
    trace.pop();
    trace
}

fn mca_cycles(path: &[&str]) -> f64 {
    let command = ["llvm-mca-19", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-iterations=1"];
    llvm::figure(&llvm::text(&command, path.join("\n")), "Total Cycles:").into()
}

fn cycles_an_element(kernel: &Kernel, case: &Case) -> f64 {
    mca_cycles(&fast_path(&Launch::of(kernel, case), case)) / f64::from(kernel.elements_per_lane())
}

fn cycles() {
    print_header(&["Workload", "Elements a lane", "Surestep", "LLVM", "LLVM, as many a lane", "Surestep, one a lane"]);
    let rows = workloads::all().into_iter().map(|workload| {
        let case = workload.case(LEN);
        let [kernel, single] = [4, 1].map(|most| {
            Kernel::compile(&case.plan, Options { max_elements_per_lane: most, ..Options::default() }).unwrap()
        });
        let ours = |kernel: &Kernel| (cycles_an_element(kernel, &case), kernel.registers().occupancy());
        let theirs = |elements| {
            let text = llvm::compile(&llvm_ir::kernel("peer", &case.plan, kernel.arguments(), elements));
            let cycles = mca_cycles(&fast_path(&Launch::of_peer(&text, kernel.arguments(), &case), &case));
            (cycles / f64::from(elements), llvm::figure(&text, "; Occupancy:"))
        };
        let row = [ours(&kernel), theirs(1), theirs(kernel.elements_per_lane()), ours(&single)];
        let cells = row.map(|(cycles, occupancy)| format!("{cycles:.0} ({occupancy})"));
        println!("| `{}` | {} | {} |", workload.name, kernel.elements_per_lane(), cells.join(" | "));
        row.map(|(cycles, _)| cycles / row[0].0)
    });
    let rows: Vec<_> = rows.collect();
    let means = [0, 1, 2, 3].map(|column| format!("{:.2}", geometric_mean(rows.iter().map(|row| row[column]))));
    println!("| Geometric mean, relative | | {} |", means.join(" | "));
}

fn procedures() {
    print_header(&["Procedure", "Cycles", "Waits", "Nops", "Idle slots", "Vector registers", "All workloads"]);
    for procedure in Procedure::all(0) {
        let options = Options { procedure, ..Options::default() };
        let mean = geometric_mean(workloads::all().iter().map(|workload| {
            let case = workload.case(LEN);
            cycles_an_element(&Kernel::compile(&case.plan, options).unwrap(), &case)
        }));
        // Two elements fit under every procedure, so the rows differ only in their order.
        let case = workloads::named("black_scholes").case(LEN);
        let kernel = Kernel::compile(&case.plan, Options { max_elements_per_lane: 2, ..options }).unwrap();
        assert_eq!(kernel.elements_per_lane(), 2);
        let launch = Launch::of(&kernel, &case);
        let path = fast_path(&launch, &case);
        let waits = path.iter().filter(|line| line.starts_with("s_waitcnt")).count();
        let nops: Vec<u32> = path.iter().filter_map(|line| line.strip_prefix("s_nop ")?.parse().ok()).collect();
        let (cycles, idle) = (mca_cycles(&path), nops.iter().map(|extra| extra + 1).sum::<u32>());
        let (nops, vector) = (nops.len(), kernel.registers().vector);
        println!("| {procedure} | {cycles} | {waits} | {nops} | {idle} | {vector} | {mean:.0} |");
    }
}

fn least_seconds<T>(repeats: usize, mut work: impl FnMut() -> T) -> f64 {
    let timings = (0..repeats).map(|_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    });
    timings.fold(f64::INFINITY, f64::min)
}

fn compile() {
    const COPIES: usize = 6;
    print_header(&["Workload", "Surestep, µs", "`llc`, µs", "Ratio"]);
    let ratios = workloads::all().into_iter().map(|workload| {
        let compile = || Kernel::compile(&workload.plan(), Options::default()).unwrap();
        let (plan, kernel) = (workload.plan(), compile());
        // Start-up is the same for any number of kernels in a module, so it drops out of the difference.
        let [one, many] = [1, COPIES].map(|copies| {
            let kernels = (0..copies).map(|copy| llvm_ir::kernel(&format!("peer{copy}"), &plan, kernel.arguments(), 1));
            let module = llvm::optimize(&kernels.collect::<String>());
            least_seconds(5, || llvm::run(llvm::LLC, &module))
        });
        let (ours, theirs) = (least_seconds(25, compile) * 1e6, (many - one) / (COPIES - 1) as f64 * 1e6);
        println!("| `{}` | {ours:.0} | {theirs:.0} | {:.0} |", workload.name, theirs / ours);
        theirs / ours
    });
    println!("| Geometric mean | | | {:.0} |", geometric_mean(ratios));
}

fn scaling() {
    print_header(&[&["Instructions"][..], &Procedure::all(0).map(Procedure::name), &["Allocations"]].concat());
    for steps in [7, 230, 7_300] {
        let step = "x = where(x < y, x/y, sqrt(x)) + 0.25\n";
        let plan = Workload::from_text(&format!("{}out = x", step.repeat(steps))).plan();
        let plan = plan.with_nonfinite(surestep_pointwise::Nonfinite::Allow);
        let compile = |procedure| Kernel::compile(&plan, Options { procedure, ..Options::default() }).unwrap();
        let len = |procedure| Assembly::parse(compile(procedure).assembly()).lines.len();
        let cells = Procedure::all(0).map(|procedure| {
            format!("{:.0}", least_seconds(3 + 1000 / steps, || compile(procedure)) * 1e9 / len(procedure) as f64)
        });
        let allocations = allocation_counter::measure(|| drop(compile(Procedure::Priority))).count_total;
        println!("| {} | {} | {allocations} |", len(Procedure::Priority), cells.join(" | "));
    }
}
