//! What OpenCL C's operators and conversions give for one lane. `None` is a result that the language leaves open.

use crate::generator::tree::{Combine, Op, Type};
use crate::number::Number::{Integer, Real};
use crate::number::Scalar;

/// Applies `op` to operands of type `ty`, of which it reads as many as it takes.
pub fn apply(op: Op, ty: Type, result: Scalar, operands: [u64; 3]) -> Option<u64> {
    let numbers = operands.map(|bits| ty.scalar().decode(bits));
    let order = match numbers {
        [Integer(left), Integer(right), _] => Some(left.cmp(&right)),
        [left, right, _] => left.real().partial_cmp(&right.real()),
    };
    let truth = |holds: bool| Integer(if ty.lanes() == 1 { holds.into() } else { -i128::from(holds) });
    let ordered = |test: fn(std::cmp::Ordering) -> bool| order.is_some_and(test);
    let number = match op {
        Op::Eq => truth(ordered(|order| order.is_eq())),
        Op::Ne => truth(!ordered(|order| order.is_eq())),
        Op::Lt => truth(ordered(|order| order.is_lt())),
        Op::Le => truth(ordered(|order| order.is_le())),
        Op::Gt => truth(ordered(|order| order.is_gt())),
        Op::Ge => truth(ordered(|order| order.is_ge())),
        Op::Select => return Some(operands[(operands[2] >> (ty.scalar().width() - 1)) as usize]),
        _ if ty.scalar().is_real() => Real(real(op, ty.scalar(), numbers.map(|number| number.real()))?),
        _ => Integer(integer(op, ty, numbers.map(|number| number.integer()))?),
    };
    Some(result.encode(number))
}

/// A double has over twice a float's digits, so rounding these results again to float is exact. `fma` is not.
fn real(op: Op, scalar: Scalar, [a, b, c]: [f64; 3]) -> Option<f64> {
    Some(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Negate => -a,
        Op::Fmin | Op::Fmax if a == b && a.to_bits() != b.to_bits() => return None,
        Op::Fmin => a.min(b),
        Op::Fmax => a.max(b),
        Op::Fabs => a.abs(),
        Op::Sqrt => a.sqrt(),
        Op::Fma if scalar == Scalar::Float => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma if scalar == Scalar::Double => a.mul_add(b, c),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::Rint => a.round_ties_even(),
        _ => return None,
    })
}

fn integer(op: Op, ty: Type, [a, b, c]: [i128; 3]) -> Option<i128> {
    let scalar = ty.scalar();
    let promoted = if ty.lanes() == 1 && scalar.size() < 4 { Scalar::Int } else { scalar };
    let checked = |value: i128| {
        let (lowest, highest) = promoted.range();
        (!promoted.is_signed() || (lowest..=highest).contains(&value)).then_some(value)
    };
    let (width, bits) = (scalar.width(), scalar.encode(Integer(a)));
    let count = |width: u32| b as u32 % width;
    Some(match op {
        Op::Add => checked(a + b)?,
        Op::Sub => checked(a - b)?,
        Op::Mul => checked(a.wrapping_mul(b))?,
        Op::Div => checked(a.checked_div(b)?)?,
        Op::Rem => a - checked(a.checked_div(b)?)? * b,
        Op::Negate => checked(-a)?,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Complement => !a,
        Op::Shl => a << count(promoted.width()),
        Op::Shr => a >> count(promoted.width()),
        Op::Not => (a == 0).into(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => (b <= c).then(|| a.clamp(b, c))?,
        Op::Abs => checked(a.abs())?,
        Op::Clz => (bits.leading_zeros() - (64 - width)).into(),
        Op::Popcount => bits.count_ones().into(),
        Op::Rotate => i128::from(bits) << count(width) | i128::from(bits) >> (width - count(width)),
        Op::MulHi => a.wrapping_mul(b) >> width,
        Op::AddSat => saturated(scalar, a + b),
        Op::SubSat => saturated(scalar, a - b),
        Op::Hadd => (a + b) >> 1,
        Op::Rhadd => (a + b + 1) >> 1,
        Op::AbsDiff => (a - b).abs(),
        Op::Bitselect => a & !c | b & c,
        _ => return None,
    })
}

fn saturated(scalar: Scalar, value: i128) -> i128 {
    let (lowest, highest) = scalar.range();
    value.clamp(lowest, highest)
}

pub fn cast(from: Scalar, to: Scalar, bits: u64) -> Option<u64> {
    match from.decode(bits) {
        Real(value) if !to.is_real() && (value.is_nan() || saturated(to, value as i128) != value as i128) => None,
        number => Some(to.encode(number)),
    }
}

pub fn saturate(from: Scalar, to: Scalar, bits: u64) -> u64 {
    to.encode(Integer(saturated(to, from.decode(bits).integer())))
}

/// One step of an atomic or a collective. These wrap, even when signed.
pub fn combine(combine: Combine, scalar: Scalar, left: u64, right: u64) -> u64 {
    let [a, b] = [left, right].map(|bits| scalar.decode(bits).integer());
    scalar.encode(Integer(match combine {
        Combine::Add => a + b,
        Combine::Sub => a - b,
        Combine::Min => a.min(b),
        Combine::Max => a.max(b),
        Combine::And => a & b,
        Combine::Or => a | b,
        Combine::Xor => a ^ b,
        Combine::Mul => a.wrapping_mul(b),
        Combine::Exchange => b,
    }))
}

/// A step of a sum of floats that no order of its terms would round: they are whole and not negative, and the total is
/// a small multiple of a sixteenth.
pub fn exact_sum(scalar: Scalar, total: u64, term: u64) -> Option<u64> {
    let [total, term] = [total, term].map(|bits| scalar.decode(bits).real());
    let is_exact = term >= 0.0 && term.fract() == 0.0 && (total * 16.0).fract() == 0.0 && total.abs() + term < 1e6;
    is_exact.then(|| scalar.encode(Real(total + term)))
}

pub fn is_denormal(scalar: Scalar, bits: u64) -> bool {
    match scalar {
        Scalar::Half => half::f16::from_bits(bits as u16).classify() == std::num::FpCategory::Subnormal,
        Scalar::Float => f32::from_bits(bits as u32).is_subnormal(),
        Scalar::Double => f64::from_bits(bits).is_subnormal(),
        _ => false,
    }
}

/// What an exclusive scan starts from.
pub fn identity(combine: Combine, scalar: Scalar) -> u64 {
    scalar.encode(Integer(match combine {
        Combine::Min => scalar.range().1,
        Combine::Max => scalar.range().0,
        _ => 0,
    }))
}
