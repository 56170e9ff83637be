//! C's operators on scalar constants. Each is one of the IR's operations, which [`weft_ir::eval`] computes, so a constant
//! has the value that the same expression has when a kernel runs it.

use super::Bits;
use crate::tree::{BinaryOp, Comparison};
use crate::types::Scalar;
use weft_ir::eval::{self, Number};
use weft_ir::{Binary, Compare, Type, Unary};

fn ir_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Half => Type::F16,
        Scalar::Float => Type::F32,
        Scalar::Double => Type::F64,
        _ => Type::int(scalar.bits()).expect("an integer has 8, 16, 32 or 64 bits"),
    }
}

/// The IR keeps every constant zero-extended.
fn to_lane(scalar: Scalar, bits: Bits) -> u64 {
    bits & ir_type(scalar).ones()
}

/// Cuts `bits` to the width of `scalar`, and extends them again.
pub fn wrap(scalar: Scalar, bits: u64) -> Bits {
    if scalar.is_signed() { ir_type(scalar).signed(bits) as u64 } else { to_lane(scalar, bits) }
}

pub fn from_f64(scalar: Scalar, value: f64) -> Bits {
    ir_type(scalar).float_bits(value)
}

/// The mathematical value of an integer.
pub fn to_i128(scalar: Scalar, bits: Bits) -> i128 {
    if scalar.is_signed() { (bits as i64).into() } else { bits.into() }
}

pub fn is_nonzero(scalar: Scalar, bits: Bits) -> bool {
    compare(Comparison::NotEqual, scalar, bits, 0)
}

pub fn convert(from: Scalar, to: Scalar, bits: Bits) -> Bits {
    if to == Scalar::Bool {
        return is_nonzero(from, bits).into();
    }
    let [source, target] = [from, to].map(|scalar| Number { ty: ir_type(scalar), is_signed: scalar.is_signed() });
    wrap(to, eval::cast(source, target, to_lane(from, bits)))
}

/// Whether a float is converted to an integer type that cannot hold it. Compilers differ on the result.
pub fn overflows(from: Scalar, to: Scalar, bits: Bits) -> bool {
    let exact = || f64::from_bits(convert(from, Scalar::Double, bits)).trunc();
    from.is_float() && !to.is_float() && to != Scalar::Bool && to_i128(to, convert(from, to, bits)) as f64 != exact()
}

pub fn is_nan(scalar: Scalar, bits: Bits) -> bool {
    compare(Comparison::NotEqual, scalar, bits, bits)
}

pub fn negate(scalar: Scalar, bits: Bits) -> Bits {
    let (ty, lane) = (ir_type(scalar), to_lane(scalar, bits));
    wrap(
        scalar,
        if scalar.is_float() { eval::unary(Unary::FNeg, ty, lane) } else { eval::binary(Binary::Sub, ty, 0, lane) },
    )
}

/// Gives nothing for an integer division by zero.
pub fn binary(op: BinaryOp, scalar: Scalar, left: Bits, right: Bits) -> Option<Bits> {
    use Binary::*;
    let op = scalar.choose(match op {
        BinaryOp::Divide | BinaryOp::Remainder if right == 0 && !scalar.is_float() => return None,
        BinaryOp::Add => [FAdd, Add, Add],
        BinaryOp::Subtract => [FSub, Sub, Sub],
        BinaryOp::Multiply => [FMul, Mul, Mul],
        BinaryOp::Divide => [FDiv, SDiv, UDiv],
        // The checker has refused floats for the rest.
        BinaryOp::Remainder => [SRem, SRem, URem],
        BinaryOp::And => [And; 3],
        BinaryOp::Or => [Or; 3],
        BinaryOp::Xor => [Xor; 3],
        BinaryOp::ShiftLeft => [Shl; 3],
        BinaryOp::ShiftRight => [AShr, AShr, LShr],
    });
    Some(wrap(scalar, eval::binary(op, ir_type(scalar), to_lane(scalar, left), to_lane(scalar, right))))
}

pub fn compare(comparison: Comparison, scalar: Scalar, left: Bits, right: Bits) -> bool {
    use Compare::*;
    let (ops, x, y) = match comparison {
        Comparison::Equal => ([FEq, Eq, Eq], left, right),
        Comparison::NotEqual => ([FNe, Ne, Ne], left, right),
        Comparison::Less => ([FLt, SLt, ULt], left, right),
        Comparison::LessEqual => ([FLe, SLe, ULe], left, right),
        Comparison::Greater => ([FLt, SLt, ULt], right, left),
        Comparison::GreaterEqual => ([FLe, SLe, ULe], right, left),
    };
    eval::compare(scalar.choose(ops), ir_type(scalar), to_lane(scalar, x), to_lane(scalar, y))
}
