//! The floating-point operations that take several instructions. The machine only approximates `1/x` and `sqrt(x)`, so
//! division and square root refine those in the same steps as LLVM, which round correctly.

use surestep_pointwise::primitive::Width;
use surestep_scheduler::Dependency::Vcc;

use super::word::Word;
use super::writer::Writer;
use crate::isa::Opcode::{self, *};
use crate::isa::{File, Operand, Part, Register, instruction};

const HALF: Operand = Operand::Number(0.5);
const ONE: Operand = Operand::Number(1.0);
/// For `v_cmp_class`: both zeros, and plus infinity.
const OWN_ROOT_CLASSES: u32 = 0b10_0110_0000;

impl Writer {
    /// Room for a word of this width.
    pub(super) fn fresh_word(&mut self, width: Width) -> Register {
        self.fresh(File::Vector).part(if width == Width::Bits64 { Part::Whole } else { Part::High })
    }

    /// A binary64 instruction, or its twin for binary32.
    pub(super) fn float<const N: usize>(&mut self, opcode: Opcode, width: Width, sources: [Operand; N]) -> Register {
        let result = self.fresh_word(width);
        self.write(opcode.at(width), result, sources)
    }

    fn fma(&mut self, width: Width, a: impl Into<Operand>, b: Register, c: impl Into<Operand>) -> Register {
        self.float(FmaF64, width, [a.into(), b.into(), c.into()])
    }

    pub(super) fn divide(&mut self, width: Width, dividend: Word, divisor: Word) -> Word {
        // `v_div_scale` has a second result where other instructions have their absolute-value bits.
        let sources = [dividend, divisor].map(|word| {
            let word = if word.sign.absolute { self.halves(word).into() } else { word };
            self.number(width, word)
        });
        let [dividend, divisor] = self.within_bus_limit(sources);
        let (numerator, denominator) = (self.fresh_word(width), self.fresh_word(width));
        let (unused, rounded) = (self.fresh(File::Scalar), self.fresh_word(width));
        self.emit(instruction!(DivScale.at(width), denominator, unused, divisor, divisor, dividend));
        let mut reciprocal = self.float(Rcp, width, [denominator.into()]);
        // From here to `v_div_fmas`, VCC tells which quotients must be scaled back.
        self.emit(instruction!(DivScale.at(width), numerator, Register::VCC, dividend, divisor, dividend).lock(Vcc));
        for _ in 0..if width == Width::Bits64 { 2 } else { 1 } {
            let error = self.fma(width, -denominator, reciprocal, ONE);
            reciprocal = self.fma(width, reciprocal, error, reciprocal);
        }
        let mut quotient = self.float(MulF64, width, [numerator.into(), reciprocal.into()]);
        let mut residual = self.fma(width, -denominator, quotient, numerator);
        if width == Width::Bits32 {
            quotient = self.fma(width, residual, reciprocal, quotient);
            residual = self.fma(width, -denominator, quotient, numerator);
        }
        self.emit(instruction!(DivFmas.at(width), rounded, residual, reciprocal, quotient, Register::VCC).unlock(Vcc));
        self.float(DivFixup, width, [rounded.into(), divisor, dividend]).into()
    }

    pub(super) fn square_root(&mut self, width: Width, word: Word) -> Word {
        // Below 2^-767 or 2^-96 the residuals could be subnormal. There the root is made 2^128 or 2^16 times as large.
        let (tiny, log_of_power) = if width == Width::Bits64 { ((1023 - 767) << 52, 7) } else { ((127 - 96) << 23, 4) };
        let is_tiny = self.compare(LessF64, width, word, Word::of_width(width, tiny));
        let ones = self.select(is_tiny, Word::constant(u32::MAX.into()), Word::constant(0)).halves[0];
        let (ones, powers) = (self.half(ones), self.fresh(File::Vector));
        self.emit(instruction!(And32, powers.low(), 2 << log_of_power, ones));
        self.emit(instruction!(ShiftLeft32, powers.high(), log_of_power, ones));
        let argument = self.number(width, word);
        let square = self.float(LdexpF64, width, [argument, powers.low().into()]);
        let rough = self.float(if width == Width::Bits64 { Rsq } else { SqrtF32 }, width, [square.into()]);
        let is_own_root = self.is_in_classes(width, square.into(), OWN_ROOT_CLASSES);
        let root =
            if width == Width::Bits64 { self.refined_root(square, rough) } else { self.nearest_root(square, rough) };
        let root = self.float(LdexpF64, width, [root, powers.high().into()]);
        self.select(is_own_root, square.into(), root.into())
    }

    /// In binary64, by Newton's method from about half the digits of `1/sqrt(square)`.
    fn refined_root(&mut self, square: Register, inverse: Register) -> Operand {
        let width = Width::Bits64;
        let rough = self.float(MulF64, width, [square.into(), inverse.into()]);
        let rough_slope = self.float(MulF64, width, [inverse.into(), HALF]);
        let error = self.fma(width, -rough_slope, rough, HALF);
        let (mut root, slope) =
            (self.fma(width, rough, error, rough), self.fma(width, rough_slope, error, rough_slope));
        for _ in 0..2 {
            let residual = self.fma(width, -root, root, square);
            root = self.fma(width, residual, slope, root);
        }
        root.into()
    }

    /// In binary32, `rough` is off by one place at most. The signs of two residuals choose it or a neighbour.
    fn nearest_root(&mut self, square: Register, rough: Register) -> Operand {
        let (width, zero) = (Width::Bits32, Word::constant(0));
        let [below, above] = [u32::MAX, 1].map(|step| {
            let neighbour = self.fresh_word(width);
            self.write(Add32, neighbour, [step.into(), rough.into()])
        });
        let [under, over] = [below, above].map(|neighbour| self.fma(width, -neighbour, rough, square));
        let is_too_high = self.compare(LessEqualF64, width, under.into(), zero);
        let is_too_low = self.compare(LessF64, width, zero, over.into());
        let root = self.select(is_too_high, below.into(), rough.into());
        let root = self.select(is_too_low, above.into(), root);
        self.number(width, root)
    }

    pub(super) fn scale(&mut self, width: Width, word: Word, power: Word) -> Word {
        let (power, whole) = (self.number(width, power), self.fresh(File::Vector).low());
        let sources = [self.number(width, word), self.write(ToI32.at(width), whole, [power]).into()];
        self.float(LdexpF64, width, sources).into()
    }

    /// By an instruction that takes a float of one width, and gives a word of another.
    pub(super) fn convert(&mut self, opcode: Opcode, from: Width, to: Width, word: Word) -> Word {
        let (source, result) = (self.number(from, word), self.fresh_word(to));
        self.write(opcode, result, [source]).into()
    }
}
