//! Masks, which live in pairs of scalar registers with a bit for each lane.

use surestep_pointwise::primitive::Width;
use surestep_scheduler::Dependency::Vcc;

use super::word::{Half, Word};
use super::writer::Writer;
use crate::frame::ALARM;
use crate::isa::Opcode::{self, *};
use crate::isa::{File, Operand, Part, Register, instruction};

/// For `v_cmp_class`: both kinds of NaN, and both infinities.
const NONFINITE_CLASSES: u32 = 0b10_0000_0111;

/// Every instruction that reads a mask has a form for its opposite, so that is never computed.
#[derive(Clone, Copy)]
pub(super) struct Mask {
    register: Register,
    inverted: bool,
}

impl Mask {
    pub(super) fn inverted_if(self, invert: bool) -> Self {
        Self { inverted: self.inverted != invert, ..self }
    }

    /// What to choose where the register's bit is clear, and where it is set.
    fn order<T>(self, set: T, clear: T) -> [T; 2] {
        if self.inverted { [set, clear] } else { [clear, set] }
    }
}

impl std::ops::Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

impl Writer {
    pub(super) fn constant_mask(&mut self, set: bool) -> Mask {
        let register = self.fresh(File::Scalar);
        self.emit(instruction!(ScalarMove64, register, 0));
        Mask { register, inverted: set }
    }

    pub(super) fn test(&mut self, opcode: Opcode, sources: [Operand; 2]) -> Mask {
        let register = self.fresh(File::Scalar);
        Mask { register: self.write(opcode, register, sources), inverted: false }
    }

    pub(super) fn compare(&mut self, opcode: Opcode, width: Width, a: Word, b: Word) -> Mask {
        let sources = [self.number(width, a), self.number(width, b)];
        self.test(opcode.at(width), sources)
    }

    pub(super) fn is_in_classes(&mut self, width: Width, word: Word, classes: u32) -> Mask {
        let sources = [self.number(width, word), self.half_without_literal(Half::Constant(classes))];
        self.test(Class.at(width), sources)
    }

    pub(super) fn is_nonfinite(&mut self, width: Width, word: Word) -> Mask {
        self.is_in_classes(width, word, NONFINITE_CLASSES)
    }

    pub(super) fn shares_bits(&mut self, a: Word, b: Word) -> Mask {
        let common = self.bitwise(And32, a, b);
        self.is_nonzero(common)
    }

    pub(super) fn is_nonzero(&mut self, word: Word) -> Mask {
        let ([low, high], result) = (self.halves(word), self.fresh(File::Vector).low());
        let any = self.bitwise_half(Or32, result, low, high);
        let sources = [0.into(), self.half_without_literal(any)];
        self.test(NotEqual32, sources)
    }

    pub(super) fn both(&mut self, a: Mask, b: Mask) -> Mask {
        let (opcode, first, second) = match (a.inverted, b.inverted) {
            (false, false) => (ScalarAnd, a, b),
            (false, true) => (ScalarAndNot, a, b),
            (true, false) => (ScalarAndNot, b, a),
            (true, true) => (ScalarOr, a, b),
        };
        let register = self.fresh(File::Scalar);
        self.emit(instruction!(opcode, register, first.register, second.register));
        Mask { register, inverted: a.inverted && b.inverted }
    }

    pub(super) fn raise_alarm(&mut self, mask: Mask) {
        self.emit(instruction!(if mask.inverted { ScalarOrNot } else { ScalarOr }, ALARM, ALARM, mask.register));
    }

    pub(super) fn select(&mut self, mask: Mask, set: Word, clear: Word) -> Word {
        let ([clear, set], result) = (mask.order(set, clear).map(|word| self.halves(word)), self.fresh(File::Vector));
        // The sources of both halves come first, since any moves fill the slots after a comparison.
        let sources = [0, 1]
            .map(|half| (clear[half] != set[half]).then(|| [clear[half], set[half]].map(|it| self.off_the_bus(it))));
        Word::from(Part::HALVES.map(|part| {
            let Some([clear, set]) = sources[part as usize] else { return set[part as usize] };
            self.emit(instruction!(Select32, result.part(part), clear, set, mask.register));
            Half::Register(result.part(part))
        }))
    }

    /// `set` if `less < greater`, else `clear`. The mask is used at once, so it goes through VCC.
    pub(super) fn select_if_less(&mut self, width: Width, [less, greater]: [Word; 2], set: Word, clear: Word) -> Word {
        let sources = [self.number(width, less), self.number(width, greater)];
        let [less, greater] = self.within_bus_limit(sources);
        self.emit(instruction!(LessF64.at(width), Register::VCC, less, greater).lock(Vcc));
        let chosen = self.select(Mask { register: Register::VCC, inverted: false }, set, clear);
        self.emit(instruction!(Marker).unlock(Vcc));
        chosen
    }

    /// A source for `v_cndmask`, whose mask takes the one bus for scalars and literals.
    fn off_the_bus(&mut self, half: Half) -> Operand {
        match self.half(half) {
            constant @ Operand::Integer(_) if !constant.is_literal() => constant,
            source => self.in_vector(source, Part::Low),
        }
    }
}
