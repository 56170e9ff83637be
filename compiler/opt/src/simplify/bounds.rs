//! What is known of an integer wherever it is used: a signed range, and which bits can be set. For a vector it holds
//! in every lane.

use crate::lanes::span_of;
use weft_ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub min: i64,
    pub max: i64,
    /// The bits that may be one.
    pub bits: u64,
}

/// All bits up to the highest of `x`.
fn smear(x: u64) -> u64 {
    u64::MAX.checked_shr(x.leading_zeros()).unwrap_or(0)
}

fn above(low_zeros: u32) -> u64 {
    u64::MAX.checked_shl(low_zeros).unwrap_or(0)
}

impl Bounds {
    pub fn any(ty: Type) -> Self {
        let max = (ty.ones() >> 1) as i64;
        Self { min: !max, max, bits: ty.ones() }
    }

    pub fn exactly(ty: Type, bits: u64) -> Self {
        Self { min: ty.signed(bits), max: ty.signed(bits), bits }
    }

    /// A range that the type cannot hold says nothing, as the value may have wrapped.
    pub fn new(ty: Type, min: i128, max: i128, bits: u64) -> Self {
        let mut this = Self::any(ty);
        this.bits &= bits;
        if min >= this.min.into() && max <= this.max.into() {
            (this.min, this.max) = (min as i64, max as i64);
        }
        if ty.signed(this.bits) >= 0 {
            (this.min, this.max) = (this.min.max(0), this.max.min(this.bits as i64));
        }
        if this.min >= 0 {
            this.bits &= smear(this.max as u64);
        }
        this
    }

    /// The bounds of a constant, or of an instruction whose operands have the bounds that `of` gives.
    pub fn derive(func: &Function, value: Value, of: impl Fn(Value) -> Self) -> Self {
        let Inst { op, ty, ref args, .. } = func[value];
        let any = Self::any(ty);
        match op {
            _ if !ty.is_int() => any,
            Op::Const(bits) => Self::exactly(ty, bits),
            Op::Lanes(pattern) => {
                func[pattern].iter().map(|&bits| Self::exactly(ty, bits)).reduce(Self::union).unwrap_or(any)
            }
            Op::Binary(Binary::Sub)
                if span_of(func, value).is_some() && of(args[1]).is_natural() && of(args[0]).is_natural() =>
            {
                Self::between(ty, 0, of(args[0]).max)
            }
            Op::Binary(op) => Self::binary(op, ty, of(args[0]), of(args[1])),
            Op::Convert(op) => Self::convert(op, func.ty(args[0]), ty, of(args[0])),
            Op::Unary(_) => Self::new(ty, 0, ty.lane_bits().into(), u64::MAX),
            Op::LookUpByte(_) => Self::of_bits(ty, u8::MAX.into()),
            Op::Select => of(args[1]).union(of(args[2])),
            Op::Shuffle(_) | Op::Insert(_) => of(args[0]).union(of(args[1])),
            Op::Splat | Op::Extract(_) | Op::Permute => of(args[0]),
            _ => op.access().map_or(any, |access| Self::loaded(access, ty)),
        }
    }

    /// What the value's own operation and its constants tell.
    pub fn of_operation(func: &Function, value: Value) -> Self {
        let of = |operand: Value| {
            let ty = func.ty(operand);
            func.as_const(operand).map_or(Self::any(ty), |bits| Self::exactly(ty, bits))
        };
        Self::derive(func, value, of)
    }

    fn of_bits(ty: Type, bits: u64) -> Self {
        Self::new(ty, i128::MIN, i128::MAX, bits)
    }

    fn between(ty: Type, min: i64, max: i64) -> Self {
        Self::new(ty, min.into(), max.into(), u64::MAX)
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), bits: self.bits | other.bits }
    }

    pub fn is_natural(self) -> bool {
        self.min >= 0
    }

    pub fn fits_signed(self, bits: u32) -> bool {
        self.min >> (bits - 1) >= -1 && self.max >> (bits - 1) <= 0
    }

    /// The range when read as unsigned.
    pub fn unsigned(self, ty: Type) -> (u64, u64) {
        let one_sign = self.min >= 0 || self.max < 0;
        if one_sign { (self.min as u64 & ty.ones(), self.max as u64 & ty.ones()) } else { (0, self.bits) }
    }

    /// The range of `x op y` if nothing wrapped, for the operations that may.
    pub fn unwrapped(op: Binary, ty: Type, x: Self, y: Self) -> Option<(i128, i128)> {
        let [x_min, x_max, y_min, y_max] = [x.min, x.max, y.min, y.max].map(i128::from);
        let product = |y_min: i128, y_max: i128| {
            let (a, b, c, d) = (x_min * y_min, x_min * y_max, x_max * y_min, x_max * y_max);
            (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
        };
        match op {
            Binary::Add => Some((x_min + y_min, x_max + y_max)),
            Binary::Sub => Some((x_min - y_max, x_max - y_min)),
            Binary::Mul => Some(product(y_min, y_max)),
            Binary::Shl if y.min >= 0 && y.max < ty.lane_bits().into() => Some(product(1 << y.min, 1 << y.max)),
            _ => None,
        }
    }

    pub fn binary(op: Binary, ty: Type, x: Self, y: Self) -> Self {
        use Binary::*;
        let count = (y.min == y.max).then(|| y.min as u32 % ty.lane_bits());
        let (x_zeros, y_zeros) = (x.bits.trailing_zeros(), y.bits.trailing_zeros());
        let wrapping = |bits| {
            let (min, max) = Self::unwrapped(op, ty, x, y).unwrap_or((i128::MIN, i128::MAX));
            Self::new(ty, min, max, bits)
        };
        let at_most = |max: u64, bits| Self::new(ty, 0, max.into(), bits);
        let ((x_low, x_high), (y_low, y_high)) = (x.unsigned(ty), y.unsigned(ty));
        match (op, count) {
            (Add | Sub, _) => wrapping(above(x_zeros.min(y_zeros))),
            (Mul, _) => wrapping(above(x_zeros + y_zeros)),
            (Shl, _) => wrapping(count.map_or(above(x_zeros), |count| x.bits << count)),
            (And, _) => at_most(x_high.min(y_high), x.bits & y.bits),
            (Or | Xor, _) => Self::of_bits(ty, x.bits | y.bits),
            (LShr, Some(count)) => Self::new(ty, (x_low >> count).into(), (x_high >> count).into(), x.bits >> count),
            (LShr, None) => at_most(x_high, u64::MAX),
            (AShr, Some(count)) => Self::between(ty, x.min >> count, x.max >> count),
            (AShr, None) => Self::between(ty, x.min.min(0), x.max.max(0)),
            (UDiv, _) => at_most(x_high / y_low.max(1), u64::MAX),
            (URem, _) => at_most(x_high.min(y_high.saturating_sub(1)), u64::MAX),
            (SDiv, _) if y.min > 0 => Self::between(ty, x.min.min(0) / y.min, x.max.max(0) / y.min),
            (SRem, _) if y.min > 0 => Self::between(ty, x.min.clamp(1 - y.max, 0), x.max.clamp(0, y.max - 1)),
            (SRem, _) => Self::between(ty, x.min.min(0), x.max.max(0)),
            (SMin, _) => Self::new(ty, x.min.min(y.min).into(), x.max.min(y.max).into(), x.bits | y.bits),
            (SMax, _) => Self::new(ty, x.min.max(y.min).into(), x.max.max(y.max).into(), x.bits | y.bits),
            (UMin, _) => at_most(x_high.min(y_high), x.bits | y.bits),
            (UMax, _) => x.union(y),
            (UMulHi, _) => at_most(((u128::from(x_high) * u128::from(y_high)) >> ty.lane_bits()) as u64, u64::MAX),
            _ => Self::any(ty),
        }
    }

    pub fn convert(op: Convert, from: Type, ty: Type, x: Self) -> Self {
        match op {
            Convert::SExt => Self { bits: from.signed(x.bits) as u64 & ty.ones(), ..x },
            Convert::ZExt => {
                let (min, max) = x.unsigned(from);
                Self::new(ty, min.into(), max.into(), x.bits)
            }
            Convert::Wrap => Self::new(ty, x.min.into(), x.max.into(), x.bits),
            Convert::ToHalf => Self::of_bits(ty, 0xffff),
            _ => Self::any(ty),
        }
    }

    pub fn loaded(access: Access, ty: Type) -> Self {
        Self::of_bits(ty, !above(8 * access.lane_bytes(ty)))
    }

    /// The answer to an integer comparison, if it is the same for all values.
    pub fn decide(op: Compare, ty: Type, x: Self, y: Self) -> Option<bool> {
        let either = |holds: bool, fails: bool| (holds || fails).then_some(holds);
        let ((x_low, x_high), (y_low, y_high)) = (x.unsigned(ty), y.unsigned(ty));
        match op {
            Compare::Eq | Compare::Ne => {
                let misses_a_bit = y.min == y.max && y.min as u64 & ty.ones() & !x.bits != 0;
                (x.max < y.min || y.max < x.min || misses_a_bit).then_some(op == Compare::Ne)
            }
            Compare::SLt => either(x.max < y.min, x.min >= y.max),
            Compare::SLe => either(x.max <= y.min, x.min > y.max),
            Compare::ULt => either(x_high < y_low, x_low >= y_high),
            Compare::ULe => either(x_high <= y_low, x_low > y_high),
            _ => None,
        }
    }
}
