//! The instructions that only compute, as the PTX manual defines them. A register has zeros above its value.

use surestep_pointwise::f16;

/// What an instruction makes of up to three operands.
pub(super) type Compute = Box<dyn Fn([u64; 3]) -> u64 + Send + Sync>;

/// An integer type, such as `s32`. Untyped bits and predicates have no sign.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub(super) bits: u32,
    is_signed: bool,
}

impl Integer {
    pub(super) fn named(name: &str) -> Option<Self> {
        let bits = if name == "pred" { 1 } else { name.strip_prefix(['b', 'u', 's'])?.parse().ok()? };
        Some(Self { bits, is_signed: name.starts_with('s') })
    }

    fn read(self, register: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.is_signed {
            ((register << unused) as i64 >> unused).into()
        } else {
            (register << unused >> unused).into()
        }
    }

    fn wrap(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.bits)
    }
}

/// `None` for an instruction that is unknown, or whose result is not fixed to the last bit.
pub(super) fn decode(parts: &[&str]) -> Option<Compute> {
    match parts {
        ["cvta", "to", "global", "u64"] => Some(Box::new(|[a, ..]| a)),
        ["cvt", rest @ ..] => convert(rest),
        [name @ .., "f32"] => single(name),
        [name @ .., "f64"] => double(name),
        [name @ .., last] => integer(name, Integer::named(last)?),
        [] => None,
    }
}

fn integer(name: &[&str], own: Integer) -> Option<Compute> {
    let wide = Integer { bits: 2 * own.bits, ..own };
    let plain = |work: fn([i128; 3]) -> i128| -> Compute {
        Box::new(move |[a, b, c]| own.wrap(work([own.read(a), own.read(b), own.read(c)])))
    };
    let count = |bits: u64| bits.min(64) as u32;
    Some(match name {
        ["mov"] => plain(|[a, ..]| a),
        ["add"] => plain(|[a, b, _]| a + b),
        ["sub"] => plain(|[a, b, _]| a - b),
        ["mul", "lo"] => plain(|[a, b, _]| a.wrapping_mul(b)),
        ["mad", "lo"] => plain(|[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        ["mul", "hi"] => Box::new(move |[a, b, _]| own.wrap(own.read(a).wrapping_mul(own.read(b)) >> own.bits)),
        ["mul", "wide"] => Box::new(move |[a, b, _]| wide.wrap(own.read(a) * own.read(b))),
        ["mad", "wide"] => Box::new(move |[a, b, c]| wide.wrap(own.read(a) * own.read(b) + wide.read(c))),
        ["div"] => plain(|[a, b, _]| a / b),
        ["rem"] => plain(|[a, b, _]| a % b),
        ["min"] => plain(|[a, b, _]| a.min(b)),
        ["max"] => plain(|[a, b, _]| a.max(b)),
        ["and"] => plain(|[a, b, _]| a & b),
        ["or"] => plain(|[a, b, _]| a | b),
        ["xor"] => plain(|[a, b, _]| a ^ b),
        ["not"] => plain(|[a, ..]| !a),
        ["popc"] => plain(|[a, ..]| a.count_ones().into()),
        ["selp"] => plain(|[a, b, c]| if c != 0 { a } else { b }),
        ["shl"] => Box::new(move |[a, b, _]| own.wrap(own.read(a) << count(b))),
        ["shr"] => Box::new(move |[a, b, _]| own.wrap(own.read(a) >> count(b))),
        ["setp", relation] => {
            let holds = relation_named(relation)?;
            Box::new(move |[a, b, _]| holds(own.read(a).cmp(&own.read(b))).into())
        }
        _ => return None,
    })
}

fn relation_named(name: &str) -> Option<fn(std::cmp::Ordering) -> bool> {
    use std::cmp::Ordering;
    Some(match name {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ => return None,
    })
}

macro_rules! floats {
    ($($function:ident $float:ident $bits:ident,)*) => {$(
        fn $function(name: &[&str]) -> Option<Compute> {
            fn read(register: u64) -> $float {
                $float::from_bits(register as $bits)
            }
            /// The manual leaves the bits of a NaN open. These are the ones that hardware gives in float32.
            fn write(number: $float) -> u64 {
                if number.is_nan() { ($bits::MAX >> 1).into() } else { number.to_bits().into() }
            }
            /// The result that was rounded to nearest, and what it lacks of the exact one.
            fn toward_zero(nearest: $float, error: $float) -> $float {
                if error * nearest.signum() < 0.0 { $float::from_bits(nearest.to_bits() - 1) } else { nearest }
            }
            let plain = |work: fn([$float; 3]) -> $float| -> Compute { Box::new(move |[a, b, c]| write(work([read(a), read(b), read(c)]))) };
            Some(match name {
                ["add", "rn"] => plain(|[a, b, _]| a + b),
                ["sub", "rn"] => plain(|[a, b, _]| a - b),
                ["mul", "rn"] => plain(|[a, b, _]| a * b),
                ["div", "rn"] => plain(|[a, b, _]| a / b),
                ["sqrt", "rn"] => plain(|[a, ..]| a.sqrt()),
                ["fma", "rn"] => plain(|[a, b, c]| a.mul_add(b, c)),
                ["add", "rz"] => plain(|[a, b, _]| toward_zero(a + b, (a - (a + b - (a + b - a))) + (b - (a + b - a)))),
                ["mul", "rz"] => plain(|[a, b, _]| toward_zero(a * b, a.mul_add(b, -(a * b)))),
                ["neg"] => plain(|[a, ..]| -a),
                ["abs"] => plain(|[a, ..]| a.abs()),
                ["rni"] => plain(|[a, ..]| a.round_ties_even()),
                ["rzi"] => plain(|[a, ..]| a.trunc()),
                ["rmi"] => plain(|[a, ..]| a.floor()),
                ["rpi"] => plain(|[a, ..]| a.ceil()),
                ["min", "NaN"] => plain(|[a, b, _]| {
                    if a.is_nan() || b.is_nan() { $float::NAN } else { std::cmp::min_by(a, b, $float::total_cmp) }
                }),
                ["setp", relation] => {
                    let (holds, if_nan) = (relation_named(relation.trim_end_matches('u'))?, relation.ends_with('u'));
                    Box::new(move |[a, b, _]| read(a).partial_cmp(&read(b)).map_or(if_nan, holds).into())
                }
                _ => return None,
            })
        }
    )*};
}

floats! {
    single f32 u32,
    double f64 u64,
}

fn convert(parts: &[&str]) -> Option<Compute> {
    let as_single = |register: u64| f32::from_bits(register as u32);
    Some(match *parts {
        [rounding @ ("rni" | "rzi" | "rmi" | "rpi"), "f32", "f32"] => single(&[rounding])?,
        [rounding @ ("rni" | "rzi" | "rmi" | "rpi"), "f64", "f64"] => double(&[rounding])?,
        ["f32", "f16"] => Box::new(|[a, ..]| f16::from_bits(a as u16).to_f32().to_bits().into()),
        ["f64", "f32"] => Box::new(move |[a, ..]| f64::from(as_single(a)).to_bits()),
        ["rn", "f16", "f32"] => Box::new(move |[a, ..]| f16::from_f32(as_single(a)).to_bits().into()),
        ["rn", "f32", "f64"] => Box::new(|[a, ..]| (f64::from_bits(a) as f32).to_bits().into()),
        ["rn", "f32", "s32"] => Box::new(|[a, ..]| (a as i32 as f32).to_bits().into()),
        ["rn", "f64", "s64"] => Box::new(|[a, ..]| (a as i64 as f64).to_bits()),
        ["rzi", "s32", "f32"] => Box::new(move |[a, ..]| (as_single(a) as i32 as u32).into()),
        ["rzi", "s64", "f64"] => Box::new(|[a, ..]| f64::from_bits(a) as i64 as u64),
        [to, from] => {
            let (to, from) = (Integer::named(to)?, Integer::named(from)?);
            Box::new(move |[a, ..]| to.wrap(from.read(a)))
        }
        _ => return None,
    })
}
