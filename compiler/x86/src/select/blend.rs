//! Selects between two floats or vectors: by a blend, or with AVX-512 by masking the instruction that computes one.

use super::Selector;
use crate::inst::{Class, Format, Inst, Length, Operand, Reg};
use crate::opcodes::*;
use weft_ir::{Binary, Op, Type, Value};

impl Selector<'_> {
    /// A `Select` of floats or vectors.
    pub fn blend(&mut self, condition: Value, x: Value, y: Value) -> Option<Inst> {
        let ty = self.func.ty(x);
        let (format, is_zero) = (self.format(ty), |this: &Self, value| this.func.as_const(value) == Some(0));
        if self.func.ty(condition) == Type::BOOL {
            let (mask, length) =
                (self.scalar_mask(condition, ty), if ty.is_vector() { format.length } else { Length::Xmm });
            let (x, y) = (self.reg(x), self.reg(y));
            return Some(self.blend_by(mask, format.with_length(length), x.into(), y));
        }
        if let Some(inst) = self.insert_loaded_part(condition, x, y) {
            return Some(inst);
        }
        if let (Op::Lanes(pattern), false) = (self.func[condition].op, self.target.avx512) {
            let words = ty.lane_bytes() / 4;
            let bits = self.func[pattern]
                .iter()
                .rev()
                .fold(0, |bits, &set| (bits << words) | (set as u32 * ((1 << words) - 1)));
            let (x, y) = (self.reg(x), self.reg(y));
            return Some(self.blend_lanes(bits, y, x));
        }
        if !self.target.avx512
            && let Some((count, one)) = self.foldable_binary(x, Binary::Add)
            && (count, self.func.as_const(one)) == (y, Some(1))
        {
            return Some(self.count_set_lanes(y, condition));
        }
        let swap = self.is_negated(condition) && !self.is_maskable(x, y);
        let (mask, x, y) = if swap { (self.negation(condition), y, x) } else { (self.reg(condition), x, y) };
        Some(if self.is_maskable(x, y) {
            let inst = self.lanewise(self.without_bitcasts(x), Some(y))?;
            match inst.tied {
                Some(_) => inst.masked(mask),
                None if is_zero(self, y) => inst.zero_masked(mask),
                None => inst.tied(self.reg(y)).masked(mask),
            }
        } else if self.target.avx512 && is_zero(self, y) {
            VLOAD.unary(format, self.reg_or_memory(x)).zero_masked(mask)
        } else if !self.target.avx512 && is_zero(self, y) && self.func.as_const(x) == Some(ty.ones()) {
            VLOAD.unary(format, mask)
        } else if !self.target.avx512 && is_zero(self, y) {
            VPAND.binary(format, mask, self.reg_or_memory(x))
        } else if !self.target.avx512 && is_zero(self, x) {
            VPANDN.binary(format, mask, self.reg_or_memory(y))
        } else {
            let (x, y) = (self.reg_memory_or_broadcast(x), self.reg(y));
            self.blend_by(mask, format, x, y)
        })
    }

    /// `sum + (condition ? term : 0)` of vectors, in either order, where that is one instruction.
    pub fn conditional_sum(&mut self, x: Value, y: Value) -> Option<Inst> {
        let func = self.func;
        let parts = |(sum, choice): (Value, Value)| {
            let (Op::Select, &[condition, term, other]) = (func[choice].op, &func[choice].args[..]) else {
                return None;
            };
            let is_plain =
                self.is_foldable(choice) && func.ty(condition).is_vector() && func.as_const(other) == Some(0);
            is_plain.then_some((sum, condition, term))
        };
        let (sum, condition, term) = [(x, y), (y, x)].into_iter().find_map(parts)?;
        let format = self.format(func.ty(sum));
        if !self.target.avx512 {
            return (func.as_const(term) == Some(1)).then(|| self.count_set_lanes(sum, condition));
        }
        let (sum, term) = (self.reg(sum), self.reg(term));
        Some(VPADD.binary(format, sum, term).tied(sum).masked(self.reg(condition)))
    }

    /// With AVX2 a set lane is -1, so subtracting the mask adds one where it holds.
    fn count_set_lanes(&mut self, counts: Value, mask: Value) -> Inst {
        VPSUB.binary(self.format(self.func.ty(counts)), self.reg(counts), self.reg(mask))
    }

    pub fn blend_by(&self, mask: Reg, format: Format, if_set: Operand, if_clear: Reg) -> Inst {
        (if mask.class() == Class::Mask { VPBLENDM } else { VBLENDV }).binary(format, if_clear, if_set).masked(mask)
    }

    /// A scalar condition as a mask for values of type `ty`.
    fn scalar_mask(&mut self, condition: Value, ty: Type) -> Reg {
        let inst = &self.func[condition];
        let mask = match inst.op {
            Op::Compare(op)
                if !ty.is_vector() && self.func.ty(inst.args[0]) == ty && self.is_in_this_block(condition) =>
            {
                self.compare(op, inst.args[0], inst.args[1], false)
            }
            _ if self.target.avx512 && !ty.is_vector() => KMOV_FROM_GENERAL.unary(Format::BITS32, self.reg(condition)),
            _ => self.splat_condition(condition),
        };
        self.temporary(self.mask_class(), mask)
    }
}
