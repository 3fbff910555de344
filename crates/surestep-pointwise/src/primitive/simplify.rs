//! Rewrites that shorten a dataflow. None changes a bit of a result, other than which NaN it is.

use super::{Definition, Graph, Predicate, Primitive, Relation, Sign, ValueId, Width};

impl Graph {
    /// A simpler value that is equal, if there is one. Any constant of a commutative primitive comes second.
    pub(super) fn simplify(&mut self, primitive: Primitive, width: Width, operands: [ValueId; 3]) -> Option<ValueId> {
        use Primitive::*;
        if let Some(folded) = self.fold_into_select(primitive, width, operands) {
            return Some(folded);
        }
        match primitive {
            Add | Subtract | Multiply | Divide | MultiplyAdd => self.simplify_float(primitive, width, operands),
            Widen(..) | Narrow(_) | ResizeMask(_) | NarrowFloat => self.simplify_resize(primitive, operands[0]),
            NonFinite | Compare(_) | Not | Select => self.simplify_mask(primitive, width, operands),
            _ => self.simplify_bits(primitive, width, operands),
        }
    }

    fn operands_if(&self, value: ValueId, primitive: Primitive) -> Option<[ValueId; 3]> {
        match self.definitions[value.index()] {
            Definition::Apply(found, operands) if found == primitive => Some(operands),
            _ => None,
        }
    }

    fn is_comparison(&self, value: ValueId) -> bool {
        matches!(self.definitions[value.index()], Definition::Apply(Primitive::Compare(_), _))
    }

    /// `x`, if the value is the float `-x`.
    fn negation_of(&self, value: ValueId) -> Option<ValueId> {
        let [x, flips, _] = self.operands_if(value, Primitive::Xor)?;
        (self.constant(flips)? == self.widths[value.index()].sign_bit()).then_some(x)
    }

    /// Work on a choice between two constants, done to each instead. So `where(c, 1, 0)` becomes a float for nothing.
    fn fold_into_select(&mut self, primitive: Primitive, width: Width, operands: [ValueId; 3]) -> Option<ValueId> {
        let [mask, set, clear] = self.operands_if(operands[0], Primitive::Select)?;
        let others = &operands[1..primitive.arity()];
        let is_constant = [set, clear].iter().chain(others).all(|&value| self.constant(value).is_some());
        if !is_constant || primitive.gives_mask() || primitive.result_width(width) != width {
            return None;
        }
        let mut side = |constant| self.apply(primitive, width, [constant, operands[1], operands[2]]);
        let sides = [mask, side(set)?, side(clear)?];
        self.apply(Primitive::Select, width, sides)
    }

    fn simplify_float(&mut self, primitive: Primitive, width: Width, [a, b, c]: [ValueId; 3]) -> Option<ValueId> {
        use Primitive::*;
        let exponent = width.exponent_bits();
        let is_power_of_two =
            |bits: u64| bits & !width.sign_bit() == bits & exponent && ![0, exponent].contains(&(bits & exponent));
        match (primitive, self.constant(b)) {
            (Multiply | Divide, Some(bits)) if bits == width.float_bits(1.0) => Some(a),
            (Divide, Some(bits)) if is_power_of_two(bits) => {
                let reciprocal = self.add(Definition::Word(width.float_bits(width.float(bits).recip())), width);
                self.apply(Multiply, width, [a, reciprocal, a])
            }
            (Multiply, Some(bits)) => {
                let positive = self.negation_of(a)?;
                let flipped = self.add(Definition::Word(bits ^ width.sign_bit()), width);
                self.apply(Multiply, width, [positive, flipped, a])
            }
            (Add, _) => {
                let (kept, subtracted) = self.negation_of(b).map(|b| (a, b)).or(self.negation_of(a).map(|a| (b, a)))?;
                self.apply(Subtract, width, [kept, subtracted, a])
            }
            (Subtract, _) => self.apply(Add, width, [a, self.negation_of(b)?, a]),
            (MultiplyAdd, _) => match self.negation_of(c) {
                Some(subtracted) => self.apply(MultiplySubtract, width, [a, b, subtracted]),
                None => self.apply(NegatedMultiplyAdd, width, [a, self.negation_of(b)?, c]),
            },
            _ => None,
        }
    }

    fn simplify_bits(&mut self, primitive: Primitive, width: Width, [a, b, c]: [ValueId; 3]) -> Option<ValueId> {
        use Primitive::*;
        match (primitive, self.constant(b)) {
            (Either | Or | Xor | IntegerAdd | IntegerSubtract, Some(0)) | (IntegerMultiply, Some(1)) => Some(a),
            (Both | And, Some(bits)) if bits == width.ones() => Some(a),
            (Both | Either, Some(_)) | (And | IntegerMultiply | MultiplyLowHalves | MultiplyHigh(_), Some(0)) => {
                Some(b)
            }
            (Both | Either | And | Or, _) if a == b => Some(a),
            (IntegerMultiply, Some(bits)) if bits.is_power_of_two() => {
                self.apply(ShiftLeft(bits.ilog2() as u8), width, [a; 3])
            }
            (XorAnd, Some(bits)) => {
                let flips = self.add(Definition::Word(bits & self.constant(c)?), width);
                self.apply(Xor, width, [a, flips, a])
            }
            (Xor, Some(bits)) if bits == width.sign_bit() => self.negation_of(a),
            (And, Some(bits)) if bits & width.sign_bit() == 0 => self.apply(And, width, [self.negation_of(a)?, b, a]),
            _ => None,
        }
    }

    fn simplify_mask(&mut self, primitive: Primitive, width: Width, [a, b, c]: [ValueId; 3]) -> Option<ValueId> {
        use Primitive::*;
        let opposite = |predicate: Predicate| Predicate { negated: !predicate.negated, ..predicate };
        match primitive {
            NonFinite => {
                let [_, set, clear] = self.operands_if(a, Select)?;
                let is_finite = |side| self.constant(side).is_some_and(|bits| width.float(bits).is_finite());
                (is_finite(set) && is_finite(clear)).then(|| self.add(Definition::Mask(false), width))
            }
            // The truth of a mask that was turned into a number.
            Compare(Predicate { relation: Relation::Equal, negated }) if self.constant(b) == Some(0) => {
                let [mask, set, clear] = self.operands_if(a, Select)?;
                if (self.constant(set)?, self.constant(clear)?) != (width.float_bits(1.0), 0) {
                    return None;
                }
                if negated { Some(mask) } else { self.apply(Not, width, [mask; 3]) }
            }
            Not => match self.definitions[a.index()] {
                Definition::Apply(Not, [mask, ..]) => Some(mask),
                Definition::Apply(Compare(predicate), operands) => {
                    self.apply(Compare(opposite(predicate)), width, operands)
                }
                Definition::Apply(IntegerCompare(sign, predicate), operands) => {
                    self.apply(IntegerCompare(sign, opposite(predicate)), width, operands)
                }
                // The opposite of a comparison of floats is free.
                Definition::Apply(joined @ (Both | Either), [first, second, _])
                    if [first, second].iter().all(|side| self.is_comparison(*side)) =>
                {
                    let (first, second) = (self.apply(Not, width, [first; 3])?, self.apply(Not, width, [second; 3])?);
                    self.apply(if joined == Both { Either } else { Both }, width, [first, second, first])
                }
                _ => None,
            },
            Select if b == c => Some(b),
            Select => Some(if self.constant(a)? != 0 { b } else { c }),
            _ => None,
        }
    }

    /// Two changes of width as one, or none.
    fn simplify_resize(&mut self, outer: Primitive, value: ValueId) -> Option<ValueId> {
        use Primitive::*;
        let Definition::Apply(inner, [source, ..]) = self.definitions[value.index()] else { return None };
        let from = self.widths[source.index()];
        let direct = match (inner, outer) {
            (WidenFloat, NarrowFloat) => return Some(source),
            (Widen(..), Narrow(to)) | (ResizeMask(_), ResizeMask(to)) if to == from => return Some(source),
            (Widen(sign, _), Narrow(to)) if to > from => Widen(sign, to),
            (Widen(..) | Narrow(_), Narrow(_)) | (ResizeMask(_), ResizeMask(_)) => outer,
            (Widen(first, _), Widen(second, to)) if first == second || first == Sign::Unsigned => Widen(first, to),
            _ => return None,
        };
        self.apply(direct, from, [source; 3])
    }
}
