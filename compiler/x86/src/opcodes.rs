//! The instructions that selection uses. One entry stands for a family, such as `vaddps`, `vaddpd`, `vaddss` and
//! `vaddsd`, and an instruction's [`Shape`](crate::inst::Shape) picks the member.

use Prefix::{F2, F3, Float, Np, P66, Packed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Legacy,
    Vex,
    Evex,
    /// VEX, unless an operand needs EVEX.
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Np,
    P66,
    F3,
    F2,
    /// `66` for wide lanes.
    Packed,
    /// None, `66`, `F3` or `F2`, for `ps`, `pd`, `ss` or `sd`.
    Float,
}

/// When the W bit is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum W {
    Never,
    Always,
    Wide,
    WideInEvex,
}

/// How much a memory operand covers, which is also the unit of an EVEX instruction's short displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// The operand must be a register.
    None,
    /// The whole length, or with EVEX one lane for all.
    Full,
    /// The whole length, with no broadcast.
    Exact,
    Half,
    Quarter,
    Lane,
    /// As many lanes as the result, which has wide ones.
    Widening,
    Bytes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Byte,
    Long,
    /// Long, or a byte with bit 1 of the opcode set.
    Shrinking,
    /// The register that holds the mask.
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    pub encoding: Encoding,
    pub prefix: Prefix,
    /// 1, 2 or 3 for the escapes `0F`, `0F38` and `0F3A`.
    pub map: u8,
    /// For narrow lanes, wide lanes, a narrow scalar and a wide scalar.
    pub bytes: [u8; 4],
    pub w: W,
    pub span: Span,
    pub immediate: Immediate,
    /// The opcode's extension in the `reg` field.
    pub digit: Option<u8>,
    /// Whether `r/m` is the destination.
    pub writes_rm: bool,
    /// Whether it names byte registers, of which some need a REX prefix.
    pub byte_registers: bool,
}

const fn opcode(encoding: Encoding, prefix: Prefix, code: u32, w: W) -> Opcode {
    let map = match code >> 8 {
        0 => 0,
        0x0F => 1,
        0x0F38 => 2,
        _ => 3,
    };
    let (bytes, span, immediate) = ([code as u8; 4], Span::Full, Immediate::Byte);
    Opcode { encoding, prefix, map, bytes, w, span, immediate, digit: None, writes_rm: false, byte_registers: false }
}

const fn legacy(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Legacy, prefix, code, W::Wide)
}

const fn bmi(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Vex, prefix, code, W::Wide)
}

const fn vex(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Vex, prefix, code, W::Never)
}

const fn evex(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Evex, prefix, code, W::Wide)
}

const fn avx(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Either, prefix, code, W::WideInEvex)
}

impl Opcode {
    const fn bytes(self, bytes: [u8; 4]) -> Self {
        Self { bytes, ..self }
    }

    /// The last byte for wide lanes.
    const fn wide(self, byte: u8) -> Self {
        self.bytes([self.bytes[0], byte, self.bytes[0], byte])
    }

    const fn w(self, w: W) -> Self {
        Self { w, ..self }
    }

    const fn span(self, span: Span) -> Self {
        Self { span, ..self }
    }

    const fn immediate(self, immediate: Immediate) -> Self {
        Self { immediate, ..self }
    }

    const fn digit(self, digit: u8) -> Self {
        Self { digit: Some(digit), ..self }
    }

    const fn writes_rm(self) -> Self {
        Self { writes_rm: true, ..self }
    }

    const fn byte_registers(self) -> Self {
        Self { byte_registers: true, ..self }
    }
}

/// The condition codes in use, by their encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const NOT_BELOW: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const NOT_ABOVE: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const SIGN: Self = Self(8);
    pub const LESS: Self = Self(12);
    pub const NOT_LESS: Self = Self(13);
    pub const NOT_GREATER: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub const fn cmov(self) -> Opcode {
        legacy(Np, 0x0F40 + self.0 as u32)
    }

    pub const fn set(self) -> Opcode {
        legacy(Np, 0x0F90 + self.0 as u32).digit(0).byte_registers()
    }
}

/// The arithmetic that shares one pattern of encodings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

impl Alu {
    pub const fn to_register(self) -> Opcode {
        legacy(Np, self as u32 * 8 + 3)
    }

    pub const fn to_memory(self) -> Opcode {
        legacy(Np, self as u32 * 8 + 1).writes_rm()
    }

    pub const fn with_immediate(self) -> Opcode {
        legacy(Np, 0x81).digit(self as u8).immediate(Immediate::Shrinking)
    }
}

/// The order in which a fused multiply-add takes its destination (1), first (2) and second (3) operands.
#[derive(Clone, Copy)]
pub enum Fma {
    Order132 = 0x0F3898,
    Order213 = 0x0F38A8,
    Order231 = 0x0F38B8,
}

impl Fma {
    pub const fn opcode(self, negate_product: bool, negate_addend: bool) -> Opcode {
        let code = self as u32 + 4 * negate_product as u32 + 2 * negate_addend as u32;
        let (packed, scalar) = (code as u8, code as u8 + 1);
        avx(P66, code).w(W::Wide).bytes([packed, packed, scalar, scalar])
    }
}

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
pub const VLOAD: Opcode = avx(Float, 0x0F10).span(Span::Exact);
pub const VSTORE: Opcode = avx(Float, 0x0F11).writes_rm();
pub const VMOVNT: Opcode = avx(Packed, 0x0F2B).writes_rm();
pub const VMOV_FROM_GENERAL: Opcode = avx(P66, 0x0F6E).w(W::Wide).span(Span::Lane);
pub const VMOV_TO_GENERAL: Opcode = avx(P66, 0x0F7E).w(W::Wide).span(Span::Lane).writes_rm();
pub const VBROADCAST: Opcode = avx(P66, 0x0F3858).wide(0x59).span(Span::Lane);
pub const VBROADCAST_GENERAL: Opcode = evex(P66, 0x0F387C).span(Span::None);
pub const VMASKLOAD: Opcode = vex(P66, 0x0F388C).w(W::Wide);
pub const VMASKSTORE: Opcode = vex(P66, 0x0F388E).w(W::Wide).writes_rm();
pub const VGATHER_BY_I32: Opcode = avx(P66, 0x0F3890).w(W::Wide).span(Span::Lane);
pub const VGATHER_BY_I64: Opcode = avx(P66, 0x0F3891).w(W::Wide).span(Span::Lane);
pub const VSCATTER_BY_I32: Opcode = evex(P66, 0x0F38A0).span(Span::Lane).writes_rm();
pub const VSCATTER_BY_I64: Opcode = evex(P66, 0x0F38A1).span(Span::Lane).writes_rm();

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

// Integer lanes. The wide forms of multiplication, minimum, maximum and arithmetic shifts need AVX-512.
pub const VPADD: Opcode = avx(P66, 0x0FFE).wide(0xD4);
pub const VPSUB: Opcode = avx(P66, 0x0FFA).wide(0xFB);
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
pub const VPSLL: Opcode = avx(P66, 0x0F72).wide(0x73).digit(6).span(Span::None);
pub const VPSRL: Opcode = avx(P66, 0x0F72).wide(0x73).digit(2).span(Span::None);
pub const VPSRA: Opcode = avx(P66, 0x0F72).digit(4).span(Span::None);
pub const VPROL: Opcode = evex(P66, 0x0F72).digit(1);
pub const VPSLLV: Opcode = avx(P66, 0x0F3847).w(W::Wide);
pub const VPSRLV: Opcode = avx(P66, 0x0F3845).w(W::Wide);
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

// Conversions. A pair is indexed by whether the result is wide, and the shape says whether the source is.
pub const VCVT_FLOAT: Opcode = avx(Float, 0x0F5A).span(Span::Widening);
pub const VCVT_FROM_SIGNED: [Opcode; 2] = [avx(Np, 0x0F5B), avx(F3, 0x0FE6).span(Span::Widening)];
pub const VCVT_FROM_UNSIGNED: [Opcode; 2] = [evex(F2, 0x0F7A), evex(F3, 0x0F7A).span(Span::Widening)];
pub const VCVT_TO_SIGNED: [Opcode; 2] = [avx(F3, 0x0F5B), evex(P66, 0x0F7A).span(Span::Widening)];
pub const VCVTTPD2DQ: Opcode = avx(P66, 0x0FE6);
pub const VCVT_TO_UNSIGNED: [Opcode; 2] = [evex(Np, 0x0F78), evex(P66, 0x0F78).span(Span::Widening)];
pub const VCVTSI2S: [Opcode; 2] = [avx(F3, 0x0F2A).w(W::Wide), avx(F2, 0x0F2A).w(W::Wide)];
pub const VCVTUSI2S: [Opcode; 2] = [evex(F3, 0x0F7B), evex(F2, 0x0F7B)];
pub const VCVTTS2SI: [Opcode; 2] = [avx(Float, 0x0F2C).w(W::Never), avx(Float, 0x0F2C).w(W::Always)];
pub const VCVTTS2USI: [Opcode; 2] = [evex(Float, 0x0F78).w(W::Never), evex(Float, 0x0F78).w(W::Always)];
pub const VCVTPH2PS: Opcode = avx(P66, 0x0F3813).span(Span::Half);
pub const VCVTPS2PH: Opcode = avx(P66, 0x0F3A1D).span(Span::Half).writes_rm();
pub const VPMOVSXDQ: Opcode = avx(P66, 0x0F3825).span(Span::Half);
pub const VPMOVZXDQ: Opcode = avx(P66, 0x0F3835).span(Span::Half);
pub const VPMOVZXWD: Opcode = avx(P66, 0x0F3833).span(Span::Half);
pub const VPMOVZXBD: Opcode = avx(P66, 0x0F3831).span(Span::Quarter);
pub const VPMOVDW: Opcode = evex(F3, 0x0F3833).span(Span::Half).writes_rm();
pub const VPMOVDB: Opcode = evex(F3, 0x0F3831).span(Span::Quarter).writes_rm();

// Moving lanes. Shuffles are written in 32-bit lanes wherever an instruction does not need others.
pub const VPSHUFB: Opcode = avx(P66, 0x0F3800).span(Span::Exact);
pub const VPSHUFD: Opcode = avx(P66, 0x0F70);
pub const VSHUFPS: Opcode = avx(Np, 0x0FC6);
pub const VUNPCKLPS: Opcode = avx(Np, 0x0F14);
pub const VUNPCKHPS: Opcode = avx(Np, 0x0F15);
pub const VPBLENDD: Opcode = vex(P66, 0x0F3A02);
pub const VBLENDV: Opcode = vex(P66, 0x0F3A4A).wide(0x4B).immediate(Immediate::Mask);
pub const VPBLENDM: Opcode = evex(P66, 0x0F3864);
pub const VALIGND: Opcode = evex(P66, 0x0F3A03);
pub const VPERM: Opcode = avx(P66, 0x0F3836);
pub const VPERMQ: Opcode = avx(P66, 0x0F3A00).w(W::Always);
pub const VPERMI2D: Opcode = evex(P66, 0x0F3876);
pub const VPERM2I128: Opcode = vex(P66, 0x0F3A46);
pub const VSHUFI32X4: Opcode = evex(P66, 0x0F3A43);
pub const VEXTRACT128: Opcode = avx(P66, 0x0F3A39).w(W::Never).span(Span::Bytes(16)).writes_rm();
pub const VEXTRACT256: Opcode = evex(P66, 0x0F3A3B).span(Span::Bytes(32)).writes_rm();
pub const VINSERT128: Opcode = avx(P66, 0x0F3A38).w(W::Never).span(Span::Bytes(16));
pub const VINSERT256: Opcode = evex(P66, 0x0F3A3A).span(Span::Bytes(32));
pub const VPEXTR: Opcode = avx(P66, 0x0F3A16).w(W::Wide).span(Span::Lane).writes_rm();

// Masks in vector registers.
pub const VTEST: Opcode = vex(P66, 0x0F380E).wide(0x0F);
pub const VMOVMSK: Opcode = vex(Packed, 0x0F50).span(Span::None);

// Mask registers. The wide forms take 8 bits and the others 16.
pub const KMOV: Opcode = vex(Packed, 0x0F90);
pub const KMOV_STORE: Opcode = vex(Packed, 0x0F91).writes_rm();
pub const KMOV_FROM_GENERAL: Opcode = vex(Packed, 0x0F92).span(Span::None);
pub const KMOV_TO_GENERAL: Opcode = vex(Packed, 0x0F93).span(Span::None);
pub const KAND: Opcode = vex(Packed, 0x0F41).span(Span::None);
pub const KANDN: Opcode = vex(Packed, 0x0F42).span(Span::None);
pub const KNOT: Opcode = vex(Packed, 0x0F44).span(Span::None);
pub const KOR: Opcode = vex(Packed, 0x0F45).span(Span::None);
pub const KXNOR: Opcode = vex(Packed, 0x0F46).span(Span::None);
pub const KXOR: Opcode = vex(Packed, 0x0F47).span(Span::None);
pub const KUNPCKBW: Opcode = vex(P66, 0x0F4B).span(Span::None);
pub const KSHIFTRW: Opcode = vex(P66, 0x0F3A30).w(W::Always).span(Span::None);
pub const KORTEST: Opcode = vex(Packed, 0x0F98).span(Span::None);
