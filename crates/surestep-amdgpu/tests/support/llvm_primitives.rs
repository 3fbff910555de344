//! The primitives that the workloads use, as LLVM IR.

use surestep_pointwise::primitive::{Predicate, Primitive, Relation, Rounding, Sign, Width};

use super::llvm_ir::Function;

const NONFINITE_CLASSES: u32 = 0x207;

/// A float, where there is one of that width.
pub(super) fn word_type(width: Width) -> &'static str {
    ["i8", "i16", "float", "double"][width as usize]
}

impl Function<'_> {
    pub(super) fn apply(&mut self, primitive: Primitive, width: Width, [a, b, c]: [&str; 3]) -> String {
        use Primitive::*;
        let (word, bits, result) = (word_type(width), width.bits(), word_type(primitive.result_width(width)));
        let unary = |name: &str| format!("call {word} @llvm.{name}.f{bits}({word} {a})");
        let fma = |a: &str, c: &str| format!("call {word} @llvm.fma.f{bits}({word} {a}, {word} {b}, {word} {c})");
        let select = |mask: &str, set: &str, clear: &str| format!("select i1 {mask}, {word} {set}, {word} {clear}");
        let expression = match primitive {
            Add => format!("fadd {word} {a}, {b}"),
            Subtract => format!("fsub {word} {a}, {b}"),
            Multiply => format!("fmul {word} {a}, {b}"),
            Divide => format!("fdiv {word} {a}, {b}"),
            Sqrt => unary("sqrt"),
            MultiplyAdd => fma(a, c),
            MultiplySubtract => fma(a, &self.value(format!("fneg {word} {c}"))),
            NegatedMultiplyAdd => fma(&self.value(format!("fneg {word} {a}")), c),
            Lesser => select(&self.value(format!("fcmp olt {word} {a}, {b}")), a, b),
            Greater => select(&self.value(format!("fcmp ogt {word} {a}, {b}")), a, b),
            Round(Rounding::Nearest) => unary("roundeven"),
            Round(Rounding::Down) => unary("floor"),
            Round(Rounding::Up) => unary("ceil"),
            Round(Rounding::TowardZero) => unary("trunc"),
            Scale => {
                let power = self.value(format!("fptosi {word} {b} to i32"));
                let power = self.value(format!("freeze i32 {power}"));
                format!("call {word} @llvm.ldexp.f{bits}.i32({word} {a}, i32 {power})")
            }
            WidenFloat => format!("fpext {word} {a} to {result}"),
            NarrowFloat => format!("fptrunc {word} {a} to {result}"),
            Compare(Predicate { relation, negated }) => {
                let codes = match relation {
                    Relation::Less => ["olt", "uge"],
                    Relation::LessEqual => ["ole", "ugt"],
                    Relation::Equal => ["oeq", "une"],
                };
                format!("fcmp {} {word} {a}, {b}", codes[usize::from(negated)])
            }
            NonFinite => format!("call i1 @llvm.is.fpclass.f{bits}({word} {a}, i32 {NONFINITE_CLASSES})"),
            Both => format!("and i1 {a}, {b}"),
            Either => format!("or i1 {a}, {b}"),
            Not => format!("xor i1 {a}, true"),
            ResizeMask(_) => return a.into(),
            Select => select(a, b, c),
            _ => self.on_bits(primitive, width, [a, b, c]),
        };
        self.value(expression)
    }

    fn on_bits(&mut self, primitive: Primitive, width: Width, words: [&str; 3]) -> String {
        let (kind, result) = (format!("i{}", width.bits()), primitive.result_width(width));
        let [a, b, c] = words.map(|word| self.value(format!("bitcast {} {word} to {kind}", word_type(width))));
        let mut integer = |operation: &str, a: &str, b: &str| self.value(format!("{operation} {kind} {a}, {b}"));
        let bits = match primitive {
            Primitive::And => integer("and", &a, &b),
            Primitive::Or => integer("or", &a, &b),
            Primitive::Xor => integer("xor", &a, &b),
            Primitive::IntegerAdd => integer("add", &a, &b),
            Primitive::IntegerSubtract => integer("sub", &a, &b),
            Primitive::ShiftLeft(count) => integer("shl", &a, &count.to_string()),
            Primitive::ShiftRight(count) => integer("lshr", &a, &count.to_string()),
            Primitive::ShiftRightSigned(count) => integer("ashr", &a, &count.to_string()),
            Primitive::TestBit => return format!("icmp ne {kind} {}, 0", integer("and", &a, &b)),
            Primitive::IntegerCompare(Sign::Signed, Predicate { relation, negated: false }) => {
                return format!("icmp {} {kind} {a}, {b}", if relation == Relation::Equal { "eq" } else { "slt" });
            }
            Primitive::ToFloat => return format!("sitofp {kind} {a} to {}", word_type(width)),
            Primitive::XorAnd => {
                let flips = integer("and", &b, &c);
                integer("xor", &a, &flips)
            }
            Primitive::Blend => {
                let differences = integer("xor", &b, &c);
                let flips = integer("and", &a, &differences);
                integer("xor", &c, &flips)
            }
            _ => unreachable!("no workload uses {primitive:?}"),
        };
        format!("bitcast i{} {bits} to {}", result.bits(), word_type(result))
    }
}
