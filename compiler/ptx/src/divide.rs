//! Integer division. The GPU has no instruction for it, and the driver calls a routine even for a constant divisor.

use weft_ir::Binary::*;
use weft_ir::*;

pub fn divide(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let (is_zero, one) = (b.compare_imm(Compare::Eq, y, 0), b.int(b.ty(y), 1));
    let y = b.select(is_zero, one, y);
    let Some(divisor) = b.func.as_const(y) else { return b.binary(op, x, y) };
    let quotient = match op {
        UDiv | URem => by_natural(b, x, divisor),
        _ => by_integer(b, x, b.ty(y).signed(divisor)),
    };
    if matches!(op, SDiv | UDiv) {
        return quotient;
    }
    // A remainder that fits 32 bits follows from the low halves alone.
    let wide = b.ty(x).scalar;
    let narrow = if op == URem && divisor <= u32::MAX.into() { Scalar::I32 } else { wide };
    let [x, y, quotient] = [x, y, quotient].map(|value| b.resize(value, narrow, false));
    let product = b.binary(Mul, quotient, y);
    let remainder = b.binary(Sub, x, product);
    b.resize(remainder, wide, false)
}

/// Multiplies by the reciprocal, rounded up to one bit more than a register has. That top bit stands for adding `x`,
/// which is done by halves so as not to overflow.
fn by_natural(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let shift = divisor.ilog2();
    if divisor.is_power_of_two() {
        return b.binary_imm(LShr, x, shift.into());
    }
    let excess = (2u128 << shift) - u128::from(divisor);
    let multiplier = (excess << b.ty(x).lane_bits()) / u128::from(divisor) + 1;
    let high = b.binary_imm(UMulHi, x, multiplier as i64);
    let gap = b.binary(Sub, x, high);
    let half = b.binary_imm(LShr, gap, 1);
    let middle = b.binary(Add, high, half);
    b.binary_imm(LShr, middle, shift.into())
}

/// Divides the magnitudes. The same bits, xored with -1 and then less -1, are negated.
fn by_integer(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let negate_where = |b: &mut Builder, value, sign| {
        let flipped = b.binary(Xor, value, sign);
        b.binary(Sub, flipped, sign)
    };
    let sign = b.binary_imm(AShr, x, i64::from(b.ty(x).lane_bits()) - 1);
    let magnitude = negate_where(b, x, sign);
    let quotient = by_natural(b, magnitude, divisor.unsigned_abs());
    let sign = b.binary_imm(Xor, sign, divisor >> 63);
    negate_where(b, quotient, sign)
}
