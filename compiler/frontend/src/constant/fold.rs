//! Arithmetic on scalar constants, with the results that a device gives.

use super::Bits;
use crate::tree::{BinaryOp, Comparison};
use crate::types::Scalar;
use half::f16;

/// Cuts `bits` to the width of `scalar`, and extends them again.
pub fn wrap(scalar: Scalar, bits: u64) -> Bits {
    let unused = 64 - scalar.bits();
    if scalar.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
}

pub fn from_f64(scalar: Scalar, value: f64) -> Bits {
    match scalar {
        Scalar::Half => f16::from_f32(round_to_odd(value)).to_bits().into(),
        Scalar::Float => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// A float that rounds to the same half as `value` does.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
}

fn to_f64(scalar: Scalar, bits: Bits) -> f64 {
    match scalar {
        Scalar::Half => f16::from_bits(bits as u16).to_f64(),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The mathematical value of an integer.
pub fn to_i128(scalar: Scalar, bits: Bits) -> i128 {
    if scalar.is_signed() { (bits as i64).into() } else { bits.into() }
}

pub fn is_nonzero(scalar: Scalar, bits: Bits) -> bool {
    compare(Comparison::NotEqual, scalar, bits, 0)
}

pub fn convert(from: Scalar, to: Scalar, bits: Bits) -> Bits {
    match (from.is_float(), to) {
        (_, Scalar::Bool) => is_nonzero(from, bits).into(),
        (true, _) if to.is_float() => from_f64(to, to_f64(from, bits)),
        (true, _) => wrap(to, to_f64(from, bits) as i128 as u64),
        (false, Scalar::Float) => (to_i128(from, bits) as f32).to_bits().into(),
        (false, _) if to.is_float() => from_f64(to, to_i128(from, bits) as f64),
        (false, _) => wrap(to, bits),
    }
}

pub fn negate(scalar: Scalar, bits: Bits) -> Bits {
    if scalar.is_float() { bits ^ (1 << (scalar.bits() - 1)) } else { wrap(scalar, bits.wrapping_neg()) }
}

/// Gives nothing for an integer division by zero.
pub fn binary(op: BinaryOp, scalar: Scalar, left: Bits, right: Bits) -> Option<Bits> {
    if scalar.is_float() {
        // A double is wide enough that rounding its result again to a narrower type changes nothing.
        let (a, b) = (to_f64(scalar, left), to_f64(scalar, right));
        let value = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Subtract => a - b,
            BinaryOp::Multiply => a * b,
            _ => a / b,
        };
        return Some(from_f64(scalar, value));
    }
    let (a, b) = (to_i128(scalar, left), to_i128(scalar, right));
    let count = right as u32 % scalar.bits();
    let value = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.checked_div(b)?,
        BinaryOp::Remainder => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << count,
        BinaryOp::ShiftRight => a >> count,
    };
    Some(wrap(scalar, value as u64))
}

pub fn compare(comparison: Comparison, scalar: Scalar, left: Bits, right: Bits) -> bool {
    let order = if scalar.is_float() {
        to_f64(scalar, left).partial_cmp(&to_f64(scalar, right))
    } else {
        Some(to_i128(scalar, left).cmp(&to_i128(scalar, right)))
    };
    order.map_or(comparison == Comparison::NotEqual, |order| match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterEqual => order.is_ge(),
    })
}
