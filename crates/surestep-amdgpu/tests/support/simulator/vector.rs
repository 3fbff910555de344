//! The vector unit.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::Type::{self, B32, B64, Bit, F64};
use super::float::{self, Format};
use super::{Line, VCC, Wavefront};

impl Wavefront<'_> {
    pub(super) fn vector_arithmetic(&mut self, line: &Line) -> Option<()> {
        let name = line.operation().strip_prefix("v_")?;
        let float = Format::split(name);
        match name {
            _ if let Some(("div_scale", format)) = float => {
                self.for_lanes(line, 2, &[format.source(); 3], |bits, _| {
                    let (scaled, flag) = format.scale(bits.map(|bits| format.decode(bits)));
                    (format.encode(scaled), flag)
                })
            }
            _ if let Some(("div_fmas", format)) = float => {
                let vcc = self.pair(VCC);
                self.for_lanes(line, 1, &[format.source(); 3], |bits, lane| {
                    (format.encode(format.fmas(bits.map(|bits| format.decode(bits)), vcc >> lane & 1 == 1)), false)
                });
            }
            "add_co_u32" => self.carrying(line, &[B32; 2], |[a, b, _]| a + b),
            "addc_co_u32" => self.carrying(line, &[B32, B32, Bit], |[a, b, carry]| a + b + carry),
            "sub_co_u32" => self.carrying(line, &[B32; 2], |[a, b, _]| a.wrapping_sub(b)),
            "subb_co_u32" => self.carrying(line, &[B32, B32, Bit], |[a, b, borrow]| a.wrapping_sub(b + borrow)),
            "subrev_co_u32" => self.carrying(line, &[B32; 2], |[a, b, _]| b.wrapping_sub(a)),
            "subbrev_co_u32" => self.carrying(line, &[B32, B32, Bit], |[a, b, borrow]| b.wrapping_sub(a + borrow)),
            "readfirstlane_b32" => {
                let bits = self.read(&line.operands[1], B32, self.active_lanes().next().unwrap_or(0));
                self.write(&line.operands[0], 0, bits);
            }
            "readlane_b32" => {
                let bits = self.read(&line.operands[1], B32, self.read(&line.operands[2], B32, 0) as usize);
                self.write(&line.operands[0], 0, bits);
            }
            "writelane_b32" => {
                let [bits, lane] = [1, 2].map(|index| self.read(&line.operands[index], B32, 0));
                self.write(&line.operands[0], lane as usize, bits);
            }
            _ if let Some(comparison) = name.strip_prefix("cmp_") => self.compare(line, comparison)?,
            _ if let Some((name, format)) = float
                && let Some((arity, compute)) = float::arithmetic(name) =>
            {
                self.for_lanes(line, 1, &[format.source(); 3][..arity], |bits, _| {
                    (format.encode(compute(format, bits.map(|bits| format.decode(bits)))), false)
                });
            }
            _ => {
                let (types, compute) = on_bits(name)?;
                self.for_lanes(line, 1, types, |sources, _| (compute(sources), false));
            }
        }
        Some(())
    }

    /// Gives each active lane a word, for a vector result, and a flag, for a scalar one. A source that the text leaves
    /// out is the result's old value, as in `v_fmac`.
    fn for_lanes(
        &mut self,
        line: &Line,
        results: usize,
        types: &[Type],
        compute: impl Fn([u64; 3], usize) -> (u64, bool),
    ) {
        let (results, sources) = line.operands.split_at(results);
        let is_vector = |index: usize| results[index].registers().is_some_and(|registers| registers.is_vector);
        let mut flags = 0;
        for lane in self.active_lanes() {
            let mut values = [0; 3];
            for ((value, &kind), source) in values.iter_mut().zip(types).zip(sources.iter().chain(results)) {
                *value = self.read(source, kind, lane);
            }
            let (word, flag) = compute(values, lane);
            flags |= u64::from(flag) << lane;
            if is_vector(0) {
                self.write(&results[0], lane, word);
            }
        }
        if !is_vector(results.len() - 1) {
            self.write(&results[results.len() - 1], 0, flags);
        }
    }

    fn carrying(&mut self, line: &Line, types: &[Type], sum: fn([u64; 3]) -> u64) {
        self.for_lanes(line, 2, types, |sources, _| (sum(sources), sum(sources) >> 32 != 0));
    }

    fn compare(&mut self, line: &Line, comparison: &str) -> Option<()> {
        let (relation, suffix) = comparison.split_once('_')?;
        let format = Format::split(comparison).map(|(_, format)| format);
        let holds = |a, b| match format {
            Some(format) if relation == "class" => Some(b >> format.class(a) & 1 == 1),
            Some(format) => relation_holds(relation, format.decode(a).partial_cmp(&format.decode(b))),
            _ => integers_compare(relation, suffix, a, b),
        };
        holds(0, 0)?;
        let kind = format.map_or(if suffix.ends_with("64") { B64 } else { B32 }, Format::source);
        let types = [kind, if relation == "class" { B32 } else { kind }];
        self.for_lanes(line, 1, &types, |[a, b, _], _| (0, holds(a, b) == Some(true)));
        Some(())
    }
}

fn relation_holds(relation: &str, order: Option<Ordering>) -> Option<bool> {
    let orders: &[Ordering] = match relation {
        "lt" => &[Less],
        "le" => &[Less, Equal],
        "eq" => &[Equal],
        "ge" => &[Equal, Greater],
        "gt" => &[Greater],
        "lg" | "ne" => &[Less, Greater],
        "o" => &[Less, Equal, Greater],
        "u" => return Some(order.is_none()),
        _ => return relation_holds(relation.strip_prefix('n')?, order).map(|holds| !holds),
    };
    Some(order.is_some_and(|order| orders.contains(&order)))
}

pub(super) fn integers_compare(relation: &str, suffix: &str, a: u64, b: u64) -> Option<bool> {
    let order = match suffix {
        "u16" => (a as u16).cmp(&(b as u16)),
        "u32" | "u64" => a.cmp(&b),
        "i32" => (a as i32).cmp(&(b as i32)),
        "i64" => (a as i64).cmp(&(b as i64)),
        _ => return None,
    };
    relation_holds(relation, Some(order))
}

type Compute = fn([u64; 3]) -> u64;

fn on_bits(name: &str) -> Option<(&'static [Type], Compute)> {
    Some(match name {
        "mov_b32" => (&[B32], |[a, ..]| a),
        "mov_b64" => (&[B64], |[a, ..]| a),
        "not_b32" => (&[B32], |[a, ..]| !a),
        "bfrev_b32" => (&[B32], |[a, ..]| a.reverse_bits() >> 32),
        "and_b32" => (&[B32; 2], |[a, b, _]| a & b),
        "or_b32" => (&[B32; 2], |[a, b, _]| a | b),
        "xor_b32" => (&[B32; 2], |[a, b, _]| a ^ b),
        "add_u32" => (&[B32; 2], |[a, b, _]| a + b),
        "sub_u32" => (&[B32; 2], |[a, b, _]| a.wrapping_sub(b)),
        "min_u32" => (&[B32; 2], |[a, b, _]| a.min(b)),
        "lshlrev_b32" => (&[B32; 2], |[count, a, _]| a << (count % 32)),
        "lshlrev_b16" => (&[B32; 2], |[count, a, _]| a << (count % 16) & 0xffff),
        "lshrrev_b32" => (&[B32; 2], |[count, a, _]| a >> (count % 32)),
        "lshlrev_b64" => (&[B32, B64], |[count, a, _]| a << (count % 64)),
        "lshrrev_b64" => (&[B32, B64], |[count, a, _]| a >> (count % 64)),
        "ashrrev_i32" => (&[B32; 2], |[count, a, _]| (a as i32 >> (count % 32)) as u64),
        "ashrrev_i64" => (&[B32, B64], |[count, a, _]| (a as i64 >> (count % 64)) as u64),
        "mul_lo_u32" => (&[B32; 2], |[a, b, _]| a * b),
        "mul_hi_u32" => (&[B32; 2], |[a, b, _]| (a * b) >> 32),
        "lshl_add_u64" => (&[B64, B32, B64], |[a, count, b]| (a << (count % 8)).wrapping_add(b)),
        "lshl_add_u32" => (&[B32; 3], |[a, count, b]| (a << (count % 32)) + b),
        "lshl_or_b32" => (&[B32; 3], |[a, count, b]| a << (count % 32) | b),
        "and_or_b32" => (&[B32; 3], |[a, b, c]| a & b | c),
        "or3_b32" => (&[B32; 3], |[a, b, c]| a | b | c),
        "bfi_b32" => (&[B32; 3], |[ones, set, clear]| ones & set | !ones & clear),
        "cndmask_b32" => (&[B32, B32, Bit], |[clear, set, bit]| if bit == 1 { set } else { clear }),
        "cvt_i32_f64" => (&[F64], |[a, ..]| f64::from_bits(a) as i32 as u64),
        "cvt_f64_u32" => (&[B32], |[a, ..]| (a as f64).to_bits()),
        "cvt_i32_f32" => (&[B32], |[a, ..]| f32::from_bits(a as u32) as i32 as u64),
        "cvt_f32_i32" => (&[B32], |[a, ..]| (a as i32 as f32).to_bits().into()),
        "cvt_f64_f32" => (&[B32], |[a, ..]| Format::F32.decode(a).to_bits()),
        "cvt_f32_f64" => (&[F64], |[a, ..]| Format::F32.encode(f64::from_bits(a))),
        "ldexp_f32" => {
            (&[B32; 2], |[a, power, _]| libm::scalbnf(f32::from_bits(a as u32), power as i32).to_bits().into())
        }
        "ldexp_f64" => (&[F64, B32], |[a, power, _]| libm::scalbn(f64::from_bits(a), power as i32).to_bits()),
        _ => return None,
    })
}
