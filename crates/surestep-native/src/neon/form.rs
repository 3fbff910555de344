//! Vector instructions, as bits and as text.

use std::fmt;

use surestep_pointwise::primitive::Width;

use super::Neon;
use crate::codegen::{Body, Shape, Virtual};

/// The bit that makes an instruction work on a whole vector, or on the high half of a narrow one.
const WHOLE: u32 = 1 << 30;

/// How an instruction reads or writes a register.
#[derive(Clone, Copy, Debug)]
pub(super) enum Arrangement {
    Whole(Width),
    LowHalf(Width),
}

impl fmt::Display for Arrangement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bytes, width) = match *self {
            Self::Whole(width) => (16, width),
            Self::LowHalf(width) => (8, width),
        };
        write!(formatter, "{}{}", bytes / width.bytes(), ['b', 'h', 's', 'd'][width as usize])
    }
}

/// An instruction but for its registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    name: &'static str,
    /// With every register field zero.
    bits: u32,
    result: Arrangement,
    operands: Arrangement,
    /// It is among the bits already.
    immediate: Option<u8>,
    /// The first operand is a table, which is written in braces.
    looks_up: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Opcode {
    /// The result, then one or two operands.
    Plain(Form),
    /// The result is also one more operand, the last.
    Accumulate(Form),
    /// `bsl`, `bif` or `bit`, by which operand the result overwrites.
    Blend,
}

impl Form {
    /// One whose bits say all there is to say about the width.
    pub(super) const fn new(name: &'static str, bits: u32, width: Width) -> Self {
        let arrangement = Arrangement::Whole(width);
        Self { name, bits, result: arrangement, operands: arrangement, immediate: None, looks_up: false }
    }

    pub(super) const fn bitwise(name: &'static str, bits: u32) -> Self {
        Self::new(name, bits, Width::Bits8)
    }

    /// `bits` are those for bytes.
    pub(super) fn integer(name: &'static str, bits: u32, width: Width) -> Self {
        Self::new(name, bits | (width as u32) << 22, width)
    }

    /// `bits` are those for float32.
    pub(super) fn float(name: &'static str, bits: u32, width: Width) -> Self {
        Self::new(name, bits | u32::from(width == Width::Bits64) << 22, width)
    }

    pub(super) fn shift_left(name: &'static str, bits: u32, width: Width, count: u8) -> Self {
        Self::new(name, bits | u32::from(width.bits() + count) << 16, width).with_immediate(count)
    }

    pub(super) fn shift_right(name: &'static str, bits: u32, width: Width, count: u8) -> Self {
        Self::new(name, bits | u32::from(2 * width.bits() - count) << 16, width).with_immediate(count)
    }

    pub(super) fn look_up(name: &'static str, bits: u32) -> Self {
        Self { looks_up: true, ..Self::bitwise(name, bits) }
    }

    pub(super) fn with_immediate(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    /// The same with a result that is twice as wide, from the low halves of its operands. With the name of the form for
    /// the high halves, it is that one.
    pub(super) fn lengthened(self, from: Width, high_name: Option<&'static str>) -> Self {
        let result = Arrangement::Whole(from.doubled().expect("there is a wider lane"));
        match high_name {
            Some(name) => Self { name, bits: self.bits | WHOLE, result, operands: Arrangement::Whole(from), ..self },
            None => Self { result, operands: Arrangement::LowHalf(from), ..self },
        }
    }

    /// The same with a result that is half as wide, in the low half of a register. With the name of the form for the high
    /// half, it is that one.
    pub(super) fn shortened(self, to: Width, high_name: Option<&'static str>) -> Self {
        let long = self.lengthened(to, high_name);
        Self { result: long.operands, operands: long.result, ..long }
    }

    /// Appends it, and gives its result.
    pub(super) fn on(self, body: &mut Body<Neon>, operands: &[Virtual]) -> Virtual {
        body.compute(Opcode::Plain(self), Shape::default(), false, operands)
    }

    /// The same for one that updates its last operand.
    pub(super) fn onto(self, body: &mut Body<Neon>, operands: &[Virtual]) -> Virtual {
        body.compute(Opcode::Accumulate(self), Shape::overwriting(1 << (operands.len() - 1)), false, operands)
    }

    /// Emits it on the registers with these numbers.
    pub(super) fn emit(self, neon: &mut Neon, d: u32, n: u32, m: Option<u32>) {
        let Self { name, bits, result, operands, immediate, looks_up } = self;
        neon.words.push(bits | m.unwrap_or(0) << 16 | n << 5 | d);
        if let Some(lines) = &mut neon.listing {
            let first = if looks_up { format!("{{v{n}.{operands}}}") } else { format!("v{n}.{operands}") };
            let second = m.map_or(String::new(), |m| format!(", v{m}.{operands}"));
            let immediate = immediate.map_or(String::new(), |immediate| format!(", #{immediate}"));
            lines.push(format!("    {name} v{d}.{result}, {first}{second}{immediate}"));
        }
    }
}
