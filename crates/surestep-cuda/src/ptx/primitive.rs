//! Each primitive as instructions.
//!
//! Every float instruction states its rounding, since the assembler would fuse a `mul` and an `add` that do not. None is
//! `.approx` or `.ftz`.

use surestep_pointwise::primitive::{Features, Predicate, Primitive, Relation, Rounding, Sign, Width};

use super::writer::{Class, Register, Writer};

pub(super) const FEATURES: Features = Features { optional: has_optional, calls: false };

fn has_optional(primitive: Primitive, width: Width) -> bool {
    use Primitive::*;
    match primitive {
        MultiplyHigh(_) => width >= Width::Bits32,
        IntegerMultiply | IntegerLesser(_) | IntegerGreater(_) | IntegerCompare(..) | ToFloat | ToInteger => true,
        ShiftLeft(_) | ShiftRight(_) | ShiftRightSigned(_) | ShiftLeftBy | ShiftRightBy(_) => true,
        _ => false,
    }
}

/// The bits in the register of a lane.
fn held(width: Width) -> u8 {
    width.bits().max(32)
}

fn integer_type(sign: Sign, width: Width) -> String {
    format!("{}{}", if sign == Sign::Signed { 's' } else { 'u' }, held(width))
}

/// The opposite of a relation between floats holds for NaN too, which is spelled with a `u`.
fn comparison(Predicate { relation, negated }: Predicate) -> &'static str {
    let names = match relation {
        Relation::Less => ["lt", "ge"],
        Relation::LessEqual => ["le", "gt"],
        Relation::Equal => ["eq", "ne"],
    };
    names[usize::from(negated)]
}

impl Writer {
    pub(super) fn primitive(&mut self, primitive: Primitive, width: Width, operands: [Register; 3]) -> Register {
        use Primitive::*;
        let [a, b, c] = operands;
        let (class, bits) = (Class::of(width), held(width));
        let mut float = |name: &str, operands: &[&dyn std::fmt::Display]| {
            self.define(class, format_args!("{name}.f{bits}"), operands)
        };
        match primitive {
            Add => float("add.rn", &[&a, &b]),
            Subtract => float("sub.rn", &[&a, &b]),
            Multiply => float("mul.rn", &[&a, &b]),
            Divide => float("div.rn", &[&a, &b]),
            Sqrt => float("sqrt.rn", &[&a]),
            MultiplyAdd => float("fma.rn", &[&a, &b, &c]),
            MultiplySubtract => {
                let negated = float("neg", &[&c]);
                float("fma.rn", &[&a, &b, &negated])
            }
            NegatedMultiplyAdd => {
                let negated = float("neg", &[&a]);
                float("fma.rn", &[&negated, &b, &c])
            }
            Round(rounding) => {
                let direction = match rounding {
                    Rounding::Nearest => "rni",
                    Rounding::Down => "rmi",
                    Rounding::Up => "rpi",
                    Rounding::TowardZero => "rzi",
                };
                float(&format!("cvt.{direction}.f{bits}"), &[&a])
            }
            Lesser | Greater => {
                let relation = if primitive == Lesser { "lt" } else { "gt" };
                let holds = self.predicate(format_args!("setp.{relation}.f{bits}"), &[&a, &b]);
                self.select(holds, a, &b)
            }
            Compare(predicate) => {
                let (relation, unordered) = (comparison(predicate), if predicate.negated { "u" } else { "" });
                self.predicate(format_args!("setp.{relation}{unordered}.f{bits}"), &[&a, &b])
            }
            NonFinite => {
                let (magnitude, infinity) = (float("abs", &[&a]), self.constant(class, width.exponent_bits()));
                self.predicate(format_args!("setp.geu.f{bits}"), &[&magnitude, &infinity])
            }
            Both => self.predicate("and.pred", &[&a, &b]),
            Either => self.predicate("or.pred", &[&a, &b]),
            Not => self.predicate("not.pred", &[&a]),
            Select => self.select(a, b, &c),
            ResizeMask(_) => a,
            Widen(..) | Narrow(_) | WidenFloat | NarrowFloat | ToFloat | ToInteger => self.convert(primitive, width, a),
            _ => self.integer(primitive, width, operands),
        }
    }

    fn integer(&mut self, primitive: Primitive, width: Width, [a, b, c]: [Register; 3]) -> Register {
        use Primitive::*;
        let (class, bits) = (Class::of(width), held(width));
        let mut bitwise =
            |name: &str, a: Register, b: Register| self.define(class, format_args!("{name}.b{bits}"), &[&a, &b]);
        let (name, sign, b) = match primitive {
            And => return bitwise("and", a, b),
            Or => return bitwise("or", a, b),
            Xor => return bitwise("xor", a, b),
            Blend => {
                let differing = bitwise("xor", b, c);
                let flips = bitwise("and", a, differing);
                return bitwise("xor", c, flips);
            }
            XorAnd => {
                let flips = bitwise("and", b, c);
                return bitwise("xor", a, flips);
            }
            TestBit => {
                let bit = bitwise("and", a, b);
                return self.predicate(format_args!("setp.ne.u{bits}"), &[&bit, &0]);
            }
            IntegerCompare(sign, predicate) => {
                let [a, b] = [a, b].map(|operand| self.extended(sign, width, operand));
                return self.predicate(
                    format_args!("setp.{}.{}", comparison(predicate), integer_type(sign, width)),
                    &[&a, &b],
                );
            }
            MultiplyLowHalves => {
                let [a, b] = [a, b].map(|operand| self.word("cvt.u32.u64", &[&operand]));
                return self.double("mul.wide.u32", &[&a, &b]);
            }
            ShiftLeft(_) | ShiftLeftBy => {
                let count = self.shift_count(primitive, b);
                let shifted = self.define(class, format_args!("shl.b{bits}"), &[&a, &count]);
                return self.wrapped(width, shifted);
            }
            ShiftRight(_) => ("shr", Sign::Unsigned, self.shift_count(primitive, b)),
            ShiftRightSigned(_) => ("shr", Sign::Signed, self.shift_count(primitive, b)),
            ShiftRightBy(sign) => ("shr", sign, self.shift_count(primitive, b)),
            IntegerAdd => ("add", Sign::Unsigned, b),
            IntegerSubtract => ("sub", Sign::Unsigned, b),
            IntegerMultiply => ("mul.lo", Sign::Unsigned, b),
            MultiplyHigh(sign) => ("mul.hi", sign, b),
            IntegerLesser(sign) => ("min", sign, self.extended(sign, width, b)),
            IntegerGreater(sign) => ("max", sign, self.extended(sign, width, b)),
            _ => unreachable!("{primitive:?} is not among the features"),
        };
        let a = self.extended(sign, width, a);
        let result = self.define(class, format_args!("{name}.{}", integer_type(sign, width)), &[&a, &b]);
        self.wrapped(width, result)
    }

    /// A shift takes 32 bits of count, and shifts everything out for one that is too large.
    fn shift_count(&mut self, primitive: Primitive, count: Register) -> Register {
        use Primitive::*;
        match primitive {
            ShiftLeft(count) | ShiftRight(count) | ShiftRightSigned(count) => self.constant(Class::Word, count.into()),
            _ if count.class == Class::Word => count,
            _ => {
                let clamped = self.double("min.u64", &[&count, &64]);
                self.word("cvt.u32.u64", &[&clamped])
            }
        }
    }

    fn convert(&mut self, primitive: Primitive, width: Width, a: Register) -> Register {
        use Primitive::*;
        let (class, bits) = (Class::of(width), held(width));
        match (primitive, width) {
            (Widen(sign, Width::Bits64), _) => {
                let (word, opcode) =
                    (self.extended(sign, width, a), if sign == Sign::Signed { "cvt.s64.s32" } else { "cvt.u64.u32" });
                self.double(opcode, &[&word])
            }
            (Widen(Sign::Unsigned, _), _) => a,
            (Widen(sign, to), _) => {
                let word = self.extended(sign, width, a);
                self.wrapped(to, word)
            }
            (Narrow(to), _) => {
                let word = if width == Width::Bits64 { self.word("cvt.u32.u64", &[&a]) } else { a };
                self.wrapped(to, word)
            }
            (WidenFloat, Width::Bits16) => {
                let half = self.define(Class::Half, "cvt.u16.u32", &[&a]);
                self.word("cvt.f32.f16", &[&half])
            }
            (WidenFloat, _) => self.double("cvt.f64.f32", &[&a]),
            (NarrowFloat, Width::Bits64) => self.word("cvt.rn.f32.f64", &[&a]),
            (NarrowFloat, _) => {
                let half = self.define(Class::Half, "cvt.rn.f16.f32", &[&a]);
                self.word("cvt.u32.u16", &[&half])
            }
            (ToFloat, _) => self.define(class, format_args!("cvt.rn.f{bits}.s{bits}"), &[&a]),
            _ => self.define(class, format_args!("cvt.rzi.s{bits}.f{bits}"), &[&a]),
        }
    }

    /// The same integer in all the bits of its register.
    fn extended(&mut self, sign: Sign, width: Width, lane: Register) -> Register {
        if sign == Sign::Unsigned || width >= Width::Bits32 {
            return lane;
        }
        self.word(format_args!("cvt.s32.s{}", width.bits()), &[&lane])
    }

    /// With zeros above the lane.
    fn wrapped(&mut self, width: Width, value: Register) -> Register {
        if width >= Width::Bits32 { value } else { self.word("and.b32", &[&value, &width.ones()]) }
    }
}
