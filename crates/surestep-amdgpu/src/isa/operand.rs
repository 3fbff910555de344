//! Registers and constants. Registers are handed out in aligned pairs, so a register file never fragments.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum File {
    Vector,
    Scalar,
}

/// What a register's number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// Pairs of the machine.
    Machine,
    /// Virtual pairs, each of which serves all of a lane's elements.
    Shared,
    /// Virtual pairs, of which each element has its own copy.
    Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Low,
    High,
    Whole,
}

impl Part {
    pub(crate) const HALVES: [Self; 2] = [Self::Low, Self::High];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register {
    pub(crate) pair: u32,
    pub(crate) file: File,
    pub(crate) home: Home,
    pub(crate) part: Part,
}

impl Register {
    /// The encodings number it like a scalar register.
    pub(crate) const VCC: Self = Self::machine(File::Scalar, 53);

    pub(crate) const fn machine(file: File, pair: u32) -> Self {
        Self { pair, file, home: Home::Machine, part: Part::Whole }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.home != Home::Machine
    }

    pub(crate) const fn part(self, part: Part) -> Self {
        Self { part, ..self }
    }

    pub(crate) const fn low(self) -> Self {
        self.part(Part::Low)
    }

    pub(crate) const fn high(self) -> Self {
        self.part(Part::High)
    }

    pub(crate) const fn whole(self) -> Self {
        self.part(Part::Whole)
    }
}

/// What a floating-point instruction does to a source for free: first the absolute value, then negation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sign {
    pub(crate) absolute: bool,
    pub(crate) negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand {
    Register(Register, Sign),
    /// Outside [`INLINE_INTEGERS`] it takes a literal, which not every encoding has room for.
    Integer(i32),
    /// One of [`INLINE_NUMBERS`] or its negative, as a float of the source's width.
    Number(f32),
    Label(Label),
    /// How far a stream's element lies past the lane's first. It becomes an integer when the stream is made.
    ElementDistance,
}

const INLINE_INTEGERS: std::ops::RangeInclusive<i64> = -16..=64;
const INLINE_NUMBERS: [f64; 4] = [0.5, 1.0, 2.0, 4.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    Screen,
    Alarm,
    Complete,
    Refuse,
}

impl Operand {
    /// These 64 bits, if every encoding can hold them.
    pub(crate) fn inline(bits: u64) -> Option<Self> {
        let number = f64::from_bits(bits);
        if INLINE_INTEGERS.contains(&(bits as i64)) {
            Some(Self::Integer(bits as i32))
        } else {
            INLINE_NUMBERS.contains(&number.abs()).then_some(Self::Number(number as f32))
        }
    }

    /// The same for 32 bits.
    pub(crate) fn inline_short(bits: u32) -> Option<Self> {
        let number = f32::from_bits(bits);
        if Self::from(bits).is_literal() {
            INLINE_NUMBERS.contains(&number.abs().into()).then_some(Self::Number(number))
        } else {
            Some(bits.into())
        }
    }

    pub(crate) fn is_literal(self) -> bool {
        matches!(self, Self::Integer(value) if !INLINE_INTEGERS.contains(&value.into()))
    }

    pub(crate) fn register(self) -> Option<Register> {
        if let Self::Register(register, _) = self { Some(register) } else { None }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register, Sign::default())
    }
}

impl From<u32> for Operand {
    fn from(bits: u32) -> Self {
        Self::Integer(bits as i32)
    }
}

/// Negation, for a floating-point source.
impl std::ops::Neg for Register {
    type Output = Operand;

    fn neg(self) -> Operand {
        Operand::Register(self, Sign { absolute: false, negated: true })
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, low) = (if self.file == File::Vector { 'v' } else { 's' }, 2 * self.pair);
        match self.part {
            _ if *self == Self::VCC => f.write_str("vcc"),
            Part::Low => write!(f, "{letter}{low}"),
            Part::High => write!(f, "{letter}{}", low + 1),
            Part::Whole => write!(f, "{letter}[{low}:{}]", low + 1),
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(register, Sign { absolute, negated }) => {
                if negated {
                    f.write_str("-")?;
                }
                if absolute { write!(f, "|{register}|") } else { register.fmt(f) }
            }
            Self::Integer(value) if self.is_literal() => write!(f, "{value:#x}"),
            Self::Integer(value) => value.fmt(f),
            Self::Number(value) => write!(f, "{value:?}"),
            Self::Label(Label::Screen) => f.write_str(".Lscreen"),
            Self::Label(Label::Alarm) => f.write_str(".Lalarm"),
            Self::Label(Label::Complete) => f.write_str(".Lcomplete"),
            Self::Label(Label::Refuse) => f.write_str(".Lrefuse"),
            Self::ElementDistance => f.write_str("distance"),
        }
    }
}
