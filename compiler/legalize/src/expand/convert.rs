//! Conversions of unsigned and 64-bit integers and of halves, and those that saturate.

use crate::term::Term;
use weft_ir::Scalar::{F32, F64, I32, I64};
use weft_ir::{Binary, Convert, Half, Op, Scalar, Type, Unary};

fn power(exponent: i64) -> f64 {
    2f64.powi(exponent as i32)
}

pub fn same_lanes(op: Convert, x: Term<'_>, to: Scalar) -> Option<Term<'_>> {
    let is_vector = x.ty().is_vector();
    Some(match (op, x.ty().scalar) {
        (Convert::FromHalf, _) => from_half(x),
        (Convert::ToHalf, _) => to_half(x),
        (Convert::SToF | Convert::UToF, I64) if is_vector => from_long(x, op == Convert::SToF),
        // Both halves convert exactly, so only their sum rounds.
        (Convert::UToF, I32) if is_vector => {
            (x >> 16).convert(Convert::SToF, to) * power(16) + (x & 0xffff).convert(Convert::SToF, to)
        }
        (Convert::UToF, I32) => x.convert(Convert::ZExt, I64).convert(Convert::SToF, to),
        // Halving keeps the lost bit, which may break a tie.
        (Convert::UToF, _) => {
            let large = x.less(0);
            let converted = x.unless(large, x >> 1 | x & 1).convert(Convert::SToF, to);
            converted.unless(large, converted + converted)
        }
        (Convert::FToSOrMin, F64) if is_vector && to == I64 => {
            x.unary(Unary::FAbs).less(power(63)).select(to_long(x), i64::MIN)
        }
        (Convert::FToUOrMax, F64) if is_vector && to == I64 => fits_unsigned(x, 64).select(to_long(x), -1),
        (Convert::FToS, _) => {
            let result = x.convert(Convert::FToSOrMin, to);
            x.less(power(result.width() - 1)).select(result, !result.sign_bit()).unless(x.is_nan(), 0)
        }
        (Convert::FToU, _) => x.binary(Binary::FGreater, 0.0).convert(Convert::FToUOrMax, to),
        (Convert::FToUOrMax, _) => {
            let width = i64::from(Type::new(to, 1).lane_bits());
            let (small, large) =
                (x.convert(Convert::FToSOrMin, to), (x - power(width - 1)).convert(Convert::FToSOrMin, to));
            // If `x` is too large for a signed integer, `small` is the sign bit alone.
            fits_unsigned(x, width).select(small | small.less(0).select(large, 0), -1)
        }
        _ => return None,
    })
}

fn fits_unsigned(x: Term<'_>, width: i64) -> Term<'_> {
    x.greater(-1.0) & x.less(power(width))
}

/// Puts each half of `x` in the fraction of a double, whose leading one is then taken away.
fn from_long(x: Term<'_>, signed: bool) -> Term<'_> {
    let (unsigned, bias) = if signed { (x ^ x.sign_bit(), power(63)) } else { (x, 0.0) };
    let high = (unsigned >> 32 | power(84).to_bits() as i64).bitcast(F64);
    let low = (x & 0xffff_ffff | power(52).to_bits() as i64).bitcast(F64);
    high - (power(84) + bias + power(52)) + low
}

/// The low 64 bits of the integer part, for an `x` below 2⁶⁴ in magnitude. Each half is exact as a double, and adding a large
/// constant moves it to the low bits of the fraction.
fn to_long(x: Term<'_>) -> Term<'_> {
    let (whole, bias) = (x.unary(Unary::Trunc), 1.5 * power(52));
    let high = whole + bias * power(32);
    let low = whole - (high - bias * power(32)) + bias;
    (high.bits() << 32) + (low.bits() - bias.to_bits() as i64)
}

pub fn widen(op: Convert, half: Half, x: Term<'_>, ty: Type) -> Option<Term<'_>> {
    let widened = |op, from, to| x.emitter.inst(Op::Widen(op, half), ty.of(to), &[from]);
    match op {
        Convert::UToF => Some(widened(Convert::SToF, x ^ x.sign_bit(), F64) + power(31)),
        Convert::FToS | Convert::FToU | Convert::FToSOrMin | Convert::FToUOrMax if ty.lanes > 2 => {
            Some(widened(Convert::FExtend, x, F64).convert(op, I64))
        }
        _ => None,
    }
}

pub fn narrow(op: Convert, halves: [Term<'_>; 2]) -> Option<Term<'_>> {
    // A double holds the limits of a 32-bit integer exactly, so it can be clamped before it is converted.
    let (op, halves) = match op {
        Convert::FToS => {
            (Convert::FToSOrMin, halves.map(|x| x.unless(x.is_nan(), 0.0).binary(Binary::FLesser, power(31) - 1.0)))
        }
        Convert::FToU => (Convert::FToUOrMax, halves.map(|x| x.binary(Binary::FGreater, 0.0))),
        Convert::FToUOrMax => {
            let centre = |x| fits_unsigned(x, 32).select(x.unary(Unary::Trunc), power(32) - 1.0) - power(31);
            return Some(Term::narrow(halves.map(centre), Convert::FToSOrMin, I32) ^ 1 << 31);
        }
        _ => return None,
    };
    Some(Term::narrow(halves, op, I32))
}

/// The difference between the exponent biases of a float and a half, in a float's exponent field.
const REBIAS: i64 = (127 - 15) << 23;
const HALF_INFINITY: i64 = 0x7c00;
const HALF_SMALLEST_NORMAL: i64 = 0x400;

fn from_half(x: Term<'_>) -> Term<'_> {
    let magnitude = x & 0x7fff;
    let normal = (magnitude << 13) + REBIAS;
    let subnormal = (magnitude.convert(Convert::SToF, F32) * power(-24)).bits();
    let bits = normal.unless(magnitude.greater(HALF_INFINITY - 1), normal + REBIAS);
    (bits.unless(magnitude.less(HALF_SMALLEST_NORMAL), subnormal) | (x & 0x8000) << 16).bitcast(F32)
}

fn to_half(x: Term<'_>) -> Term<'_> {
    let magnitude = x.bits() & 0x7fff_ffff;
    let normal = (magnitude + (0xfff - REBIAS) + (magnitude >> 13 & 1)) >> 13;
    // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
    let subnormal = (magnitude.bitcast(F32) + 0.5).bits() - i64::from(0.5f32.to_bits());
    let as_float = |half: i64| (half << 13) + REBIAS;
    let bits = normal
        .unless(magnitude.less(as_float(HALF_SMALLEST_NORMAL)), subnormal)
        .unless(magnitude.greater(as_float(HALF_INFINITY)), HALF_INFINITY)
        .unless(magnitude.greater(i64::from(f32::INFINITY.to_bits())), HALF_INFINITY | 0x200);
    bits | x.bits() >> 16 & 0x8000
}
