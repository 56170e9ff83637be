//! The meaning of arithmetic, one lane at a time. All constant folding uses it, that of OpenCL C and SPIR-V too, and
//! back ends are tested against it.
//!
//! Floats are evaluated as doubles. Rounding twice is harmless for `+ - * /` and `sqrt`, as 53 >= 2 * 24 + 2.

use crate::{Binary, Compare, Convert, NonWrapping, Op, Scalar, Type, Unary};
use half::f16;

/// One lane of `op`, if it is arithmetic. `operand` is the type of its first operand.
pub fn lane(op: Op, result: Type, operand: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[x]) => unary(op, result, x),
        (Op::Binary(op), &[x, y]) => binary(op, result, x, y),
        (Op::NonWrapping(op), &[x, y]) => non_wrapping(op, result, x, y),
        (Op::PtrAdd, &[x, y]) => x.wrapping_add(y),
        (Op::Fma, &[x, y, z]) if result.scalar == Scalar::F32 => {
            single(x).mul_add(single(y), single(z)).to_bits().into()
        }
        (Op::Fma, &[x, y, z]) => f64::from_bits(x).mul_add(f64::from_bits(y), f64::from_bits(z)).to_bits(),
        (Op::Compare(op), &[x, y]) => compare(op, operand, x, y).into(),
        (Op::Select, &[condition @ (0 | 1), x, y]) => [y, x][condition as usize],
        (Op::Convert(op), &[x]) => convert(op, operand, result, x),
        (Op::Splat, &[x]) => x,
        _ => return None,
    };
    Some(bits & result.ones())
}

/// The same for constant folding. It gives nothing where a CPU that flushes denormals could compute other bits, so that
/// code gives the same whether or not an operand is a constant.
pub fn fold(op: Op, result: Type, operand: Type, args: &[u64]) -> Option<u64> {
    // The smallest normal number counts too, since a result that is rounded up to it may be flushed first.
    let is_tiny = |ty: Type, bits: u64| match ty.scalar {
        Scalar::F32 => (1..=f32::MIN_POSITIVE.to_bits()).contains(&single(bits).abs().to_bits()),
        Scalar::F64 => (1..=f64::MIN_POSITIVE.to_bits()).contains(&f64::from_bits(bits).abs().to_bits()),
        _ => false,
    };
    let only_moves_bits =
        matches!(op, Op::Select | Op::Splat | Op::Convert(Convert::Bitcast) | Op::Unary(Unary::FNeg | Unary::FAbs));
    let meets_tiny = |&bits: &u64| is_tiny(result, bits) || args.iter().any(|&arg| is_tiny(operand, arg));
    lane(op, result, operand, args).filter(|bits| only_moves_bits || !meets_tiny(bits))
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// The result may have bits set beyond its type's.
pub fn unary(op: Unary, ty: Type, x: u64) -> u64 {
    let sign = 1 << (ty.lane_bits() - 1);
    let rounded = |function: fn(f64) -> f64| ty.float_bits(function(ty.float_value(x)));
    match op {
        Unary::Clz => (x.leading_zeros() + ty.lane_bits() - 64).into(),
        Unary::Ctz => x.trailing_zeros().min(ty.lane_bits()).into(),
        Unary::Popcount => x.count_ones().into(),
        Unary::FNeg => x ^ sign,
        Unary::FAbs => x & !sign,
        Unary::Sqrt => rounded(f64::sqrt),
        Unary::Floor => rounded(f64::floor),
        Unary::Ceil => rounded(f64::ceil),
        Unary::Trunc => rounded(f64::trunc),
        Unary::Nearest => rounded(f64::round_ties_even),
    }
}

/// The result may have bits set beyond its type's.
pub fn binary(op: Binary, ty: Type, x: u64, y: u64) -> u64 {
    use Binary::*;
    let bits = u64::from(ty.lane_bits());
    let (sx, sy, count) = (ty.signed(x), ty.signed(y), y % bits);
    let (fx, fy) = (ty.float_value(x), ty.float_value(y));
    let either = |first: bool| if first { x } else { y };
    let signed_divisor = if sy == 0 { 1 } else { sy };
    match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        SMulHi => ((i128::from(sx) * i128::from(sy)) >> bits) as u64,
        UMulHi => ((u128::from(x) * u128::from(y)) >> bits) as u64,
        SDiv => sx.wrapping_div(signed_divisor) as u64,
        SRem => sx.wrapping_rem(signed_divisor) as u64,
        UDiv => x / y.max(1),
        URem => x % y.max(1),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        LShr => x >> count,
        AShr => (sx >> count) as u64,
        Rotl => x << count | x >> ((bits - count) % bits),
        SMin => either(sx < sy),
        SMax => either(sx > sy),
        UMin => x.min(y),
        UMax => x.max(y),
        FAdd => ty.float_bits(fx + fy),
        FSub => ty.float_bits(fx - fy),
        FMul => ty.float_bits(fx * fy),
        FDiv => ty.float_bits(fx / fy),
        FMin => either(fx < fy || fy.is_nan()),
        FMax => either(fx > fy || fy.is_nan()),
        FLesser => either(fx < fy),
        FGreater => either(fx > fy),
    }
}

fn non_wrapping(op: NonWrapping, ty: Type, x: u64, y: u64) -> u64 {
    use NonWrapping::*;
    let [x, y] = [x, y].map(|bits| if op.is_signed() { i128::from(ty.signed(bits)) } else { i128::from(bits) });
    let exact = match op {
        SAddSat | UAddSat => x + y,
        SSubSat | USubSat => x - y,
        SAverage | UAverage => (x + y) >> 1,
        SAverageUp | UAverageUp => (x + y + 1) >> 1,
    };
    let (least, greatest) = ty.range(op.is_signed());
    exact.clamp(least, greatest) as u64
}

pub fn compare(op: Compare, ty: Type, x: u64, y: u64) -> bool {
    match op {
        Compare::Eq => x == y,
        Compare::Ne => x != y,
        Compare::SLt => ty.signed(x) < ty.signed(y),
        Compare::SLe => ty.signed(x) <= ty.signed(y),
        Compare::ULt => x < y,
        Compare::ULe => x <= y,
        Compare::FEq => ty.float_value(x) == ty.float_value(y),
        Compare::FNe => ty.float_value(x) != ty.float_value(y),
        Compare::FLt => ty.float_value(x) < ty.float_value(y),
        Compare::FLe => ty.float_value(x) <= ty.float_value(y),
    }
}

/// A scalar type as C has it, where an integer is signed or not.
#[derive(Clone, Copy)]
pub struct Number {
    pub ty: Type,
    pub is_signed: bool,
}

/// C's conversion between any two numbers, for constants that are not yet in the IR. A float goes to a narrow integer
/// by way of an `i32`, as it does in lowered code.
pub fn cast(from: Number, to: Number, x: u64) -> u64 {
    let (op, result) = match (from.ty.is_float(), to.ty.is_float()) {
        (true, true) => (Convert::FRound, to.ty),
        (true, false) if to.ty.lane_bits() < 32 => (Convert::FToSOrMin, Type::I32),
        (true, false) => (if to.is_signed { Convert::FToSOrMin } else { Convert::FToUOrMax }, to.ty),
        (false, true) => (if from.is_signed { Convert::SToF } else { Convert::UToF }, to.ty),
        (false, false) => (if from.is_signed { Convert::SExt } else { Convert::ZExt }, to.ty),
    };
    convert(op, from.ty, result, x) & to.ty.ones()
}

fn convert(op: Convert, from: Type, to: Type, x: u64) -> u64 {
    let from_integer =
        |n: i128| if to.scalar == Scalar::F32 { (n as f32).to_bits().into() } else { to.float_bits(n as f64) };
    let saturated = |signed: bool| {
        let (least, greatest) = to.range(signed);
        (from.float_value(x) as i128).clamp(least, greatest)
    };
    let exact_or = |signed: bool, otherwise: u64| {
        let value = from.float_value(x);
        if !value.is_nan() && saturated(signed) == value as i128 { value as i128 as u64 } else { otherwise }
    };
    match op {
        Convert::SExt => from.signed(x) as u64,
        Convert::ZExt | Convert::Wrap | Convert::Bitcast => x,
        Convert::FExtend | Convert::FRound => to.float_bits(from.float_value(x)),
        Convert::SToF => from_integer(from.signed(x).into()),
        Convert::UToF => from_integer(x.into()),
        Convert::FToS | Convert::FToU => saturated(op == Convert::FToS) as u64,
        Convert::FToSOrMin => exact_or(true, 1 << (to.lane_bits() - 1)),
        Convert::FToUOrMax => exact_or(false, u64::MAX),
        Convert::FromHalf => f16::from_bits(x as u16).to_f32().to_bits().into(),
        Convert::ToHalf => f16::from_f32(single(x)).to_bits().into(),
    }
}
