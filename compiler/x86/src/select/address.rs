//! Folds additions and shifts into x86's addresses, which have the form `base + (index << shift) + offset`.
//!
//! Arithmetic that stands outside the current loop is not folded. Its result takes one register, where its operands
//! would take two for the whole loop.

use super::Selector;
use crate::inst::{Base, Mem};
use weft_ir::{Binary, Op, Value};

impl Selector<'_> {
    fn addends(&self, value: Value) -> Option<(Value, Value)> {
        let inst = &self.func[value];
        matches!(inst.op, Op::PtrAdd | Op::Binary(Binary::Add)).then(|| (inst.args[0], inst.args[1]))
    }

    /// Takes the constants that were added to `value`, shifts them left and adds them to `offset`. Returns what is
    /// left. It stops at the argument of an edge, such as `i + 1` in a loop: using `i` instead would keep both alive.
    pub fn fold_offset(&self, mut value: Value, shift: u8, offset: &mut i32) -> Value {
        // Without a limit, the uses along a chain of additions would take quadratic time.
        for _ in 0..4 {
            let Some((base, step)) = self.addends(value).filter(|_| !self.info[value].is_edge_argument) else { break };
            let Some(sum) = self.immediate(step).and_then(|step| offset.checked_add(step.checked_mul(1 << shift)?))
            else {
                break;
            };
            (value, *offset) = (base, sum);
        }
        value
    }

    /// `value` as an index and a shift of at most 3, which an address can apply.
    fn scaled(&self, value: Value) -> (Value, u8) {
        let inst = &self.func[value];
        if inst.op == Op::Binary(Binary::Shl)
            && let Some(shift @ 1..=3) = self.func.as_const(inst.args[1])
            && self.is_in_this_loop(value)
        {
            return (inst.args[0], shift as u8);
        }
        (value, 0)
    }

    /// The address `x + y + offset`.
    pub fn sum(&mut self, x: Value, y: Value, mut offset: i32) -> Mem {
        if let Some(offset) = self.immediate(y).and_then(|step| offset.checked_add(step)) {
            return Mem::new(Base::Reg(self.reg(x)), offset);
        }
        let (x, y) = (self.fold_offset(x, 0, &mut offset), self.fold_offset(y, 0, &mut offset));
        let (base, (index, shift)) = if self.scaled(x).1 > 0 { (y, self.scaled(x)) } else { (x, self.scaled(y)) };
        let index = self.fold_offset(index, shift, &mut offset);
        Mem { index: Some(self.reg(index)), shift, ..Mem::new(Base::Reg(self.reg(base)), offset) }
    }

    pub fn address(&mut self, address: Value) -> Mem {
        let mut offset = 0;
        let base = self.fold_offset(address, 0, &mut offset);
        match self.addends(base) {
            Some((x, y)) if self.is_in_this_loop(base) && !self.info[base].is_edge_argument => self.sum(x, y, offset),
            _ => Mem::new(Base::Reg(self.reg(base)), offset),
        }
    }
}
