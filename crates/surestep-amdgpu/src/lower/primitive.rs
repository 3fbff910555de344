//! The table from primitives to instructions.

use surestep_pointwise::primitive::{Predicate, Primitive, Relation, Rounding};

use super::mask::Mask;
use super::word::Word;
use super::writer::Writer;
use crate::isa::Opcode::{self, *};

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
    pub(super) fn apply(&mut self, primitive: Primitive, operands: [Value; 3]) -> Value {
        let [a, b, c] = operands;
        match primitive {
            Primitive::Both => self.both(a.mask(), b.mask()).into(),
            Primitive::Either => (!self.both(!a.mask(), !b.mask())).into(),
            Primitive::Not => (!a.mask()).into(),
            Primitive::Select => self.select(a.mask(), b.word(), c.word()).into(),
            Primitive::Add => self.arithmetic(AddF64, [a.word(), b.word()]),
            Primitive::Subtract => self.arithmetic(AddF64, [a.word(), -b.word()]),
            Primitive::Multiply => self.arithmetic(MulF64, [a.word(), b.word()]),
            Primitive::MultiplyAdd => self.arithmetic(FmaF64, [a.word(), b.word(), c.word()]),
            Primitive::MultiplySubtract => self.arithmetic(FmaF64, [a.word(), b.word(), -c.word()]),
            Primitive::NegatedMultiplyAdd => self.arithmetic(FmaF64, [-a.word(), b.word(), c.word()]),
            Primitive::Round(Rounding::Nearest) => self.arithmetic(RoundEven, [a.word()]),
            Primitive::Round(Rounding::Down) => self.arithmetic(Floor, [a.word()]),
            Primitive::Round(Rounding::Up) => self.arithmetic(Ceil, [a.word()]),
            Primitive::Round(Rounding::TowardZero) => self.arithmetic(Trunc, [a.word()]),
            Primitive::RoundF32 => unreachable!("the feature is off"),
            Primitive::Divide => self.divide(a.word(), b.word()).into(),
            Primitive::Sqrt => self.square_root(a.word()).into(),
            Primitive::Scale => self.scale(a.word(), b.word()).into(),
            Primitive::Lesser => self.select_if_less([a.word(), b.word()], a.word(), b.word()).into(),
            Primitive::Greater => self.select_if_less([b.word(), a.word()], a.word(), b.word()).into(),
            Primitive::And => self.bitwise(And32, a.word(), b.word()).into(),
            Primitive::Or => self.bitwise(Or32, a.word(), b.word()).into(),
            Primitive::Xor => self.bitwise(Xor32, a.word(), b.word()).into(),
            Primitive::XorAnd => {
                let flips = self.bitwise(And32, b.word(), c.word());
                self.bitwise(Xor32, a.word(), flips).into()
            }
            Primitive::Blend => self.blend(a.word(), b.word(), c.word()).into(),
            Primitive::IntegerAdd => self.integer_add(a.word(), b.word()).into(),
            Primitive::IntegerSubtract => self.integer_subtract(a.word(), b.word()).into(),
            Primitive::ShiftLeft(count) => self.shift_left(a.word(), count).into(),
            Primitive::ShiftRight(count) => self.shift_right(a.word(), count).into(),
            Primitive::TestBit => self.shares_bits(a.word(), b.word()).into(),
            Primitive::NonFinite => self.is_nonfinite(a.word()).into(),
            Primitive::Compare(Predicate { relation, negated }) => {
                let opcode = match relation {
                    Relation::Less => LessF64,
                    Relation::LessEqual => LessEqualF64,
                    Relation::Equal => EqualF64,
                };
                self.compare(opcode, a.word(), b.word()).inverted_if(negated).into()
            }
        }
    }

    fn arithmetic<const N: usize>(&mut self, opcode: Opcode, words: [Word; N]) -> Value {
        let sources = words.map(|word| self.number(word));
        Word::from(self.compute(opcode, sources)).into()
    }
}
