//! The scalar unit.

use super::vector::integers_compare;
use super::{EXEC, Line, Type, Wavefront};

impl Wavefront<'_> {
    pub(super) fn scalar_arithmetic(&mut self, line: &Line) -> Option<()> {
        let (name, suffix) = line.operation().strip_prefix("s_")?.rsplit_once('_')?;
        let (kind, bits) = if suffix.ends_with("64") { (Type::B64, 64) } else { (Type::B32, 32) };
        let source = |index: usize, kind| line.operands.get(index).map_or(0, |operand| self.read(operand, kind, 0));
        if let Some(relation) = name.strip_prefix("cmp_") {
            self.scc = integers_compare(relation, suffix, source(0, kind), source(1, kind))?;
            return Some(());
        }
        let (a, b) = (source(1, kind), source(2, if name.starts_with("lsh") { Type::B32 } else { kind }));
        let (carry, exec) = (u64::from(self.scc), self.pair(EXEC));
        let logical = |result: u64| (result, Some(result << (64 - bits) != 0));
        let carrying = |result: u64| (result, Some(result >> 32 != 0));
        let (result, scc) = match (name, suffix) {
            ("mov", _) => (a, None),
            ("movk", _) => (a as i16 as u64, None),
            ("brev", "b32") => (a.reverse_bits() >> 32, None),
            ("cselect", _) => (if self.scc { a } else { b }, None),
            ("mul", "i32") => (a * b, None),
            ("mulk", "i32") => (source(0, kind).wrapping_mul(a as i16 as u64), None),
            ("mul_hi", "u32") => ((a * b) >> 32, None),
            ("add", "u32") => carrying(a + b),
            ("addc", "u32") => carrying(a + b + carry),
            ("sub", "u32") => carrying(a.wrapping_sub(b)),
            ("subb", "u32") => carrying(a.wrapping_sub(b + carry)),
            ("add", "i32") => (a + b, Some((a as i32).checked_add(b as i32).is_none())),
            ("sub", "i32") => (a.wrapping_sub(b), Some((a as i32).checked_sub(b as i32).is_none())),
            ("min", "u32") => (a.min(b), Some(a < b)),
            ("not", _) => logical(!a),
            ("and", _) => logical(a & b),
            ("andn2", _) => logical(a & !b),
            ("or", _) => logical(a | b),
            ("orn2", _) => logical(a | !b),
            ("xor", _) => logical(a ^ b),
            ("lshl", _) => logical(a << (b % bits)),
            ("lshr", _) => logical(a >> (b % bits)),
            ("and_saveexec", "b64") => self.replace_exec(a & exec),
            ("andn2_saveexec", "b64") => self.replace_exec(a & !exec),
            ("or_saveexec", "b64") => self.replace_exec(a | exec),
            _ => return None,
        };
        self.write(&line.operands[0], 0, result);
        self.scc = scc.unwrap_or(self.scc);
        Some(())
    }

    fn replace_exec(&mut self, lanes: u64) -> (u64, Option<bool>) {
        let old = self.pair(EXEC);
        self.scalar[EXEC..].copy_from_slice(&[lanes as u32, (lanes >> 32) as u32]);
        (old, Some(lanes != 0))
    }
}
