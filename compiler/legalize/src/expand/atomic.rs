//! Atomics that need no lock, and atomics that need a loop.

use crate::term::{Term, Terms};
use weft_ir::{Access, Atomic, Hint, Op, Order, Ordering, Space, Type};

/// One thread runs a whole work-group, so plain accesses to its local and private memory are atomic.
pub fn unshared(op: Atomic, space: Space, draft: Term<'_>) -> Term<'_> {
    let (access, args) = (Access::new(space), draft.args());
    if op == Atomic::Store {
        return args[0].store(access, args[1]);
    }
    let old = args[0].load(access, draft.ty());
    let new = match op {
        Atomic::Load | Atomic::Store => return old,
        Atomic::Exchange => args[1],
        Atomic::CompareExchange => old.unless(old.equals(args[1]), args[2]),
        Atomic::Update(op) => old.binary(op, args[1]),
    };
    args[0].store(access, new);
    old
}

/// A back end's atomic store need only release. An exchange also keeps later loads behind it.
pub fn sequential_store(space: Space, ordering: Ordering, draft: Term<'_>) -> Term<'_> {
    draft.emitter.inst(Op::Atomic(Atomic::Exchange, space, ordering), draft.arg(1).ty(), &draft.args());
    draft.emitter.nothing()
}

/// An update becomes a loop around a compare-exchange. The others are on floats, and move the bits instead.
pub fn expand<'e>(op: Atomic, space: Space, ordering: Ordering, ty: Type, args: &[Term<'e>]) -> Term<'e> {
    let (emitter, address) = (args[0].emitter, args[0]);
    let on_bits = |op, args: &[Term<'e>]| emitter.inst(Op::Atomic(op, space, ordering), ty.as_int(), args);
    let old = match op {
        Atomic::Update(op) => emitter.do_while(on_bits(Atomic::Load, &[address]), |expected| {
            let desired = expected.bitcast(ty.scalar).binary(op, args[1]).bits();
            let exchange = || on_bits(Atomic::CompareExchange, &[address, expected, desired]);
            // An extreme soon stops changing. Threads that only read it can all keep its cache line.
            let found = match ordering.order == Order::Relaxed && op.is_idempotent() {
                true => emitter.if_else(desired.differs(expected), Hint::None, exchange, || expected),
                false => exchange(),
            };
            (found.differs(expected), found)
        }),
        _ => on_bits(op, &args.iter().map(|arg| arg.bits()).collect::<Terms>()),
    };
    old.bitcast(ty.scalar)
}
