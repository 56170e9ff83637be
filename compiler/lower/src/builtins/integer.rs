//! Integer functions, bit fields and integer dot products, at every width.

use crate::body::{Body, Lowered, Operand};
use crate::convert::{reinterpret, saturate};
use crate::number::{Number, flag, negate, unless};
use smallvec::smallvec;
use weft_ir::{Binary, Builder, Compare, NonWrapping, Unary, Value, Values};
use weft_spirv::spirv::{Op, OpenclStd100Op as Std};
use weft_spirv::{Inst, Result};

impl<'m> Body<'_, 'm> {
    pub(super) fn integer_function(&mut self, op: Std, inst: Inst<'m>) -> Lowered {
        use Std::*;
        let args = inst.args;
        let signed = matches!(op, s_abs_diff | s_clamp | s_max | s_min | s_mad_hi | s_mul_hi | s_mad_sat);
        let (min, max) = if signed { (Binary::SMin, Binary::SMax) } else { (Binary::UMin, Binary::UMax) };
        let values = match op {
            u_abs => self.map(args, |_, _, [x]| x),
            s_abs => self.map(args, |b, number, [x]| {
                let x = number.extend(b, x, true);
                let negated = negate(b, x);
                b.binary(Binary::SMax, x, negated)
            }),
            s_abs_diff | u_abs_diff => self.map(args, |b, number, [x, y]| {
                let [x, y] = [x, y].map(|value| number.extend(b, value, signed));
                let (high, low) = (b.binary(max, x, y), b.binary(min, x, y));
                b.binary(Binary::Sub, high, low)
            }),
            s_min | u_min => self.map(args, |b, number, [x, y]| number.binary(b, min, x, y)),
            s_max | u_max => self.map(args, |b, number, [x, y]| number.binary(b, max, x, y)),
            s_clamp | u_clamp => self.map(args, |b, number, [x, low, high]| {
                let raised = number.binary(b, max, x, low);
                number.binary(b, min, raised, high)
            }),
            _ if let Some(op) = non_wrapping_operation(op) => {
                self.map(args, |b, number, pair| non_wrapping(b, number, op, pair))
            }
            s_mul_hi | u_mul_hi => self.map(args, |b, number, [x, y]| multiply_high(b, number, signed, x, y)),
            s_mad_hi | u_mad_hi => self.map(args, |b, number, [x, y, z]| {
                let high = multiply_high(b, number, signed, x, y);
                number.binary(b, Binary::Add, high, z)
            }),
            s_mad_sat | u_mad_sat => self.map(args, |b, number, all| saturating_multiply_add(b, number, signed, all)),
            // What these give for operands of more than 24 bits is up to the device.
            s_mul24 | u_mul24 => self.map(args, |b, number, [x, y]| number.binary(b, Binary::Mul, x, y)),
            s_mad24 | u_mad24 => self.map(args, |b, number, [x, y, z]| {
                let product = number.binary(b, Binary::Mul, x, y);
                number.binary(b, Binary::Add, product, z)
            }),
            clz => self.map(args, |b, number, [x]| {
                let zeros = b.unary(Unary::Clz, x);
                b.binary_imm(Binary::Sub, zeros, number.spare().into())
            }),
            ctz => self.map(args, |b, number, [x]| {
                let bounded = b.binary_imm(Binary::Or, x, !number.ones());
                b.unary(Unary::Ctz, bounded)
            }),
            popcount => self.map(args, |b, _, [x]| b.unary(Unary::Popcount, x)),
            rotate => self.map(args, |b, number, [x, count]| rotate_left(b, number, x, count)),
            s_upsample | u_upsample => {
                let (to, _) = self.shape(inst)?;
                self.map(args, |b, number, halves: [Value; 2]| {
                    let [high, low] = halves.map(|half| number.resize(b, half, to, false));
                    let high = b.binary_imm(Binary::Shl, high, number.bits().into());
                    b.binary(Binary::Or, high, low)
                })
            }
            _ => return Ok(None),
        };
        values.map(Some)
    }

    pub fn bit_operation(&mut self, inst: Inst<'m>) -> Lowered {
        let Inst { op, args, .. } = inst;
        let values = match op {
            Op::BitCount => {
                let (to, _) = self.shape(inst)?;
                self.map(args, |b, number, [x]| {
                    let count = b.unary(Unary::Popcount, x);
                    number.resize(b, count, to, false)
                })
            }
            Op::BitReverse => self.map(args, |b, number, [x]| reverse_bits(b, number, x)),
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => self.bit_field(inst),
            Op::SDot | Op::UDot | Op::SUDot => self.integer_dot(inst).map(|sum| smallvec![sum]),
            Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                let sum = self.integer_dot(inst)?;
                let add = if op == Op::UDotAccSat { NonWrapping::UAddSat } else { NonWrapping::SAddSat };
                self.map(&args[2..], |b, number, [start]| non_wrapping(b, number, add, [sum, start]))
            }
            _ => return Ok(None),
        };
        values.map(Some)
    }

    fn bit_field(&mut self, inst: Inst) -> Result<Values> {
        let register = Number::Int(self.shape(inst)?.0.ty().lane_bits());
        let place = &inst.args[1 + usize::from(inst.op == Op::BitFieldInsert)..];
        let (offset, count) = (self.integer(place[0], register, false)?, self.integer(place[1], register, false)?);
        let b = &mut self.b;
        // Shift counts wrap, so shifting by minus the count leaves room for just the field.
        let (room, is_empty, ones) = (negate(b, count), b.compare_imm(Compare::Eq, count, 0), b.int(register.ty(), -1));
        if inst.op == Op::BitFieldInsert {
            let mask = b.binary(Binary::LShr, ones, room);
            let mask = unless(b, mask, is_empty, 0);
            let mask = b.binary(Binary::Shl, mask, offset);
            return self.map_components(inst.args, |b, number, [base, field]| {
                let field = b.binary(Binary::Shl, field, offset);
                let merged = number.blend(b, base, field, mask);
                number.wrap(b, merged)
            });
        }
        let above = b.binary(Binary::Sub, room, offset);
        self.map_components(inst.args, |b, number, [base]| {
            let raised = b.binary(Binary::Shl, base, above);
            let field =
                b.binary(if inst.op == Op::BitFieldSExtract { Binary::AShr } else { Binary::LShr }, raised, room);
            let field = unless(b, field, is_empty, 0);
            number.wrap(b, field)
        })
    }

    fn integer_dot(&mut self, inst: Inst) -> Result<Value> {
        let (to, _) = self.shape(inst)?;
        let signs = [!matches!(inst.op, Op::UDot | Op::UDotAccSat), matches!(inst.op, Op::SDot | Op::SDotAccSat)];
        let mut factors = [Values::new(), Values::new()];
        for ((factor, &id), signed) in factors.iter_mut().zip(inst.args).zip(signs) {
            let mut operand = self.operand(id)?;
            if operand.values.len() == 1 {
                let byte = Number::Int(8);
                operand = Operand { values: reinterpret(&mut self.b, &operand, byte)?, number: byte };
            }
            factor.extend(operand.values.iter().map(|&x| operand.number.resize(&mut self.b, x, to, signed)));
        }
        let zero = self.b.int(to.ty(), 0);
        Ok(factors[0].iter().zip(&factors[1]).fold(zero, |sum, (&x, &y)| {
            let product = to.binary(&mut self.b, Binary::Mul, x, y);
            to.binary(&mut self.b, Binary::Add, sum, product)
        }))
    }
}

pub(crate) fn multiply_high(b: &mut Builder, number: Number, signed: bool, x: Value, y: Value) -> Value {
    let y = number.extend(b, y, signed);
    let high = if number.bits() <= 16 && !number.is_plain() {
        let x = number.extend(b, x, signed);
        let product = b.binary(Binary::Mul, x, y);
        b.binary_imm(Binary::LShr, product, number.bits().into())
    } else {
        let x = number.raise(b, x);
        b.binary(if signed { Binary::SMulHi } else { Binary::UMulHi }, x, y)
    };
    number.wrap(b, high)
}

fn non_wrapping_operation(op: Std) -> Option<NonWrapping> {
    Some(match op {
        Std::s_add_sat => NonWrapping::SAddSat,
        Std::u_add_sat => NonWrapping::UAddSat,
        Std::s_sub_sat => NonWrapping::SSubSat,
        Std::u_sub_sat => NonWrapping::USubSat,
        Std::s_hadd => NonWrapping::SAverage,
        Std::u_hadd => NonWrapping::UAverage,
        Std::s_rhadd => NonWrapping::SAverageUp,
        Std::u_rhadd => NonWrapping::UAverageUp,
        _ => return None,
    })
}

/// An integer of an odd width is worked on at the top of its register, where the register's limits are its own.
fn non_wrapping(b: &mut Builder, number: Number, op: NonWrapping, operands: [Value; 2]) -> Value {
    let mut raised = operands.map(|x| number.raise(b, x));
    // The one that rounds up belongs in the integer's lowest bit, not the register's.
    if matches!(op, NonWrapping::SAverageUp | NonWrapping::UAverageUp) {
        raised[1] = b.binary_imm(Binary::Or, raised[1], (1 << number.spare()) - 1);
    }
    let result = b.inst(weft_ir::Op::NonWrapping(op), b.ty(raised[0]), &raised);
    b.binary_imm(Binary::LShr, result, number.spare().into())
}

/// The least integer if `sign` is negative, and else the greatest.
fn signed_limit(b: &mut Builder, number: Number, sign: Value) -> Value {
    let fill = b.binary_imm(Binary::AShr, sign, (number.bits() - 1).into());
    b.binary_imm(Binary::Xor, fill, number.range(true).1 as i64)
}

fn saturating_multiply_add(b: &mut Builder, number: Number, signed: bool, operands: [Value; 3]) -> Value {
    if number.bits() <= 32 {
        let wide = if number.bits() <= 16 { Number::I32 } else { Number::I64 };
        let [x, y, z] = operands.map(|value| number.resize(b, value, wide, signed));
        let product = b.binary(Binary::Mul, x, y);
        let sum = b.binary(Binary::Add, product, z);
        return saturate(b, sum, wide, signed, number, signed);
    }
    let [x, y, z] = operands;
    let fill = |b: &mut Builder, x| if signed { b.binary_imm(Binary::AShr, x, 63) } else { number.constant(b, x, 0) };
    let (product, mut high) = (b.binary(Binary::Mul, x, y), multiply_high(b, number, signed, x, y));
    let low = b.binary(Binary::Add, product, z);
    let carries = b.compare(Compare::ULt, low, z);
    for term in [flag(b, number.ty().scalar, carries), fill(b, z)] {
        high = b.binary(Binary::Add, high, term);
    }
    let expected = fill(b, low);
    let fits = b.compare(Compare::Eq, high, expected);
    let limit = if signed { signed_limit(b, number, high) } else { number.constant(b, x, -1) };
    b.select(fits, low, limit)
}

fn rotate_left(b: &mut Builder, number: Number, x: Value, count: Value) -> Value {
    if number.spare() == 0 {
        return b.binary(Binary::Rotl, x, count);
    }
    let bits = number.constant(b, x, number.bits().into());
    let count = b.binary_imm(Binary::And, count, i64::from(number.bits()) - 1);
    let rest = b.binary(Binary::Sub, bits, count);
    let (high, low) = (number.binary(b, Binary::Shl, x, count), b.binary(Binary::LShr, x, rest));
    b.binary(Binary::Or, high, low)
}

/// Swaps neighbouring bits, then neighbouring pairs, and so on.
fn reverse_bits(b: &mut Builder, number: Number, mut x: Value) -> Value {
    let width = number.bits().next_power_of_two();
    for distance in (0..width.ilog2()).map(|level| 1 << level) {
        let mask = (u64::MAX / ((1 << distance) + 1)) as i64;
        let (low, high) = (b.binary_imm(Binary::And, x, mask), b.binary_imm(Binary::LShr, x, distance));
        let (low, high) = (b.binary_imm(Binary::Shl, low, distance), b.binary_imm(Binary::And, high, mask));
        x = b.binary(Binary::Or, low, high);
    }
    b.binary_imm(Binary::LShr, x, (width - number.bits()).into())
}
