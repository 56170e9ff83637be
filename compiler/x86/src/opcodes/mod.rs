//! How an opcode is described. One [`Opcode`] stands for a family, such as `vaddps`, `vaddpd`, `vaddss` and `vaddsd`,
//! and an instruction's [`Format`](crate::inst::Format) picks the member.

pub mod narrow;
mod table;

pub use table::*;

use Prefix::{Np, P66};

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
    /// No prefix.
    Np,
    P66,
    F3,
    F2,
    /// `66` for 64-bit lanes.
    Packed,
    /// None, `66`, `F3` or `F2`, for `ps`, `pd`, `ss` or `sd`.
    Float,
}

/// When the W bit is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum W {
    Never,
    Always,
    If64Bit,
    If64BitInEvex,
}

/// How much a memory operand covers, which is also the unit of an EVEX instruction's short displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySize {
    /// The operand must be a register.
    None,
    /// The whole length, or with EVEX one lane that is broadcast.
    Full,
    /// The whole length, with no broadcast.
    Exact,
    Half,
    Quarter,
    Lane,
    /// Half of the length for 32-bit lanes, which it converts to 64 bits, and otherwise the whole.
    Widening,
    Bytes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Byte,
    Long,
    /// Four bytes, or one if the value fits, which sets bit 1 of the opcode.
    Shrinking,
    /// A byte that names the register which holds the mask.
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    pub encoding: Encoding,
    pub prefix: Prefix,
    /// 1, 2 or 3 for the escapes `0F`, `0F38` and `0F3A`.
    pub map: u8,
    /// The last byte of the opcode: for 32-bit lanes, 64-bit lanes, a 32-bit scalar and a 64-bit scalar.
    pub bytes: [u8; 4],
    pub w: W,
    pub memory_size: MemorySize,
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
    let (bytes, memory_size, immediate) = ([code as u8; 4], MemorySize::Full, Immediate::Byte);
    Opcode {
        encoding,
        prefix,
        map,
        bytes,
        w,
        memory_size,
        immediate,
        digit: None,
        writes_rm: false,
        byte_registers: false,
    }
}

const fn legacy(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Legacy, prefix, code, W::If64Bit)
}

const fn bmi(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Vex, prefix, code, W::If64Bit)
}

const fn vex(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Vex, prefix, code, W::Never)
}

const fn evex(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Evex, prefix, code, W::If64Bit)
}

/// An instruction that has both a VEX and an EVEX form.
const fn avx(prefix: Prefix, code: u32) -> Opcode {
    opcode(Encoding::Either, prefix, code, W::If64BitInEvex)
}

impl Opcode {
    const fn bytes(self, bytes: [u8; 4]) -> Self {
        Self { bytes, ..self }
    }

    /// Gives it another last byte for 64-bit lanes.
    const fn for_64_bit(self, byte: u8) -> Self {
        self.bytes([self.bytes[0], byte, self.bytes[0], byte])
    }

    const fn w(self, w: W) -> Self {
        Self { w, ..self }
    }

    const fn memory_size(self, memory_size: MemorySize) -> Self {
        Self { memory_size, ..self }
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
        avx(P66, code).w(W::If64Bit).bytes([packed, packed, scalar, scalar])
    }
}
