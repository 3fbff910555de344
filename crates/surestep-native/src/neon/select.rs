//! Instruction selection for NEON, for the primitives that keep the width.

use surestep_pointwise::primitive::Primitive::*;
use surestep_pointwise::primitive::Sign::*;
use surestep_pointwise::primitive::Width::*;
use surestep_pointwise::primitive::{Predicate, Primitive, Relation, Rounding, Sign, Width};

use super::Neon;
use super::form::{Form, Opcode};
use super::shuffle::unzip;
use crate::codegen::{Body, Shape, Virtual};

pub(super) const ORR: Form = Form::bitwise("orr", 0x4ea0_1c00);
pub(super) const BLENDS: [Form; 3] =
    [Form::bitwise("bsl", 0x6e60_1c00), Form::bitwise("bif", 0x6ee0_1c00), Form::bitwise("bit", 0x6ea0_1c00)];

/// Whether it has an optional primitive.
pub(super) fn has(primitive: Primitive, width: Width) -> bool {
    match primitive {
        Scale => false,
        IntegerMultiply | MultiplyHigh(_) | IntegerLesser(_) | IntegerGreater(_) => width != Bits64,
        _ => true,
    }
}

pub(super) fn select(body: &mut Body<Neon>, primitive: Primitive, width: Width, [a, b, c]: [Virtual; 3]) -> Virtual {
    let (float, integer) = (|name, bits| Form::float(name, bits, width), |name, bits| Form::integer(name, bits, width));
    // Against such a bound, `fmin` and `fmax` differ from a comparison in no case.
    let is_plain_bound = || body.bits(a).is_some_and(|bound| width.float(bound).abs() > 0.0);
    let form = match primitive {
        Add => float("fadd", 0x4e20_d400),
        Subtract => float("fsub", 0x4ea0_d400),
        Multiply => float("fmul", 0x6e20_dc00),
        Divide => float("fdiv", 0x6e20_fc00),
        Sqrt => float("fsqrt", 0x6ea1_f800),
        Round(Rounding::Nearest) => float("frintn", 0x4e21_8800),
        Round(Rounding::Down) => float("frintm", 0x4e21_9800),
        Round(Rounding::Up) => float("frintp", 0x4ea1_8800),
        Round(Rounding::TowardZero) => float("frintz", 0x4ea1_9800),
        ToFloat => float("scvtf", 0x4e21_d800),
        ToInteger => float("fcvtzs", 0x4ea1_b800),
        And | Both => Form::bitwise("and", 0x4e20_1c00),
        Or | Either => ORR,
        Xor => Form::bitwise("eor", 0x6e20_1c00),
        Not => Form::bitwise("mvn", 0x6e20_5800),
        IntegerAdd => integer("add", 0x4e20_8400),
        IntegerSubtract => integer("sub", 0x6e20_8400),
        IntegerMultiply => integer("mul", 0x4e20_9c00),
        SaturatingAdd(Signed) => integer("sqadd", 0x4e20_0c00),
        SaturatingAdd(Unsigned) => integer("uqadd", 0x6e20_0c00),
        SaturatingSubtract(Signed) => integer("sqsub", 0x4e20_2c00),
        SaturatingSubtract(Unsigned) => integer("uqsub", 0x6e20_2c00),
        IntegerLesser(Signed) => integer("smin", 0x4e20_6c00),
        IntegerLesser(Unsigned) => integer("umin", 0x6e20_6c00),
        IntegerGreater(Signed) => integer("smax", 0x4e20_6400),
        IntegerGreater(Unsigned) => integer("umax", 0x6e20_6400),
        TestBit => integer("cmtst", 0x4e20_8c00),
        ShiftLeft(count) => Form::shift_left("shl", 0x4f00_5400, width, count),
        ShiftRight(count) => Form::shift_right("ushr", 0x6f00_0400, width, count),
        ShiftRightSigned(count) => Form::shift_right("sshr", 0x4f00_0400, width, count),
        Lesser if is_plain_bound() => float("fmin", 0x4ea0_f400),
        Greater if is_plain_bound() => float("fmax", 0x4e20_f400),
        Lesser | Greater => {
            let less = Compare(Predicate { relation: Relation::Less, negated: false });
            let first = body.apply(less, width, &if primitive == Lesser { [a, b] } else { [b, a] });
            return body.apply(Select, width, &[first, a, b]);
        }
        MultiplyAdd => return float("fmla", 0x4e20_cc00).onto(body, &[a, b, c]),
        NegatedMultiplyAdd => return float("fmls", 0x4ea0_cc00).onto(body, &[a, b, c]),
        MultiplySubtract => {
            let negated = float("fneg", 0x6ea0_f800).on(body, &[c]);
            return body.apply(MultiplyAdd, width, &[a, b, negated]);
        }
        Select if body.bits(c) == Some(0) => return body.apply(And, width, &[a, b]),
        Blend | Select => return body.compute(Opcode::Blend, Shape::overwriting(0b111), false, &[a, b, c]),
        XorAnd => {
            let masked = body.apply(And, width, &[b, c]);
            return body.apply(Xor, width, &[a, masked]);
        }
        MultiplyHigh(sign) => {
            let products = [false, true].map(|is_high| multiply_long(sign, width, is_high).on(body, &[a, b]));
            return unzip(width, 1).on(body, &products);
        }
        MultiplyLowHalves => {
            let factors = [a, b].map(|factor| match body.bits(factor) {
                Some(bits) => body.constant(Bits32, bits),
                None => unzip(Bits32, 0).on(body, &[factor, factor]),
            });
            return multiply_long(Unsigned, Bits32, false).on(body, &factors);
        }
        ShiftLeftBy | ShiftRightBy(_) => return shift_by(body, primitive, width, a, b),
        Compare(Predicate { relation, negated }) => {
            let form = match relation {
                Relation::Less => float("fcmgt", 0x6ea0_e400),
                Relation::LessEqual => float("fcmge", 0x6e20_e400),
                Relation::Equal => float("fcmeq", 0x4e20_e400),
            };
            let holds = form.on(body, &[b, a]);
            return if negated { body.apply(Not, width, &[holds]) } else { holds };
        }
        IntegerCompare(sign, predicate) => return compare_integers(body, sign, predicate, width, [a, b]),
        NonFinite => {
            let infinity = body.constant(width, width.exponent_bits());
            let finite = float("facgt", 0x6ea0_ec00).on(body, &[infinity, a]);
            return body.apply(Not, width, &[finite]);
        }
        Scale | Widen(..) | Narrow(_) | ResizeMask(_) | WidenFloat | NarrowFloat => {
            unreachable!("{primitive:?} is not selected here")
        }
    };
    form.on(body, &[a, b][..primitive.arity()])
}

/// The whole products of the low or the high halves of two vectors.
fn multiply_long(sign: Sign, width: Width, is_high: bool) -> Form {
    let (name, high_name, bits) = match sign {
        Signed => ("smull", "smull2", 0x0e20_c000),
        Unsigned => ("umull", "umull2", 0x2e20_c000),
    };
    Form::integer(name, bits, width).lengthened(width, is_high.then_some(high_name))
}

/// The instructions shift left by the low byte of each count, which has a sign.
fn shift_by(body: &mut Body<Neon>, primitive: Primitive, width: Width, a: Virtual, count: Virtual) -> Virtual {
    // A saturating shift up and a plain one back make it at most 127.
    let unused = width.bits() - 7;
    let raised = Form::shift_left("uqshl", 0x6f00_7400, width, unused).on(body, &[count]);
    let mut count = body.apply(ShiftRight(unused), width, &[raised]);
    if primitive != ShiftLeftBy {
        count = Form::integer("neg", 0x6e20_b800, width).on(body, &[count]);
    }
    let (name, bits) = if primitive == ShiftRightBy(Signed) { ("sshl", 0x4e20_4400) } else { ("ushl", 0x6e20_4400) };
    Form::integer(name, bits, width).on(body, &[a, count])
}

fn compare_integers(
    body: &mut Body<Neon>,
    sign: Sign,
    predicate: Predicate,
    width: Width,
    [a, b]: [Virtual; 2],
) -> Virtual {
    let Predicate { relation, negated } = predicate;
    if relation == Relation::Equal {
        let equal = Form::integer("cmeq", 0x6e20_8c00, width).on(body, &[a, b]);
        return if negated { body.apply(Not, width, &[equal]) } else { equal };
    }
    // The opposite of `a < b` is `a >= b`.
    let (name, bits) = match (sign, (relation == Relation::Less) != negated) {
        (Signed, true) => ("cmgt", 0x4e20_3400),
        (Signed, false) => ("cmge", 0x4e20_3c00),
        (Unsigned, true) => ("cmhi", 0x6e20_3400),
        (Unsigned, false) => ("cmhs", 0x6e20_3c00),
    };
    Form::integer(name, bits, width).on(body, &if negated { [a, b] } else { [b, a] })
}
