//! The instructions that selection uses, by their names in Intel's manual.

use super::Prefix::{F2, F3, Float, Np, P66, Packed};
use super::{Immediate, MemorySize, Opcode, W, avx, bmi, evex, legacy, vex};

// General registers.
pub const MOV: Opcode = legacy(Np, 0x8B);
pub const MOV_IMMEDIATE: Opcode = legacy(Np, 0xC7).digit(0).immediate(Immediate::Long);
pub const MOV_STORE: Opcode = legacy(Np, 0x89).writes_rm();
pub const MOV_STORE_BYTE: Opcode = legacy(Np, 0x88).writes_rm().byte_registers();
pub const MOV_STORE_SHORT: Opcode = legacy(P66, 0x89).writes_rm();
pub const MOVZX_BYTE: Opcode = legacy(Np, 0x0FB6).byte_registers();
pub const MOVZX_SHORT: Opcode = legacy(Np, 0x0FB7);
pub const MOVSXD: Opcode = legacy(Np, 0x63);
pub const LEA: Opcode = legacy(Np, 0x8D);
pub const TEST: Opcode = legacy(Np, 0x85);
pub const TEST_IMMEDIATE: Opcode = legacy(Np, 0xF7).digit(0).immediate(Immediate::Long);
pub const NEG: Opcode = legacy(Np, 0xF7).digit(3);
pub const MUL_DOUBLE: Opcode = legacy(Np, 0xF7).digit(4);
pub const IMUL_DOUBLE: Opcode = legacy(Np, 0xF7).digit(5);
pub const DIV: Opcode = legacy(Np, 0xF7).digit(6);
pub const IDIV: Opcode = legacy(Np, 0xF7).digit(7);
pub const IMUL: Opcode = legacy(Np, 0x0FAF);
pub const IMUL_IMMEDIATE: Opcode = legacy(Np, 0x69).immediate(Immediate::Shrinking);
pub const SHL: Opcode = legacy(Np, 0xC1).digit(4);
pub const SHR: Opcode = legacy(Np, 0xC1).digit(5);
pub const SAR: Opcode = legacy(Np, 0xC1).digit(7);
pub const ROL_CL: Opcode = legacy(Np, 0xD3).digit(0);
pub const SHLX: Opcode = bmi(P66, 0x0F38F7);
pub const SHRX: Opcode = bmi(F2, 0x0F38F7);
pub const SARX: Opcode = bmi(F3, 0x0F38F7);
pub const RORX: Opcode = bmi(F2, 0x0F3AF0);
pub const ANDN: Opcode = bmi(Np, 0x0F38F2);
pub const LZCNT: Opcode = legacy(F3, 0x0FBD);
pub const TZCNT: Opcode = legacy(F3, 0x0FBC);
pub const POPCNT: Opcode = legacy(F3, 0x0FB8);
pub const XCHG: Opcode = legacy(Np, 0x87);
pub const XADD: Opcode = legacy(Np, 0x0FC1);
pub const CMPXCHG: Opcode = legacy(Np, 0x0FB1);
pub const PREFETCH: Opcode = legacy(Np, 0x0F18).digit(1);
pub const CALL: Opcode = legacy(Np, 0xFF).digit(2);

// Moves. The scalar forms of the first two take memory only.
pub const VLOAD: Opcode = avx(Float, 0x0F10).memory_size(MemorySize::Exact);
pub const VSTORE: Opcode = avx(Float, 0x0F11).writes_rm();
pub const VMOVNT: Opcode = avx(Packed, 0x0F2B).writes_rm();
pub const VMOV_FROM_GENERAL: Opcode = avx(P66, 0x0F6E).w(W::If64Bit).memory_size(MemorySize::Lane);
pub const VMOV_TO_GENERAL: Opcode = avx(P66, 0x0F7E).w(W::If64Bit).memory_size(MemorySize::Lane).writes_rm();
pub const VBROADCAST: Opcode = avx(P66, 0x0F3858).for_64_bit(0x59).memory_size(MemorySize::Lane);
pub const VBROADCAST_GENERAL: Opcode = evex(P66, 0x0F387C).memory_size(MemorySize::None);
pub const VMASKLOAD: Opcode = vex(P66, 0x0F388C).w(W::If64Bit);
pub const VMASKSTORE: Opcode = vex(P66, 0x0F388E).w(W::If64Bit).writes_rm();
pub const VGATHER_BY_I32: Opcode = avx(P66, 0x0F3890).w(W::If64Bit).memory_size(MemorySize::Lane);
pub const VGATHER_BY_I64: Opcode = avx(P66, 0x0F3891).w(W::If64Bit).memory_size(MemorySize::Lane);
pub const VSCATTER_BY_I32: Opcode = evex(P66, 0x0F38A0).memory_size(MemorySize::Lane).writes_rm();
pub const VSCATTER_BY_I64: Opcode = evex(P66, 0x0F38A1).memory_size(MemorySize::Lane).writes_rm();

// Floats.
pub const VADD: Opcode = avx(Float, 0x0F58);
pub const VMUL: Opcode = avx(Float, 0x0F59);
pub const VSUB: Opcode = avx(Float, 0x0F5C);
pub const VMIN: Opcode = avx(Float, 0x0F5D);
pub const VDIV: Opcode = avx(Float, 0x0F5E);
pub const VMAX: Opcode = avx(Float, 0x0F5F);
pub const VSQRT: Opcode = avx(Float, 0x0F51);
pub const VROUND: Opcode = avx(P66, 0x0F3A08).bytes([0x08, 0x09, 0x0A, 0x0B]);
pub const VANDP: Opcode = avx(Packed, 0x0F54);
pub const VXORP: Opcode = avx(Packed, 0x0F57);
pub const VUCOMI: Opcode = avx(Packed, 0x0F2E);
pub const VCMP: Opcode = vex(Float, 0x0FC2);
pub const VCMP_TO_MASK: Opcode = evex(Float, 0x0FC2);

// Integer lanes. The 64-bit forms of multiplication, minimum, maximum and arithmetic shifts need AVX-512.
pub const VPADD: Opcode = avx(P66, 0x0FFE).for_64_bit(0xD4);
pub const VPSUB: Opcode = avx(P66, 0x0FFA).for_64_bit(0xFB);
pub const VPMULL: Opcode = avx(P66, 0x0F3840);
pub const VPMULDQ: Opcode = avx(P66, 0x0F3828);
pub const VPMULUDQ: Opcode = avx(P66, 0x0FF4);
pub const VPMINS: Opcode = avx(P66, 0x0F3839);
pub const VPMINU: Opcode = avx(P66, 0x0F383B);
pub const VPMAXS: Opcode = avx(P66, 0x0F383D);
pub const VPMAXU: Opcode = avx(P66, 0x0F383F);
pub const VPAND: Opcode = avx(P66, 0x0FDB);
pub const VPANDN: Opcode = avx(P66, 0x0FDF);
pub const VPOR: Opcode = avx(P66, 0x0FEB);
pub const VPXOR: Opcode = avx(P66, 0x0FEF);
pub const VPTERNLOG: Opcode = evex(P66, 0x0F3A25);
pub const VPSLL: Opcode = avx(P66, 0x0F72).for_64_bit(0x73).digit(6).memory_size(MemorySize::None);
pub const VPSRL: Opcode = avx(P66, 0x0F72).for_64_bit(0x73).digit(2).memory_size(MemorySize::None);
pub const VPSRA: Opcode = avx(P66, 0x0F72).digit(4).memory_size(MemorySize::None);
pub const VPROL: Opcode = evex(P66, 0x0F72).digit(1);
pub const VPSLLV: Opcode = avx(P66, 0x0F3847).w(W::If64Bit);
pub const VPSRLV: Opcode = avx(P66, 0x0F3845).w(W::If64Bit);
pub const VPSRAV: Opcode = avx(P66, 0x0F3846);
pub const VPROLV: Opcode = evex(P66, 0x0F3815);
pub const VPLZCNT: Opcode = evex(P66, 0x0F3844);
pub const VPOPCNT: Opcode = evex(P66, 0x0F3855);
pub const VPCMPEQ: [Opcode; 2] = [vex(P66, 0x0F76), vex(P66, 0x0F3829)];
pub const VPCMPGT: [Opcode; 2] = [vex(P66, 0x0F66), vex(P66, 0x0F3837)];
pub const VPCMP: Opcode = evex(P66, 0x0F3A1F);
pub const VPCMPU: Opcode = evex(P66, 0x0F3A1E);
pub const VPTESTM: Opcode = evex(P66, 0x0F3827);
pub const VPTESTNM: Opcode = evex(F3, 0x0F3827);

// Conversions. A pair is indexed by whether the result has 64 bits. The format is that of the source.
pub const VCVT_FLOAT: Opcode = avx(Float, 0x0F5A).memory_size(MemorySize::Widening);
pub const VCVT_FROM_SIGNED: [Opcode; 2] = [avx(Np, 0x0F5B), avx(F3, 0x0FE6).memory_size(MemorySize::Widening)];
pub const VCVT_FROM_UNSIGNED: [Opcode; 2] = [evex(F2, 0x0F7A), evex(F3, 0x0F7A).memory_size(MemorySize::Widening)];
pub const VCVT_TO_SIGNED: [Opcode; 2] = [avx(F3, 0x0F5B), evex(P66, 0x0F7A).memory_size(MemorySize::Widening)];
pub const VCVTTPD2DQ: Opcode = avx(P66, 0x0FE6);
pub const VCVT_TO_UNSIGNED: [Opcode; 2] = [evex(Np, 0x0F78), evex(P66, 0x0F78).memory_size(MemorySize::Widening)];
pub const VCVTSI2S: [Opcode; 2] = [avx(F3, 0x0F2A).w(W::If64Bit), avx(F2, 0x0F2A).w(W::If64Bit)];
pub const VCVTUSI2S: [Opcode; 2] = [evex(F3, 0x0F7B), evex(F2, 0x0F7B)];
pub const VCVTTS2SI: [Opcode; 2] = [avx(Float, 0x0F2C).w(W::Never), avx(Float, 0x0F2C).w(W::Always)];
pub const VCVTTS2USI: [Opcode; 2] = [evex(Float, 0x0F78).w(W::Never), evex(Float, 0x0F78).w(W::Always)];
pub const VCVTPH2PS: Opcode = avx(P66, 0x0F3813).memory_size(MemorySize::Half);
pub const VCVTPS2PH: Opcode = avx(P66, 0x0F3A1D).memory_size(MemorySize::Half).writes_rm();
pub const VPMOVSXDQ: Opcode = avx(P66, 0x0F3825).memory_size(MemorySize::Half);
pub const VPMOVZXDQ: Opcode = avx(P66, 0x0F3835).memory_size(MemorySize::Half);
pub const VPMOVZXWD: Opcode = avx(P66, 0x0F3833).memory_size(MemorySize::Half);
pub const VPMOVZXBD: Opcode = avx(P66, 0x0F3831).memory_size(MemorySize::Quarter);
pub const VPMOVDW: Opcode = evex(F3, 0x0F3833).memory_size(MemorySize::Half).writes_rm();
pub const VPMOVDB: Opcode = evex(F3, 0x0F3831).memory_size(MemorySize::Quarter).writes_rm();

// Moving lanes. Shuffles are written in 32-bit lanes wherever an instruction does not need others.
pub const VPSHUFB: Opcode = avx(P66, 0x0F3800).memory_size(MemorySize::Exact);
pub const VPALIGNR: Opcode = vex(P66, 0x0F3A0F);
pub const VPSHUFD: Opcode = avx(P66, 0x0F70);
pub const VSHUFPS: Opcode = avx(Np, 0x0FC6);
pub const VUNPCKLPS: Opcode = avx(Np, 0x0F14);
pub const VUNPCKHPS: Opcode = avx(Np, 0x0F15);
pub const VPBLENDD: Opcode = vex(P66, 0x0F3A02);
pub const VBLENDV: Opcode = vex(P66, 0x0F3A4A).for_64_bit(0x4B).immediate(Immediate::Mask);
pub const VPBLENDM: Opcode = evex(P66, 0x0F3864);
pub const VALIGND: Opcode = evex(P66, 0x0F3A03);
pub const VPERM: Opcode = avx(P66, 0x0F3836);
pub const VPERMQ: Opcode = avx(P66, 0x0F3A00).w(W::Always);
pub const VPERMI2D: Opcode = evex(P66, 0x0F3876);
pub const VPERM2I128: Opcode = vex(P66, 0x0F3A46);
pub const VSHUFI32X4: Opcode = evex(P66, 0x0F3A43);
pub const VEXTRACT128: Opcode = avx(P66, 0x0F3A39).w(W::Never).memory_size(MemorySize::Bytes(16)).writes_rm();
pub const VEXTRACT256: Opcode = evex(P66, 0x0F3A3B).memory_size(MemorySize::Bytes(32)).writes_rm();
pub const VINSERT128: Opcode = avx(P66, 0x0F3A38).w(W::Never).memory_size(MemorySize::Bytes(16));
pub const VINSERT256: Opcode = evex(P66, 0x0F3A3A).memory_size(MemorySize::Bytes(32));
pub const VPEXTR: Opcode = avx(P66, 0x0F3A16).w(W::If64Bit).memory_size(MemorySize::Lane).writes_rm();
pub const VPEXTRB: Opcode = avx(P66, 0x0F3A14).w(W::Never).memory_size(MemorySize::Bytes(1)).writes_rm();
pub const VPEXTRW: Opcode = avx(P66, 0x0F3A15).w(W::Never).memory_size(MemorySize::Bytes(2)).writes_rm();
pub const VPINSR: Opcode = avx(P66, 0x0F3A22).w(W::If64Bit).memory_size(MemorySize::Lane);
pub const VPINSRB: Opcode = avx(P66, 0x0F3A20).w(W::Never).memory_size(MemorySize::Bytes(1));
pub const VPINSRW: Opcode = avx(P66, 0x0FC4).w(W::Never).memory_size(MemorySize::Bytes(2));

// Masks in vector registers.
pub const VTEST: Opcode = vex(P66, 0x0F380E).for_64_bit(0x0F);
pub const VMOVMSK: Opcode = vex(Packed, 0x0F50).memory_size(MemorySize::None);

// Mask registers. Copies and logic take all 64 bits, which suits masks of any lane count.
pub const KMOV: Opcode = vex(Np, 0x0F90).w(W::Always);
pub const KMOV_STORE: Opcode = vex(Np, 0x0F91).w(W::Always).writes_rm();
pub const KAND: Opcode = vex(Np, 0x0F41).w(W::Always).memory_size(MemorySize::None);
pub const KANDN: Opcode = vex(Np, 0x0F42).w(W::Always).memory_size(MemorySize::None);
pub const KNOT: Opcode = vex(Np, 0x0F44).w(W::Always).memory_size(MemorySize::None);
pub const KOR: Opcode = vex(Np, 0x0F45).w(W::Always).memory_size(MemorySize::None);
pub const KXNOR: Opcode = vex(Np, 0x0F46).w(W::Always).memory_size(MemorySize::None);
pub const KXOR: Opcode = vex(Np, 0x0F47).w(W::Always).memory_size(MemorySize::None);
// Of these, the forms for 64-bit lanes take 8 bits, and the others 16.
pub const KMOV_FROM_GENERAL: Opcode = vex(Packed, 0x0F92).memory_size(MemorySize::None);
pub const KMOV_TO_GENERAL: Opcode = vex(Packed, 0x0F93).memory_size(MemorySize::None);
pub const KUNPCKBW: Opcode = vex(P66, 0x0F4B).memory_size(MemorySize::None);
pub const KSHIFTRW: Opcode = vex(P66, 0x0F3A30).w(W::Always).memory_size(MemorySize::None);
pub const KORTEST: Opcode = vex(Packed, 0x0F98).memory_size(MemorySize::None);
