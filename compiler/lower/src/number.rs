//! SPIR-V's scalar types, and how those that the IR lacks live in its registers. All of this works on vectors too, lane
//! by lane.

use weft_ir::{Binary, Builder, Compare, Convert, Op, Scalar, Type, Value};
use weft_spirv::{Kind, Result, invalid, spirv, unsupported};

/// A pointer, an image, an event, a pipe and a reservation are 64-bit integers, and a sampler is a 32-bit one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Bool,
    Int(u32),
    Float(u32),
}

impl Number {
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const HALF: Self = Self::Float(16);
    pub const SINGLE: Self = Self::Float(32);

    pub fn of(kind: &Kind) -> Result<Self> {
        match *kind {
            Kind::Bool => Ok(Self::Bool),
            Kind::Int(bits @ ..=64) => Ok(Self::Int(bits)),
            Kind::Int(bits) => Err(unsupported!("an integer of {bits} bits")),
            Kind::Float(bits) => Ok(Self::Float(bits)),
            Kind::Pointer { .. } | Kind::Image(_) | Kind::Event => Ok(Self::I64),
            Kind::Opaque(spirv::Op::TypePipe | spirv::Op::TypeReserveId) => Ok(Self::I64),
            Kind::Opaque(spirv::Op::TypeQueue | spirv::Op::TypeDeviceEvent) => Ok(Self::I64),
            Kind::Sampler => Ok(Self::I32),
            Kind::Opaque(op) => Err(unsupported!("a value of Op{op:?}")),
            _ => Err(invalid!("an operand is neither a scalar nor a vector")),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => bits,
        }
    }

    /// The bytes that a load or a store touches.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Bool => Type::BOOL,
            Self::Int(8) => Type::I8,
            Self::Int(16) => Type::I16,
            Self::Float(16) => Type::F16,
            Self::Float(32) => Type::F32,
            Self::Float(64) => Type::F64,
            _ if self.bits() <= 32 => Type::I32,
            _ => Type::I64,
        }
    }

    /// Whether the IR has this very type, and memory holds it as it is.
    pub fn is_plain(self) -> bool {
        self != Self::Bool && self.spare() == 0
    }

    /// A constant of this type, with as many lanes as `like`.
    pub fn constant(self, b: &mut Builder, like: Value, bits: i64) -> Value {
        b.int(self.ty().by(b.ty(like).lanes), bits)
    }

    /// The integer of the same width.
    pub fn int(self) -> Self {
        Self::Int(self.bits())
    }

    /// How many of its register's bits it leaves unused.
    pub fn spare(self) -> u32 {
        self.ty().lane_bits() - self.bits()
    }

    pub fn ones(self) -> i64 {
        (u64::MAX >> (64 - self.bits())) as i64
    }

    /// The least and the greatest integer of this width.
    pub fn range(self, signed: bool) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// Clears the spare bits.
    pub fn wrap(self, b: &mut Builder, x: Value) -> Value {
        if self.spare() == 0 {
            return x;
        }
        let x = self.unwrapped(b, x);
        b.binary_imm(Binary::And, x, self.ones())
    }

    /// `x` for a use that ignores the spare bits, so that clearing them may turn out dead.
    pub fn unwrapped(self, b: &Builder, x: Value) -> Value {
        let inst = &b.func[x];
        let wraps = inst.op == Op::Binary(Binary::And) && b.func.as_const(inst.args[1]) == Some(self.ones() as u64);
        if wraps { inst.args[0] } else { x }
    }

    /// Moves `x` to the top of its register, where it compares and overflows as a full one does.
    pub fn raise(self, b: &mut Builder, x: Value) -> Value {
        let x = self.unwrapped(b, x);
        b.binary_imm(Binary::Shl, x, self.spare().into())
    }

    /// The same integer in a full register.
    pub fn extend(self, b: &mut Builder, x: Value, signed: bool) -> Value {
        if !signed || self.spare() == 0 {
            return x;
        }
        let raised = self.raise(b, x);
        b.binary_imm(Binary::AShr, raised, self.spare().into())
    }

    /// Extends or truncates an integer.
    pub fn resize(self, b: &mut Builder, x: Value, to: Self, signed: bool) -> Value {
        let grows = to.bits() > self.bits();
        let x = self.extend(b, x, signed && grows);
        let x = match (self.ty(), to.ty()) {
            (Type::I64, Type::I32) => wrap_long(b, x),
            (_, register) => b.resize(x, register.scalar, signed),
        };
        if to.bits() < self.bits() || (signed && grows) { to.wrap(b, x) } else { x }
    }

    /// A half as a single, for work that takes several steps and is rounded once.
    pub fn unpack(self, b: &mut Builder, x: Value) -> Value {
        if self == Self::HALF { b.convert(Convert::FExtend, Scalar::F32, x) } else { x }
    }

    /// Rounds the result of arithmetic on [unpacked](Self::unpack) floats.
    pub fn pack(self, b: &mut Builder, x: Value) -> Value {
        if self == Self::HALF { b.convert(Convert::FRound, Scalar::F16, x) } else { x }
    }

    pub fn float_op<const N: usize>(
        self,
        b: &mut Builder,
        operands: [Value; N],
        op: impl FnOnce(&mut Builder, [Value; N]) -> Value,
    ) -> Value {
        let operands = operands.map(|x| self.unpack(b, x));
        let result = op(b, operands);
        self.pack(b, result)
    }

    pub fn bits_of(self, b: &mut Builder, x: Value) -> Value {
        if self == Self::Bool { flag(b, Scalar::I32, x) } else { bitcast(b, self.int().ty().scalar, x) }
    }

    pub fn with_bits(self, b: &mut Builder, bits: Value) -> Value {
        if self == Self::Bool { b.compare_imm(Compare::Ne, bits, 0) } else { bitcast(b, self.ty().scalar, bits) }
    }

    pub fn sign_bit(self, b: &mut Builder, x: Value) -> Value {
        let bits = self.bits_of(b, x);
        let raised = self.int().raise(b, bits);
        b.compare_imm(Compare::SLt, raised, 0)
    }

    /// The bits of `x` where `mask` has none, and those of `y` elsewhere. The mask is an integer.
    pub fn blend(self, b: &mut Builder, x: Value, y: Value, mask: Value) -> Value {
        let [x, y] = [x, y].map(|value| self.bits_of(b, value));
        let differing = b.binary(Binary::Xor, x, y);
        let changes = b.binary(Binary::And, differing, mask);
        let bits = b.binary(Binary::Xor, x, changes);
        self.with_bits(b, bits)
    }

    pub fn copy_sign(self, b: &mut Builder, magnitude: Value, sign: Value) -> Value {
        let mask = self.int().constant(b, sign, 1 << (self.bits() - 1));
        self.blend(b, magnitude, sign, mask)
    }
}

fn bitcast(b: &mut Builder, to: Scalar, x: Value) -> Value {
    match &b.func[x] {
        inst if inst.op == Op::Convert(Convert::Bitcast) && b.ty(inst.args[0]).scalar == to => inst.args[0],
        _ => b.convert(Convert::Bitcast, to, x),
    }
}

/// The bits of a boolean or a narrow number, zero-extended to the word that a shuffle or an atomic moves.
pub(crate) fn to_word(b: &mut Builder, number: Number, x: Value) -> Value {
    let bits = number.bits_of(b, x);
    b.resize(bits, Scalar::I32, false)
}

pub(crate) fn from_word(b: &mut Builder, number: Number, word: Value) -> Value {
    let bits = b.resize(word, number.int().ty().scalar, false);
    number.with_bits(b, bits)
}

/// The low half of an `i64`.
pub(crate) fn wrap_long(b: &mut Builder, x: Value) -> Value {
    match b.func[x].op {
        Op::Convert(Convert::SExt | Convert::ZExt) if b.ty(x).scalar == Scalar::I64 => b.func[x].args[0],
        _ => b.convert(Convert::Wrap, Scalar::I32, x),
    }
}

/// One or zero.
pub(crate) fn flag(b: &mut Builder, scalar: Scalar, condition: Value) -> Value {
    let ty = b.ty(condition).of(scalar);
    let (one, zero) = (b.int(ty, 1), b.int(ty, 0));
    b.select(condition, one, zero)
}

/// `x`, or these bits where the condition holds.
pub(crate) fn unless(b: &mut Builder, x: Value, condition: Value, bits: i64) -> Value {
    let other = b.int(b.ty(x), bits);
    b.select(condition, other, x)
}

pub(crate) fn negate(b: &mut Builder, x: Value) -> Value {
    let zero = b.int(b.ty(x), 0);
    b.binary(Binary::Sub, zero, x)
}

pub(crate) fn is_nan(b: &mut Builder, x: Value) -> Value {
    b.compare(Compare::FNe, x, x)
}

pub(crate) fn float_like(b: &mut Builder, like: Value, value: f64) -> Value {
    b.float(b.ty(like), value)
}

/// `x * y + z`
pub(crate) fn multiply_add(b: &mut Builder, fused: bool, [x, y, z]: [Value; 3]) -> Value {
    if fused {
        return b.inst(Op::Fma, b.ty(x), &[x, y, z]);
    }
    let product = b.binary(Binary::FMul, x, y);
    b.binary(Binary::FAdd, product, z)
}

/// `index * size`, of an `i64`.
pub(crate) fn scale(b: &mut Builder, index: Value, size: u64) -> Value {
    match size.is_power_of_two() {
        true => b.binary_imm(Binary::Shl, index, size.ilog2().into()),
        false => b.binary_imm(Binary::Mul, index, size as i64),
    }
}

/// The address of an array's element.
pub(crate) fn element(b: &mut Builder, array: Value, index: Value, size: u64) -> Value {
    let offset = scale(b, index, size);
    b.ptr_add(array, offset)
}
