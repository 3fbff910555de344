//! Bit operations and sums, half by half. A half that a constant decides or leaves alone costs nothing.

use super::word::{Half, SIGN_BIT, Word, ZERO};
use super::writer::Writer;
use crate::isa::Opcode::{self, *};
use crate::isa::{File, Part, Register, instruction};

const ONES: Half = Half::Constant(u32::MAX);

impl Writer {
    /// The halves with the sign applied.
    pub(super) fn halves(&mut self, Word { halves: [low, high], sign }: Word) -> [Half; 2] {
        let (opcode, bits) = match (sign.absolute, sign.negated) {
            (false, false) => return [low, high],
            (false, true) => (Xor32, SIGN_BIT),
            (true, false) => (And32, !SIGN_BIT),
            (true, true) => (Or32, SIGN_BIT),
        };
        let result = self.fresh(File::Vector).high();
        [low, self.bitwise_half(opcode, result, high, Half::Constant(bits))]
    }

    /// Makes each half of a word from the same halves of `words`, in the register given if it needs one.
    pub(super) fn by_halves<const N: usize>(
        &mut self,
        words: [Word; N],
        mut make: impl FnMut(&mut Self, Register, [Half; N]) -> Half,
    ) -> Word {
        let (words, result) = (words.map(|word| self.halves(word)), self.fresh(File::Vector));
        Part::HALVES.map(|part| make(self, result.part(part), words.map(|halves| halves[part as usize]))).into()
    }

    /// For `And32`, `Or32` or `Xor32`.
    pub(super) fn bitwise(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        match opcode {
            Xor32 if b.bits() == Some(1 << 63) => -a,
            And32 if b.bits() == Some(u64::MAX >> 1) => a.absolute(),
            And32 if b.bits() == Some(u64::from(!SIGN_BIT) << 32) && a.halves[0] == ZERO => a.absolute(),
            _ => self.by_halves([a, b], |writer, result, [a, b]| writer.bitwise_half(opcode, result, a, b)),
        }
    }

    pub(super) fn bitwise_half(&mut self, opcode: Opcode, result: Register, a: Half, b: Half) -> Half {
        match (opcode, a, b) {
            (And32, Half::Constant(a), Half::Constant(b)) => Half::Constant(a & b),
            (Or32, Half::Constant(a), Half::Constant(b)) => Half::Constant(a | b),
            (Xor32, Half::Constant(a), Half::Constant(b)) => Half::Constant(a ^ b),
            (And32, ZERO, _) | (And32, _, ZERO) => ZERO,
            (And32, ONES, kept) | (And32, kept, ONES) | (_, ZERO, kept) | (_, kept, ZERO) => kept,
            _ => self.commuting(opcode, result, a, b),
        }
    }

    pub(super) fn blend(&mut self, ones: Word, set: Word, clear: Word) -> Word {
        self.by_halves([ones, set, clear], |writer, result, halves| match halves {
            [ZERO, _, kept] | [ONES, kept, _] => kept,
            _ => {
                let sources = halves.map(|half| writer.half_without_literal(half));
                Half::Register(writer.write(Blend32, result, sources))
            }
        })
    }

    pub(super) fn integer_add(&mut self, a: Word, b: Word) -> Word {
        if a.halves[0] == ZERO || b.halves[0] == ZERO {
            return self.by_halves([a, b], |writer, result, halves| match halves {
                [ZERO, kept] | [kept, ZERO] => kept,
                [a, b] => writer.commuting(Add32, result, a, b),
            });
        }
        let sources = [self.plain(a), 0.into(), self.plain(b)];
        self.compute(ShiftAdd64, sources).into()
    }

    pub(super) fn integer_subtract(&mut self, a: Word, b: Word) -> Word {
        if b.halves[0] == ZERO {
            return self.by_halves([a, b], |writer, result, halves| match halves {
                [kept, ZERO] => kept,
                [a, b] => writer.binary(Sub32, result, a, b),
            });
        }
        let complement = self.bitwise(Xor32, b, Word::constant(u64::MAX));
        let negative = self.integer_add(complement, Word::constant(1));
        self.integer_add(a, negative)
    }

    fn commuting(&mut self, opcode: Opcode, result: Register, a: Half, b: Half) -> Half {
        let (a, b) = if matches!(b, Half::Register(_)) { (a, b) } else { (b, a) };
        self.binary(opcode, result, a, b)
    }

    /// An instruction in the `_e32` encoding.
    pub(super) fn binary(&mut self, opcode: Opcode, result: Register, a: Half, b: Half) -> Half {
        let (a, b) = (self.half(a), self.half(b));
        let b = self.in_vector(b, Part::Low);
        self.emit(instruction!(opcode, result, a, b));
        Half::Register(result)
    }
}
