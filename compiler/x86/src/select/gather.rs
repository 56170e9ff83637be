//! Gathers and scatters. Where 32-bit lanes have 64-bit indices, each half of the vector takes an instruction.
//!
//! Where the instruction is slow or missing, an access of all lanes becomes one for each, which may be of bytes or shorts too.

use super::Selector;
use super::constants::zero;
use crate::Wide;
use crate::inst::{Base, Constraint, Format, Inst, Mem, Reg};
use crate::opcodes::*;
use smallvec::SmallVec;
use weft_ir::{Function, Type, Value, Width};

/// The bytes of a register that one lane can be inserted into or extracted from.
const PART_BYTES: u32 = 16;

/// Whether a gather under this mask becomes a load for each lane.
pub fn gathers_by_lanes(target: Wide, func: &Function, mask: Value) -> bool {
    target.slow_gathers && func.as_const(mask) == Some(1)
}

/// The same for a scatter. AVX-512 has an instruction for whole words.
pub fn scatters_by_lanes(target: Wide, func: &Function, mask: Value, width: Width) -> bool {
    (!target.avx512 || width != Width::Full) && func.as_const(mask) == Some(1)
}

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

    fn lane_addresses<'v>(&mut self, scale: u8, base: Value, indices: &'v [Value]) -> LaneAddresses<'v> {
        let mut offset = 0;
        let base = self.fold_offset(base, 0, &mut offset);
        LaneAddresses {
            place: Mem { shift: scale.trailing_zeros() as u8, ..Mem::new(Base::Reg(self.reg(base)), offset) },
            indices,
            constants: constant_offsets(self.func, indices, scale, offset).map(IntoIterator::into_iter),
            parts_taken: 0,
            extracted: SmallVec::new(),
        }
    }

    fn part_of(&mut self, vector: Value, number: u32) -> Reg {
        let (format, whole) = (Format::BITS32.with_length(self.length()), self.reg(vector));
        if number == 0 { whole } else { self.vector(VEXTRACT128.extract(format, whole).immediate(number as i32)) }
    }

    /// A gather of all lanes. Each part of the result is filled by loads, and then joins the earlier ones.
    pub fn gather_by_lanes(&mut self, ty: Type, width: Width, scale: u8, base: Value, indices: &[Value]) -> Inst {
        let mut addresses = self.lane_addresses(scale, base, indices);
        let (scalar, whole) = (Format::scalar(ty), Format::BITS32.with_length(self.length()));
        let mut load_part = |this: &mut Self| {
            let (mut part, filled) = match width {
                Width::Full => (VMOV_FROM_GENERAL.unary(scalar, addresses.next(this)), 1),
                _ => (zero(), 0),
            };
            for lane in filled..PART_BYTES / ty.lane_bytes() {
                let insert = [VPINSR, VPINSRB, VPINSRW][width as usize];
                part = insert.binary(scalar, this.vector(part), addresses.next(this)).immediate(place_of(lane, width));
            }
            part
        };
        let first = load_part(self);
        (1..ty.bytes() / PART_BYTES).fold(first, |earlier, number| {
            let (earlier, part) = (self.vector(earlier), load_part(self));
            VINSERT128.binary(whole, earlier, self.vector(part)).immediate(number as i32)
        })
    }

    /// A scatter of all lanes, from the first to the last.
    pub fn scatter_by_lanes(
        &mut self,
        value: Value,
        width: Width,
        scale: u8,
        base: Value,
        indices: &[Value],
    ) -> Option<Inst> {
        let mut addresses = self.lane_addresses(scale, base, indices);
        let (ty, mut last) = (self.func.ty(value), None);
        for number in 0..ty.bytes() / PART_BYTES {
            let part = self.part_of(value, number);
            for lane in 0..PART_BYTES / ty.lane_bytes() {
                last.take().into_iter().for_each(|store| self.emit(store));
                let (format, address) = (Format::scalar(ty), addresses.next(self));
                last = Some(match (width, lane) {
                    (Width::Full, 0) => VSTORE.binary(format, part, address),
                    _ => [VPEXTR, VPEXTRB, VPEXTRW][width as usize]
                        .binary(format, part, address)
                        .immediate(place_of(lane, width)),
                });
            }
        }
        last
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

/// Each lane's displacement, if the indices are constants, as they are down a column of a known width.
fn constant_offsets(func: &Function, indices: &[Value], scale: u8, offset: i32) -> Option<SmallVec<[i32; 16]>> {
    let lanes = indices.iter().flat_map(|&value| (0..func.ty(value).lanes.into()).map(move |lane| (value, lane)));
    let displacement = |(value, lane)| {
        let index = i32::try_from(func.ty(value).signed(func.const_lane(value, lane)?)).ok()?;
        index.checked_mul(scale.into())?.checked_add(offset)
    };
    lanes.map(displacement).collect()
}

/// Which element of its part a lane starts at, counting in elements of this width.
fn place_of(lane: u32, width: Width) -> i32 {
    lane as i32 * [1, 4, 2][width as usize]
}

/// Hands out the address of one lane after another. The indices leave their vector a part at a time, and so hold few registers.
struct LaneAddresses<'v> {
    /// Without its index.
    place: Mem,
    indices: &'v [Value],
    constants: Option<smallvec::IntoIter<[i32; 16]>>,
    parts_taken: u32,
    /// The next one is last.
    extracted: SmallVec<[Reg; 4]>,
}

impl LaneAddresses<'_> {
    fn next(&mut self, selector: &mut Selector) -> Mem {
        if let Some(offset) = self.constants.as_mut().and_then(Iterator::next) {
            return Mem { offset, shift: 0, ..self.place };
        }
        if self.extracted.is_empty() {
            self.extract_part(selector);
        }
        Mem { index: self.extracted.pop(), ..self.place }
    }

    fn extract_part(&mut self, s: &mut Selector) {
        let ty = s.func.ty(self.indices[0]);
        let parts = ty.bytes() / PART_BYTES;
        let part = s.part_of(self.indices[(self.parts_taken / parts) as usize], self.parts_taken % parts);
        self.parts_taken += 1;
        // Leaving the vector unit is the slow step, so 32-bit indices do that in pairs.
        for extract in
            [VMOV_TO_GENERAL.extract(Format::BITS64, part), VPEXTR.extract(Format::BITS64, part).immediate(1)]
        {
            let bits = s.general(extract);
            if ty.lane_bits() == 64 {
                self.extracted.push(bits);
            } else {
                self.extracted.push(s.general(MOVSXD.unary(Format::BITS64, bits)));
                self.extracted.push(s.general(SAR.nullary(Format::BITS64).tied(bits).immediate(32)));
            }
        }
        self.extracted.reverse();
    }
}
