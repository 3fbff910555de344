//! The floating-point operations that take several instructions. The machine only approximates `1/x` and `1/sqrt(x)`,
//! so division and square root refine those in the same steps as LLVM, which round correctly.

use surestep_scheduler::Dependency::Vcc;

use super::word::Word;
use super::writer::Writer;
use crate::isa::Opcode::*;
use crate::isa::{File, Operand, Register, instruction};

const HALF: Operand = Operand::Number(0.5);
const ONE: Operand = Operand::Number(1.0);
/// 2^-767. Below it, the residuals of a square root could be subnormal.
const TINY: u64 = (1023 - 767) << 52;
/// For `v_cmp_class`: both zeros, and plus infinity.
const OWN_ROOT_CLASSES: u32 = 0b10_0110_0000;

impl Writer {
    fn fma(&mut self, a: impl Into<Operand>, b: Register, c: impl Into<Operand>) -> Register {
        self.compute(FmaF64, [a.into(), b.into(), c.into()])
    }

    pub(super) fn divide(&mut self, dividend: Word, divisor: Word) -> Word {
        // `v_div_scale` has a second result where other instructions have their absolute-value bits.
        let sources =
            [dividend, divisor].map(|word| if word.sign.absolute { self.plain(word) } else { self.number(word) });
        let [dividend, divisor] = self.within_bus_limit(sources);
        let (numerator, denominator) = (self.fresh(File::Vector), self.fresh(File::Vector));
        let (unused, rounded) = (self.fresh(File::Scalar), self.fresh(File::Vector));
        self.emit(instruction!(DivScale, denominator, unused, divisor, divisor, dividend));
        let rough = self.compute(Rcp, [denominator.into()]);
        // From here to `v_div_fmas`, VCC tells which quotients must be scaled back.
        self.emit(instruction!(DivScale, numerator, Register::VCC, dividend, divisor, dividend).lock(Vcc));
        let reciprocal = (0..2).fold(rough, |estimate, _| {
            let error = self.fma(-denominator, estimate, ONE);
            self.fma(estimate, error, estimate)
        });
        let quotient = self.compute(MulF64, [numerator.into(), reciprocal.into()]);
        let residual = self.fma(-denominator, quotient, numerator);
        self.emit(instruction!(DivFmas, rounded, residual, reciprocal, quotient, Register::VCC).unlock(Vcc));
        self.compute(DivFixup, [rounded.into(), divisor, dividend]).into()
    }

    pub(super) fn square_root(&mut self, word: Word) -> Word {
        let is_tiny = self.compare(LessF64, word, Word::constant(TINY));
        let ones = self.select(is_tiny, Word::constant(u32::MAX.into()), Word::constant(0)).halves[0];
        let (ones, powers) = (self.half(ones), self.fresh(File::Vector));
        // A tiny argument goes up by 2^256, and its root down by 2^128.
        self.emit(instruction!(And32, powers.low(), 256, ones));
        self.emit(instruction!(ShiftLeft32, powers.high(), 7, ones));
        let argument = self.number(word);
        let square = self.compute(LdexpF64, [argument, powers.low().into()]);
        let inverse = self.compute(Rsq, [square.into()]);
        let is_own_root = self.is_in_classes(square.into(), OWN_ROOT_CLASSES);
        let rough = self.compute(MulF64, [square.into(), inverse.into()]);
        let rough_slope = self.compute(MulF64, [inverse.into(), HALF]);
        let error = self.fma(-rough_slope, rough, HALF);
        let (closer, slope) = (self.fma(rough, error, rough), self.fma(rough_slope, error, rough_slope));
        let root = (0..2).fold(closer, |estimate, _| {
            let residual = self.fma(-estimate, estimate, square);
            self.fma(residual, slope, estimate)
        });
        let root = self.compute(LdexpF64, [root.into(), powers.high().into()]);
        self.select(is_own_root, square.into(), root.into())
    }

    pub(super) fn scale(&mut self, word: Word, power: Word) -> Word {
        let (power, whole) = (self.number(power), self.fresh(File::Vector).low());
        let sources = [self.number(word), self.write(ToI32, whole, [power]).into()];
        self.compute(LdexpF64, sources).into()
    }
}
