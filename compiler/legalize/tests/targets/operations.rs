//! Every lane-wise operation, on every type that it takes and every kind of operand.

use crate::program::{NUMBERS, Program, check, widths};
use crate::subject::Subject;
use weft_ir::*;

/// The operations whose operands all have this type, with their result and their number of operands.
pub fn operations_on(ty: Type) -> Vec<(Op, Type, usize)> {
    let is_count = |op: &Unary| matches!(op, Unary::Clz | Unary::Ctz | Unary::Popcount);
    let unary = Unary::ALL.iter().filter(|op| is_count(op) == ty.is_int()).map(|&op| (Op::Unary(op), ty, 1));
    let binary = Binary::ALL.iter().filter(|op| op.is_float() == ty.is_float()).map(|&op| (Op::Binary(op), ty, 2));
    let compare = Compare::ALL.iter().filter(|op| op.is_float() == ty.is_float());
    let compare = compare.map(|&op| (Op::Compare(op), ty.mask(), 2));
    let (fma, ptr_add) = (ty.is_float().then_some((Op::Fma, ty, 3)), (Op::PtrAdd, ty, 2));
    unary.chain(binary).chain(compare).chain(fma).chain((ty.scalar == Scalar::I64).then_some(ptr_add)).collect()
}

pub fn conversions_from(from: Scalar) -> &'static [(Convert, Scalar)] {
    use {Convert::*, Scalar::*};
    match from {
        I32 => &[
            (SExt, I64),
            (ZExt, I64),
            (SToF, F32),
            (SToF, F64),
            (UToF, F32),
            (UToF, F64),
            (Bitcast, F32),
            (FromHalf, F32),
        ],
        I64 => &[(Wrap, I32), (SToF, F32), (SToF, F64), (UToF, F32), (UToF, F64), (Bitcast, F64)],
        F32 => &[
            (FExtend, F64),
            (FToS, I32),
            (FToS, I64),
            (FToU, I32),
            (FToU, I64),
            (FToSOrMin, I32),
            (FToSOrMin, I64),
            (FToUOrMax, I32),
            (FToUOrMax, I64),
            (Bitcast, I32),
            (ToHalf, I32),
        ],
        _ => &[
            (FRound, F32),
            (FToS, I32),
            (FToS, I64),
            (FToU, I32),
            (FToU, I64),
            (FToSOrMin, I32),
            (FToSOrMin, I64),
            (FToUOrMax, I32),
            (FToUOrMax, I64),
            (Bitcast, I64),
        ],
    }
}

/// Runs `build` for each of these scalars at each width.
pub fn for_types(target: &Subject, scalars: &[Scalar], build: impl Fn(&mut Program, Type)) {
    let types = widths(target).into_iter().flat_map(|lanes| scalars.iter().map(move |&of| Type::new(of, lanes)));
    (0..).zip(types).for_each(|(seed, ty)| check(target, seed, |program| build(program, ty)));
}

pub fn arithmetic(target: &Subject) {
    for_types(target, &NUMBERS, |program, ty| {
        for (op, result, count) in operations_on(ty) {
            for kinds in [[0, 0, 0], [0, 1, 0], [0, 2, 0], [0, 3, 1], [2, 0, 2]] {
                let args: Vec<Value> = kinds[..count].iter().map(|&kind| program.operand(ty, kind)).collect();
                program.test(op, result, &args);
            }
        }
        for op in [Binary::Shl, Binary::LShr, Binary::AShr, Binary::Rotl].into_iter().filter(|_| ty.is_int()) {
            for count in [1, 8, 16, 24, 31, 32, 40, 63, 64, -8] {
                let args = [program.input(ty), program.b.int(ty, count)];
                program.test(Op::Binary(op), ty, &args);
            }
        }
    });
}

pub fn conversions(target: &Subject) {
    for_types(target, &NUMBERS, |program, ty| {
        for &(op, to) in conversions_from(ty.scalar) {
            for kind in [0, 0, 0, 0, 0, 0, 1] {
                let x = program.operand(ty, kind);
                let x = program.canonical(x);
                program.test(Op::Convert(op), ty.of(to), &[x]);
            }
        }
    });
}

/// Each shape of multiplier, on dividends at and next to the divisor's multiples.
pub fn division(target: &Subject) {
    for_types(target, &NUMBERS[..2], |program, ty| {
        let smallest = -1 << (ty.lane_bits() - 1);
        let constants = [0, 1, -1, 2, 3, -3, 7, -7, 10, 14, 16, -16, 641, 1000, smallest, smallest + 1, !smallest];
        let mut divisors: Vec<Value> = constants.iter().map(|&divisor| program.b.int(ty, divisor)).collect();
        divisors.extend([0, 1, 1, 2].map(|kind| program.operand(ty, kind)));
        for y in divisors {
            let (any, factor) = (program.input(ty), program.input(ty));
            let multiple = program.b.binary(Binary::Mul, factor, y);
            let below = program.b.binary_imm(Binary::Sub, multiple, 1);
            for op in [Binary::SDiv, Binary::UDiv, Binary::SRem, Binary::URem] {
                let x = program.pick(&[any, multiple, below]);
                program.test(Op::Binary(op), ty, &[x, y]);
            }
        }
    });
}

pub fn masks(target: &Subject) {
    for_types(target, &NUMBERS, |program, ty| {
        for kind in 0..8 {
            let masks = [0, kind, kind / 2].map(|kind| program.operand(ty.mask(), kind));
            let (numbers, uniform) = ([0, kind].map(|kind| program.operand(ty, kind)), program.input(Type::BOOL));
            for op in [Binary::And, Binary::Or, Binary::Xor] {
                program.test(Op::Binary(op), ty.mask(), &masks[..2]);
            }
            let (inverted, zero) = (program.b.not(masks[0]), program.b.int(ty, 0));
            for condition in [masks[2], inverted, uniform] {
                program.test(Op::Select, ty.mask(), &[condition, masks[0], masks[1]]);
                let [x, y] = program.pick(&[numbers, numbers, [zero, numbers[0]], [numbers[0], zero]]);
                program.test(Op::Select, ty, &[condition, x, y]);
            }
            program.test(Op::Any, Type::BOOL, &[masks[1]]);
            program.test(Op::MaskBits, Type::I64, &[masks[1]]);
        }
    });
}
