//! Every operation on vectors of `i8` and `i16`, on the targets that have them.

use crate::memory::access_edge;
use crate::program::{GLOBAL, Program, check};
use crate::subject::Subject;
use weft_ir::*;

/// Runs `build` for both types, in vectors of each length that fills one to four registers.
fn for_narrow_types(target: &Subject, build: impl Fn(&mut Program, Type)) {
    let types = [(Scalar::I16, 2), (Scalar::I16, 4), (Scalar::I8, 4), (Scalar::I8, 8)];
    for (seed, (scalar, factor)) in (0..).zip(types).filter(|_| target.description().has_narrow_lanes) {
        check(target, seed, |program| build(program, Type::new(scalar, factor * target.lanes())));
    }
}

pub fn arithmetic(target: &Subject) {
    use Binary::*;
    for_narrow_types(target, |program, ty| {
        let binary = [Add, Sub, Mul, SMulHi, UMulHi, And, Or, Xor, SMin, SMax, UMin, UMax].map(Op::Binary);
        let non_wrapping = NonWrapping::ALL.iter().map(|&op| Op::NonWrapping(op));
        for kinds in [[0, 0], [0, 1], [0, 2], [3, 0]] {
            let args = kinds.map(|kind| program.operand(ty, kind));
            binary.into_iter().chain(non_wrapping.clone()).for_each(|op| program.test(op, ty, &args));
            for &op in Compare::ALL.iter().filter(|op| !op.is_float()) {
                let (holds, zero) = (program.b.compare(op, args[0], args[1]), program.b.int(ty, 0));
                let [x, y] = program.pick(&[args, args, [zero, args[0]], [args[0], zero]]);
                program.test(Op::Select, ty, &[holds, x, y]);
            }
        }
        for (op, count) in [Shl, LShr, AShr].into_iter().flat_map(|op| [1, 3, 7, 8, 15, 16].map(|count| (op, count))) {
            let args = [program.input(ty), program.b.int(ty, count)];
            program.test(Op::Binary(op), ty, &args);
        }
    });
}

/// Conversions, masks of every size, and shuffles.
pub fn moves(target: &Subject) {
    let register_lanes = target.lanes();
    for_narrow_types(target, |program, ty| {
        let (x, y) = (program.input(ty), program.input(ty));
        for (to, signed) in [Scalar::I8, Scalar::I16, Scalar::I32].into_iter().flat_map(|to| [(to, false), (to, true)])
        {
            if ty.of(to).bytes() >= 4 * u32::from(register_lanes) {
                let resized = program.b.resize(x, to, signed);
                program.output(resized);
            }
        }
        for kind in 0..8 {
            let compared = program.operand(ty, kind);
            let op = program.pick(&[Compare::Eq, Compare::Ne, Compare::ULt, Compare::SLt]);
            let (narrow, other) = (program.b.compare(op, x, compared), program.operand(ty.mask(), kind));
            let both = program.b.binary([Binary::And, Binary::Or, Binary::Xor][kind % 3], narrow, other);
            let (inverted, uniform) = (program.b.not(narrow), program.input(Type::BOOL));
            program.test(Op::Select, ty, &[[other, both, uniform][kind % 3], x, y]);
            program.output(both);
            program.test(Op::Any, Type::BOOL, &[[narrow, both, inverted][kind % 3]]);
            if ty.lanes <= 64 {
                program.test(Op::MaskBits, Type::I64, &[both]);
            }
        }
        let lanes = u64::from(ty.lanes);
        let random: Vec<u64> = (0..lanes).map(|_| program.rng.u64(..2 * lanes)).collect();
        let first = program.b.shuffle(x, y, &random);
        let patterns: [&dyn Fn(u64) -> u64; 5] =
            [&|at| 2 * at + 1, &|at| at / 2 + at % 2 * lanes, &|at| at + 16, &|at| at ^ 1, &|at| 3 * at % (2 * lanes)];
        for (pattern, source) in patterns.into_iter().flat_map(|pattern| [(pattern, x), (pattern, first)]) {
            let result =
                program.b.shuffle(source, y, &(0..lanes).map(|at| pattern(at) % (2 * lanes)).collect::<Vec<_>>());
            program.output(result);
        }
        program.test(Op::Unary(Unary::Popcount), ty, &[x]);
        for entries in [16, 32, 64, 128, 256] {
            let words = program.input(Type::I32.by(entries / 4));
            let wide = program.input(Type::I32.by(register_lanes));
            program.test(Op::LookUpByte(entries), ty, &[words, x]);
            program.test(Op::LookUpByte(entries), program.b.ty(wide), &[words, wide]);
        }
        if ty.scalar == Scalar::I8 {
            program.test(Op::PickBytes, ty, &[x, y]);
            program.test(Op::DotQuads, Type::I32.by(ty.lanes / 4), &[x, y]);
            program.test(Op::SumDistances, Type::I32.by(ty.lanes / 4), &[x, y]);
        } else {
            program.test(Op::DotPairs, Type::I32.by(ty.lanes / 2), &[x, y]);
        }
    });
}

pub fn accesses(target: &Subject) {
    for_narrow_types(target, |program, ty| {
        for &width in if ty.scalar == Scalar::I16 { &[Width::Full, Width::Byte][..] } else { &[Width::Full] } {
            (0..8).for_each(|kind| access_edge(program, ty, width, kind));
            let (access, address, value) = (Access { width, ..GLOBAL }, program.source(ty.bytes()), program.input(ty));
            program.test(Op::Load(access), ty, &[address]);
            program.store(access, value);
        }
    });
}
