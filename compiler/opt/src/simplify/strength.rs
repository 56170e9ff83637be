//! Multiplication and division by constants, with cheaper operations, where the constant is a power of two or the
//! other operand is known to be small. The legalizer has the general case of division.

use super::Simplifier;
use weft_ir::Binary::*;
use weft_ir::*;

impl Simplifier<'_> {
    pub(super) fn reduce_strength(&mut self, op: Binary, ty: Type, x: Value, constant: u64) -> Option<Value> {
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

    /// `x * m >> p` for `m = ceil(2^p / d)`, if the product fits. It is exact while `x * (m * d - 2^p) < 2^p`.
    fn small_quotient(&mut self, ty: Type, x: Value, divisor: u64) -> Option<Value> {
        let (max, divisor) = (u128::from(self.bounds(x).unsigned(ty).1), u128::from(divisor));
        let mut candidates = (0..ty.lane_bits()).map(|power| (power, (1u128 << power).div_ceil(divisor)));
        let (power, m) = candidates.find(|&(power, m)| (m * divisor - (1 << power)) * max < 1 << power)?;
        (m * max <= ty.ones().into()).then(|| {
            let product = self.binary_imm(Mul, x, m as u64);
            self.binary_imm(LShr, product, power.into())
        })
    }
}
