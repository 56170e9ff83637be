//! Integer arithmetic and comparisons.

use super::divide;
use crate::lookup::count_ones;
use crate::term::{Operand, Term};
use weft_ir::{Binary, Compare, Convert, Op, Scalar, Unary};

const LOW_HALF: i64 = 0xffff_ffff;

pub fn count_bits(op: Unary, x: Term<'_>) -> Option<Term<'_>> {
    let doubling = |first: i64| std::iter::successors(Some(first), |n| Some(n * 2)).take_while(|&n| n < x.width());
    match op {
        // The exponent of `x` as a float. Clearing the bit eight below each set bit keeps it from rounding up.
        Unary::Clz if x.width() == 32 => {
            let exponent = (x & !(x >> 8)).convert(Convert::SToF, Scalar::F32).bits() >> 23;
            Some((158.like(x) - exponent).binary(Binary::SMin, 32).binary(Binary::SMax, 0))
        }
        Unary::Popcount if x.ty().is_vector() && x.emitter.has_narrow_lanes => Some(count_ones(x)),
        _ if x.ty().lanes == 2 => None,
        Unary::Clz => Some((!doubling(1).fold(x, |x, count| x | x >> count)).unary(Unary::Popcount)),
        Unary::Ctz => Some((!x & (x - 1)).unary(Unary::Popcount)),
        _ => {
            let pairs = x - (x >> 1 & 0x5555_5555_5555_5555);
            let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
            let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f;
            Some(doubling(8).fold(bytes, |sums, count| sums + (sums >> count)) & 0x7f)
        }
    }
}

pub fn binary<'e>(op: Binary, x: Term<'e>, y: Term<'e>) -> Option<Term<'e>> {
    let (lanes, long) = (x.ty().lanes, x.width() == 64);
    Some(match op {
        Binary::SMin => x.less(y).select(x, y),
        Binary::SMax => x.less(y).select(y, x),
        Binary::UMin => x.compare(Compare::ULt, y).select(x, y),
        Binary::UMax => x.compare(Compare::ULt, y).select(y, x),
        Binary::Rotl => x << y | x >> y.uniform().map_or_else(|| -y, |count| (-count).splat(lanes)),
        Binary::AShr if long && (lanes > 2 || y.as_const().is_some()) => {
            let sign = x.sign_bit().like(x) >> y;
            (x >> y ^ sign) - sign
        }
        // A float's exponent makes the power of two. The highest overflows to the smallest integer, which it is.
        Binary::Shl if !long => {
            x * (((y & 31) + 127) << 23).bitcast(Scalar::F32).convert(Convert::FToSOrMin, Scalar::I32)
        }
        Binary::Mul if long => multiply_long(x, y)?,
        Binary::UMulHi if !long => {
            let [x, y] = [x, y].map(|factor| factor.widen(Convert::ZExt, Scalar::I64));
            Term::narrow([0, 1].map(|half| (low_half(x[half]) * low_half(y[half])) >> 32), Convert::Wrap, Scalar::I32)
        }
        Binary::UMulHi if lanes > 2 => {
            let ([x0, x1], [y0, y1]) = (halves(x), halves(y));
            let first = x1 * y0 + ((x0 * y0) >> 32);
            let second = x0 * y1 + low_half(first);
            x1 * y1 + (first >> 32) + (second >> 32)
        }
        Binary::SMulHi if lanes > 2 => x.binary(Binary::UMulHi, y) - x.less(0).select(y, 0) - y.less(0).select(x, 0),
        Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem if !long => divide::through_doubles(op, x, y),
        Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem => divide::by_estimates(op, x, y)?,
        _ => return None,
    })
}

/// Whether a target can tell from the instruction alone that a 64-bit value has only its low half.
fn is_half(x: Term) -> bool {
    match x.op() {
        Op::Binary(Binary::And) => x.arg(1).as_const() == Some(LOW_HALF as u64),
        Op::Binary(Binary::LShr) => x.arg(1).as_const() == Some(32),
        _ => (0..x.ty().lanes).all(|lane| x.const_lane(lane).is_some_and(|bits| bits >> 32 == 0)),
    }
}

fn low_half(x: Term<'_>) -> Term<'_> {
    if is_half(x) { x } else { x & LOW_HALF }
}

fn halves(x: Term<'_>) -> [Term<'_>; 2] {
    let is_short = is_half(x) || matches!(x.op(), Op::Widen(Convert::ZExt, _));
    [low_half(x), if is_short { 0.like(x) } else { x >> 32 }]
}

/// Long multiplication, from products of 32 by 32 bits.
fn multiply_long<'e>(x: Term<'e>, y: Term<'e>) -> Option<Term<'e>> {
    if is_half(x) && is_half(y) {
        return None;
    }
    let ([x0, x1], [y0, y1]) = (halves(x), halves(y));
    let low = x.emitter.draft(Op::Binary(Binary::Mul), x.ty(), &[x0, y0]);
    x.emitter.takes(low).then(|| x0 * y0 + ((x1 * y0 + x0 * y1) << 32))
}

pub fn compare<'e>(op: Compare, x: Term<'e>, y: Term<'e>) -> Option<Term<'e>> {
    let has_minimum = || x.emitter.takes(x.emitter.draft(Op::Binary(Binary::UMin), x.ty(), &[x, y]));
    Some(match op {
        Compare::Ne => !x.equals(y),
        Compare::SLe => !y.less(x),
        Compare::ULt => (x ^ x.sign_bit()).less(y ^ x.sign_bit()),
        Compare::ULe if has_minimum() => x.binary(Binary::UMin, y).equals(x),
        Compare::ULe => !y.compare(Compare::ULt, x),
        _ => return None,
    })
}
