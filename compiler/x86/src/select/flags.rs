//! Scalar conditions, as the processor's flags.

use super::Selector;
use crate::inst::{Inst, Length, Shape};
use crate::opcodes::*;
use weft_ir::{Binary, Compare, Op, Value};

impl Selector<'_> {
    /// Sets the flags so that the result holds if `condition` does.
    pub fn flags(&mut self, mut condition: Value) -> Condition {
        let mut inverted = false;
        while let Some(inner) = self.complement(condition) {
            (condition, inverted) = (inner, !inverted);
        }
        let is_test = matches!(self.func[condition].op, Op::Compare(_) | Op::Any);
        let holds = if is_test && self.is_local(condition) { self.test(condition) } else { self.nonzero(condition) };
        if inverted { holds.inverse() } else { holds }
    }

    pub fn flags_as_bool(&mut self, value: Value) -> Inst {
        let set = self.test(value).set().nullary(Shape::NARROW);
        MOVZX_BYTE.unary(Shape::NARROW, self.general(set))
    }

    /// Compares an integer or a `bool` with zero.
    fn nonzero(&mut self, value: Value) -> Condition {
        if let Some((x, y)) = self.inner_binary(value, Binary::Xor).or(self.inner_binary(value, Binary::Sub)) {
            self.subtract(x, y);
            return Condition::NOT_EQUAL;
        }
        let shape = Shape::scalar(self.func.ty(value));
        let inst = match self.inner_binary(value, Binary::And) {
            Some((x, y)) if let Some(bits) = self.immediate(y) => {
                TEST_IMMEDIATE.unary(shape, self.whole(x)).immediate(bits)
            }
            Some((x, y)) => self.commuted(TEST, shape, x, y),
            None => {
                let reg = self.reg(value);
                TEST.binary(shape, reg, reg)
            }
        };
        self.emit(inst);
        Condition::NOT_EQUAL
    }

    /// For a `Compare` or an `Any`.
    fn test(&mut self, value: Value) -> Condition {
        let inst = &self.func[value];
        let Op::Compare(op) = inst.op else { return self.any(inst.args[0]) };
        let (x, y) = (inst.args[0], inst.args[1]);
        let shape = Shape::scalar(self.func.ty(x));
        let [straight, swapped] = match op {
            Compare::Eq => [Condition::EQUAL; 2],
            Compare::Ne => [Condition::NOT_EQUAL; 2],
            Compare::SLt => [Condition::LESS, Condition::GREATER],
            Compare::SLe => [Condition::NOT_GREATER, Condition::NOT_LESS],
            Compare::ULt => [Condition::BELOW, Condition::ABOVE],
            Compare::ULe => [Condition::NOT_ABOVE, Condition::NOT_BELOW],
            // A NaN sets the flags as "below" does, so these test for "above".
            Compare::FLt | Compare::FLe => {
                let inst = self.ordered(VUCOMI, shape, y, x);
                self.emit(inst);
                return if op == Compare::FLt { Condition::ABOVE } else { Condition::NOT_BELOW };
            }
            Compare::FEq | Compare::FNe => return self.float_equality(op, x, y),
        };
        match (op, self.immediate(y)) {
            (Compare::Ne, Some(0)) => return self.nonzero(x),
            (Compare::Eq, Some(0)) => return self.nonzero(x).inverse(),
            (Compare::SLt, Some(0)) if let Some((x, y)) = self.inner_binary(x, Binary::Sub) => {
                self.subtract(x, y);
                return Condition::SIGN;
            }
            _ => {}
        }
        let (x, y, condition) = if self.prefers_memory(x, y) { (y, x, swapped) } else { (x, y, straight) };
        self.subtract(x, y);
        condition
    }

    /// Sets the flags as `x - y` does.
    fn subtract(&mut self, x: Value, y: Value) {
        let shape = Shape::scalar(self.func.ty(x));
        let inst = match self.immediate(y) {
            Some(0) if !self.is_in_memory(x) => TEST.binary(shape, self.reg(x), self.reg(x)),
            Some(immediate) => Alu::Cmp.with_immediate().unary(shape, self.whole(x)).immediate(immediate),
            None => self.ordered(Alu::Cmp.to_register(), shape, x, y),
        };
        self.emit(inst);
    }

    /// No one condition code tells equal from unordered, so this goes through a mask.
    fn float_equality(&mut self, op: Compare, x: Value, y: Value) -> Condition {
        let compare = self.compare(op, x, y, false);
        let mask = self.temporary(self.mask_class(), compare);
        let inst = if self.target.avx512 {
            KORTEST.binary(Shape::NARROW, mask, mask)
        } else {
            let bits = self.general(VMOV_TO_GENERAL.extract(Shape::NARROW, mask));
            TEST.binary(Shape::NARROW, bits, bits)
        };
        self.emit(inst);
        Condition::NOT_EQUAL
    }

    fn any(&mut self, mask: Value) -> Condition {
        let shape = self.shape(self.func.ty(mask));
        let (inst, condition) = if self.target.avx512 {
            // `kortest` sets the carry flag if every lane is set.
            let (mask, condition) = match self.complement(mask) {
                Some(inner) => (inner, Condition::NOT_BELOW),
                None => (mask, Condition::NOT_EQUAL),
            };
            let (x, y) = self.inner_binary(mask, Binary::Or).unwrap_or((mask, mask));
            (KORTEST.binary(shape.of(Length::Scalar), self.reg(x), self.reg(y)), condition)
        } else {
            // `vtest x, y` clears the zero flag if `x & y` has a lane, and the carry flag if `!x & y` has.
            match self.inner_binary(mask, Binary::And) {
                Some((x, y)) => match self.negation_first(x, y) {
                    Some((x, y)) => (VTEST.binary(shape, self.negation(x), self.whole(y)), Condition::NOT_BELOW),
                    None => (self.commuted(VTEST, shape, x, y), Condition::NOT_EQUAL),
                },
                None if self.is_negated(mask) => {
                    (VTEST.binary(shape, self.negation(mask), self.repeated(shape, u64::MAX)), Condition::NOT_BELOW)
                }
                None => (VTEST.binary(shape, self.reg(mask), self.reg(mask)), Condition::NOT_EQUAL),
            }
        };
        self.emit(inst);
        condition
    }
}
