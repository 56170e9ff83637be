//! Integer division, which must not trap and which no target has for vectors.

use crate::term::{Operand, Term};
use weft_ir::{Binary, Compare, Convert, Op, Scalar, Unary};

fn is_signed(op: Binary) -> bool {
    matches!(op, Binary::SDiv | Binary::SRem)
}

/// The quotient or the remainder, whichever `op` asks for.
fn result<'e>(op: Binary, x: Term<'e>, y: Term<'e>, quotient: Term<'e>) -> Term<'e> {
    if matches!(op, Binary::SDiv | Binary::UDiv) { quotient } else { x - quotient * y }
}

/// Multiplies in place of dividing by a constant, and keeps every other scalar divisor from trapping.
pub fn simplify(op: Binary, draft: Term<'_>) -> Option<Term<'_>> {
    let (emitter, ty, x, y) = (draft.emitter, draft.ty(), draft.arg(0), draft.arg(1));
    if let Some(divisor) = y.as_const().map(|bits| bits.max(1)) {
        if op == Binary::URem && divisor.is_power_of_two() {
            return Some(x & (divisor - 1) as i64);
        }
        let quotient = if is_signed(op) { by_signed(x, ty.signed(divisor)) } else { by_unsigned(x, divisor) };
        return Some(result(op, x, emitter.constant(ty, divisor), quotient));
    }
    if ty.is_vector() {
        return None;
    }
    let mut safe = y.unless(y.equals(0), 1);
    if is_signed(op) {
        safe = safe.unless((x ^ x.sign_bit() | !y).equals(0), 1);
    }
    Some(emitter.append(emitter.draft(draft.op(), ty, &[x, safe])))
}

/// After Granlund and Montgomery, "Division by invariant integers using multiplication".
fn by_unsigned(x: Term<'_>, divisor: u64) -> Term<'_> {
    let shift = i64::from(divisor.ilog2());
    if divisor.is_power_of_two() {
        return x >> shift;
    }
    let (scaled, divisor) = (1u128 << (x.width() + shift), u128::from(divisor));
    let (floor, remainder) = (scaled / divisor, scaled % divisor);
    if divisor - remainder < 1 << shift {
        return x.binary(Binary::UMulHi, (floor + 1) as i64) >> shift;
    }
    // The multiplier needs one bit more than a lane has. That bit's share is added without overflowing.
    let high = x.binary(Binary::UMulHi, (2 * floor + 2 * remainder / divisor + 1) as i64);
    (((x - high) >> 1) + high) >> shift
}

fn by_signed(x: Term<'_>, divisor: i64) -> Term<'_> {
    let (magnitude, top) = (divisor.unsigned_abs(), x.width() - 1);
    let shift = i64::from(magnitude.ilog2());
    let quotient = if magnitude == 1 {
        x
    } else if magnitude.is_power_of_two() {
        (x + (x.ashr(top) >> (x.width() - shift))).ashr(shift)
    } else {
        // The multiplier's top bit is set, so as a signed factor it is short by 2^width, which `+ x` makes up.
        let multiplier = (1u128 << (x.width() + shift)) / u128::from(magnitude) + 1;
        (x.binary(Binary::SMulHi, multiplier as i64) + x).ashr(shift) + (x >> top)
    };
    if divisor < 0 { -quotient } else { quotient }
}

const TWO_TO_THE_52: f64 = (1u64 << 52) as f64;

/// A double holds the quotient of 32-bit integers closely enough that cutting off its fraction is exact. The one
/// that overflows converts to the smallest integer, as it should.
pub fn through_doubles<'e>(op: Binary, x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let (to_float, to_integer) =
        if is_signed(op) { (Convert::SToF, Convert::FToSOrMin) } else { (Convert::UToF, Convert::FToUOrMax) };
    let nonzero = |y: Term<'e>| y.unless(y.equals(0), 1);
    let dividends = x.widen(to_float, Scalar::F64);
    let (y, quotients) = if let Some(y) = y.uniform().map(nonzero) {
        // Likely to be invariant in a loop. Erring upward by more than the two roundings can take away keeps exact
        // quotients whole, and is far too little to carry any other past an integer.
        let divisor = y.convert(to_float, Scalar::F64);
        let reciprocal = ((1.0 + 4.0 * f64::EPSILON).like(divisor) / divisor).splat(dividends[0].ty().lanes);
        (y.splat(x.ty().lanes), dividends.map(|dividend| dividend * reciprocal))
    } else {
        let y = nonzero(y);
        let divisors = y.widen(to_float, Scalar::F64);
        (y, [0, 1].map(|half| dividends[half] / divisors[half]))
    };
    let converts = |halves: [Term<'e>; 2]| x.emitter.takes(x.emitter.draft(Op::Narrow(to_integer), x.ty(), &halves));
    if is_signed(op) || converts(quotients) {
        return result(op, x, y, Term::narrow(quotients, to_integer, Scalar::I32));
    }
    // The quotient is in range, so it needs none of a conversion's tests. Adding 2⁵² leaves it in the low bits.
    let raised = quotients.map(|quotient| (quotient.unary(Unary::Trunc) + TWO_TO_THE_52.like(quotient)).bits());
    result(op, x, y, Term::narrow(raised, Convert::Wrap, Scalar::I32))
}

/// For 64-bit lanes, where the target converts those to doubles. A reciprocal that errs low gives 49 bits of the
/// quotient, then from the remainder all but the last, which a comparison settles.
pub fn by_estimates<'e>(op: Binary, x: Term<'e>, y: Term<'e>) -> Option<Term<'e>> {
    let (emitter, ty) = (x.emitter, x.ty());
    if !emitter.takes(emitter.draft(Op::Convert(Convert::UToF), ty.of(Scalar::F64), &[x])) {
        return None;
    }
    let magnitude = |value: Term<'e>| if is_signed(op) { value.binary(Binary::SMax, -value) } else { value };
    let to_double = |value: Term<'e>| value.convert(Convert::UToF, Scalar::F64);
    let y = y.unless(y.equals(0), 1);
    let divisor = magnitude(y);
    let reciprocal = (1.0 - 4.0 * f64::EPSILON).like(to_double(divisor)) / to_double(divisor);
    let (mut quotient, mut rest) = (0.like(x), magnitude(x));
    for _ in 0..2 {
        let part = (to_double(rest) * reciprocal).convert(Convert::FToUOrMax, Scalar::I64);
        (quotient, rest) = (part + quotient, rest - part * divisor);
    }
    let is_short = divisor.compare(Compare::ULe, rest);
    let (size, sign) = match op {
        Binary::SDiv | Binary::UDiv => (is_short.select(quotient + 1, quotient), x ^ y),
        _ => (is_short.select(rest - divisor, rest), x),
    };
    Some(if is_signed(op) { sign.less(0).select(-size, size) } else { size })
}
