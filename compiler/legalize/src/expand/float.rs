//! Signs, rounding, minimum and maximum of floats.

use crate::term::Term;
use weft_ir::{Binary, Unary};

pub fn unary(op: Unary, x: Term<'_>) -> Option<Term<'_>> {
    let scalar = x.ty().scalar;
    Some(match op {
        Unary::FNeg => (x.bits() ^ x.sign_bit()).bitcast(scalar),
        Unary::FAbs => (x.bits() & !x.sign_bit()).bitcast(scalar),
        Unary::Nearest | Unary::Trunc => {
            // From here on floats have no fraction, so adding this rounds a smaller one to nearest even.
            let whole = if x.width() == 32 { 1.0 / f64::from(f32::EPSILON) } else { 1.0 / f64::EPSILON };
            let magnitude = x.unary(Unary::FAbs);
            let mut rounded = magnitude + whole - whole;
            if op == Unary::Trunc {
                rounded = rounded.unless(rounded.greater(magnitude), rounded - 1.0);
            }
            x.unless(magnitude.less(whole), (rounded.bits() | x.bits() & x.sign_bit()).bitcast(scalar))
        }
        Unary::Floor => {
            let cut = x.unary(Unary::Trunc);
            cut.unless(cut.greater(x), cut - 1.0)
        }
        Unary::Ceil => {
            let cut = x.unary(Unary::Trunc);
            cut.unless(cut.less(x), cut + 1.0)
        }
        _ => return None,
    })
}

pub fn binary<'e>(op: Binary, x: Term<'e>, y: Term<'e>) -> Option<Term<'e>> {
    match op {
        Binary::FMin | Binary::FMax => {
            let unless_nan = x.binary(if op == Binary::FMin { Binary::FLesser } else { Binary::FGreater }, y);
            Some(unless_nan.unless(y.is_nan(), x))
        }
        Binary::FLesser => Some(x.less(y).select(x, y)),
        Binary::FGreater => Some(x.greater(y).select(x, y)),
        _ => None,
    }
}
