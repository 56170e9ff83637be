//! Gathers and scatters. Where 32-bit lanes have 64-bit indices, each half of the vector takes an instruction.

use super::Selector;
use crate::inst::{Base, Constraint, Format, Inst, Mem, Reg};
use crate::opcodes::*;
use weft_ir::{Type, Value};

impl Selector<'_> {
    /// A gather or scatter, without its data. With two registers of indices, there is a second for the upper lanes.
    fn indexed(
        &mut self,
        opcodes: [Opcode; 2],
        format: Format,
        scale: u8,
        [base, mask]: [Value; 2],
        indices: &[Value],
    ) -> (Inst, Option<Inst>) {
        let mut offset = 0;
        let base = self.fold_offset(base, 0, &mut offset);
        let (base, mask) = (Base::Reg(self.reg(base)), self.reg(mask));
        let opcode = opcodes[usize::from(self.func.ty(indices[0]).lane_bits() == 64)];
        let part = |this: &mut Self, indices: Value, mask: Reg| {
            let place =
                Mem { index: Some(this.reg(indices)), shift: scale.trailing_zeros() as u8, ..Mem::new(base, offset) };
            let scratch = Some(this.fresh(mask.class()));
            Inst { scratch, ..opcode.unary(format, place).masked(mask).constraint(Constraint::GatherOrScatter) }
        };
        let low = part(self, indices[0], mask);
        let high = indices.get(1).map(|&indices| {
            let upper = self.upper_mask(mask);
            let upper = self.temporary(mask.class(), upper);
            part(self, indices, upper)
        });
        (low, high)
    }

    pub fn gather(&mut self, ty: Type, scale: u8, base: Value, mask: Value, indices: &[Value]) -> Inst {
        let (low, high) = self.indexed([VGATHER_BY_I32, VGATHER_BY_I64], self.format(ty), scale, [base, mask], indices);
        high.map_or(low, |high| {
            let (low, high) = (self.vector(low), self.vector(high));
            self.join(low, high)
        })
    }

    pub fn scatter(&mut self, value: Value, scale: u8, base: Value, mask: Value, indices: &[Value]) -> Inst {
        let (format, data) = (self.format(self.func.ty(value)), self.reg(value));
        let (low, high) = self.indexed([VSCATTER_BY_I32, VSCATTER_BY_I64], format, scale, [base, mask], indices);
        let low = Inst { first: Some(data), ..low };
        high.map_or(low, |high| {
            self.emit(low);
            Inst { first: Some(self.vector(self.upper_half(data))), ..high }
        })
    }
}
