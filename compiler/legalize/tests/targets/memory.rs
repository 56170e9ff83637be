//! Accesses that reach over the edges of memory with lanes that are masked off, and atomics.

use crate::operations::for_types;
use crate::program::{GLOBAL, MEMORY, NUMBERS, Program, SCRATCH, check};
use crate::subject::Subject;
use weft_ir::*;

/// Loads and stores in the scratch bytes at one end of memory, under a mask of this kind of operand.
pub fn access_edge(program: &mut Program, ty: Type, width: Width, kind: usize) {
    let access = Access { width, ..GLOBAL };
    let (size, lanes) = (i64::from(access.lane_bytes(ty)), i64::from(ty.lanes));
    let (at_end, mask, value) = (program.rng.bool(), program.operand(ty.mask(), kind), program.input(ty));

    let outside = if program.rng.bool() { 0 } else { program.rng.i64(0..=lanes) };
    let start = if at_end { MEMORY as i64 - (lanes - outside) * size } else { -outside * size };
    let inside = |lane: u64| (0..MEMORY as i64).contains(&(start + lane as i64 * size)).into();
    let (address, inside) = (program.address(start), program.b.func.lane_constant(ty.mask(), inside));
    let within = program.b.binary(Binary::And, mask, inside);
    program.test(Op::MaskedLoad(access), ty, &[address, within]);
    program.b.inst(Op::MaskedStore(access), Type::VOID, &[address, within, value]);
    if ty.is_narrow() {
        return;
    }

    // Set lanes index up to the very edge, from a base that may lie outside. The others index anywhere.
    let (scale, index_ty) = (program.pick(&[1u8, 2, 4, 8]), ty.of(program.pick(&NUMBERS[..2])));
    let (span, bias) = (15 * i64::from(scale) + size, program.pick(&[0, -5, 1 << 30, -1 << 31]));
    let first = if at_end { MEMORY as i64 - span } else { program.pick(&[0, 0, 1, 2, 3]) };
    let (base, wild) = (program.address(first - bias * i64::from(scale)), program.input(index_ty));
    let small = program.b.binary_imm(Binary::And, wild, 15);
    let biased = program.b.binary_imm(Binary::Add, small, bias);
    let indices = program.b.select(mask, biased, wild);
    program.test(Op::Gather(access, scale), ty, &[base, mask, indices]);
    program.b.inst(Op::Scatter(access, scale), Type::VOID, &[base, mask, value, indices]);
}

pub fn accesses(target: &Subject) {
    for_types(target, &NUMBERS, |program, ty| {
        for &width in if ty.scalar == Scalar::I32 { Width::ALL } else { &[Width::Full] } {
            (0..12).for_each(|kind| access_edge(program, ty, width, kind));
            for kind in 0..12 {
                // All lanes have valid addresses here, and the clear ones must keep their bytes.
                let (address, mask) = (program.address(3), program.operand(ty.mask(), kind));
                let (access, value) = (Access { width, ..Access::new(Space::Local) }, program.input(ty));
                program.b.inst(Op::MaskedStore(access), Type::VOID, &[address, mask, value]);
                program.test(Op::Load(access), ty, &[address]);
            }
            let access = Access { width, ..GLOBAL };
            for (parts, part) in [(2, 1), (4, 1), (4, 2), (4, 3)] {
                let mask =
                    program.b.func.lane_constant(ty.mask(), |lane| (lane * parts / u64::from(ty.lanes) == part).into());
                let (address, value) = (program.address(5), program.input(ty));
                let loaded = program.b.inst(Op::MaskedLoad(access), ty, &[address, mask]);
                program.test(Op::Select, ty, &[mask, loaded, value]);
                program.b.inst(Op::MaskedStore(access), Type::VOID, &[address, mask, value]);
            }
            for start in [0, 1, MEMORY as i64 - i64::from(access.lane_bytes(ty)) * i64::from(ty.lanes)] {
                let (address, value) = (program.address(start), program.input(ty));
                program.test(Op::Load(access), ty, &[address]);
                program.b.store(access, address, value);
            }
        }
    });
}

pub fn atomics(target: &Subject) {
    for (seed, scalar) in (0..).zip(NUMBERS) {
        check(target, seed, |program| {
            let (ty, cell) = (Type::new(scalar, 1), program.address(SCRATCH as i64 / 2));
            let updates = Binary::ALL.iter().filter(|op| op.is_float() == ty.is_float()).map(|&op| Atomic::Update(op));
            let swaps = [Atomic::CompareExchange; 4].into_iter().filter(|_| ty.is_int());
            for op in updates.chain(swaps).chain([Atomic::Exchange]) {
                for space in [Space::Global, Space::Local] {
                    let (old, other) = (program.input(ty), program.operand(ty, seed as usize));
                    let order = if op == Atomic::Exchange { Order::Sequential } else { Order::Release };
                    let ordering = Ordering::new(order, Scope::Device);
                    program.b.inst(Op::Atomic(Atomic::Store, space, ordering), Type::VOID, &[cell, old]);
                    let args = [cell, program.pick(&[old, other, other]), other];
                    program.test(
                        Op::Atomic(op, space, Ordering::STRONGEST),
                        ty,
                        &args[..2 + usize::from(op == Atomic::CompareExchange)],
                    );
                    program.test(Op::Atomic(Atomic::Load, space, Ordering::STRONGEST), ty, &[cell]);
                }
            }
            if ty == Type::I32 {
                exchange_halves_of_longs(program, cell);
            }
            let nowhere = program.address(-1);
            program.b.inst(Op::Prefetch, Type::VOID, &[nowhere]);
            for &scope in Scope::ALL {
                program.b.inst(Op::Fence(Ordering::new(Order::Sequential, scope)), Type::VOID, &[]);
            }
        });
    }
}

/// Each operand is the low half of a register whose other half is not zero, and must not count.
fn exchange_halves_of_longs(program: &mut Program, cell: Value) {
    let atomic = |op| Op::Atomic(op, Space::Global, Ordering::STRONGEST);
    let updates = [Binary::SMin, Binary::SMax, Binary::UMin, Binary::UMax].map(Atomic::Update);
    for op in updates.into_iter().chain([Atomic::CompareExchange]) {
        let [old, new] = [(); 2].map(|()| {
            let long = program.input(Type::I64);
            let long = program.b.binary_imm(Binary::Add, long, 5 << 32);
            program.b.resize(long, Scalar::I32, false)
        });
        program.b.inst(atomic(Atomic::Store), Type::VOID, &[cell, old]);
        let args: &[Value] = if op == Atomic::CompareExchange { &[cell, old, new] } else { &[cell, new] };
        program.test(atomic(op), Type::I32, args);
        program.test(atomic(Atomic::Load), Type::I32, &[cell]);
    }
}
