//! Arithmetic in general registers.

use super::Selector;
use super::constants::small_integer;
use crate::inst::{Base, Commutes, Inst, Mem, Operand, Reg, Shape, Special};
use crate::opcodes::*;
use weft_ir::{Binary, Op, Unary, Value};

pub fn alu(op: Binary) -> Option<Alu> {
    Some(match op {
        Binary::Add => Alu::Add,
        Binary::Sub => Alu::Sub,
        Binary::And => Alu::And,
        Binary::Or => Alu::Or,
        Binary::Xor => Alu::Xor,
        _ => return None,
    })
}

fn move_if(condition: Condition, shape: Shape, moved: Operand, kept: Reg) -> Inst {
    condition.cmov().unary(shape, moved).tied(kept).commuting(Commutes::InvertingCondition)
}

impl Selector<'_> {
    pub fn integer(&mut self, value: Value) -> Option<Inst> {
        let inst = &self.func[value];
        let shape = Shape::scalar(inst.ty);
        match (inst.op, &inst.args[..]) {
            (Op::Unary(Unary::Clz), &[x]) => Some(LZCNT.unary(shape, self.whole(x))),
            (Op::Unary(Unary::Ctz), &[x]) => Some(TZCNT.unary(shape, self.whole(x))),
            (Op::Unary(Unary::Popcount), &[x]) => Some(POPCNT.unary(shape, self.whole(x))),
            (Op::PtrAdd, &[x, y]) => self.integer_binary(Binary::Add, shape, x, y),
            (Op::Binary(op), &[x, y]) => self.integer_binary(op, shape, x, y),
            (Op::Select, &[condition, x, y]) => {
                let swap = self.func[x].op.is_constant();
                let (kept, moved) = if swap { (self.reg(x), self.whole(y)) } else { (self.reg(y), self.whole(x)) };
                let condition = self.flags(condition);
                Some(move_if(if swap { condition.inverse() } else { condition }, shape, moved, kept))
            }
            _ => None,
        }
    }

    fn integer_binary(&mut self, op: Binary, shape: Shape, x: Value, y: Value) -> Option<Inst> {
        use Binary::*;
        let commutes = if op.is_commutative() { Commutes::Freely } else { Commutes::No };
        let (x, y) = if op.is_commutative() && self.prefers_memory(x, y) { (y, x) } else { (x, y) };
        let (immediate, bits) = (self.immediate(y), shape.lane_bytes() as i32 * 8);
        Some(match (op, immediate) {
            (Add, Some(mut offset)) if let Some((x, y)) = self.inner_binary(x, Add) => {
                let x = self.displace(x, 0, &mut offset);
                LEA.unary(shape, self.sum(x, y, offset))
            }
            (Add, _) if self.inner_load(y).is_none() => LEA.unary(shape, self.sum(x, y, 0)),
            (Sub, _) if self.immediate(x) == Some(0) => NEG.nullary(shape).tied(self.reg(y)),
            (And, Some(0xFF)) => MOVZX_BYTE.unary(Shape::NARROW, self.whole(x)),
            (And, Some(0xFFFF)) => MOVZX_SHORT.unary(Shape::NARROW, self.whole(x)),
            (And, None) if self.func.as_const(y) == Some(u32::MAX.into()) => MOV.unary(Shape::NARROW, self.whole(x)),
            (And, None) if let Some(y) = self.complement(y) => self.ordered(ANDN, shape, y, x),
            (And, None) if let Some(x) = self.complement(x) => self.ordered(ANDN, shape, x, y),
            (Mul, Some(factor @ (3 | 5 | 9))) => {
                let (x, shift) = (self.reg(x), (factor - 1).trailing_zeros() as u8);
                LEA.unary(shape, Mem { index: Some(x), shift, ..Mem::new(Base::Reg(x), 0) })
            }
            (Mul, Some(factor)) => IMUL_IMMEDIATE.unary(shape, self.whole(x)).immediate(factor),
            (Mul, None) => IMUL.unary(shape, self.whole(y)).tied(self.reg(x)).commuting(commutes),
            (SMulHi, _) => IMUL_DOUBLE.unary(shape, self.whole(y)).tied(self.reg(x)).special(Special::YieldsRdx),
            (UMulHi, _) => MUL_DOUBLE.unary(shape, self.whole(y)).tied(self.reg(x)).special(Special::YieldsRdx),
            (SDiv | SRem | UDiv | URem, _) => self.divide(op, shape, x, y),
            (Shl, Some(count)) => SHL.nullary(shape).tied(self.reg(x)).immediate(count & (bits - 1)),
            (LShr, Some(count)) => SHR.nullary(shape).tied(self.reg(x)).immediate(count & (bits - 1)),
            (AShr, Some(count)) => SAR.nullary(shape).tied(self.reg(x)).immediate(count & (bits - 1)),
            (Rotl, Some(count)) => RORX.unary(shape, self.whole(x)).immediate(count.wrapping_neg() & (bits - 1)),
            (Shl, None) => self.ordered(SHLX, shape, y, x),
            (LShr, None) => self.ordered(SHRX, shape, y, x),
            (AShr, None) => self.ordered(SARX, shape, y, x),
            (Rotl, None) => ROL_CL.extract(shape, self.reg(y)).tied(self.reg(x)).special(Special::Count),
            (SMin, _) => self.replace_if(Condition::GREATER, shape, x, y),
            (SMax, _) => self.replace_if(Condition::LESS, shape, x, y),
            (UMin, _) => self.replace_if(Condition::ABOVE, shape, x, y),
            (UMax, _) => self.replace_if(Condition::BELOW, shape, x, y),
            (_, Some(immediate)) => alu(op)?.with_immediate().nullary(shape).tied(self.reg(x)).immediate(immediate),
            (_, None) => alu(op)?.to_register().unary(shape, self.whole(y)).tied(self.reg(x)).commuting(commutes),
        })
    }

    /// `y` if `x` and `y` meet the condition, and otherwise `x`.
    fn replace_if(&mut self, condition: Condition, shape: Shape, x: Value, y: Value) -> Inst {
        let (x, y) = (self.reg(x), self.reg(y));
        self.emit(Alu::Cmp.to_register().binary(shape, x, y));
        move_if(condition, shape, y.into(), x)
    }

    /// The legalizer has replaced any divisor that would trap.
    fn divide(&mut self, op: Binary, shape: Shape, x: Value, y: Value) -> Inst {
        let low = self.reg(x);
        let (opcode, high) = match op {
            Binary::SDiv | Binary::SRem => {
                (IDIV, SAR.nullary(shape).tied(low).immediate(shape.lane_bytes() as i32 * 8 - 1))
            }
            _ => (DIV, small_integer(0)),
        };
        let special = if matches!(op, Binary::SDiv | Binary::UDiv) { Special::YieldsRax } else { Special::YieldsRdx };
        opcode.binary(shape, self.general(high), self.whole(y)).tied(low).special(special)
    }
}
