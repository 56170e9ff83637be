//! Which instructions of legal form selection can handle. The legalizer expands the others.

use super::gather::{gathers_by_lanes, scatters_by_lanes};
use super::lanewise::half_multiply;
use super::memory::pieces;
use super::narrow;
use crate::Wide;
use weft_ir::{Atomic, Binary, Compare, Convert, Function, Op, Type, Unary, Value, Width};

pub fn supports(target: Wide, func: &Function, value: Value) -> bool {
    let (inst, avx512) = (&func[value], target.avx512);
    let (ty, operand) = (inst.ty, inst.args.first().map_or(Type::VOID, |&x| func.ty(x)));
    let is_wide = |ty: Type| ty.lane_bits() == 64;
    match inst.op {
        _ if func.data_type(value).is_narrow() => narrow::supports(target, func, value),
        Op::DotQuads => target.byte_products,
        Op::Splat => narrow::narrow_size(target, ty).is_none(),
        Op::Atomic(Atomic::Update(op), ..) => matches!(op, Binary::Add | Binary::Sub),
        Op::Atomic(Atomic::Exchange, ..) => ty.is_int(),
        Op::Binary(Binary::FMin | Binary::FMax) => false,
        Op::Convert(op) | Op::Widen(op, _) | Op::Narrow(op) if matches!(op, Convert::FToS | Convert::FToU) => false,
        Op::Convert(Convert::FToUOrMax) | Op::Widen(Convert::FToUOrMax | Convert::UToF, _) => avx512,
        Op::Narrow(Convert::FToUOrMax | Convert::UToF | Convert::SToF) | Op::Widen(Convert::FToSOrMin, _) => avx512,
        Op::Convert(Convert::UToF) => avx512 || operand == Type::I32,
        // A blend and a whole store are quicker, and a later load can take its value from them.
        Op::MaskedStore(access) if !avx512 && access.space.is_unshared() => {
            access.width == Width::Full && pieces(func, inst.args[1]).is_some_and(|pieces| pieces.len() <= 2)
        }
        Op::MaskedLoad(access) | Op::MaskedStore(access) => avx512 || access.width == Width::Full,
        Op::Gather(access, _) => access.width == Width::Full || gathers_by_lanes(target, func, inst.args[1]),
        Op::Scatter(access, _) => {
            (avx512 && access.width == Width::Full) || scatters_by_lanes(target, func, inst.args[1], access.width)
        }
        _ if !ty.is_vector() => true,

        Op::Convert(Convert::SToF | Convert::FToSOrMin) => avx512 || !is_wide(ty),
        // A scalar condition is refused, so that it becomes a splat, which the optimizer can hoist out of a loop.
        Op::Select => !ty.is_bool() && operand.is_vector(),
        // As the complement of what AVX2 has, its users can share that.
        Op::Compare(Compare::Ne | Compare::SLe) => avx512,
        Op::Unary(Unary::Clz) => avx512,
        Op::Unary(Unary::Ctz) => false,
        Op::Unary(Unary::Popcount) => target.vector_popcount,
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => false,
        Op::Binary(Binary::SMulHi | Binary::UMulHi) => !is_wide(ty),
        Op::Binary(_) if avx512 => true,
        Op::Binary(Binary::Rotl) => func.as_const(inst.args[1]).is_some_and(|count| count % 8 == 0),
        Op::Binary(Binary::Mul) => !is_wide(ty) || half_multiply(func, inst.args[0], inst.args[1]).is_some(),
        Op::Binary(Binary::AShr | Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) => !is_wide(ty),
        _ => true,
    }
}
