//! The vector unit.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::num::FpCategory;

use super::Type::{self, B32, B64, Bit, F64};
use super::{Line, VCC, Wavefront, division};

impl Wavefront<'_> {
    pub(super) fn vector_arithmetic(&mut self, line: &Line) -> Option<()> {
        let name = line.operation().strip_prefix("v_")?;
        match name {
            "div_scale_f64" => self.for_lanes(line, 2, &[F64; 3], |sources, _| {
                let (scaled, flag) = division::scale(sources.map(f64::from_bits));
                (scaled.to_bits(), flag)
            }),
            "div_fmas_f64" => {
                let vcc = self.pair(VCC);
                let fmas =
                    |sources: [u64; 3], lane| division::fmas(sources.map(f64::from_bits), vcc >> lane & 1 == 1_u64);
                self.for_lanes(line, 1, &[F64; 3], |sources, lane| (fmas(sources, lane).to_bits(), false));
            }
            "add_co_u32" => self.carrying(line, &[B32; 2], |[a, b, _]| a + b),
            "addc_co_u32" => self.carrying(line, &[B32, B32, Bit], |[a, b, carry]| a + b + carry),
            "sub_co_u32" => self.carrying(line, &[B32; 2], |[a, b, _]| a.wrapping_sub(b)),
            "subb_co_u32" => self.carrying(line, &[B32, B32, Bit], |[a, b, borrow]| a.wrapping_sub(b + borrow)),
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
            _ if let Some((arity, compute)) = floating(name) => {
                let types = &[F64; 3][..arity];
                self.for_lanes(line, 1, types, |sources, _| (compute(sources.map(f64::from_bits)).to_bits(), false));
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
        let holds = |a, b| match (relation, suffix) {
            ("class", "f64") => Some(b >> class(f64::from_bits(a)) & 1 == 1),
            (_, "f64") => relation_holds(relation, f64::from_bits(a).partial_cmp(&f64::from_bits(b))),
            _ => integers_compare(relation, suffix, a, b),
        };
        holds(0, 0)?;
        let kind = if suffix == "f64" {
            F64
        } else if suffix.ends_with("64") {
            B64
        } else {
            B32
        };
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

/// Signalling and quiet NaN, and then from minus to plus infinity.
fn class(x: f64) -> u64 {
    let from_zero = match x.classify() {
        FpCategory::Nan => return x.to_bits() >> 51 & 1,
        FpCategory::Zero => 0,
        FpCategory::Subnormal => 1,
        FpCategory::Normal => 2,
        FpCategory::Infinite => 3,
    };
    if x.is_sign_negative() { 5 - from_zero } else { 6 + from_zero }
}

type Compute<T> = fn([T; 3]) -> T;

fn floating(name: &str) -> Option<(usize, Compute<f64>)> {
    Some(match name {
        "add_f64" => (2, |[a, b, _]| a + b),
        "mul_f64" => (2, |[a, b, _]| a * b),
        "fma_f64" | "fmac_f64" => (3, |[a, b, c]| a.mul_add(b, c)),
        "min_f64" => (2, |[a, b, _]| a.min(b)),
        "max_f64" => (2, |[a, b, _]| a.max(b)),
        "rndne_f64" => (1, |[a, ..]| a.round_ties_even()),
        "floor_f64" => (1, |[a, ..]| a.floor()),
        "ceil_f64" => (1, |[a, ..]| a.ceil()),
        "trunc_f64" => (1, |[a, ..]| a.trunc()),
        "rcp_f64" => (1, |[a, ..]| division::roughly(1.0 / a)),
        "rsq_f64" => (1, |[a, ..]| division::roughly(1.0 / a.sqrt())),
        "div_fixup_f64" => (3, division::fixup),
        _ => return None,
    })
}

fn on_bits(name: &str) -> Option<(&'static [Type], Compute<u64>)> {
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
        "lshl_add_u64" => (&[B64, B32, B64], |[a, count, b]| (a << (count % 8)).wrapping_add(b)),
        "lshl_add_u32" => (&[B32; 3], |[a, count, b]| (a << (count % 32)) + b),
        "lshl_or_b32" => (&[B32; 3], |[a, count, b]| a << (count % 32) | b),
        "and_or_b32" => (&[B32; 3], |[a, b, c]| a & b | c),
        "or3_b32" => (&[B32; 3], |[a, b, c]| a | b | c),
        "bfi_b32" => (&[B32; 3], |[ones, set, clear]| ones & set | !ones & clear),
        "cndmask_b32" => (&[B32, B32, Bit], |[clear, set, bit]| if bit == 1 { set } else { clear }),
        "cvt_i32_f64" => (&[F64], |[a, ..]| f64::from_bits(a) as i32 as u64),
        "cvt_f64_u32" => (&[B32], |[a, ..]| (a as f64).to_bits()),
        "ldexp_f64" => (&[F64, B32], |[a, power, _]| libm::scalbn(f64::from_bits(a), power as i32).to_bits()),
        _ => return None,
    })
}
