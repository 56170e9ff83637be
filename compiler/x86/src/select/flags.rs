//! Scalar conditions, as the processor's flags.

use super::Selector;
use crate::inst::{Format, Inst, Length};
use crate::opcodes::*;
use weft_ir::{Binary, Compare, Op, Value};

impl Selector<'_> {
    /// Sets the flags, and returns the condition code that holds if `condition` does.
    pub fn flags(&mut self, mut condition: Value) -> Condition {
        let mut inverted = false;
        while let Some(inner) = self.complement(condition) {
            (condition, inverted) = (inner, !inverted);
        }
        let is_test = matches!(self.func[condition].op, Op::Compare(_) | Op::Any);
        let holds =
            if is_test && self.is_in_this_block(condition) { self.test(condition) } else { self.nonzero(condition) };
        if inverted { holds.inverse() } else { holds }
    }

    pub fn flags_as_bool(&mut self, value: Value) -> Inst {
        let set = self.test(value).set().nullary(Format::BITS32);
        MOVZX_BYTE.unary(Format::BITS32, self.general(set))
    }

    /// Compares an integer or a `bool` with zero.
    fn nonzero(&mut self, value: Value) -> Condition {
        if let Some((x, y)) = self.foldable_binary(value, Binary::Xor).or(self.foldable_binary(value, Binary::Sub)) {
            self.subtract(x, y);
            return Condition::NOT_EQUAL;
        }
        let format = Format::scalar(self.func.ty(value));
        let inst = match self.foldable_binary(value, Binary::And) {
            Some((x, y)) if let Some(bits) = self.immediate(y) => {
                TEST_IMMEDIATE.unary(format, self.reg_or_memory(x)).immediate(bits)
            }
            Some((x, y)) => self.commuted(TEST, format, x, y),
            None => {
                let reg = self.reg(value);
                TEST.binary(format, reg, reg)
            }
        };
        self.emit(inst);
        Condition::NOT_EQUAL
    }

    /// The same, for a `Compare` or an `Any`.
    fn test(&mut self, value: Value) -> Condition {
        let inst = &self.func[value];
        let Op::Compare(op) = inst.op else { return self.any(inst.args[0]) };
        let (x, y) = (inst.args[0], inst.args[1]);
        let format = Format::scalar(self.func.ty(x));
        let [straight, swapped] = match op {
            Compare::Eq => [Condition::EQUAL; 2],
            Compare::Ne => [Condition::NOT_EQUAL; 2],
            Compare::SLt => [Condition::LESS, Condition::GREATER],
            Compare::SLe => [Condition::NOT_GREATER, Condition::NOT_LESS],
            Compare::ULt => [Condition::BELOW, Condition::ABOVE],
            Compare::ULe => [Condition::NOT_ABOVE, Condition::NOT_BELOW],
            // A NaN sets the flags as "below" does, so these test for "above".
            Compare::FLt | Compare::FLe => {
                let inst = self.ordered(VUCOMI, format, y, x);
                self.emit(inst);
                return if op == Compare::FLt { Condition::ABOVE } else { Condition::NOT_BELOW };
            }
            Compare::FEq | Compare::FNe => return self.float_equality(op, x, y),
        };
        match (op, self.immediate(y)) {
            (Compare::Ne, Some(0)) => return self.nonzero(x),
            (Compare::Eq, Some(0)) => return self.nonzero(x).inverse(),
            (Compare::SLt, Some(0)) if let Some((x, y)) = self.foldable_binary(x, Binary::Sub) => {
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
        let format = Format::scalar(self.func.ty(x));
        let inst = match self.immediate(y) {
            Some(0) if !self.is_in_memory(x) => TEST.binary(format, self.reg(x), self.reg(x)),
            Some(immediate) => Alu::Cmp.with_immediate().unary(format, self.reg_or_memory(x)).immediate(immediate),
            None => self.ordered(Alu::Cmp.to_register(), format, x, y),
        };
        self.emit(inst);
    }

    /// No one condition code tells equal from unordered, so this goes through a mask.
    fn float_equality(&mut self, op: Compare, x: Value, y: Value) -> Condition {
        let compare = self.compare(op, x, y, false);
        let mask = self.temporary(self.mask_class(), compare);
        let inst = if self.target.avx512 {
            KORTEST.binary(Format::BITS32, mask, mask)
        } else {
            let bits = self.general(VMOV_TO_GENERAL.extract(Format::BITS32, mask));
            TEST.binary(Format::BITS32, bits, bits)
        };
        self.emit(inst);
        Condition::NOT_EQUAL
    }

    fn any(&mut self, mask: Value) -> Condition {
        let format = self.format(self.func.ty(mask));
        let (inst, condition) = if self.target.avx512 {
            // `kortest` sets the carry flag if every lane is set.
            let (mask, condition) = match self.complement(mask) {
                Some(inner) => (inner, Condition::NOT_BELOW),
                None => (mask, Condition::NOT_EQUAL),
            };
            let (x, y) = self.foldable_binary(mask, Binary::Or).unwrap_or((mask, mask));
            let test = self.narrow_size(mask).map_or(KORTEST, |size| narrow::KORTEST[size]);
            (test.binary(format.with_length(Length::Scalar), self.reg(x), self.reg(y)), condition)
        } else {
            let test = self.narrow_size(mask).map_or(VTEST, |_| narrow::VPTEST);
            // `vtest x, y` clears the zero flag if `x & y` has a lane, and the carry flag if `!x & y` has.
            match self.foldable_binary(mask, Binary::And) {
                Some((x, y)) => match self.negation_first(x, y) {
                    Some((x, y)) => {
                        (test.binary(format, self.negation(x), self.reg_or_memory(y)), Condition::NOT_BELOW)
                    }
                    None => (self.commuted(test, format, x, y), Condition::NOT_EQUAL),
                },
                None if self.is_negated(mask) => (
                    test.binary(format, self.negation(mask), self.splat_constant(format, u64::MAX)),
                    Condition::NOT_BELOW,
                ),
                None => (test.binary(format, self.reg(mask), self.reg(mask)), Condition::NOT_EQUAL),
            }
        };
        self.emit(inst);
        condition
    }
}
