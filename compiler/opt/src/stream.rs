//! Makes stores of whole registers to global memory bypass the caches, which saves reading the lines that they fill.
//!
//! It takes legal form. A streaming store must be aligned to its size, so each is tested first. It is also ordered by
//! nothing but a fence, so one stands before each return, and a kernel that talks to other threads is left alone.

use weft_ir::*;

pub fn stream_stores(module: &mut Module, func: Func, register_bytes: u32) {
    let publishes = |op| match op {
        Op::Atomic(_, space, _) => space.may_alias(Space::Global),
        Op::Fence(ordering) => ordering.leaves_group(),
        _ => op.access().is_some_and(|a| a.volatile && a.space.may_alias(Space::Global)),
    };
    if module.functions.values().any(|any| any.insts().any(|inst| publishes(any[inst].op))) {
        return;
    }
    let func = &mut module[func];
    let fills_lines = |func: &Function, inst: Value| {
        let stored = || func.ty(func[inst].args[1]);
        func[inst].op == Op::Store(PLAIN) && stored().lane_bytes() * u32::from(stored().lanes) == register_bytes
    };
    if !func.insts().any(|inst| fills_lines(func, inst)) {
        return;
    }
    for block in func.blocks.keys() {
        let (insts, end) = (std::mem::take(&mut func[block].insts), func[block].terminator.clone());
        let b = &mut Builder::new(func, block);
        for inst in insts {
            if fills_lines(b.func, inst) {
                stream(b, b.func[inst].args[0], b.func[inst].args[1], register_bytes);
            } else {
                b.func[b.block].insts.push(inst);
            }
        }
        if matches!(end, Terminator::Return(_)) {
            b.inst(Op::Fence(Ordering::STRONGEST), Type::VOID, &[]);
        }
        b.terminate(end);
    }
}

const PLAIN: Access = Access::new(Space::Global);

fn stream(b: &mut Builder<'_>, address: Value, value: Value, bytes: u32) {
    let excess = b.binary_imm(Binary::And, address, i64::from(bytes - 1));
    let is_aligned = b.compare_imm(Compare::Eq, excess, 0);
    b.if_else(is_aligned, Hint::Cold, |b, streaming| {
        b.store(Access { streaming, ..PLAIN }, address, value);
        Values::new()
    });
}
