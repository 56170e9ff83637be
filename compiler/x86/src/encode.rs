//! Writes the bytes of an instruction whose registers are physical.
//!
//! An x86 instruction is a prefix, an opcode byte, a ModRM byte that names up to two operands, perhaps the rest of an
//! address, and perhaps an immediate. The prefix is legacy (REX), VEX or EVEX. It holds the high bits of the registers'
//! numbers, and in VEX and EVEX a third operand and the vector's length:
//!
//! ```text
//! vaddps ymm1, ymm2, [rax+8]     C5 EC             58       48                      08
//!                                VEX, vvvv = ymm2  opcode   reg = ymm1, rm = rax    offset
//! ```
//!
//! Fields have the names that Intel's manual gives them, in chapter 2 of volume 2.
//!
//! `iced-x86` has an encoder, but builds its tables on first use, which takes 0.4 ms of a small kernel's millisecond.
//! Its decoder checks this one in tests.

use crate::inst::{Base, Class, Inst, Length, Mem, Operand, Reg};
use crate::opcodes::{Encoding, Immediate, LEA, MemorySize, Prefix, W};

/// Encoded instructions, whose place is not known yet.
#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// The positions of the 32-bit displacements that lead into the constant pool. Each counts from the end of its
    /// instruction, and is complete once its own final position has been subtracted.
    pub relative: Vec<u32>,
}

/// An instruction's operands, sorted into the fields of its encoding.
struct Fields {
    reg: u8,
    vvvv: u8,
    rm: Operand,
    /// The mask register.
    aaa: u8,
    immediate: Option<i32>,
}

fn number(reg: Option<Reg>) -> u8 {
    reg.map_or(0, |reg| reg.number() as u8)
}

fn bit(number: u8, position: u8) -> u8 {
    number >> position & 1
}

impl Fields {
    fn of(inst: &Inst) -> Self {
        let (result, first) = (number(inst.result), number(inst.first));
        let in_place = inst.result.map_or(inst.second, Operand::Reg);
        let (reg, vvvv, rm) = match inst.opcode.digit {
            Some(digit) if inst.opcode.encoding == Encoding::Legacy => (digit, 0, in_place),
            Some(digit) => (digit, result, inst.second),
            None if inst.opcode.writes_rm || inst.result.is_none() => (first, 0, in_place),
            None => (result, first, inst.second),
        };
        let rm = match rm {
            Operand::Mem(sum) if inst.opcode == LEA => without_displacement(sum).into(),
            _ => rm,
        };
        let mut fields = Self { reg, vvvv, rm, aaa: 0, immediate: inst.immediate };
        match inst.mask {
            Some(mask) if mask.class() == Class::Mask => fields.aaa = number(inst.mask),
            Some(mask) if inst.opcode.immediate == Immediate::Mask => {
                fields.immediate = Some(mask.number() as i32 * 16)
            }
            Some(_) => fields.vvvv = number(inst.mask),
            None => {}
        }
        fields
    }

    /// The numbers of the base, or the register, and of the index.
    fn base_and_index(&self) -> (u8, u8) {
        match self.rm {
            Operand::None => (0, 0),
            Operand::Reg(reg) => (number(Some(reg)), 0),
            Operand::Mem(Mem { base: Base::Reg(base), index, .. }) => (number(Some(base)), number(index)),
            Operand::Mem(Mem { index, .. }) => (0, number(index)),
        }
    }
}

/// `rbp` and `r13` as a base need a displacement, and a `lea` of three parts takes longer. As an index they need none.
fn without_displacement(sum: Mem) -> Mem {
    match sum {
        Mem { base: Base::Reg(base), index: Some(index), shift: 0, offset: 0, .. } if base.number() & 7 == 5 => {
            Mem { base: Base::Reg(index), index: Some(base), ..sum }
        }
        _ => sum,
    }
}

/// EVEX multiplies a one-byte displacement by the size of the access, which this gives.
fn displacement_unit(inst: &Inst, broadcast: bool) -> i32 {
    let (format, full) = (inst.format, inst.format.length.bytes());
    (match inst.opcode.memory_size {
        MemorySize::Bytes(bytes) => bytes.into(),
        _ if broadcast || format.length == Length::Scalar => format.lane_bytes(),
        MemorySize::Lane => format.lane_bytes(),
        MemorySize::Widening if !format.is_64_bit => full / 2,
        MemorySize::Half => full / 2,
        MemorySize::Quarter => full / 4,
        MemorySize::Full | MemorySize::Exact | MemorySize::Widening | MemorySize::None => full,
    }) as i32
}

impl Buffer {
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn encode(&mut self, inst: &Inst) {
        let (opcode, format, fields) = (&inst.opcode, inst.format, Fields::of(inst));
        let (Fields { reg, vvvv, aaa, .. }, (base, index)) = (&fields, fields.base_and_index());
        let (reg, vvvv, aaa) = (*reg, *vvvv, *aaa);
        // Which of the opcode's family: `ps`, `pd`, `ss` or `sd`.
        let member = u8::from(format.is_64_bit) + 2 * u8::from(format.length == Length::Scalar);
        let broadcast = matches!(fields.rm, Operand::Mem(Mem { broadcast: true, .. }));
        let needs_evex = format.length == Length::Zmm || broadcast || aaa != 0 || reg | vvvv | base | index >= 16;
        let evex = opcode.encoding == Encoding::Evex || (opcode.encoding == Encoding::Either && needs_evex);
        let pp = match opcode.prefix {
            Prefix::Packed => member & 1,
            Prefix::Float => member,
            fixed => fixed as u8,
        };
        let w = u8::from(match opcode.w {
            W::Never => false,
            W::Always => true,
            W::If64Bit => format.is_64_bit,
            W::If64BitInEvex => format.is_64_bit && evex,
        });
        let length = (format.length as u8).saturating_sub(1);
        let rxb = bit(reg, 3) << 2 | bit(index, 3) << 1 | bit(base, 3);
        let sources = (!vvvv & 15) << 3 | pp;
        if evex {
            let rxb = rxb | bit(base, 4) << 1;
            let zeroing = u8::from(inst.zeroing);
            let high_source = !(bit(vvvv, 4) | bit(index, 4)) & 1;
            let last = zeroing << 7 | length << 5 | u8::from(broadcast) << 4 | high_source << 3 | aaa;
            self.put(&[0x62, !(rxb << 1 | bit(reg, 4)) << 4 | opcode.map, w << 7 | sources | 4, last]);
        } else if opcode.encoding == Encoding::Legacy {
            self.legacy_prefixes(inst, pp, w << 3 | rxb, reg | base >= 4);
        } else if opcode.map == 1 && w == 0 && rxb & 3 == 0 {
            self.put(&[0xC5, !rxb >> 2 << 7 | sources | length << 2]);
        } else {
            self.put(&[0xC4, !rxb << 5 | opcode.map, w << 7 | sources | length << 2]);
        }

        let (shrunk, immediate_bytes) = match (fields.immediate, opcode.immediate) {
            (None, _) => (0, 0),
            (Some(value), Immediate::Shrinking) if i8::try_from(value).is_ok() => (2, 1),
            (_, Immediate::Shrinking | Immediate::Long) => (0, 4),
            (_, Immediate::Byte | Immediate::Mask) => (0, 1),
        };
        self.bytes.push(opcode.bytes[usize::from(member)] | shrunk);
        match fields.rm {
            Operand::Mem(mem) => {
                let unit = if evex { displacement_unit(inst, broadcast) } else { 1 };
                self.memory((reg & 7) << 3, mem, unit, immediate_bytes);
            }
            _ => self.bytes.push(0xC0 | (reg & 7) << 3 | base & 7),
        }
        if let Some(immediate) = fields.immediate {
            self.put(&immediate.to_le_bytes()[..immediate_bytes as usize]);
        }
    }

    fn legacy_prefixes(&mut self, inst: &Inst, pp: u8, rex: u8, high_register: bool) {
        if inst.locked {
            self.bytes.push(0xF0);
        }
        if pp != 0 {
            self.bytes.push([0x66, 0xF3, 0xF2][usize::from(pp - 1)]);
        }
        if rex != 0 || (inst.opcode.byte_registers && high_register) {
            self.bytes.push(0x40 | rex);
        }
        if inst.opcode.map != 0 {
            self.bytes.push(0x0F);
        }
    }

    /// Writes the ModRM byte, the SIB byte and the displacement of a memory operand.
    fn memory(&mut self, reg_field: u8, mem: Mem, unit: i32, immediate_bytes: i32) {
        let base = match mem.base {
            Base::Reg(base) => number(Some(base)) & 7,
            Base::Stack => number(Some(Reg::RSP)),
            Base::Pool => {
                self.bytes.push(reg_field | 5);
                self.relative.push(self.bytes.len() as u32);
                return self.put(&(mem.offset - 4 - immediate_bytes).to_le_bytes());
            }
        };
        let short = i8::try_from(mem.offset >> unit.trailing_zeros()).ok().filter(|_| mem.offset & (unit - 1) == 0);
        // `rbp` and `r13` always need a displacement, since their number without one means RIP-relative.
        let mode = match short {
            Some(0) if base != 5 => 0,
            Some(_) => 0x40,
            None => 0x80,
        };
        match mem.index {
            None if base != 4 => self.bytes.push(mode | reg_field | base),
            None => self.put(&[mode | reg_field | 4, 0x24]),
            index => self.put(&[mode | reg_field | 4, mem.shift << 6 | (number(index) & 7) << 3 | base]),
        }
        match short {
            Some(short) if mode != 0 => self.bytes.push(short as u8),
            Some(_) => {}
            None => self.put(&mem.offset.to_le_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inst::Format;
    use crate::opcodes::*;
    use fastrand::Rng;
    use iced_x86::{Decoder, Mnemonic, OpKind, Register};

    fn random_memory(rng: &mut Rng, index: Class, indices: u32) -> Mem {
        let base = Base::Reg(Reg::general(rng.u32(..16)));
        let index = Some(Reg::new(index, rng.u32(..indices))).filter(|&index| index != Reg::RSP);
        Mem { index, shift: rng.u8(..4), ..Mem::new(base, rng.i32(-130..130) << rng.u32(..7)) }
    }

    fn number(reg: Register) -> Option<u32> {
        use Register::*;
        let firsts = [(K0, 0), (ZMM0, 0), (YMM0, 0), (XMM0, 0), (RAX, 0), (EAX, 0), (SPL, 4), (AH, 99), (AL, 0)];
        firsts.iter().find(|first| first.0 <= reg).map(|&(first, number)| number + reg as u32 - first as u32)
    }

    /// Checks the mnemonic, and that the explicit registers are `registers` and the rest is as in `inst`.
    fn check(inst: Inst, mnemonic: Mnemonic, registers: &[Reg]) {
        let mut buffer = Buffer::default();
        buffer.encode(&inst);
        let decoded = Decoder::new(64, &buffer.bytes, 0).decode();
        assert_eq!((decoded.mnemonic(), decoded.len()), (mnemonic, buffer.bytes.len()), "{inst:?}");
        let explicit = (0..decoded.op_count()).filter(|&at| decoded.op_kind(at) == OpKind::Register);
        let found: Vec<_> = explicit.filter_map(|at| number(decoded.op_register(at))).collect();
        assert_eq!(found, registers.iter().map(|reg| reg.number()).collect::<Vec<_>>(), "{inst:?}");
        assert_eq!((number(decoded.op_mask()), decoded.zeroing_masking()), (inst.mask.map(Reg::number), inst.zeroing));
        if let Operand::Mem(Mem { base: Base::Reg(base), index, shift, offset, broadcast }) = inst.second {
            assert_eq!(number(decoded.memory_base()), Some(base.number()), "{inst:?}");
            assert_eq!(number(decoded.memory_index()), index.map(Reg::number), "{inst:?}");
            assert_eq!(decoded.memory_index_scale(), index.map_or(1, |_| 1 << shift), "{inst:?}");
            assert_eq!(
                (decoded.memory_displacement32() as i32, decoded.is_broadcast()),
                (offset, broadcast),
                "{inst:?}"
            );
        }
    }

    #[test]
    fn the_decoder_reads_back_every_field() {
        let mut rng = Rng::with_seed(1);
        let (z, y) = (Format::BITS32.with_length(Length::Zmm), Format::BITS32.with_length(Length::Ymm));
        for _ in 0..2000 {
            let [a, b, c] = [(); 3].map(|()| Reg::new(Class::Vector, rng.u32(..32)));
            let [r, s] = [(); 2].map(|()| Reg::general(rng.u32(..16)));
            let (k, mem) = (Reg::new(Class::Mask, rng.u32(1..8)), random_memory(&mut rng, Class::General, 16));
            check(MOV.unary(Format::BITS64, mem).to(r), Mnemonic::Mov, &[r]);
            check(MOVZX_BYTE.unary(Format::BITS32, s).to(r), Mnemonic::Movzx, &[r, s]);
            check(MOV_STORE_BYTE.binary(Format::BITS32, r, mem), Mnemonic::Mov, &[r]);
            check(IMUL_IMMEDIATE.unary(Format::BITS64, mem).immediate(rng.i32(-200..200)).to(r), Mnemonic::Imul, &[r]);
            check(ANDN.binary(Format::BITS64, s, mem).to(r), Mnemonic::Andn, &[r, s]);
            check(VADD.binary(y, b, c).to(a), Mnemonic::Vaddps, &[a, b, c]);
            check(VADD.binary(y.with_64_bit_lanes(), b, mem).to(a), Mnemonic::Vaddpd, &[a, b]);
            check(VADD.binary(Format::BITS64, b, mem).to(a), Mnemonic::Vaddsd, &[a, b]);
            check(
                VPADD.binary(z.with_64_bit_lanes(), b, mem.broadcast()).zero_masked(k).to(a),
                Mnemonic::Vpaddq,
                &[a, b],
            );
            check(VPSRL.unary(z, b).immediate(3).to(a), Mnemonic::Vpsrld, &[a, b]);
            check(VCVT_FLOAT.unary(z, mem).to(a), Mnemonic::Vcvtps2pd, &[a]);
            check(VCVT_FLOAT.unary(z.with_64_bit_lanes(), mem).to(a), Mnemonic::Vcvtpd2ps, &[a]);
            check(VPMOVDB.binary(z, a, mem).masked(k), Mnemonic::Vpmovdb, &[a]);
            check(VINSERT256.binary(z, b, mem).immediate(1).to(a), Mnemonic::Vinserti32x8, &[a, b]);
            check(VINSERT128.binary(z, b, mem).immediate(3).to(a), Mnemonic::Vinserti32x4, &[a, b]);
            check(VEXTRACT128.binary(z, a, mem).immediate(2), Mnemonic::Vextracti32x4, &[a]);
            check(VEXTRACT256.binary(z, a, mem).immediate(1), Mnemonic::Vextracti32x8, &[a]);
            check(VPEXTR.extract(Format::BITS64, a).immediate(1).to(r), Mnemonic::Vpextrq, &[r, a]);
            let lanes = random_memory(&mut rng, Class::Vector, 32);
            check(VSCATTER_BY_I32.binary(z, a, lanes).masked(k), Mnemonic::Vpscatterdd, &[a]);
        }
    }
}
