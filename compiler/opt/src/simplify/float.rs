//! The few rules for floats that are exact.
//!
//! In a function that flushes denormals, arithmetic flushes and a move of bits does not. There, no rule here or among the
//! conversions and selections may turn one into the other.

use super::Simplifier;
use weft_ir::Binary::*;
use weft_ir::Unary::{FAbs, FNeg};
use weft_ir::*;

impl Simplifier<'_> {
    pub(super) fn float(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let is = |value, bits| self.func.as_const(value) == Some(bits);
        let negative = |value: Value| (self.func[value].op == Op::Unary(FNeg)).then(|| self.func[value].args[0]);
        match (op, args) {
            (Op::Unary(FNeg), &[x]) => negative(x),
            (Op::Unary(FAbs), &[x]) if self.func[x].op == op => Some(x),
            (Op::Unary(FAbs), &[x]) => negative(x).map(|x| self.emit(op, ty, &[x])),
            (Op::Binary(op @ (FAdd | FSub | FMul | FDiv)), &[x, y])
                if !self.func.flushes_denormals && self.func.as_const(y) == op.identity(ty) =>
            {
                Some(x)
            }
            (Op::Binary(FAdd), &[x, y]) => {
                let (x, y) = negative(y).map(|y| (x, y)).or(negative(x).map(|x| (y, x)))?;
                Some(self.binary(FSub, x, y))
            }
            (Op::Binary(FSub), &[x, y]) => negative(y).map(|y| self.binary(FAdd, x, y)),
            (Op::Binary(FMul), &[x, y]) if self.func[y].op.is_constant() || negative(y).is_some() => {
                let x = negative(x)?;
                let y = self.emit(Op::Unary(FNeg), ty, &[y]);
                Some(self.binary(FMul, x, y))
            }
            (Op::Binary(FDiv), &[x, y]) => {
                let reciprocal = exact_reciprocal(ty, self.func.as_const(y)?)?;
                Some(self.binary_imm(FMul, x, reciprocal))
            }
            (Op::Fma, &[x, y, z]) if is(z, ty.float_bits(-0.0)) => Some(self.binary(FMul, x, y)),
            (Op::Fma, &[x, one, z] | &[one, x, z]) if is(one, ty.float_bits(1.0)) => Some(self.binary(FAdd, x, z)),
            _ => None,
        }
    }

    /// The same on floats, if the operands are doubles that are exactly floats, as is a literal that lacks its `f`.
    pub(super) fn in_single(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let exact = |double: f64| f64::from(double as f32) == double && (double == 0.0 || (double as f32).is_normal());
        let is_single = |&value: &Value| {
            self.converted(value, Convert::FExtend).is_some()
                || self.func.as_const(value).is_some_and(|bits| exact(f64::from_bits(bits)))
        };
        (!self.func.flushes_denormals && self.ty(args[0]).scalar == Scalar::F64 && args.iter().all(is_single)).then(
            || {
                let args: Values = args.iter().map(|&wide| self.convert(Convert::FRound, Scalar::F32, wide)).collect();
                self.emit(op, ty, &args)
            },
        )
    }
}

/// For a power of two that is normal, as its reciprocal is.
fn exact_reciprocal(ty: Type, bits: u64) -> Option<u64> {
    let value = ty.float_value(bits);
    let smallest = match ty.scalar {
        Scalar::F32 => f32::MIN_POSITIVE.into(),
        Scalar::F64 => f64::MIN_POSITIVE,
        _ => return None,
    };
    let no_fraction = value.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    (no_fraction && (smallest..=1.0 / smallest).contains(&value.abs())).then(|| ty.float_bits(1.0 / value))
}
