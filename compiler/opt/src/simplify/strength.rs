//! Multiplication and division by constants, with cheaper operations, where the constant is a power of two or the
//! other operand is known to be small. The legalizer has the general case of division.

use super::{Rules, Simplifier};
use weft_ir::Binary::*;
use weft_ir::*;

impl Simplifier<'_> {
    pub(super) fn reduce_strength(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        if self.rules != Rules::Reduced {
            return None;
        }
        let Some(constant) = self.func.as_const(y) else { return self.divide_by_shifting(op, x, y) };
        match op {
            Mul if constant.is_power_of_two() => Some(self.binary_imm(Shl, x, constant.ilog2().into())),
            // Vectors of 64-bit lanes multiply slowly, if at all.
            Mul if ty.is_vector() && ty.scalar == Scalar::I64 && constant.count_ones() == 2 => {
                let counts = [constant.ilog2(), constant.trailing_zeros()];
                let [high, low] = counts.map(|count| self.binary_imm(Shl, x, count.into()));
                Some(self.binary(Add, high, low))
            }
            UDiv if constant.is_power_of_two() => Some(self.binary_imm(LShr, x, constant.ilog2().into())),
            URem if constant.is_power_of_two() => Some(self.binary_imm(And, x, constant - 1)),
            UDiv if constant != 0 => self.small_quotient(ty, x, constant),
            URem if constant != 0 => {
                let quotient = self.small_quotient(ty, x, constant)?;
                let product = self.binary_imm(Mul, quotient, constant);
                Some(self.binary(Sub, x, product))
            }
            _ => None,
        }
    }

    /// AVX2 and SSE compare lanes only for "equal" and for signed "less".
    pub(super) fn as_signed_less(&mut self, op: Compare, x: Value, y: Value) -> Option<Value> {
        let ty = self.ty(x);
        if self.rules != Rules::Reduced || !ty.is_vector() {
            return None;
        }
        let are_natural = self.bounds(x).is_natural() && self.bounds(y).is_natural();
        // Had either constant been an end of the type's range, the comparison would have been decided.
        match (op, self.func.as_const(x), self.func.as_const(y)) {
            (Compare::ULt, ..) if are_natural => Some(self.compare(Compare::SLt, x, y)),
            (Compare::ULe, ..) if are_natural => Some(self.compare(Compare::SLe, x, y)),
            (Compare::SLe, Some(low), _) => {
                let below = self.constant(ty, low.wrapping_sub(1));
                Some(self.compare(Compare::SLt, below, y))
            }
            (Compare::SLe, _, Some(high)) => {
                let above = self.constant(ty, high.wrapping_add(1));
                Some(self.compare(Compare::SLt, x, above))
            }
            _ => None,
        }
    }

    fn divide_by_shifting(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        if !matches!(op, UDiv | URem) || !self.is_one_bit(y) {
            return None;
        }
        let (scalar, ty) = (self.unsplat(y), self.ty(x));
        let (op, operand) = match op {
            UDiv => (LShr, self.emit(Op::Unary(Unary::Ctz), self.ty(scalar), &[scalar])),
            _ => (And, self.binary_imm(Add, scalar, u64::MAX)),
        };
        let operand = self.emit(Op::Splat, ty, &[operand]);
        Some(self.binary(op, x, operand))
    }

    fn unsplat(&self, value: Value) -> Value {
        if self.func[value].op == Op::Splat { self.func[value].args[0] } else { value }
    }

    /// Whether the value is `1 << n`, perhaps zero-extended.
    pub(super) fn is_one_bit(&self, value: Value) -> bool {
        let value = self.unsplat(value);
        let narrow = self.extended(value).filter(|_| self.bounds(value).is_natural());
        let shift = self.operands_of(narrow.map_or(value, |(_, narrow)| narrow), Shl);
        shift.is_some_and(|(one, _)| self.func.as_const(one) == Some(1))
    }

    /// A multiplication by the [`reciprocal`] and a shift, if the product fits.
    fn small_quotient(&mut self, ty: Type, x: Value, divisor: u64) -> Option<Value> {
        let max = self.bounds(x).unsigned(ty).1;
        let (m, power) = reciprocal(divisor, max, 0..ty.lane_bits())?;
        (m * u128::from(max) <= ty.ones().into()).then(|| {
            let product = self.binary_imm(Mul, x, m as u64);
            self.binary_imm(LShr, product, power.into())
        })
    }
}

/// `m` and the first `p` for which `x * m >> p` is `x / d`, for every `x` up to `max`. With `m = ceil(2^p / d)`, that
/// holds while `x * (m * d - 2^p) < 2^p`.
pub fn reciprocal(divisor: u64, max: u64, powers: std::ops::Range<u32>) -> Option<(u128, u32)> {
    let (max, divisor) = (u128::from(max), u128::from(divisor));
    let mut candidates = powers.map(|power| ((1u128 << power).div_ceil(divisor), power));
    candidates.find(|&(m, power)| (m * divisor - (1 << power)) * max < 1 << power)
}
