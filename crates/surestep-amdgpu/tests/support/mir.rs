//! Hands a kernel to LLVM's own wait and hazard passes, as machine IR.

use std::fmt::Write;

use super::assembly::{Assembly, Line, Operand, Registers, VCC};
use super::llvm;

/// For each kernel, the first instruction that the passes added or changed, if any.
pub(crate) fn amendments(kernels: &[Assembly]) -> Vec<Option<String>> {
    let input: String = kernels.iter().enumerate().map(|(index, kernel)| function(index, kernel)).collect();
    let passes = ["-x=mir", "-verify-machineinstrs", "-run-pass=si-insert-waitcnts,post-RA-hazard-rec"];
    let output = llvm::text(&[llvm::LLC, &passes].concat(), &input);
    let (before, after) = (outlines(&input), outlines(&output));
    assert_eq!([before.len(), after.len()], [kernels.len(); 2]);
    let first_change = |(before, after): (Vec<&str>, Vec<&str>)| {
        let position =
            (0..before.len().max(after.len())).find(|&position| before.get(position) != after.get(position))?;
        Some(format!("{} at instruction {position}", after.get(position).unwrap_or(&"the end")))
    };
    before.into_iter().zip(after).map(first_change).collect()
}

/// For each function, its opcodes in order, with the operand of each wait and nop.
fn outlines(mir: &str) -> Vec<Vec<&str>> {
    fn outline(line: &str) -> Option<&str> {
        let is_opcode = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_uppercase());
        let opcode = line.split_whitespace().find(is_opcode)?;
        Some(if matches!(opcode, "S_WAITCNT" | "S_NOP") { line.trim() } else { opcode })
    }
    let bodies = mir.split("\nbody:").skip(1);
    bodies.map(|body| body.lines().take_while(|&line| line != "...").filter_map(outline).collect()).collect()
}

fn function(index: usize, kernel: &Assembly) -> String {
    let mut text = format!("---\nname: k{index}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n");
    let follows_branch = |position: usize| kernel.lines[position - 1].mnemonic.starts_with("s_cbranch");
    for (position, line) in kernel.lines.iter().enumerate() {
        // A block is numbered by its position. LLVM works out the successors.
        if position == 0 || follows_branch(position) || kernel.labels.values().any(|&label| label == position) {
            writeln!(text, "  bb.{position}:").unwrap();
        }
        writeln!(text, "    {}", instruction(kernel, line)).unwrap();
    }
    text + "...\n"
}

/// An instruction's results and sources, and what follows them.
///
/// A source is `d` for binary64 with modifiers, `m` for 32 bits with modifiers, and `p` for plain.
fn form(line: &Line) -> (usize, &'static str, &'static [&'static str]) {
    const MODE: &str = "implicit $mode";
    const EXEC: &str = "implicit $exec";
    const FLOAT: &[&str] = &["0", "0", MODE, EXEC];
    const FMAS: &[&str] = &["0", "0", MODE, "implicit $vcc", EXEC];
    const WRITES_SCC: &str = "implicit-def $scc";
    const READS_SCC: &str = "implicit $scc";
    match line.operation() {
        "v_add_f64" | "v_mul_f64" => (1, "dd", FLOAT),
        "v_add_f32" | "v_mul_f32" | "v_ldexp_f32" => (1, "mm", FLOAT),
        "v_fma_f64" | "v_div_fixup_f64" => (1, "ddd", FLOAT),
        "v_fma_f32" | "v_div_fixup_f32" => (1, "mmm", FLOAT),
        "v_div_scale_f64" => (2, "ddd", FLOAT),
        "v_div_scale_f32" => (2, "mmm", FLOAT),
        "v_div_fmas_f64" => (1, "ddd", FMAS),
        "v_div_fmas_f32" => (1, "mmm", FMAS),
        "v_ldexp_f64" => (1, "dm", FLOAT),
        "v_rndne_f64" | "v_floor_f64" | "v_ceil_f64" | "v_trunc_f64" => (1, "d", FLOAT),
        "v_rndne_f32" | "v_floor_f32" | "v_ceil_f32" | "v_trunc_f32" => (1, "m", FLOAT),
        "v_cvt_i32_f64" | "v_cvt_f32_f64" => (1, "d", FLOAT),
        "v_cvt_i32_f32" | "v_cvt_f64_f32" => (1, "m", FLOAT),
        "v_cvt_f32_i32" => (1, "p", FLOAT),
        "v_rcp_f64" | "v_rsq_f64" | "v_rcp_f32" | "v_sqrt_f32" => (1, "p", &[MODE, EXEC]),
        "v_cmp_class_f64" => (1, "dp", &[EXEC]),
        "v_cmp_class_f32" => (1, "mp", &[EXEC]),
        "v_cmp_lt_f64" | "v_cmp_le_f64" | "v_cmp_eq_f64" => (1, "dd", &["0", MODE, EXEC]),
        "v_cmp_lt_f32" | "v_cmp_le_f32" | "v_cmp_eq_f32" => (1, "mm", &["0", MODE, EXEC]),
        "v_cndmask_b32" => (1, "mmp", &[EXEC]),
        name if name.starts_with("v_") => (1, "ppp", &[EXEC]),
        name if name.starts_with("global_load") => (1, "pp", &["0", "0", EXEC]),
        name if name.starts_with("global_store") => (0, "ppp", &["0", "0", EXEC]),
        "s_load_dwordx2" => (1, "pp", &["0"]),
        "s_nop" => (0, "p", &[]),
        "s_endpgm" => (0, "", &["0"]),
        "s_cbranch_scc1" => (0, "p", &[READS_SCC]),
        "s_cmp_lg_u32" | "s_cmp_lg_u64" => (0, "pp", &[WRITES_SCC]),
        "s_mov_b32" | "s_mov_b64" | "s_mul_i32" | "s_mul_hi_u32" => (1, "pp", &[]),
        "s_cselect_b32" => (1, "pp", &[READS_SCC]),
        "s_addc_u32" => (1, "pp", &[WRITES_SCC, READS_SCC]),
        _ => (1, "pp", &[WRITES_SCC]),
    }
}

fn instruction(kernel: &Assembly, line: &Line) -> String {
    if line.mnemonic == "s_waitcnt" {
        let (vector, scalar) = (line.modifier("vmcnt").unwrap_or(63), line.modifier("lgkmcnt").unwrap_or(15));
        return format!("S_WAITCNT {}", (vector >> 4) << 14 | scalar << 8 | 7 << 4 | vector & 15);
    }
    let suffix = match line.operation() {
        name if name.starts_with("v_") && line.mnemonic.ends_with("_e32") => "_e32",
        name if name.starts_with("v_") => "_e64",
        name if name.starts_with("global_") => "_SADDR",
        name if name.starts_with("s_load") => "_IMM",
        _ => "",
    };
    let (result_count, kinds, tail) = form(line);
    let (results, sources) = line.operands.split_at(result_count);
    let is_wide = line.operation().contains("64");
    let plain = |operand: &Operand, is_wide: bool| match *operand {
        Operand::Registers(registers) => register(registers),
        Operand::Integer(value) => if is_wide { value } else { (value as i32).into() }.to_string(),
        Operand::Float(value) if !is_wide => ((value as f32).to_bits() as i32).to_string(),
        Operand::Float(value) => (value.to_bits() as i64).to_string(),
        Operand::Name(ref label) => format!("%bb.{}", kernel.labels[label]),
    };
    let sources = sources.iter().zip(kinds.chars()).map(|(source, kind)| {
        let modifiers = source.registers().map_or(0, |it| u8::from(it.negated) + 2 * u8::from(it.absolute));
        if kind == 'p' { plain(source, is_wide) } else { format!("{modifiers}, {}", plain(source, kind == 'd')) }
    });
    let mut operands: Vec<_> = sources.chain(tail.iter().map(|&operand| operand.into())).collect();
    if line.mnemonic.starts_with("global_load") {
        operands.swap(0, 1);
    }
    let results: Vec<_> = results.iter().map(|result| plain(result, false)).collect();
    let equals = if results.is_empty() { "" } else { " = " };
    format!("{}{equals}{}{suffix} {}", results.join(", "), line.operation().to_uppercase(), operands.join(", "))
}

fn register(registers: Registers) -> String {
    if !registers.is_vector && registers.first == VCC {
        return "$vcc".into();
    }
    let file = if registers.is_vector { "vgpr" } else { "sgpr" };
    format!("${}", registers.numbers().map(|number| format!("{file}{number}")).collect::<Vec<_>>().join("_"))
}
