//! Floating-point instructions of both widths. Binary64 has enough digits to round a binary32 result once more.

use super::Type;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    F32,
    F64,
}

type Compute = fn(Format, [f64; 3]) -> f64;

impl Format {
    /// An instruction's name without its suffix, if that is a float's.
    pub(super) fn split(name: &str) -> Option<(&str, Self)> {
        let format = |suffix, format| Some((name.strip_suffix(suffix)?, format));
        format("_f32", Self::F32).or(format("_f64", Self::F64))
    }

    pub(super) fn choose<T>(self, short: T, long: T) -> T {
        if self == Self::F32 { short } else { long }
    }

    pub(super) fn source(self) -> Type {
        self.choose(Type::B32, Type::F64)
    }

    pub(super) fn decode(self, bits: u64) -> f64 {
        self.choose(f32::from_bits(bits as u32).into(), f64::from_bits(bits))
    }

    pub(super) fn encode(self, x: f64) -> u64 {
        self.choose((x as f32).to_bits().into(), x.to_bits())
    }

    pub(super) fn round(self, x: f64) -> f64 {
        self.decode(self.encode(x))
    }

    /// The biased exponent, once it is rounded.
    pub(super) fn exponent(self, x: f64) -> i32 {
        (self.encode(x.abs()) >> self.choose(23, 52)) as i32
    }

    pub(super) fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        self.choose((a as f32).mul_add(b as f32, c as f32).into(), a.mul_add(b, c))
    }

    /// Signalling and quiet NaN, and then from minus to plus infinity.
    pub(super) fn class(self, bits: u64) -> u64 {
        let x = self.decode(bits);
        let from_zero = match () {
            () if x.is_nan() => return bits >> self.choose(22, 51) & 1,
            () if x == 0.0 => 0,
            () if self.exponent(x) == 0 => 1,
            () => 2 + u64::from(x.is_infinite()),
        };
        if x.is_sign_negative() { 5 - from_zero } else { 6 + from_zero }
    }

    /// The manual promises binary64 reciprocals only to 2^29 last places, so the simulator clears that many bits, but
    /// for the last. LLVM's division needs that one where the divisor's digits are all ones, which no Newton step can
    /// round rightly. Binary32 results are promised to one last place, and subnormals are flushed.
    fn roughly(self, function: fn(f64) -> f64, x: f64) -> f64 {
        if self == Self::F64 {
            return f64::from_bits(function(x).to_bits() & !((1 << 29) - 2));
        }
        let flush = |x: f64| if self.exponent(x) == 0 { 0_f64.copysign(x) } else { x };
        let exact = function(flush(x));
        // Down or up, by the operand's last bit. For a divisor whose digits are all ones, up is the nearest.
        let truncated = f64::from_bits(exact.to_bits() & !((1 << 29) - 1));
        let goes_up = exact.is_finite() && truncated != exact && self.encode(x) & 1 == 1;
        flush(self.decode(self.encode(truncated) + u64::from(goes_up)))
    }
}

/// How many sources an instruction has, and its result before it is rounded.
pub(super) fn arithmetic(name: &str) -> Option<(usize, Compute)> {
    Some(match name {
        "add" => (2, |_, [a, b, _]| a + b),
        "sub" => (2, |_, [a, b, _]| a - b),
        "subrev" => (2, |_, [a, b, _]| b - a),
        "mul" => (2, |_, [a, b, _]| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" => (3, |format, [a, b, c]| format.fma(a, b, c)),
        "min" => (2, |_, [a, b, _]| a.min(b)),
        "max" => (2, |_, [a, b, _]| a.max(b)),
        "rndne" => (1, |_, [a, ..]| a.round_ties_even()),
        "floor" => (1, |_, [a, ..]| a.floor()),
        "ceil" => (1, |_, [a, ..]| a.ceil()),
        "trunc" => (1, |_, [a, ..]| a.trunc()),
        "rcp" => (1, |format, [a, ..]| format.roughly(|x| 1.0 / x, a)),
        "rsq" => (1, |format, [a, ..]| format.roughly(|x| 1.0 / x.sqrt(), a)),
        "sqrt" => (1, |format, [a, ..]| format.roughly(f64::sqrt, a)),
        "div_fixup" => (3, Format::fixup),
        _ => return None,
    })
}
