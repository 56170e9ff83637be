//! Conversions, in every rounding mode and with saturation.
//!
//! The IR rounds to nearest only. A directed rounding takes that result, compares it with the exact value, and moves
//! it by one unit in the last place if it lies on the wrong side.

use crate::body::{Body, Lowered, Operand};
use crate::number::{Number, flag, float_like, is_nan, unless};
use weft_ir::{Binary, Builder, Compare, Convert, Scalar, Unary, Value, Values};
use weft_spirv::spirv::{Decoration, FPRoundingMode as Rounding, Op};
use weft_spirv::{Inst, Result, invalid};

impl<'m> Body<'_, 'm> {
    pub fn conversion(&mut self, inst: Inst<'m>) -> Lowered {
        use Op::*;
        let Inst { op, id, args, .. } = inst;
        match op {
            ConvertFToBF16INTEL => return self.map(args, |b, _, [x]| to_bfloat16(b, x)).map(Some),
            ConvertBF16ToFINTEL => return self.map(args, |b, from, [x]| from_bfloat16(b, x, from)).map(Some),
            _ => {}
        }
        if !(ConvertFToU as u32..=Bitcast as u32).contains(&(op as u32)) || op == QuantizeToF16 {
            return Ok(None);
        }
        let (to, count) = self.shape(inst)?;
        let rounding = self.spirv.decoration(id, Decoration::FPRoundingMode).and_then(Rounding::from_u32);
        let saturates = self.spirv.is_decorated(id, Decoration::SaturatedConversion);
        let always_saturates = self.program.options.saturate_conversions;
        let signed = matches!(op, ConvertFToS | ConvertSToF | SConvert | SatConvertSToU);
        let values = match op {
            ConvertFToU | ConvertFToS => self.map(args, |b, from, [x]| {
                let x = from.unpack(b, x);
                float_to_integer(b, x, to, signed, rounding.unwrap_or(Rounding::RTZ), saturates || always_saturates)
            }),
            ConvertSToF | ConvertUToF => self
                .map(args, |b, from, [x]| integer_to_float(b, x, from, signed, to, rounding.unwrap_or(Rounding::RTE))),
            FConvert => {
                self.map(args, |b, from, [x]| float_to_float(b, x, from, to, rounding.unwrap_or(Rounding::RTE)))
            }
            SatConvertSToU | SatConvertUToS => self.map(args, |b, from, [x]| saturate(b, x, from, signed, to, !signed)),
            SConvert | UConvert if saturates => self.map(args, |b, from, [x]| saturate(b, x, from, signed, to, signed)),
            Bitcast => {
                let (from, whole) = self.whole(args[0])?;
                let result = to.ty().by(count as u16);
                // The IR does not fold a reinterpretation, and an initializer must fold.
                let is_constant = self.b.func[whole].op.is_constant();
                if from.is_plain() && to.is_plain() && !is_constant && self.b.ty(whole).bytes() == result.bytes() {
                    Ok(Values::from_slice(&[self.b.reinterpret(whole, result)]))
                } else {
                    let operand = self.operand(args[0])?;
                    reinterpret(&mut self.b, &operand, to)
                }
            }
            _ => self.map(args, |b, from, [x]| from.resize(b, x, to, signed)),
        };
        values.map(Some)
    }
}

/// The same bits, cut into components of another type. These may be booleans, or integers of any width.
pub(crate) fn reinterpret(b: &mut Builder, operand: &Operand, to: Number) -> Result<Values> {
    let (from, wide) = (operand.number.bits(), to.bits());
    if !from.max(wide).is_multiple_of(from.min(wide)) {
        return Err(invalid!("components of {from} bits are cast to components of {wide}"));
    }
    let mut values = Values::new();
    for group in operand.values.chunks((wide / from).max(1) as usize) {
        let mut whole = b.int(Number::Int(from.max(wide)).ty(), 0);
        for (position, &value) in (0..).zip(group) {
            let bits = operand.number.bits_of(b, value);
            let bits = operand.number.int().resize(b, bits, Number::Int(from.max(wide)), false);
            let bits = b.binary_imm(Binary::Shl, bits, position * i64::from(from));
            whole = b.binary(Binary::Or, whole, bits);
        }
        for position in (0..from).step_by(wide as usize) {
            let bits = b.binary_imm(Binary::LShr, whole, position.into());
            let bits = Number::Int(from.max(wide)).resize(b, bits, to.int(), false);
            values.push(to.with_bits(b, bits));
        }
    }
    Ok(values)
}

/// The integer of type `to` that is closest to `x`.
pub(crate) fn saturate(b: &mut Builder, x: Value, from: Number, signed: bool, to: Number, to_signed: bool) -> Value {
    let (have, want) = (from.range(signed), to.range(to_signed));
    let mut x = from.extend(b, x, signed);
    if have.0 < want.0 {
        x = b.binary_imm(Binary::SMax, x, want.0 as i64);
    }
    if have.1 > want.1 {
        x = b.binary_imm(if signed { Binary::SMin } else { Binary::UMin }, x, want.1 as i64);
    }
    Number::Int(from.ty().lane_bits()).resize(b, x, to, signed)
}

fn float_to_integer(b: &mut Builder, x: Value, to: Number, signed: bool, rounding: Rounding, saturates: bool) -> Value {
    let mut x = match rounding {
        Rounding::RTZ => x,
        Rounding::RTE => b.unary(Unary::Nearest, x),
        Rounding::RTP => b.unary(Unary::Ceil, x),
        Rounding::RTN => b.unary(Unary::Floor, x),
    };
    let word = Number::Int(if to.bits() <= 32 { 32 } else { 64 });
    let limits_are_floats = to.bits() <= f32::MANTISSA_DIGITS;
    if saturates && limits_are_floats {
        let (least, greatest) = to.range(signed);
        let [least, greatest] = [least, greatest].map(|limit| float_like(b, x, limit as f64));
        // `fgreater` turns a NaN into the least integer, which is right only if that is zero.
        if signed {
            let nan = is_nan(b, x);
            x = unless(b, x, nan, 0);
        }
        x = b.binary(Binary::FGreater, x, least);
        x = b.binary(Binary::FLesser, x, greatest);
    }
    let word_is_signed = signed || to != word;
    let op = match (saturates && !limits_are_floats, word_is_signed) {
        (true, true) => Convert::FToS,
        (true, false) => Convert::FToU,
        (false, true) => Convert::FToSOrMin,
        (false, false) => Convert::FToUOrMax,
    };
    let result = b.convert(op, word.ty().scalar, x);
    match op {
        Convert::FToS => saturate(b, result, word, true, to, signed),
        _ => word.resize(b, result, to, signed),
    }
}

fn integer_to_float(b: &mut Builder, x: Value, from: Number, signed: bool, to: Number, rounding: Rounding) -> Value {
    // Every integer that a half can come close to is exact as a single, so rounding twice is harmless.
    if to == Number::HALF {
        let single = integer_to_float(b, x, from, signed, Number::SINGLE, rounding);
        return float_to_float(b, single, Number::SINGLE, to, rounding);
    }
    let register = Number::Int(if from.bits() <= 32 { 32 } else { 64 });
    let x = from.resize(b, x, register, signed);
    let signed = signed || from != register;
    let nearest = b.convert(if signed { Convert::SToF } else { Convert::UToF }, to.ty().scalar, x);
    let precision = if to == Number::SINGLE { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    if rounding == Rounding::RTE || from.bits() <= precision {
        return nearest;
    }
    let (back, less) = if signed { (Convert::FToSOrMin, Compare::SLt) } else { (Convert::FToUOrMax, Compare::ULt) };
    let back = b.convert(back, register.ty().scalar, nearest);
    let ceiling = float_like(b, nearest, (register.range(signed).1 + 1) as f64);
    let (overflows, fits) = (b.compare(Compare::FLe, ceiling, nearest), b.compare(Compare::FLt, nearest, ceiling));
    let (is_less, is_greater) = (b.compare(less, back, x), b.compare(less, x, back));
    let sides = [b.binary(Binary::And, is_less, fits), b.binary(Binary::Or, is_greater, overflows)];
    redirect(b, nearest, to, sides, rounding)
}

pub(crate) fn float_to_float(b: &mut Builder, x: Value, from: Number, to: Number, rounding: Rounding) -> Value {
    let nearest = match (from.bits(), to.bits()) {
        (16, 32) => return from.unpack(b, x),
        (16 | 32, 64) => {
            let x = from.unpack(b, x);
            return b.convert(Convert::FExtend, Scalar::F64, x);
        }
        (64, 16) => {
            let odd = round_to_odd(b, x);
            return float_to_float(b, odd, Number::SINGLE, to, rounding);
        }
        (32, 16) => to.pack(b, x),
        (64, 32) => b.convert(Convert::FRound, Scalar::F32, x),
        _ => return x,
    };
    if rounding == Rounding::RTE {
        return nearest;
    }
    let back = float_to_float(b, nearest, to, from, rounding);
    let sides = [b.compare(Compare::FLt, back, x), b.compare(Compare::FLt, x, back)];
    redirect(b, nearest, to, sides, rounding)
}

/// A `bfloat16` is the high half of a single. Adding just under half of the low half's range, and the last bit that is
/// kept, rounds to the nearest with ties to even.
fn to_bfloat16(b: &mut Builder, x: Value) -> Value {
    const QUIET: i64 = 1 << 22;
    let bits = Number::SINGLE.bits_of(b, x);
    let kept = b.binary_imm(Binary::LShr, bits, 16);
    let last = b.binary_imm(Binary::And, kept, 1);
    let bias = b.binary_imm(Binary::Add, last, 0x7fff);
    let rounded = b.binary(Binary::Add, bits, bias);
    // Rounding could turn a NaN into an infinity or a zero.
    let (nan, quiet) = (is_nan(b, x), b.binary_imm(Binary::Or, bits, QUIET));
    let bits = b.select(nan, quiet, rounded);
    let high = b.binary_imm(Binary::LShr, bits, 16);
    Number::I32.resize(b, high, Number::Int(16), false)
}

fn from_bfloat16(b: &mut Builder, x: Value, from: Number) -> Value {
    let word = from.resize(b, x, Number::I32, false);
    let bits = b.binary_imm(Binary::Shl, word, 16);
    Number::SINGLE.with_bits(b, bits)
}

/// A double as a single whose last bit records whether it is inexact, which a second rounding then respects.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    let single = float_to_float(b, x, Number::Float(64), Number::SINGLE, Rounding::RTZ);
    let back = b.convert(Convert::FExtend, Scalar::F64, single);
    let is_inexact = b.compare(Compare::FNe, back, x);
    let (bits, sticky) = (Number::SINGLE.bits_of(b, single), flag(b, Scalar::I32, is_inexact));
    let bits = b.binary(Binary::Or, bits, sticky);
    Number::SINGLE.with_bits(b, bits)
}

/// Rounds in a direction, given the nearest float and whether it is below or above the exact value.
fn redirect(b: &mut Builder, nearest: Value, number: Number, [below, above]: [Value; 2], rounding: Rounding) -> Value {
    let (is_negative, bits) = (number.sign_bit(b, nearest), number.bits_of(b, nearest));
    let (inward, outward) = (b.binary_imm(Binary::Add, bits, -1), b.binary_imm(Binary::Add, bits, 1));
    let (is_wrong, moved) = match rounding {
        Rounding::RTP => (below, b.select(is_negative, inward, outward)),
        Rounding::RTN => (above, b.select(is_negative, outward, inward)),
        _ => (b.select(is_negative, below, above), inward),
    };
    let bits = b.select(is_wrong, moved, bits);
    number.with_bits(b, bits)
}
