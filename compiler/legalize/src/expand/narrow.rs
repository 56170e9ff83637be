//! Arithmetic on 8- and 16-bit lanes. There are no such scalars, so the last resort is lanes of twice the size.

use super::integer;
use crate::term::Term;
use weft_ir::{Binary, Convert, NonWrapping, Scalar};

/// Applies `operation` to each half of the operands, extended, and wraps the results.
fn by_halves<'e>(
    operands: [Term<'e>; 2],
    signed: bool,
    operation: impl Fn(Term<'e>, Term<'e>) -> Term<'e>,
) -> Term<'e> {
    let ty = operands[0].ty();
    let larger = operands[0].emitter.lane_type(ty.lanes / 2);
    let [x, y] = operands.map(|operand| operand.widen(if signed { Convert::SExt } else { Convert::ZExt }, larger));
    Term::narrow([0, 1].map(|half| operation(x[half], y[half])), Convert::Wrap, ty.scalar)
}

pub fn binary<'e>(op: Binary, x: Term<'e>, y: Term<'e>) -> Option<Term<'e>> {
    let bits = x.width();
    Some(match op {
        Binary::Shl | Binary::LShr | Binary::AShr => shift_bytes(op, x, y.as_const()? as i64 % bits),
        Binary::Mul if bits == 8 => multiply_bytes(x, y),
        Binary::Mul => by_halves([x, y], false, |x, y| x * y),
        Binary::SMulHi | Binary::UMulHi => by_halves([x, y], op == Binary::SMulHi, |x, y| (x * y) >> bits),
        _ => integer::binary(op, x, y)?,
    })
}

/// The low byte of a product of pairs is that of their low bytes. The high ones take a product of their own.
fn multiply_bytes<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let [x, y] = [x, y].map(|bytes| bytes.reinterpret(Scalar::I16));
    (((x * y) & 0xff) | ((x & 0xff00) * (y >> 8))).reinterpret(Scalar::I8)
}

/// Shifts pairs of bytes, and clears the bits that came from the neighbour.
fn shift_bytes(op: Binary, x: Term<'_>, count: i64) -> Term<'_> {
    let in_pairs = |op| x.reinterpret(Scalar::I16).binary(op, count).reinterpret(Scalar::I8);
    match op {
        Binary::Shl if count == 1 => x + x,
        Binary::Shl => in_pairs(op) & 0xff << count,
        Binary::LShr => in_pairs(op) & 0xff >> count,
        _ => (x >> count ^ 0x80 >> count) - (0x80 >> count),
    }
}

pub fn non_wrapping<'e>(op: NonWrapping, x: Term<'e>, y: Term<'e>) -> Term<'e> {
    use NonWrapping::*;
    let sign = x.sign_bit();
    let clamped = |exact: Term<'e>| exact.binary(Binary::SMax, sign).binary(Binary::SMin, !sign);
    // Flipping the sign bit maps signed numbers to unsigned ones in the same order.
    let as_unsigned = |op| (x ^ sign).non_wrapping(op, y ^ sign) ^ sign;
    match op {
        UAddSat => x + y.binary(Binary::UMin, !x),
        USubSat => x - y.binary(Binary::UMin, x),
        SAddSat => by_halves([x, y], true, |x, y| clamped(x + y)),
        SSubSat => by_halves([x, y], true, |x, y| clamped(x - y)),
        UAverageUp => (x | y) - ((x ^ y) >> 1),
        UAverage => x.non_wrapping(UAverageUp, y) - ((x ^ y) & 1),
        SAverageUp => as_unsigned(UAverageUp),
        SAverage => as_unsigned(UAverage),
    }
}

pub fn dot_pairs<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let [x, y] = [x, y].map(|pairs| pairs.reinterpret(Scalar::I32));
    (x << 16).ashr(16) * (y << 16).ashr(16) + x.ashr(16) * y.ashr(16)
}

pub fn dot_quads<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let [x, y] = [x, y].map(|quads| quads.reinterpret(Scalar::I32));
    let product = |shift: i64| (x >> shift & 0xff) * (y << (24 - shift)).ashr(24);
    product(0) + product(8) + product(16) + product(24)
}

pub fn sum_distances<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let distances = (x.binary(Binary::UMax, y) - x.binary(Binary::UMin, y)).reinterpret(Scalar::I64);
    let pairs = (distances & 0x00ff_00ff_00ff_00ff) + (distances >> 8 & 0x00ff_00ff_00ff_00ff);
    let fours = pairs + (pairs >> 16);
    ((fours + (fours >> 32)) & 0xffff).reinterpret(Scalar::I32)
}
