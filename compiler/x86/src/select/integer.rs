//! Arithmetic in general registers.

use super::Selector;
use super::constants::small_integer;
use crate::inst::{Base, Commutes, Constraint, Format, Inst, Mem, Operand, Reg};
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

fn move_if(condition: Condition, format: Format, moved: Operand, kept: Reg) -> Inst {
    condition.cmov().unary(format, moved).tied(kept).commuting(Commutes::InvertingCondition)
}

impl Selector<'_> {
    pub fn integer(&mut self, value: Value) -> Option<Inst> {
        let inst = &self.func[value];
        let format = Format::scalar(inst.ty);
        match (inst.op, &inst.args[..]) {
            (Op::Unary(Unary::Clz), &[x]) => Some(LZCNT.unary(format, self.reg_or_memory(x))),
            (Op::Unary(Unary::Ctz), &[x]) => Some(TZCNT.unary(format, self.reg_or_memory(x))),
            (Op::Unary(Unary::Popcount), &[x]) => Some(POPCNT.unary(format, self.reg_or_memory(x))),
            (Op::PtrAdd, &[x, y]) => self.integer_binary(Binary::Add, format, x, y),
            (Op::Binary(op), &[x, y]) => self.integer_binary(op, format, x, y),
            (Op::Select, &[condition, x, y]) => {
                let swap = self.func[x].op.is_constant();
                let (kept, moved) =
                    if swap { (self.reg(x), self.reg_or_memory(y)) } else { (self.reg(y), self.reg_or_memory(x)) };
                let condition = self.flags(condition);
                Some(move_if(if swap { condition.inverse() } else { condition }, format, moved, kept))
            }
            _ => None,
        }
    }

    fn integer_binary(&mut self, op: Binary, format: Format, x: Value, y: Value) -> Option<Inst> {
        use Binary::*;
        let commutes = if op.is_commutative() { Commutes::Freely } else { Commutes::No };
        let (x, y) = if op.is_commutative() && self.prefers_memory(x, y) { (y, x) } else { (x, y) };
        let (immediate, bits) = (self.immediate(y), format.lane_bytes() as i32 * 8);
        Some(match (op, immediate) {
            (Add, Some(mut offset)) if let Some((x, y)) = self.foldable_binary(x, Add) => {
                let x = self.fold_offset(x, 0, &mut offset);
                LEA.unary(format, self.sum(x, y, offset))
            }
            (Add, _) if self.foldable_load(y).is_none() => LEA.unary(format, self.sum(x, y, 0)),
            (Sub, _) if self.immediate(x) == Some(0) => NEG.nullary(format).tied(self.reg(y)),
            (And, Some(0xFF)) => MOVZX_BYTE.unary(Format::BITS32, self.reg_or_memory(x)),
            (And, Some(0xFFFF)) => MOVZX_SHORT.unary(Format::BITS32, self.reg_or_memory(x)),
            (And, None) if self.func.as_const(y) == Some(u32::MAX.into()) => {
                MOV.unary(Format::BITS32, self.reg_or_memory(x))
            }
            (And, None) if let Some(y) = self.complement(y) => self.ordered(ANDN, format, y, x),
            (And, None) if let Some(x) = self.complement(x) => self.ordered(ANDN, format, x, y),
            (Mul, Some(factor @ (3 | 5 | 9))) => {
                let (x, shift) = (self.reg(x), (factor - 1).trailing_zeros() as u8);
                LEA.unary(format, Mem { index: Some(x), shift, ..Mem::new(Base::Reg(x), 0) })
            }
            (Mul, Some(factor)) => IMUL_IMMEDIATE.unary(format, self.reg_or_memory(x)).immediate(factor),
            (Mul, None) => IMUL.unary(format, self.reg_or_memory(y)).tied(self.reg(x)).commuting(commutes),
            (SMulHi, _) => {
                IMUL_DOUBLE.unary(format, self.reg_or_memory(y)).tied(self.reg(x)).constraint(Constraint::ResultInRdx)
            }
            (UMulHi, _) => {
                MUL_DOUBLE.unary(format, self.reg_or_memory(y)).tied(self.reg(x)).constraint(Constraint::ResultInRdx)
            }
            (SDiv | SRem | UDiv | URem, _) => self.divide(op, format, x, y),
            (Shl, Some(count)) => SHL.nullary(format).tied(self.reg(x)).immediate(count & (bits - 1)),
            (LShr, Some(count)) => SHR.nullary(format).tied(self.reg(x)).immediate(count & (bits - 1)),
            (AShr, Some(count)) => SAR.nullary(format).tied(self.reg(x)).immediate(count & (bits - 1)),
            (Rotl, Some(count)) => {
                RORX.unary(format, self.reg_or_memory(x)).immediate(count.wrapping_neg() & (bits - 1))
            }
            (Shl, None) => self.ordered(SHLX, format, y, x),
            (LShr, None) => self.ordered(SHRX, format, y, x),
            (AShr, None) => self.ordered(SARX, format, y, x),
            (Rotl, None) => ROL_CL.extract(format, self.reg(y)).tied(self.reg(x)).constraint(Constraint::CountInRcx),
            (SMin, _) => self.replace_if(Condition::GREATER, format, x, y),
            (SMax, _) => self.replace_if(Condition::LESS, format, x, y),
            (UMin, _) => self.replace_if(Condition::ABOVE, format, x, y),
            (UMax, _) => self.replace_if(Condition::BELOW, format, x, y),
            (_, Some(immediate)) => alu(op)?.with_immediate().nullary(format).tied(self.reg(x)).immediate(immediate),
            (_, None) => {
                alu(op)?.to_register().unary(format, self.reg_or_memory(y)).tied(self.reg(x)).commuting(commutes)
            }
        })
    }

    /// `y` if `x` and `y` meet the condition, and otherwise `x`.
    fn replace_if(&mut self, condition: Condition, format: Format, x: Value, y: Value) -> Inst {
        let (x, y) = (self.reg(x), self.reg(y));
        self.emit(Alu::Cmp.to_register().binary(format, x, y));
        move_if(condition, format, y.into(), x)
    }

    /// The legalizer has replaced any divisor that would trap.
    fn divide(&mut self, op: Binary, format: Format, x: Value, y: Value) -> Inst {
        let low = self.reg(x);
        let (opcode, high) = match op {
            Binary::SDiv | Binary::SRem => {
                (IDIV, SAR.nullary(format).tied(low).immediate(format.lane_bytes() as i32 * 8 - 1))
            }
            _ => (DIV, small_integer(0)),
        };
        let constraint =
            if matches!(op, Binary::SDiv | Binary::UDiv) { Constraint::ResultInRax } else { Constraint::ResultInRdx };
        opcode.binary(format, self.general(high), self.reg_or_memory(y)).tied(low).constraint(constraint)
    }
}
