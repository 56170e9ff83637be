//! Machine instructions. One record, [`Inst`], describes them all, before and after register allocation.
//!
//! | assembly | `result` | `tied` | `first` | `second` |
//! |---|---|---|---|---|
//! | `vaddps a, b, [c]` | `a` | | `b` | `[c]` |
//! | `add a, b` | the new `a` | the old `a` | | `b` |
//! | `mov [a], b` | | | `b` | `[a]` |
//!
//! An instruction is built from its opcode: `VADD.binary(format, b, c).to(a)`.

use crate::opcodes::Opcode;
use std::fmt;
use std::num::NonZeroU32;
use weft_ir::{PackedOption, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General,
    /// Vectors and scalar floats, and with AVX2 masks too.
    Vector,
    Mask,
}

/// A virtual register until allocation, and a physical one after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(NonZeroU32);

impl Reg {
    pub const RAX: Self = Self::general(0);
    pub const RCX: Self = Self::general(1);
    pub const RDX: Self = Self::general(2);
    pub const RSP: Self = Self::general(4);
    pub const RBP: Self = Self::general(5);
    /// Whether `rbp` is the frame pointer. Windows can unwind a frame that is realigned in no other way.
    pub const HAS_FRAME_POINTER: bool = cfg!(windows);
    /// The general registers that no value may have, as bits: `rsp`, and any frame pointer.
    pub const RESERVED: u32 = if Self::HAS_FRAME_POINTER { 0x30 } else { 0x10 };
    /// Where the C convention passes integers: `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
    pub const ARGUMENTS: [Self; 6] =
        [Self::general(7), Self::general(6), Self::RDX, Self::RCX, Self::general(8), Self::general(9)];
    /// The general registers that the C convention preserves, as bits: `rbx`, `rbp` and `r12` to `r15`.
    pub const PRESERVED: u32 = 0xF028 & !Self::RESERVED;

    pub const fn new(class: Class, number: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(number << 2 | class as u32))
    }

    pub const fn general(number: u32) -> Self {
        Self::new(Class::General, number)
    }

    pub fn number(self) -> u32 {
        (self.0.get() - 1) >> 2
    }

    pub fn class(self) -> Class {
        match (self.0.get() - 1) & 3 {
            0 => Class::General,
            1 => Class::Vector,
            _ => Class::Mask,
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}#{}", self.class(), self.number())
    }
}

/// How much of a register an instruction works on: one number, or 128, 256 or 512 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Scalar,
    Xmm,
    Ymm,
    Zmm,
}

impl Length {
    pub fn bytes(self) -> u32 {
        8 << self as u32
    }
}

/// The size of an instruction's operands. It picks one member of an opcode's family, such as `vaddps` or `vaddsd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub length: Length,
    /// Whether a lane, or a scalar, has 64 bits. Otherwise it has 32.
    pub is_64_bit: bool,
}

impl Format {
    pub const BITS32: Self = Self { length: Length::Scalar, is_64_bit: false };
    pub const BITS64: Self = Self { length: Length::Scalar, is_64_bit: true };

    pub fn scalar(ty: Type) -> Self {
        Self { length: Length::Scalar, is_64_bit: ty.lane_bits() == 64 }
    }

    pub fn with_length(self, length: Length) -> Self {
        Self { length, ..self }
    }

    pub fn with_32_bit_lanes(self) -> Self {
        Self { is_64_bit: false, ..self }
    }

    pub fn with_64_bit_lanes(self) -> Self {
        Self { is_64_bit: true, ..self }
    }

    pub fn lane_bytes(self) -> u32 {
        if self.is_64_bit { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(Reg),
    /// The stack pointer.
    Stack,
    /// The start of the [constant pool](crate::pool).
    Pool,
}

/// `base + (index << shift) + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Base,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i32,
    /// Whether one number is read and copied to every lane, which only AVX-512 can do.
    pub broadcast: bool,
}

impl Mem {
    pub fn new(base: Base, offset: i32) -> Self {
        Self { base, index: None, shift: 0, offset, broadcast: false }
    }

    pub fn broadcast(self) -> Self {
        Self { broadcast: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    Reg(Reg),
    Mem(Mem),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Mem> for Operand {
    fn from(mem: Mem) -> Self {
        Self::Mem(mem)
    }
}

/// What an instruction demands of the register allocator, beyond a register for each operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    None,
    /// A division or double-width multiplication. It takes `tied` in `rax` and `first` in `rdx`, and destroys both. The
    /// result is the quotient or the low half.
    ResultInRax,
    /// Likewise, and the result is the remainder or high half.
    ResultInRdx,
    /// `cmpxchg`, which takes `tied` and leaves its result in `rax`.
    TiedInRax,
    /// A rotation, which takes its count `first` in `rcx`.
    CountInRcx,
    /// A gather or scatter. The CPU clears its mask, so it gets a copy in `scratch`. Its result is zeroed beforehand.
    GatherOrScatter,
    /// A call, with [`Machine::arguments`](crate::machine::Machine::arguments) at this index. It goes to the host if
    /// there is a `second` operand, and otherwise to the function whose number is the immediate.
    Call(u32),
    /// A [statement](weft_ir::Marker::Statement), which stores `first` in the stack frame once that is laid out.
    Statement,
    /// `int3`.
    Trap,
}

/// Whether the tied source can change places with another, and what else must then change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commutes {
    No,
    Freely,
    /// `cmov` takes the opposite condition.
    InvertingCondition,
    /// An FMA takes another of its three orders.
    MovingAddend,
    /// `vpternlog` takes another truth table.
    PermutingTable,
}

/// A source that is left out is encoded as register 0, which suits idioms such as a register's `xor` with itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst {
    pub opcode: Opcode,
    pub format: Format,
    pub constraint: Constraint,
    pub result: Option<Reg>,
    /// The source that the result overwrites.
    pub tied: Option<Reg>,
    pub commutes: Commutes,
    pub first: Option<Reg>,
    /// The source, or the place to store to, that can be in memory.
    pub second: Operand,
    /// The lanes to work on.
    pub mask: Option<Reg>,
    /// Whether the lanes that the mask leaves out are zeroed.
    pub zeroing: bool,
    /// A register that it may destroy.
    pub scratch: Option<Reg>,
    pub immediate: Option<i32>,
    /// Whether it has the `lock` prefix.
    pub locked: bool,
    /// Whether the register allocator added it, to copy a value or to load a constant.
    pub is_inserted: bool,
    /// The IR instruction that it was selected for, if source lines are wanted.
    pub origin: PackedOption<Value>,
}

impl Opcode {
    pub fn nullary(self, format: Format) -> Inst {
        Inst {
            opcode: self,
            format,
            constraint: Constraint::None,
            result: None,
            tied: None,
            commutes: Commutes::No,
            first: None,
            second: Operand::None,
            mask: None,
            zeroing: false,
            scratch: None,
            immediate: None,
            locked: false,
            is_inserted: false,
            origin: None.into(),
        }
    }

    pub fn unary(self, format: Format, source: impl Into<Operand>) -> Inst {
        Inst { second: source.into(), ..self.nullary(format) }
    }

    /// Also a store of `first`.
    pub fn binary(self, format: Format, first: Reg, second: impl Into<Operand>) -> Inst {
        Inst { first: Some(first), ..self.unary(format, second) }
    }

    /// For an instruction such as `vextracti128`, whose destination is the operand that could be in memory. Here that
    /// is a register.
    pub fn extract(self, format: Format, source: Reg) -> Inst {
        self.binary(format, source, Operand::None)
    }
}

impl Inst {
    pub fn to(self, result: Reg) -> Self {
        Self { result: Some(result), ..self }
    }

    pub fn tied(self, source: Reg) -> Self {
        Self { tied: Some(source), ..self }
    }

    pub fn commuting(self, commutes: Commutes) -> Self {
        Self { commutes, ..self }
    }

    pub fn masked(self, mask: Reg) -> Self {
        Self { mask: Some(mask), ..self }
    }

    pub fn zero_masked(self, mask: Reg) -> Self {
        Self { zeroing: true, ..self.masked(mask) }
    }

    pub fn immediate(self, immediate: i32) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    pub fn inserted(self) -> Self {
        Self { is_inserted: true, ..self }
    }

    pub fn constraint(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }
}
