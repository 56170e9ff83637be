//! Machine instructions. One record describes them all, before and after register allocation.

use crate::opcodes::Opcode;
use std::fmt;
use std::num::NonZeroU32;
use weft_ir::Type;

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
    /// Where the C convention passes integers: `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
    pub const ARGUMENTS: [Self; 6] =
        [Self::general(7), Self::general(6), Self::RDX, Self::RCX, Self::general(8), Self::general(9)];
    /// The general registers that the C convention preserves, as bits: `rbx`, `rbp` and `r12` to `r15`.
    pub const PRESERVED: u32 = 0xF028;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Scalar,
    X,
    Y,
    Z,
}

impl Length {
    pub fn bytes(self) -> u32 {
        8 << self as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub length: Length,
    /// Whether a lane has 64 bits.
    pub wide: bool,
}

impl Shape {
    pub const NARROW: Self = Self { length: Length::Scalar, wide: false };
    pub const WIDE: Self = Self { length: Length::Scalar, wide: true };

    pub fn scalar(ty: Type) -> Self {
        Self { length: Length::Scalar, wide: ty.lane_bits() == 64 }
    }

    pub fn of(self, length: Length) -> Self {
        Self { length, ..self }
    }

    pub fn narrow(self) -> Self {
        Self { wide: false, ..self }
    }

    pub fn widened(self) -> Self {
        Self { wide: true, ..self }
    }

    pub fn lane_bytes(self) -> u32 {
        if self.wide { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(Reg),
    Stack,
    Pool,
}

/// `base + (index << shift) + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Base,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i32,
    /// Whether one lane is read, for all.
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

/// What an instruction needs besides its encoding and any registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    None,
    /// It takes `tied` in `rax` and `first` in `rdx`, and overwrites both. The result is the quotient or low half.
    YieldsRax,
    /// Likewise, and the result is the remainder or high half.
    YieldsRdx,
    /// It takes `tied`, and yields its result, in `rax`.
    Accumulator,
    /// It takes `first` in `rcx`.
    Count,
    /// A gather or scatter, which works on a copy of its mask in `scratch` and on a zeroed result.
    Indexed,
    /// A call, with [`Machine::arguments`](crate::machine::Machine::arguments) at this index. It goes to the host if
    /// there is a `second` operand, and otherwise to the function whose number is the immediate.
    Call(u32),
}

/// Whether the tied source can change places with another, and what makes up for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commutes {
    No,
    Freely,
    InvertingCondition,
    MovingAddend,
    PermutingTable,
}

/// A source that is left out is encoded as register 0, which suits idioms such as a register's `xor` with itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst {
    pub opcode: Opcode,
    pub shape: Shape,
    pub special: Special,
    pub result: Option<Reg>,
    /// The source that the result overwrites.
    pub tied: Option<Reg>,
    pub commutes: Commutes,
    pub first: Option<Reg>,
    /// The source, or the place to store to, that can be in memory.
    pub second: Operand,
    pub mask: Option<Reg>,
    /// Whether the lanes that the mask leaves out are zeroed.
    pub zeroing: bool,
    pub scratch: Option<Reg>,
    pub immediate: Option<i32>,
    pub locked: bool,
    /// Whether the register allocator added it, to copy a value or to load a constant.
    pub is_inserted: bool,
}

impl Opcode {
    pub fn nullary(self, shape: Shape) -> Inst {
        Inst {
            opcode: self,
            shape,
            special: Special::None,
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
        }
    }

    pub fn unary(self, shape: Shape, source: impl Into<Operand>) -> Inst {
        Inst { second: source.into(), ..self.nullary(shape) }
    }

    /// Also a store of `first`.
    pub fn binary(self, shape: Shape, first: Reg, second: impl Into<Operand>) -> Inst {
        Inst { first: Some(first), ..self.unary(shape, second) }
    }

    /// For the instructions that can store their result, when it goes to a register.
    pub fn extract(self, shape: Shape, source: Reg) -> Inst {
        self.binary(shape, source, Operand::None)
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

    pub fn special(self, special: Special) -> Self {
        Self { special, ..self }
    }
}
