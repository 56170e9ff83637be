//! Mends the cases in which a PTX instruction differs from the IR's operation of the same name.
//!
//! Afterwards a shift's count is an `i32` below the width, and a divisor is not zero. The minima and maxima of floats,
//! the conversions to integers, `fneg` and `fabs` that are left mean what they do in PTX.

use crate::divide::divide;
use crate::rewrite::rewrite;
use weft_ir::analysis::largest;
use weft_ir::*;

pub fn legalize(func: &mut Function) {
    let bits_matter = read_as_bits(func);
    rewrite(func, |b, inst| {
        use Binary::*;
        let Inst { op, ty, args, .. } = b.func[inst].clone();
        Some(match (op, &args[..]) {
            (Op::Binary(op @ (Shl | LShr | AShr)), &[x, count]) => shift(b, op, x, count),
            (Op::Binary(Rotl), &[x, count]) if ty == Type::I64 => {
                let zero = b.int(ty, 0);
                let back = b.binary(Sub, zero, count);
                let (high, low) = (shift(b, Shl, x, count), shift(b, LShr, x, back));
                b.binary(Or, high, low)
            }
            (Op::Binary(op @ (SDiv | UDiv | SRem | URem)), &[x, y]) => divide(b, op, x, y),
            (Op::Binary(op @ (FMin | FMax | FLesser | FGreater)), &[x, y]) => extreme(b, op, x, y),
            (Op::Convert(op @ (Convert::FToS | Convert::FToU | Convert::FToSOrMin | Convert::FToUOrMax)), &[x]) => {
                to_integer(b, op, ty, x)
            }
            // PTX's own may change a NaN, but are free when they feed other arithmetic.
            (Op::Unary(op @ (Unary::FNeg | Unary::FAbs)), &[x]) if bits_matter.contains(inst) => {
                let (bits, sign) = (b.reinterpret(x, ty.as_int()), ty.float_bits(-0.0) as i64);
                let bits =
                    if op == Unary::FNeg { b.binary_imm(Xor, bits, sign) } else { b.binary_imm(And, bits, !sign) };
                b.reinterpret(bits, ty)
            }
            (Op::Select, &[condition, x, y]) if ty.is_bool() => {
                let otherwise = b.not(condition);
                let (x, y) = (b.binary(And, condition, x), b.binary(And, otherwise, y));
                b.binary(Or, x, y)
            }
            _ => return None,
        })
    });
}

/// Whether a single is never negative, zero or denormal, as a sum of squares and a positive constant is not.
pub fn is_large_enough(func: &Function, value: Value) -> bool {
    const MAX_TERMS: u32 = 8;
    least(func, value, MAX_TERMS).is_some_and(|least| least >= f32::MIN_POSITIVE.into())
}

/// A bound below a float that is known not to be negative. It may be a NaN all the same.
fn least(func: &Function, value: Value, depth: u32) -> Option<f64> {
    let of = |operand: Value| least(func, operand, depth.checked_sub(1)?);
    match (func[value].op, &func[value].args[..]) {
        (Op::Const(bits), _) => Some(func.ty(value).float_value(bits)).filter(|&constant| constant >= 0.0),
        (Op::Unary(Unary::FAbs), _) => Some(0.0),
        (Op::Binary(Binary::FMul), &[x, y]) if x == y => Some(0.0),
        (Op::Fma, &[x, y, addend]) if x == y => of(addend),
        (Op::Binary(Binary::FAdd), &[x, y]) => Some(of(x)?.max(of(y)?)),
        _ => None,
    }
}

/// The values that something other than arithmetic on floats takes.
fn read_as_bits(func: &Function) -> EntitySet<Value> {
    let is_arithmetic = |op| match op {
        Op::Binary(op) => matches!(op, Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv),
        Op::Convert(op) => op != Convert::Bitcast,
        _ => matches!(op, Op::Fma | Op::Estimate(_) | Op::Compare(_) | Op::Unary(Unary::Sqrt)),
    };
    let mut values = EntitySet::new();
    values.extend(func.insts().filter(|&inst| !is_arithmetic(func[inst].op)).flat_map(|inst| func[inst].args.clone()));
    values.extend(func.blocks.values().flat_map(|block| block.terminator.uses()));
    values
}

/// PTX clamps the count, where the IR wraps it.
fn shift(b: &mut Builder, op: Binary, x: Value, count: Value) -> Value {
    let most = b.ty(x).lane_bits() - 1;
    let short = b.resize(count, Scalar::I32, false);
    let count =
        if largest(b.func, count) > most.into() { b.binary_imm(Binary::And, short, most.into()) } else { short };
    b.inst(Op::Binary(op), b.ty(x), &[x, count])
}

/// PTX's `min` and `max` ignore a NaN, and take -0 for less than 0. The IR gives `y` when the two are equal.
fn extreme(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let (ty, is_least) = (b.ty(x), matches!(op, Binary::FMin | Binary::FLesser));
    let ignores_nan = matches!(op, Binary::FMin | Binary::FMax);
    let losing_zero = ty.float_bits(if is_least { 0.0 } else { -0.0 });
    if b.func.as_const(y).is_some_and(|bits| bits != losing_zero && !ty.float_value(bits).is_nan()) {
        return b.binary(if is_least { Binary::FMin } else { Binary::FMax }, x, y);
    }
    let mut takes_x = if is_least { b.compare(Compare::FLt, x, y) } else { b.compare(Compare::FLt, y, x) };
    if ignores_nan {
        let is_nan = b.compare(Compare::FNe, y, y);
        takes_x = b.binary(Binary::Or, takes_x, is_nan);
    }
    b.select(takes_x, x, y)
}

/// PTX saturates. It gives zero for a NaN only from `f32` to 32 bits.
fn to_integer(b: &mut Builder, op: Convert, ty: Type, x: Value) -> Value {
    let (from, is_signed) = (b.ty(x), matches!(op, Convert::FToS | Convert::FToSOrMin));
    let (least, greatest) = ty.range(is_signed);
    let converted = b.convert(if is_signed { Convert::FToS } else { Convert::FToU }, ty.scalar, x);
    let (is_right, otherwise) = match op {
        Convert::FToSOrMin => {
            let limit = b.float(from, -least as f64);
            (b.compare(Compare::FLt, x, limit), least)
        }
        Convert::FToUOrMax => {
            let limit = b.float(from, -1.0);
            (b.compare(Compare::FLt, limit, x), greatest)
        }
        _ if (from, ty) == (Type::F32, Type::I32) => return converted,
        _ => (b.compare(Compare::FEq, x, x), 0),
    };
    let otherwise = b.int(ty, otherwise as i64);
    b.select(is_right, converted, otherwise)
}
