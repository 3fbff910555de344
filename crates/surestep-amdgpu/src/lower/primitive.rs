//! The table from primitives to instructions.

use surestep_pointwise::primitive::{Features, Predicate, Primitive, Relation, Rounding, Sign, Width};

use super::mask::Mask;
use super::word::{Half, Word};
use super::writer::Writer;
use crate::isa::Opcode::{self, *};

pub(crate) const FEATURES: Features = Features { optional: has_optional, calls: false };

fn has_optional(primitive: Primitive, width: Width) -> bool {
    match primitive {
        Primitive::Scale | Primitive::ShiftLeftBy | Primitive::ShiftRightBy(_) => true,
        Primitive::ShiftLeft(_) | Primitive::ShiftRight(_) | Primitive::ShiftRightSigned(_) => true,
        Primitive::IntegerMultiply => width < Width::Bits64,
        _ => false,
    }
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Word(Word),
    Mask(Mask),
}

impl Value {
    pub(super) fn word(self) -> Word {
        let Self::Word(word) = self else { unreachable!("a dataflow never takes a mask for a word") };
        word
    }

    pub(super) fn mask(self) -> Mask {
        let Self::Mask(mask) = self else { unreachable!("a dataflow never takes a word for a mask") };
        mask
    }
}

impl From<Word> for Value {
    fn from(word: Word) -> Self {
        Self::Word(word)
    }
}

impl From<Mask> for Value {
    fn from(mask: Mask) -> Self {
        Self::Mask(mask)
    }
}

impl Writer {
    /// `width` is that of the operands.
    pub(super) fn apply(&mut self, primitive: Primitive, width: Width, operands: [Value; 3]) -> Value {
        let [a, b, c] = operands;
        match primitive {
            Primitive::Both => self.both(a.mask(), b.mask()).into(),
            Primitive::Either => (!self.both(!a.mask(), !b.mask())).into(),
            Primitive::Not => (!a.mask()).into(),
            Primitive::ResizeMask(_) => a,
            Primitive::Select => self.select(a.mask(), b.word(), c.word()).into(),
            _ if primitive.gives_mask() => self.decide(primitive, width, a.word(), b.word()).into(),
            _ => self.calculate(primitive, width, operands.map(Value::word)).into(),
        }
    }

    fn decide(&mut self, primitive: Primitive, width: Width, a: Word, b: Word) -> Mask {
        match primitive {
            Primitive::TestBit => self.shares_bits(a, b),
            Primitive::NonFinite => self.is_nonfinite(width, a),
            Primitive::Compare(Predicate { relation, negated }) => {
                let opcode = match relation {
                    Relation::Less => LessF64,
                    Relation::LessEqual => LessEqualF64,
                    Relation::Equal => EqualF64,
                };
                self.compare(opcode, width, a, b).inverted_if(negated)
            }
            Primitive::IntegerCompare(_, Predicate { relation: Relation::Equal, negated }) => {
                self.integer_equal(a, b).inverted_if(negated)
            }
            Primitive::IntegerCompare(Sign::Signed, Predicate { relation: Relation::Less, negated }) => {
                self.signed_less(width, [a, b]).inverted_if(negated)
            }
            _ => unreachable!("{primitive:?} is not among the features"),
        }
    }

    fn calculate(&mut self, primitive: Primitive, width: Width, [a, b, c]: [Word; 3]) -> Word {
        let constant = |count: u8| Half::Constant(count.into());
        match primitive {
            Primitive::Add => self.arithmetic(AddF64, width, [a, b]),
            Primitive::Subtract => self.arithmetic(AddF64, width, [a, -b]),
            Primitive::Multiply => self.arithmetic(MulF64, width, [a, b]),
            Primitive::MultiplyAdd => self.arithmetic(FmaF64, width, [a, b, c]),
            Primitive::MultiplySubtract => self.arithmetic(FmaF64, width, [a, b, -c]),
            Primitive::NegatedMultiplyAdd => self.arithmetic(FmaF64, width, [-a, b, c]),
            Primitive::Round(Rounding::Nearest) => self.arithmetic(RoundEven, width, [a]),
            Primitive::Round(Rounding::Down) => self.arithmetic(Floor, width, [a]),
            Primitive::Round(Rounding::Up) => self.arithmetic(Ceil, width, [a]),
            Primitive::Round(Rounding::TowardZero) => self.arithmetic(Trunc, width, [a]),
            Primitive::Divide => self.divide(width, a, b),
            Primitive::Sqrt => self.square_root(width, a),
            Primitive::Scale => self.scale(width, a, b),
            Primitive::Lesser => self.select_if_less(width, [a, b], a, b),
            Primitive::Greater => self.select_if_less(width, [b, a], a, b),
            // A plan that uses float16 has been refused.
            Primitive::WidenFloat => self.convert(F32ToF64, width, Width::Bits64, a),
            Primitive::NarrowFloat => self.convert(F64ToF32, width, Width::Bits32, a),
            Primitive::ToInteger => self.convert(F32ToI32, width, width, a),
            Primitive::ToFloat => self.int32_to_float(a),
            Primitive::And => self.bitwise(And32, a, b),
            Primitive::Or => self.bitwise(Or32, a, b),
            Primitive::Xor => self.bitwise(Xor32, a, b),
            Primitive::XorAnd => {
                let flips = self.bitwise(And32, b, c);
                self.bitwise(Xor32, a, flips)
            }
            Primitive::Blend => self.blend(a, b, c),
            Primitive::IntegerAdd => {
                let sum = self.integer_add(a, b);
                self.wrap(width, sum)
            }
            Primitive::IntegerSubtract => {
                let difference = self.integer_subtract(a, b);
                self.wrap(width, difference)
            }
            Primitive::IntegerMultiply => self.multiply(width, [a, b]),
            Primitive::MultiplyLowHalves => self.multiply_low_halves([a, b]),
            Primitive::ShiftLeft(count) => self.shift(None, width, a, constant(count)),
            Primitive::ShiftRight(count) => self.shift(Some(Sign::Unsigned), width, a, constant(count)),
            Primitive::ShiftRightSigned(count) => self.shift(Some(Sign::Signed), width, a, constant(count)),
            Primitive::ShiftLeftBy => self.shift_by(None, width, a, b),
            Primitive::ShiftRightBy(sign) => self.shift_by(Some(sign), width, a, b),
            Primitive::Widen(sign, to) => self.widen(sign, width, to, a),
            Primitive::Narrow(to) => self.narrow(width, to, a),
            _ => unreachable!("{primitive:?} is not among the features"),
        }
    }

    fn arithmetic<const N: usize>(&mut self, opcode: Opcode, width: Width, words: [Word; N]) -> Word {
        let sources = words.map(|word| self.number(width, word));
        self.float(opcode, width, sources).into()
    }
}
