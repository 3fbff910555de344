//! LLVM's assembler and linker accept each file, and its descriptor and metadata tell the truth.

use surestep_pointwise::{Program, Rules, Signature};

use super::support::assembly::{Assembly, Line, Operand, VCC};
use super::support::llvm;
use super::*;

fn check(name: &str, kernel: &Kernel) {
    let (source, object) = (Assembly::parse(kernel.assembly()), llvm::link(kernel.assembly()));
    let listing = llvm::text(&["llvm-objdump-19", "--mcpu=gfx942", "-d", "-"], &object);
    let decoded: Vec<_> =
        listing.lines().filter_map(|line| Some(Line::parse(line.split_once("//")?.0.trim()))).collect();
    assert!(decoded.len() > source.lines.len(), "{name}");
    for (written, decoded) in source.lines.iter().zip(&decoded) {
        // The disassembler shows some bit patterns as numbers, and branch targets as distances.
        let meaning = |line: &Line| -> Vec<_> {
            let bits = |operand: &Operand| match *operand {
                Operand::Float(number) if line.operation().ends_with("32") => {
                    Operand::Integer((number as f32).to_bits().into())
                }
                ref other => other.clone(),
            };
            line.operands.iter().filter(|_| !line.mnemonic.starts_with("s_cbranch")).map(bits).collect()
        };
        assert_eq!((&written.mnemonic, meaning(written)), (&decoded.mnemonic, meaning(decoded)), "{name}");
    }

    let used = decoded.iter().flat_map(|line| &line.operands).filter_map(Operand::registers);
    let end = |is_vector| {
        let numbered = used.clone().filter(|it| it.is_vector == is_vector && (is_vector || it.first != VCC));
        numbered.map(|registers| registers.numbers().end).max().unwrap()
    };
    let [vector, scalar, accumulators] =
        ["next_free_vgpr", "next_free_sgpr", "accum_offset"].map(|it| source.field(it));
    assert!(end(true) <= vector && vector <= accumulators && end(false) <= scalar, "{name}");
    assert_eq!([kernel.registers().vector, kernel.registers().scalar], [vector as u32, scalar as u32], "{name}");

    let notes = notes(&object);
    assert_eq!(llvm::figure(&notes, ".vgpr_count:") as usize, vector, "{name}");
    assert!(llvm::figure(&notes, ".sgpr_count:") as usize > scalar, "{name}");
    assert_eq!(llvm::figure(&notes, ".kernarg_segment_size:") as usize, 8 * kernel.arguments().len(), "{name}");
    let offsets = kernel.arguments().iter().map(|argument| argument.offset.to_string());
    assert_eq!(fields(&notes, ".offset:"), offsets.collect::<Vec<_>>(), "{name}");
    let names = kernel.arguments().iter().map(|argument| argument.name.as_str()).chain(["surestep"]);
    assert_eq!(fields(&notes, ".name:"), names.collect::<Vec<_>>(), "{name}");
}

fn notes(object: &[u8]) -> String {
    llvm::text(&["llvm-readelf-19", "--notes", "-"], object)
}

fn fields<'a>(notes: &'a str, key: &str) -> Vec<&'a str> {
    notes.lines().filter_map(|line| Some(line.split_once(key)?.1.trim())).collect()
}

#[test]
fn every_workload_assembles_and_links_under_every_procedure() {
    if llvm::is_installed() {
        workload_kernels().for_each(|(name, _, kernel)| check(&name, &kernel));
    }
}

#[test]
fn every_operation_assembles_and_links() {
    if llvm::is_installed() {
        operations::kernels(&["sal"], arbitrary::numbers()).for_each(|(name, _, kernel)| check(&name, &kernel));
    }
}

#[test]
fn random_programs_assemble_and_link() {
    if llvm::is_installed() {
        random_kernels(40).iter().for_each(|(case, kernel)| check(&format!("{case:?}"), kernel));
    }
}

#[test]
fn the_longest_loop_and_longer_kernels_keep_their_branches_in_reach() {
    if !llvm::is_installed() {
        return;
    }
    let elements = [8_000, 40_000].map(|terms| {
        let kernel = compile(&Workload::from_text(&format!("{}out = x", "x = x*x\n".repeat(terms))).plan());
        llvm::link(kernel.assembly());
        kernel.elements_per_lane()
    });
    assert_eq!(elements, [4, 1]);
}

#[test]
fn any_name_reaches_the_metadata_unchanged() {
    if !llvm::is_installed() {
        return;
    }
    let plain = ["λ", "变量", "𝑥", "count", "null", ""];
    let punctuated = ["a b", "a: b", "#", "\"", "'", "\\", "a;b", "// a", "/* a", "{[&*!|>%@`"];
    let controls = ["\0", "\r\u{85}\u{2028}", "\n.end_amdgpu_metadata\n", "\n...\n"];
    let names = [&plain[..], &punctuated, &controls].concat();
    let signature = names.iter().fold(Signature::new(), |signature, name| signature.input(name));
    let plan = Plan::admit(&Program::parse("y = λ + count").unwrap(), signature.output("y"), Rules::default()).unwrap();
    let object = llvm::link(compile(&plan).assembly());
    for name in names.iter().map(|name| format!("in.{name}")) {
        // A short MessagePack string is its length and its bytes.
        let packed = [b"\xa5.name", &[0xa0 + name.len() as u8][..], name.as_bytes()].concat();
        assert!(object.windows(packed.len()).any(|window| window == packed), "{name:?}");
    }
}

#[test]
fn a_small_kernel_reads_well() {
    let options = Options { max_elements_per_lane: 2, ..Options::default() };
    let kernel = Kernel::compile(&Workload::from_text("out = scale*x/y").plan(), options).unwrap();
    insta::assert_snapshot!(kernel.assembly());
}
