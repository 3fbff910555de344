//! Integer operations at every width. Functions use them on the bits of floats, and truth values become integers in
//! arithmetic.

use surestep_pointwise::primitive::{Sign, Width};

use super::mask::Mask;
use super::word::{Half, Word, ZERO};
use super::writer::Writer;
use crate::isa::Opcode::{self, *};
use crate::isa::{File, Operand, Part};

impl Writer {
    /// Clears the bits above a short word's width.
    pub(super) fn wrap(&mut self, width: Width, word: Word) -> Word {
        if width < Width::Bits32 { self.bitwise(And32, word, Word::of_width(width, width.ones())) } else { word }
    }

    /// The half that holds a short word.
    pub(super) fn short(&mut self, word: Word) -> Half {
        self.halves(word)[1]
    }

    /// A short word with its sign copied through 32 bits.
    fn sign_extended(&mut self, width: Width, word: Word) -> Half {
        let (half, unused) = (self.short(word), Half::Constant((32 - width.bits()).into()));
        if width == Width::Bits32 {
            return half;
        }
        let raised = self.shift_half(ShiftLeft32, half, unused);
        self.shift_half(ShiftRightSigned32, raised, unused)
    }

    fn shift_half(&mut self, opcode: Opcode, half: Half, count: Half) -> Half {
        let result = self.fresh(File::Vector).high();
        self.binary(opcode, result, count, half)
    }

    /// Shifts left if `right` is `None`. The count is less than the width.
    pub(super) fn shift(&mut self, right: Option<Sign>, width: Width, word: Word, count: Half) -> Word {
        if width == Width::Bits64 {
            return self.shift_long(right, word, count);
        }
        let (opcode, half) = match right {
            None => (ShiftLeft32, self.short(word)),
            Some(Sign::Unsigned) => (ShiftRight32, self.short(word)),
            Some(Sign::Signed) => (ShiftRightSigned32, self.sign_extended(width, word)),
        };
        let shifted = [ZERO, self.shift_half(opcode, half, count)].into();
        if right == Some(Sign::Unsigned) { shifted } else { self.wrap(width, shifted) }
    }

    fn shift_long(&mut self, right: Option<Sign>, word: Word, count: Half) -> Word {
        let opcode = match (right, count) {
            (None, Half::Constant(count @ 32..)) => {
                return [ZERO, self.shift_half(ShiftLeft32, word.halves[0], Half::Constant(count - 32))].into();
            }
            (Some(Sign::Unsigned), Half::Constant(count @ 32..)) => {
                let ([_, high], result) = (self.halves(word), self.fresh(File::Vector).low());
                return [self.binary(ShiftRight32, result, Half::Constant(count - 32), high), ZERO].into();
            }
            (None, _) => ShiftLeft64,
            (Some(Sign::Unsigned), _) => ShiftRight64,
            (Some(Sign::Signed), _) => ShiftRightSigned64,
        };
        let sources = [self.half_without_literal(count), self.plain(word)];
        self.compute(opcode, sources).into()
    }

    /// The machine takes a count modulo the width, so a larger one needs a choice.
    pub(super) fn shift_by(&mut self, right: Option<Sign>, width: Width, word: Word, count: Word) -> Word {
        let most = u64::from(width.bits() - 1);
        let is_too_far = self.shares_bits(count, Word::of_width(width, width.ones() & !most));
        let count = if width == Width::Bits64 { count.halves[0] } else { self.short(count) };
        let shifted = self.shift(right, width, word, count);
        let emptied = match right {
            Some(Sign::Signed) => self.shift(right, width, word, Half::Constant(most as u32)),
            _ => Word::constant(0),
        };
        self.select(is_too_far, emptied, shifted)
    }

    pub(super) fn widen(&mut self, sign: Sign, from: Width, to: Width, word: Word) -> Word {
        let half = if sign == Sign::Signed { self.sign_extended(from, word) } else { self.short(word) };
        match (to, sign) {
            (Width::Bits64, Sign::Signed) => {
                [half, self.shift_half(ShiftRightSigned32, half, Half::Constant(31))].into()
            }
            (Width::Bits64, Sign::Unsigned) => [half, ZERO].into(),
            (_, Sign::Signed) => self.wrap(to, [ZERO, half].into()),
            (_, Sign::Unsigned) => word,
        }
    }

    pub(super) fn narrow(&mut self, from: Width, to: Width, word: Word) -> Word {
        self.wrap(to, if from == Width::Bits64 { [ZERO, word.halves[0]].into() } else { word })
    }

    /// For short words.
    pub(super) fn multiply(&mut self, width: Width, words: [Word; 2]) -> Word {
        let (sources, result) = (words.map(|word| self.short_source(word)), self.fresh_word(width));
        let product = self.write(MulLow32, result, sources);
        self.wrap(width, product.into())
    }

    pub(super) fn multiply_low_halves(&mut self, words: [Word; 2]) -> Word {
        let (sources, result) = (words.map(|word| self.half_without_literal(word.halves[0])), self.fresh(File::Vector));
        self.write(MulLow32, result.part(Part::Low), sources);
        self.write(MulHigh32, result.part(Part::High), sources);
        result.into()
    }

    pub(super) fn int32_to_float(&mut self, word: Word) -> Word {
        let (source, result) = (self.short_source(word), self.fresh_word(Width::Bits32));
        self.write(I32ToF32, result, [source]).into()
    }

    pub(super) fn integer_equal(&mut self, a: Word, b: Word) -> Mask {
        let differences = self.bitwise(Xor32, a, b);
        !self.is_nonzero(differences)
    }

    pub(super) fn signed_less(&mut self, width: Width, words: [Word; 2]) -> Mask {
        if width == Width::Bits64 {
            let sources = words.map(|word| self.plain(word));
            return self.test(LessSigned64, sources);
        }
        let halves = words.map(|word| self.sign_extended(width, word));
        let sources = halves.map(|half| self.half_without_literal(half));
        self.test(LessSigned32, sources)
    }

    fn short_source(&mut self, word: Word) -> Operand {
        let half = self.short(word);
        self.half_without_literal(half)
    }
}
